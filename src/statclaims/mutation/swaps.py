"""The replacement for each operator, and the operator's position in the source."""

import ast
import re
from collections.abc import Iterator

# `<` becomes `>` and not `<=`, which continuous data could never distinguish from it.
_SWAPS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/"),
    ast.Div: ("/", "*"),
    ast.Pow: ("**", "*"),
    ast.FloorDiv: ("//", "*"),
    ast.Mod: ("%", "//"),
    ast.BitAnd: ("&", "|"),
    ast.BitOr: ("|", "&"),
    ast.BitXor: ("^", "|"),
    ast.LShift: ("<<", ">>"),
    ast.RShift: (">>", "<<"),
    ast.Lt: ("<", ">"),
    ast.Gt: (">", "<"),
    ast.LtE: ("<=", ">="),
    ast.GtE: (">=", "<="),
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.And: ("and", "or"),
    ast.Or: ("or", "and"),
    ast.USub: ("-", ""),
    ast.Invert: ("~", ""),
    ast.Not: ("not", ""),
}
# What may separate an operand from its operator: whitespace, parentheses and comments.
_SEPARATOR = r"(?:[\s()\\]|#.*)*+"


def find_swaps(node: ast.AST, text: str, lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and replacement of each of `node`'s own operators in the file `text`."""
    for operator, line, column in _locate_operators(node):
        if type(operator) not in _SWAPS:
            continue
        symbol, replacement = _SWAPS[type(operator)]
        # `column` counts UTF-8 bytes, and `offset` counts characters.
        offset = sum(map(len, lines[: line - 1])) + line - 1
        offset += len(lines[line - 1].encode()[:column].decode())
        pattern = _SEPARATOR.join(map(re.escape, symbol.split()))
        match = re.compile(f"{_SEPARATOR}({pattern})").match(text, offset)
        assert match
        yield *match.span(1), replacement


def _locate_operators(node: ast.AST) -> Iterator[tuple[ast.AST, int, int]]:
    """Yield each operator with the line and column after which it is the first token."""
    pairs: list[tuple[ast.expr, ast.AST]] = []
    match node:
        case ast.UnaryOp(op):
            yield op, node.lineno, node.col_offset
        case ast.BinOp(left, op) | ast.AugAssign(left, op):
            pairs = [(left, op)]
        case ast.BoolOp(op, values):
            pairs = [(left, op) for left in values[:-1]]
        case ast.Compare(left, operators, operands):
            pairs = list(zip([left, *operands[:-1]], operators, strict=True))
    for operand, operator in pairs:
        yield operator, operand.end_lineno or 0, operand.end_col_offset or 0
