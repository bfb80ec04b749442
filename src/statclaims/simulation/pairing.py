"""Components are paired by position, which is wrong where pandas labels come in two orders."""

import itertools
from collections.abc import Iterator, Sequence

from statclaims.errors import UsageError
from statclaims.simulation.expressions import OUTPUTS, Constant, Expression, Operation, Output
from statclaims.simulation.labels import Labels, is_labelled, usual_order
from statclaims.simulation.source import Source


def check_labels(
    views: Sequence[tuple[Expression, Source]], who: object, targets: Labels = ()
) -> None:
    """Within each operation of these views, among the views, and against their `targets`."""
    groups = [[*targets, *(order for view in views for order in _orders(*view))]]
    for expression, source in views:
        inner = (part.operands[0] for part in expression.walk() if _takes_positions(part))
        groups += [list(_orders(operand, source)) for operand in inner]
    for orders in groups:
        for first, second in itertools.combinations(orders, 2):
            if first != second and set(first) == set(second):
                raise UsageError(
                    f"{who} would pair components labelled {first[:8]} with others labelled "
                    f"{second[:8]}. Give them one order with .reindex, or use .to_numpy() if only "
                    "the positions matter."
                )


def _takes_positions(part: Expression) -> bool:
    """A map or an index may put the components in any order, so its result has no labels."""
    return bool(part.operands) and not isinstance(part, Operation | Output)


def _orders(part: Expression, source: Source) -> Iterator[list[object]]:
    if isinstance(part, Constant):
        yield from part.labels
    elif isinstance(part, Operation):
        for operand in part.operands:
            yield from _orders(operand, source)
    elif source.call.pilot.consulted and (part == OUTPUTS or _is_output(part)):
        name = getattr(part, "name", None)
        if examples := list(itertools.takewhile(is_labelled, source.call.pilot.examples(name))):
            axes = min(examples[0].ndim, len(source.layout.get(name, ())))
            yield from (list(usual_order(examples, axis)) for axis in range(-axes, 0))


def _is_output(part: Expression) -> bool:
    return isinstance(part, Output) and part.operands == (OUTPUTS,)
