"""A case as text: writing it, and reading it back without `eval`."""

import ast
import operator
import re
from collections.abc import Callable
from numbers import Number, Rational
from typing import Any

import numpy as np

from statclaims.claiming.names import Names
from statclaims.errors import UsageError
from statclaims.simulation.describing import describe
from statclaims.simulation.identity import identify

LONGEST_LITERAL = 1000  # characters; a longer case is replayed by its address
LONGEST_VALUE = 500  # characters; a longer list or array is cut short, and cannot be read back
LARGEST_POWER = 1000  # so that 9**9**9 is refused at once
MAX_INTEGER_BITS = 4096  # of an operand or a result
MAX_CASE_LENGTH = 100_000  # characters
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_OBJECT = r"(?P<object><(?:[^<>]|<[^<>]*>)*>)"
_SIGNS = {"∞": "inf", "−": "-", "≈0": "0.0", ";": ","}
_CUTS = "...", "…"
_DRAW_NOTE = r";\s*Draw \d+[^;]*"  # a report prints the draws of st.data() after a case
# Text comes first, so that whatever is within quotes is left alone.
_NOT_PYTHON = re.compile("|".join([_TEXT, _OBJECT, _DRAW_NOTE, *_SIGNS, *map(re.escape, _CUTS)]))
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def written(value: Any) -> str:
    """As `describe`, but a list, tuple or array of ordinary length is given whole."""
    text = describe(value)
    if type(value) is np.ndarray and text.endswith("...") and value.size < LONGEST_VALUE:
        usual = np.asarray(value.tolist()).dtype == value.dtype
        whole = f"array({written(value.tolist())}{'' if usual else f', dtype={value.dtype}'})"
    elif type(value) in (list, tuple) and len(value) < LONGEST_VALUE and "[...]" not in text:
        items = ", ".join(map(written, value))
        whole = f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    else:
        return text
    return whole if len(whole) <= LONGEST_VALUE and " ..." not in whole else text


def literal(params: dict[str, Any]) -> str:
    """The case as `n=3, mu=0.5`, if that reads back as the same values of the same types."""
    try:
        text = ", ".join(f"{name}={value!r}" for name, value in params.items())
        same = len(text) <= LONGEST_LITERAL and identify(read_literal(text)) == identify(params)
    except UsageError, ValueError:
        return ""
    return text if same else ""


def read_literal(text: str) -> dict[str, Any] | None:
    """None unless all its values are plain Python."""
    try:
        return {name: ast.literal_eval(node) for name, node in split_case(text).items()}
    except UsageError, TypeError, ValueError, OverflowError, RecursionError:
        return None


def split_case(text: str) -> dict[str, ast.expr]:
    """Each parameter's value, still to be read. An object in angle brackets becomes a name."""
    if len(text) > MAX_CASE_LENGTH:
        raise UsageError(
            f"The case has {len(text):,} characters, and the limit is {MAX_CASE_LENGTH:,}. Give "
            "a large value as a keyword of sc.check, or by a name in the test's module."
        )
    objects: dict[str, str] = {}

    def as_python(found: re.Match[str]) -> str:
        if found[0] in _CUTS:
            raise UsageError(
                f"The case {text!r} has a value that was cut short. Write it in full, leave that "
                "parameter out, or use the claim's replay command."
            )
        if found["object"]:
            objects[name := f"__object{len(objects)}"] = found[0]
            return name
        return _SIGNS.get(found[0], "" if found[0][0] == ";" else found[0])

    try:
        call: Any = ast.parse(f"case({_NOT_PYTHON.sub(as_python, text)}\n)", mode="eval").body
        if not isinstance(getattr(call, "func", None), ast.Name) or call.args:
            raise SyntaxError
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise UsageError(
            f"Cannot read the case {text!r}. Write name=value, with commas between parameters and "
            "none within a number, such as \"n=1000, law='normal'\". Leave out any notes."
        ) from None
    for node in ast.walk(call):
        if isinstance(node, ast.Name):
            node.id = objects.get(node.id, node.id)
    values = {keyword.arg or "**": keyword.value for keyword in call.keywords}
    if len(values) < len(call.keywords):
        raise UsageError(f"The case {text!r} gives a parameter twice. Keep one of its values.")
    return values


def read_value(node: ast.expr, names: Names) -> Any:
    def each(nodes: list[Any]) -> list[Any]:
        return [read_value(item, names) for item in nodes]

    match node:
        case ast.Constant(value):
            return value
        case ast.Tuple(items):
            return tuple(each(items))
        case ast.List(items):
            return each(items)
        case ast.Set(items):
            return set(each(items))
        case ast.Dict(keys, values) if all(keys):
            return dict(zip(each(keys), each(values), strict=True))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _arithmetic(op, each([operand]))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _arithmetic(op, each([left, right]))
        case ast.Call(function, arguments, keywords) if all(keyword.arg for keyword in keywords):
            named = {str(keyword.arg): read_value(keyword.value, names) for keyword in keywords}
            return names.maker(_dotted(function))(*each(arguments), **named)
    return names.value(_dotted(node))


def _dotted(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, attribute):
            return f"{_dotted(owner)}.{attribute}"
    raise UsageError(
        "A value is made of numbers, text, lists, names and calls, as in Normal(mean=1.5, sd=2.0)."
    )


def _arithmetic(op: ast.AST, operands: list[Any]) -> Any:
    if not all(isinstance(operand, Number) for operand in operands):
        raise UsageError("Arithmetic in a case is for numbers only. Write the value out.")
    if isinstance(op, ast.Pow) and abs(operands[1]) > LARGEST_POWER:
        raise UsageError(f"A power in a case is at most {LARGEST_POWER}.")
    operands = [int(x) if isinstance(x, np.integer) else x for x in operands]  # NumPy's overflow
    return _validate_size(_OPERATORS[type(op)](*map(_validate_size, operands)))


def _validate_size(number: Any) -> Any:
    parts = (number.numerator, number.denominator) if isinstance(number, Rational) else ()
    if any(int(part).bit_length() > MAX_INTEGER_BITS for part in parts):
        raise UsageError(f"An integer in a case must be below 2**{MAX_INTEGER_BITS}.")
    return number
