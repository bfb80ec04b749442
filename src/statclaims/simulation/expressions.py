"""What a view makes of its simulator's outputs. Equal expressions give equal rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np

from statclaims.errors import SimulatorError, UsageError
from statclaims.simulation.arithmetic import rowwise
from statclaims.simulation.describing import describe
from statclaims.simulation.identity import identify
from statclaims.simulation.labels import Labels, labels_of
from statclaims.simulation.narrow import as_numpy
from statclaims.simulation.outputs import Outputs, count_rows, each, fill_masked, regular
from statclaims.simulation.underflow import track_underflow

MAX_DEPTH = 200  # evaluation and pickling recurse, within Python's default recursion limit
MAX_OPERATION_COUNT = 10_000


@dataclass(frozen=True)
class Expression:
    """By itself, all the outputs."""

    operands: tuple[Expression, ...] = ()
    depth: int = field(init=False, compare=False)
    operation_count: int = field(init=False, compare=False)  # a repeated operand counts each time

    def __post_init__(self) -> None:
        depth = max((1 + operand.depth for operand in self.operands), default=0)
        count = bool(self.operands) + sum(operand.operation_count for operand in self.operands)
        if depth > MAX_DEPTH or count > MAX_OPERATION_COUNT:
            raise UsageError(
                f"This view has {count:,} operations, nested {depth:,} deep. The limits are "
                f"{MAX_OPERATION_COUNT:,} and {MAX_DEPTH:,}. Compute it in the simulator or in one "
                "map, as in sim.map(lambda rows: rows.sum(axis=1))."
            )
        object.__setattr__(self, "depth", depth)
        object.__setattr__(self, "operation_count", count)

    def evaluate(self, outputs: Outputs, who: object) -> Any:
        return outputs

    def walk(self) -> Iterator[Expression]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def outputs_used(self) -> set[str | None]:
        """None stands for all of them."""
        if self == OUTPUTS:
            return {None}
        return set().union(*(operand.outputs_used() for operand in self.operands))

    def _arrays(self, outputs: Outputs, who: object) -> list[Any]:
        arrays = [operand.evaluate(outputs, who) for operand in self.operands]
        for rows in arrays:
            if isinstance(rows, dict):
                raise UsageError(
                    f"{who} uses the outputs {list(rows)} as if they were one. Pick one, as in "
                    f"sim[{next(iter(rows))!r}]."
                )
        return arrays


OUTPUTS = Expression()


@dataclass(frozen=True, kw_only=True)
class Output(Expression):
    name: str

    def evaluate(self, outputs: Outputs, who: object) -> np.ndarray:
        rows, name = self.operands[0].evaluate(outputs, who), self.name
        if not isinstance(rows, dict):
            raise UsageError(f"{who}: there is no output {name!r}, only one unnamed array.")
        if name not in rows:
            raise UsageError(f"{who}: there is no output {name!r}. The outputs are {list(rows)}.")
        return rows[name]

    def outputs_used(self) -> set[str | None]:
        return {self.name} if self.operands == (OUTPUTS,) else super().outputs_used()


@dataclass(frozen=True, kw_only=True)
class Component(Expression):
    index: tuple[Any, ...]

    def evaluate(self, outputs: Outputs, who: object) -> np.ndarray:
        [rows] = self._arrays(outputs, who)
        try:
            return rows[self.index]
        except IndexError, TypeError, ValueError:
            raise UsageError(
                f"{who}: the index does not fit rows of shape {rows.shape[1:]}."
            ) from None


@dataclass(frozen=True, kw_only=True)
class Map(Expression):
    function: Callable[[Any], Any]

    def evaluate(self, outputs: Outputs, who: object) -> Outputs:
        rows = self.operands[0].evaluate(outputs, who)
        return track_underflow(self, lambda: self._apply_function(rows, who))

    def _apply_function(self, rows: Outputs, who: object) -> Outputs:
        try:
            mapped = self.function(each(rows, np.copy))
        except Exception as error:
            raise SimulatorError(
                f"The map in {who} raised {type(error).__name__}: {error}\n"
                "It gets a whole block at once, with the replication on axis 0."
            ) from error
        return regular(mapped, count_rows(rows), who)


@dataclass(frozen=True, kw_only=True)
class Operation(Expression):
    ufunc: np.ufunc

    def evaluate(self, outputs: Outputs, who: object) -> Outputs:
        arrays = self._arrays(outputs, who)
        return track_underflow(self, lambda: rowwise(self.ufunc, arrays, who))


@dataclass(frozen=True, kw_only=True)
class Constant(Expression):
    digest: str
    value: Any = field(compare=False)  # a Python scalar, or an array with an axis 0 of length 1
    labels: Labels = field(compare=False)

    @classmethod
    def of(cls, given: Any, who: object) -> Constant:
        value = given
        if type(given) not in (int, float, complex, str):
            try:
                value = np.array(as_numpy(fill_masked(given)))[None]  # a copy: theirs may change
                valid = all(isinstance(item, Number | str | np.bool) for item in value.flat)
            except TypeError, ValueError, UsageError:
                valid = False
            if not valid or np.ma.is_masked(given):
                raise UsageError(
                    f"{who} cannot be combined with {describe(given)}. Use a number, an array, "
                    "or another output of the same simulation."
                )
        return cls(digest=identify(value).digest, value=value, labels=labels_of(given))

    def evaluate(self, outputs: Outputs, who: object) -> Any:
        return self.value
