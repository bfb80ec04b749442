"""Whether floating-point underflow affects a view, found by perturbing the values that underflow.

An underflowed value is below the smallest normal float. If the view gives the same rows when such
values are raised to that size, in either order, the digits that were lost do not matter.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from statclaims.errors import SimulatorError
from statclaims.simulation.outputs import Outputs, count_rows, each, named
from statclaims.simulation.values import largest_finite

MAX_RELATIVE_ERROR = 1e-6  # of a component's largest value
MIN_ROW_COUNT = 256  # fewer rows may all underflow by chance, among normal ones


class _Evaluation(NamedTuple):
    direction: int  # 0 perturbs nothing; +1 and -1 order the perturbations in opposite ways
    underflowed: list[object]  # the operations, in order of evaluation


_evaluation: ContextVar[_Evaluation | None] = ContextVar("evaluation", default=None)


def track_underflow(operation: object, compute: Callable[[], Outputs]) -> Outputs:
    """Return `compute()`, which is one `operation` of a view, and record whether it underflows."""
    if (evaluation := _evaluation.get()) is None:
        return compute()
    flags = []
    with np.errstate(under="call", call=lambda *details: flags.append(details)):
        outputs = compute()
    if not (flags or _underflows_in_scipy(operation, compute, outputs)):
        return outputs
    if operation not in evaluation.underflowed:
        evaluation.underflowed.append(operation)
    if not evaluation.direction:
        return outputs
    factor = 2 + evaluation.direction / (2 + evaluation.underflowed.index(operation))
    return each(outputs, lambda rows: _perturb(rows, factor))


def _underflows_in_scipy(operation: object, compute: Callable[[], Outputs], rows: Any) -> bool:
    """The ufuncs of `scipy.special` clear NumPy's flags, and have an error state of their own."""
    special: Any = sys.modules.get("scipy.special")
    name = getattr(getattr(operation, "ufunc", None), "__name__", "")
    if hasattr(np, name) or not hasattr(special, name) or rows.all():
        return False
    try:
        with special.errstate(underflow="raise"):
            compute()
    except special.SpecialFunctionError:
        return True
    return False


def _perturb(rows: np.ndarray, factor: float) -> np.ndarray:
    # In float16, ordinary values underflow. The allowance for rounding covers that.
    if rows.dtype.kind not in "fc" or rows.dtype == np.float16:
        return rows
    smallest, perturbed = np.finfo(rows.dtype).smallest_normal, rows.copy()
    with np.errstate(under="ignore"):
        mask = abs(rows) < smallest
        perturbed[mask] += np.copysign(factor * smallest, rows.real[mask])
    return perturbed


def evaluate_with_errors(
    evaluate: Callable[[], Outputs], view: object
) -> tuple[Outputs, dict[Any, np.ndarray]]:
    """Return `evaluate()`, and by float output the largest error from underflow in each component.

    Raise if underflow changes any other output, such as the result of a comparison.
    """

    def run_evaluation(evaluation: _Evaluation) -> Outputs:
        with _evaluation.set(evaluation):
            return evaluate()

    outputs = run_evaluation(unperturbed := _Evaluation(0, []))
    errors: dict[Any, np.ndarray] = {}
    for direction in (1, -1) if unperturbed.underflowed else ():
        perturbed = named(run_evaluation(_Evaluation(direction, [])))
        for name, rows in named(outputs).items():
            changed = (rows != perturbed[name]) & (perturbed[name] == perturbed[name])
            if rows.dtype.kind in "fc":
                with np.errstate(all="ignore"):
                    error = np.where(changed, abs(rows - perturbed[name]), 0).max(axis=0)
                errors[name] = np.maximum(errors.get(name, 0), error)
            elif changed.any():
                raise _build_error(view)
    return outputs, errors


class UnderflowCheck:
    """Compares the errors from underflow with the largest of all the rows so far."""

    def __init__(self, view: object) -> None:
        self.view, self.row_count = view, 0
        self.max_values: dict[Any, np.ndarray] = {}
        self.max_errors: dict[Any, np.ndarray] = {}

    @property
    def is_complete(self) -> bool:
        """Whether each component has had a nonzero value, beside which later errors are small."""
        return self.row_count >= MIN_ROW_COUNT and all(map(np.all, self.max_values.values()))

    def add_block(self, outputs: Outputs, errors: dict[Any, np.ndarray]) -> None:
        self.row_count += count_rows(outputs)
        for name, rows in named(outputs).items():
            if rows.dtype.kind in "fc":
                largest = largest_finite(rows, axis=0)
                self.max_values[name] = np.maximum(self.max_values.get(name, 0), largest)
                self.max_errors[name] = np.maximum(
                    self.max_errors.get(name, 0), errors.get(name, 0)
                )
        is_unbounded = not all(np.isfinite(error).all() for error in errors.values())
        if is_unbounded or self.row_count >= MIN_ROW_COUNT:
            self.validate_errors()

    def validate_errors(self) -> None:
        """Raise if the errors matter. A verdict on fewer than `MIN_ROW_COUNT` rows must call it."""
        for name, error in self.max_errors.items():
            with np.errstate(all="ignore"):
                if not np.all(error / MAX_RELATIVE_ERROR <= self.max_values[name]):
                    raise _build_error(self.view)


def _build_error(view: object) -> SimulatorError:
    return SimulatorError(
        f"{view} underflows: values too small for floating point (below 1e-308 in float64) became "
        "0, and its rows depend on them. Compare logarithms, or rescale first, as in "
        "assert_mean(np.exp(log_z - log_target), equals=1)."
    )
