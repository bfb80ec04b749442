"""A view as it was written, with no more brackets than Python needs."""

import re
from typing import Any, NamedTuple

import numpy as np

from statclaims.simulation.describing import describe

CALL = "\0"  # stands for the simulator and its parameters, which are slow to spell out
# How tightly each form binds, as in Python.
_COMPARISON, _OR, _XOR, _AND, _SHIFT, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(10)
_OPERATORS: dict[np.ufunc, tuple[str, int]] = {
    np.less: (" < ", _COMPARISON),
    np.less_equal: (" <= ", _COMPARISON),
    np.greater: (" > ", _COMPARISON),
    np.greater_equal: (" >= ", _COMPARISON),
    np.bitwise_or: (" | ", _OR),
    np.bitwise_xor: (" ^ ", _XOR),
    np.bitwise_and: (" & ", _AND),
    np.left_shift: (" << ", _SHIFT),
    np.right_shift: (" >> ", _SHIFT),
    np.add: (" + ", _SUM),
    np.subtract: (" - ", _SUM),
    np.multiply: (" * ", _PRODUCT),
    np.divide: (" / ", _PRODUCT),
    np.floor_divide: (" // ", _PRODUCT),
    np.remainder: (" % ", _PRODUCT),
    np.matmul: (" @ ", _PRODUCT),
    np.negative: ("-", _SIGN),
    np.positive: ("+", _SIGN),
    np.invert: ("~", _SIGN),
    np.power: ("**", _POWER),
}


class Text(NamedTuple):
    words: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.words if self.binding >= binding else f"({self.words})"

    def then(self, suffix: str) -> Text:
        return Text(self.within(_ATOM) + suffix)


def of_name(name: str) -> Text:
    is_formula = re.search(r" [-+*/<>=&|] |\*\*", name)
    return Text(name, _COMPARISON if is_formula else _ATOM)


def of_constant(value: Any) -> Text:
    plain = isinstance(value, int | float | complex | str | list | tuple | np.generic)
    words = describe(value if plain else np.asarray(value).tolist())
    return Text(words, _SIGN if words.startswith("-") else _ATOM)


def of_index(index: tuple[Any, ...]) -> str:
    def part(item: Any) -> str:
        if not isinstance(item, slice):
            return "..." if item is ... else str(item)
        ends = (item.start, item.stop, item.step)
        return ":".join("" if end is None else str(end) for end in ends).removesuffix(":")

    return f"[{', '.join(map(part, index))}]"


def of_operation(ufunc: np.ufunc, operands: list[Text]) -> Text:
    if ufunc not in _OPERATORS:
        name = "abs" if ufunc is np.absolute else ufunc.__name__
        return Text(f"{name}({', '.join(text.words for text in operands)})")
    symbol, binding = _OPERATORS[ufunc]
    if len(operands) == 1:
        return Text(symbol + operands[0].within(binding), binding)
    left = operands[0].within(binding + (binding in (_COMPARISON, _POWER)))
    return Text(left + symbol + operands[1].within(min(binding + 1, _SIGN)), binding)
