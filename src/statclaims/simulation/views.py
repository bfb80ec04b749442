"""`Simulation`: a call that has not been run, and views of its outputs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise, product
from numbers import Number
from types import EllipsisType, MappingProxyType
from typing import Any, NoReturn

import numpy as np

from statclaims import ledger
from statclaims.config import next_sample_seed, whole_number
from statclaims.errors import SimulatorError, UsageError
from statclaims.simulation import global_generators, notation
from statclaims.simulation.arithmetic import LOGICAL
from statclaims.simulation.calls import Call, one_thread
from statclaims.simulation.describing import describe
from statclaims.simulation.expressions import (
    OUTPUTS,
    Component,
    Constant,
    Expression,
    Map,
    Operation,
    Output,
)
from statclaims.simulation.labels import Labels
from statclaims.simulation.notation import Text
from statclaims.simulation.outputs import (
    Outputs,
    concatenate,
    count_rows,
    layout_of,
    named,
    take,
)
from statclaims.simulation.pairing import check_labels
from statclaims.simulation.source import Source, blocks_of
from statclaims.simulation.underflow import UnderflowCheck, evaluate_with_errors
from statclaims.simulation.values import (
    as_events,
    check_kept_share,
    differ,
    largest_finite,
    relative_rounding,
)

ROWWISE_BLOCKS = 8  # whose maps are checked; by then a block is large enough to show mixing
MAP_ROUNDING = 1e-6  # of a map's values, for a solver's tolerance or cancellation inside it
MAX_SAMPLE_SIZE = 2**28  # numbers that `sample` returns: 2 GiB of float64

EQUALITY_HINT = "== compares simulations, not their rows: for those, write np.equal(sim, 0)."


def _operator(ufunc: np.ufunc, *, reflected: bool = False) -> Callable[..., Simulation]:
    def method(*operands: Any) -> Simulation:
        return _combined(ufunc, operands[::-1] if reflected else operands)

    return method


def _both_ways(ufunc: np.ufunc) -> tuple[Callable[..., Simulation], Callable[..., Simulation]]:
    return _operator(ufunc), _operator(ufunc, reflected=True)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """A simulator with its parameters. Nothing is drawn until an assertion or `sample` asks.

    Arithmetic, `<`, `<=`, `>`, `>=`, `&`, `|`, `~`, `abs` and NumPy's ufuncs act on each row, and
    give another simulation: a view. They combine outputs of one simulation, and constants.
    `==` compares two simulations themselves; for their rows, use `numpy.equal`.

    Examples
    --------
    >>> import statclaims as sc
    >>> @sc.simulator
    ... def z(rng, reps):
    ...     return rng.normal(size=reps)
    >>> abs(z()) <= 1.96
    abs(z()) <= 1.96
    """

    _call: Call
    _expression: Expression = OUTPUTS
    _conditions: tuple[Simulation, ...] = ()
    _text: Text = Text(notation.CALL)  # noqa: RUF009
    _conditions_named: int = 0  # the first so many are covered by a name, and so not shown
    # Each call that it reads, with the output's name or None for all. Empty for a bare call.
    _inputs: frozenset[tuple[Call, str | None]] = frozenset()

    __iter__ = None  # or Python would iterate by calling __getitem__ with 0, 1, ...
    __pandas_priority__ = 5000  # above a DataFrame's, so that pandas leaves operators to us

    __add__, __radd__ = _both_ways(np.add)
    __sub__, __rsub__ = _both_ways(np.subtract)
    __mul__, __rmul__ = _both_ways(np.multiply)
    __truediv__, __rtruediv__ = _both_ways(np.divide)
    __floordiv__, __rfloordiv__ = _both_ways(np.floor_divide)
    __mod__, __rmod__ = _both_ways(np.remainder)
    __pow__, __rpow__ = _both_ways(np.power)
    __matmul__, __rmatmul__ = _both_ways(np.matmul)
    __lshift__, __rlshift__ = _both_ways(np.left_shift)
    __rshift__, __rrshift__ = _both_ways(np.right_shift)
    __and__, __rand__ = _both_ways(np.bitwise_and)
    __or__, __ror__ = _both_ways(np.bitwise_or)
    __xor__, __rxor__ = _both_ways(np.bitwise_xor)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __neg__, __pos__ = _operator(np.negative), _operator(np.positive)
    __abs__, __invert__ = _operator(np.absolute), _operator(np.invert)
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        is_value = isinstance(other, Number | str | list | tuple) or hasattr(other, "__array__")
        if is_value and not isinstance(other, Simulation):
            raise UsageError(
                f"{self} has drawn nothing yet, so it is neither equal nor unequal to "
                f"{describe(other)}. To compare its rows, give np.equal(sim, value) or "
                "np.not_equal(sim, value) to an assertion, such as sc.assert_always."
            )
        return self is other  # NotImplemented would leave it to NumPy, which compares the rows

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1:
            raise UsageError(
                f"{self} takes a ufunc only as a plain call with one result, such as np.sqrt(sim). "
                f"For this use of {ufunc.__name__}, write .map(lambda rows: ...), where the "
                "replication is on axis 0."
            )
        return _combined(ufunc, inputs)

    def __array__(self, *details: Any, **options: Any) -> NoReturn:
        raise UsageError(
            f"{self} has drawn nothing yet, so it is not an array. To apply a function that is "
            "not a ufunc to each row, use .map. To get numbers, use .sample or an assertion."
        )

    def __post_init__(self) -> None:
        ledger.simulations["built"] += 1

    @property
    def params(self) -> Mapping[str, Any]:
        """The parameters that the simulator was given."""
        return MappingProxyType(self._call.params)

    def __repr__(self) -> str:
        text = self._text
        for condition in self._conditions[self._conditions_named :]:
            shown = condition._text.words
            if isinstance(picked := condition._expression, Output):
                shown = repr(picked.name) if shown == f"{notation.CALL}[{picked.name!r}]" else shown
            text = text.then(f".where({shown})")
        if notation.CALL not in text.words:
            return text.words
        return text.words.replace(notation.CALL, str(self._call))

    def __bool__(self) -> NoReturn:
        raise UsageError(
            f"{self} has drawn nothing yet, so it is neither true nor false. Give it to an "
            "assertion, such as sc.assert_always, or look at its rows with .sample. Join "
            "conditions with &, | and ~, as in (0 < sim) & (sim < 1)."
        )

    def _then(self, expression: Expression, suffix: str) -> Simulation:
        inputs = self._inputs or frozenset({(self._call, getattr(expression, "name", None))})
        sim = replace(self, _expression=expression, _text=self._text.then(suffix), _inputs=inputs)
        for condition in () if self._inputs else self._conditions:
            validate_shared_outputs(sim, condition)
        return sim

    def __getitem__(self, key: str | tuple[Any, ...]) -> Simulation:
        """An output of a simulator that returns a dict, or part of each row, as in `sim[:, 0]`."""
        own = (self._expression,)
        if isinstance(key, str):
            return self._then(Output(own, name=key), f"[{key!r}]")
        if not _is_within_rows(key):
            raise UsageError(
                f"{self}[{key!r}] needs an output's name, or an index that starts with a colon, "
                "such as [:, 0] for the first component of each row. For others, use .map."
            )
        return self._then(Component(own, index=key), notation.of_index(key))

    def map(self, function: Callable[[Any], Any]) -> Simulation:
        """Transform each row on its own.

        `function` gets a whole block, with the replication on axis 0, and returns as many rows.
        """
        if not callable(function):
            raise UsageError(f"{self}.map needs a function of the rows, not {function!r}.")
        mapped = Map((self._expression,), function=function)
        return self._then(mapped, f".map({describe(function)})")

    def where(self, condition: Simulation | str) -> Simulation:
        """Keep the rows in which `condition` is true: a boolean output or view of this one."""
        is_name = isinstance(condition, str)
        if isinstance(condition, str):
            condition = Simulation(self._call)[condition]
        if not isinstance(condition, Simulation) or not condition._call.same_as(self._call):
            raise UsageError(
                f"{self}.where got {condition!r}, but needs a boolean output of the same "
                'simulation, such as sim["accepted"] or sim["x"] > 0.'
                + f" {EQUALITY_HINT}"
                * isinstance(condition, bool)
            )
        # Of a bare call with several outputs, `_then` checks the one that is picked later.
        if not is_name and (self._inputs or None in dict(_get_inputs(condition)).values()):
            validate_shared_outputs(self, condition)
        conditions = list(self._conditions)
        for added in (*condition._conditions, replace(condition, _conditions=())):
            if all(added._expression != known._expression for known in conditions):
                conditions.append(added)
        return replace(self, _conditions=tuple(conditions))

    def named(self, name: str) -> Simulation:
        """The same rows, under the name that messages and reports are to use."""
        if not isinstance(name, str) or not name.strip():
            raise UsageError(f"{self}.named needs some text, not {name!r}.")
        text = notation.of_name(" ".join(name.split()))
        return replace(self, _text=text, _conditions_named=len(self._conditions))

    def sample(self, reps: int, rng: Any = None) -> Any:
        """`reps` rows, as an array or a dict of arrays.

        An integer `rng` gives the rows that an assertion with that seed sees. None gives fresh
        rows at each call, which follow from the seed in force. Anything else goes through
        `numpy.random.default_rng`. The result may hold at most 2²⁸ numbers.
        """
        reps = whole_number("reps", reps)
        if rng is None:
            seed = next_sample_seed()
        elif isinstance(rng, int | np.integer):
            seed = whole_number("rng", rng, at_least=0)
        else:
            seed = int(np.random.default_rng(rng).integers(2**63))
        with global_generators.preserving():
            source, rowwise = Source(self._call, seed), RowwiseCheck(self, check_underflow=False)
            check_pairing([self], [source])
            blocks: list[Outputs] = []
            kept = 0
            with one_thread():
                for block in blocks_of([source]):
                    outputs = source.draw(block)
                    rowwise.see(outputs)
                    if (rows := view(self, outputs)) is not None:
                        if not blocks:
                            _validate_sample_size(self, reps, rows)
                        blocks.append(rows)
                        kept += count_rows(rows)
                    if kept >= reps:
                        break
                    check_kept_share(self, kept=kept, drawn=block.start + block.size)
        return take(concatenate(blocks), slice(reps))


def _validate_sample_size(sim: Simulation, reps: int, rows: Outputs) -> None:
    row_size = max(sum(map(math.prod, layout_of(rows).values())), 1)
    if reps * row_size > MAX_SAMPLE_SIZE:
        raise UsageError(
            f"{sim}.sample got reps={reps:,}, but returns at most {MAX_SAMPLE_SIZE:,} numbers, "
            f"which is reps={MAX_SAMPLE_SIZE // row_size:,}. Take several samples, or use an "
            "assertion, which keeps only summaries."
        )


def _get_inputs(sim: Simulation) -> frozenset[tuple[Call, str | None]]:
    return sim._inputs or frozenset({(sim._call, None)})


def validate_shared_outputs(first: Simulation, second: Simulation) -> None:
    """Raise if both read one output through separate equal calls, which look independent."""
    for (call, name), (other_call, other_name) in product(_get_inputs(first), _get_inputs(second)):
        if call is not other_call and (name == other_name or None in (name, other_name)):
            raise UsageError(
                f"{first} and {second} read the same output of two equal calls. Equal calls give "
                "the same rows, not independent ones. For independent draws, return both from one "
                f"simulator. For the same rows, call it once: sim = {call}."
            )


def _is_within_rows(key: Any) -> bool:
    """Whether it is an index that leaves axis 0 as it is. Lists may move the axes."""
    if not (isinstance(key, tuple) and key and isinstance(key[0], slice) and key[0] == slice(None)):
        return False
    basic = int | np.integer | slice | EllipsisType | None
    return all(isinstance(item, basic) and not isinstance(item, bool) for item in key)


def _combined(ufunc: np.ufunc, operands: tuple[Any, ...]) -> Simulation:
    first, *others = sims = [x for x in operands if isinstance(x, Simulation)]
    for other in others:
        if not first._call.same_as(other._call):
            raise UsageError(
                f"{first} and {other} are different simulations, so their rows cannot be paired. "
                "Return both from one simulator, or make one the other's target, as in "
                "assert_mean(a, below=b)."
            )
        validate_shared_outputs(first, other)
        if not on_same_rows(first, other):
            raise UsageError(
                f"{first} and {other} keep different rows, which cannot be paired. Combine them "
                "first, and then apply .where."
            )
    parts = [
        (x._expression, x._text) if isinstance(x, Simulation) else _constant(x, ufunc, first)
        for x in operands
    ]
    return replace(
        first,
        _expression=Operation(tuple(expression for expression, _ in parts), ufunc=ufunc),
        _text=notation.of_operation(ufunc, [text for _, text in parts]),
        _conditions_named=min(sim._conditions_named for sim in sims),
        _inputs=frozenset().union(*map(_get_inputs, sims)),
    )


def _constant(value: Any, ufunc: np.ufunc, beside: Simulation) -> tuple[Expression, Text]:
    if isinstance(value, bool):  # as in (sim == 1) & other, which would never be true
        raise UsageError(f"{beside} was combined with a bare {value}. {EQUALITY_HINT}")
    constant = Constant.of(value, beside)
    if ufunc in LOGICAL and np.asarray(constant.value).dtype != bool:
        raise UsageError(
            f"{beside} was joined to {describe(value)}, but &, | and ^ join conditions. Put each "
            f"in brackets, as in (a > 0) & (b > 0). {EQUALITY_HINT}"
        )
    return constant, notation.of_constant(value)


def filtered(sim: Simulation, outputs: Outputs) -> Outputs | None:
    """All outputs of the rows that meet `sim`'s conditions, or None if no row does."""
    for condition in sim._conditions:
        keep = as_events(_evaluate_view(condition, outputs)[0], condition)
        if keep.ndim != 1:
            raise UsageError(f"{condition} is a condition, so it needs one value in each row.")
        if not keep.any():
            return None
        outputs = take(outputs, keep)
    return outputs


def view(sim: Simulation, outputs: Outputs) -> Outputs | None:
    """The rows of `sim` in a block of its simulator's outputs."""
    rows = filtered(sim, outputs)
    return None if rows is None else _evaluate_view(sim, rows)[0]


def _evaluate_view(sim: Simulation, outputs: Outputs) -> tuple[Outputs, dict[Any, np.ndarray]]:
    return evaluate_with_errors(lambda: sim._expression.evaluate(outputs, sim), sim)


class RowwiseCheck:
    """A view of a block must equal the views of its parts, or a map is mixing rows.

    With `check_underflow`, the view's rows must also be large beside its errors from underflow.
    """

    def __init__(self, sim: Simulation, *, check_underflow: bool = True) -> None:
        wholes = (part._expression for part in (sim, *sim._conditions))
        maps = any(isinstance(part, Map) for whole in wholes for part in whole.walk())
        self.sim, self.blocks_left = sim, ROWWISE_BLOCKS if maps else 0
        self.underflow = UnderflowCheck(sim)
        self._may_underflow = check_underflow and any(
            isinstance(part, Map | Operation) for part in sim._expression.walk()
        )

    def see(self, outputs: Outputs) -> None:
        is_pending = self._may_underflow and not self.underflow.is_complete
        if is_pending and (rows := filtered(self.sim, outputs)) is not None:
            self.underflow.add_block(*_evaluate_view(self.sim, rows))
        size = count_rows(outputs)
        if not self.blocks_left or size < 2 or (whole := view(self.sim, outputs)) is None:
            return
        self.blocks_left -= 1
        cuts = sorted({0, min(2, size // 2), size // 2, size})
        parts = [view(self.sim, take(outputs, slice(*ends))) for ends in pairwise(cuts)]
        if not _join_up_to(whole, [part for part in parts if part is not None], outputs):
            raise SimulatorError(
                f"A map in {self.sim} mixes rows: a row's value depends on the rest of its block, "
                "as in x - x.mean(), or on chance. Reduce within rows (axis=1), and keep all "
                "randomness in the simulator."
            )


def _join_up_to(whole: Outputs, parts: list[Outputs], inputs: Outputs) -> bool:
    if not parts or any(layout_of(part) != layout_of(whole) for part in parts):
        return False
    joined = named(concatenate(parts))
    pairs = [(rows, joined[name]) for name, rows in named(whole).items()]
    if not any(differ(*pair, share=MAP_ROUNDING) for pair in pairs):
        return True
    # What is left when the inputs cancel, or numbers near 1 do.
    floats = [np.ones(1), *(x for x in named(inputs).values() if x.dtype.kind == "f")]
    floor = max(relative_rounding(x.dtype) * float(largest_finite(x)) for x in floats)
    return not any(differ(*pair, share=MAP_ROUNDING, floor=floor) for pair in pairs)


def check_pairing(sims: list[Simulation], sources: list[Source], targets: Labels = ()) -> None:
    """Refuse to pair components whose pandas labels differ in order. Each sim has its source."""
    pairs = list(zip(sims, sources, strict=True))
    check_labels([(sim._expression, source) for sim, source in pairs], sims[0], targets)
    for sim, source in pairs:
        for condition in sim._conditions:
            check_labels([(condition._expression, source)], condition)


def outputs_used(sims: list[Simulation]) -> set[str] | None:
    """The names of the outputs that `sims` read, or None if they may read any."""
    parts = (part for sim in sims for part in (sim, *sim._conditions))
    used = set().union(*(part._expression.outputs_used() for part in parts))
    return None if None in used else set(map(str, used))


def on_same_rows(first: Simulation, second: Simulation) -> bool:
    """Whether both show the same replications, so that their rows can be paired."""
    ours, theirs = ([c._expression for c in sim._conditions] for sim in (first, second))
    same = len(ours) == len(theirs) and all(condition in theirs for condition in ours)
    return same and first._call.same_as(second._call)
