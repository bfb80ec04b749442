"""The bundled course's claims, read from their files: importing them all would take seconds."""

import ast
from pathlib import Path
from typing import NamedTuple

from statclaims.claiming.ids import id_of

_PACKAGE = Path(__file__).parents[1]


class Entry(NamedTuple):
    id: str
    statement: str
    twin: bool
    topic: str
    module: str
    function: str


def course_root() -> Path:
    """The checkout if there is one, since an editable install's copy goes stale."""
    checkout = _PACKAGE.parents[1]
    in_checkout = _PACKAGE.parent.name == "src" and (checkout / "claims/syllabus.toml").exists()
    return checkout if in_checkout else _PACKAGE / "course"


def catalogue() -> list[Entry]:
    files = sorted((course_root() / "claims").glob("test_*.py"))
    return [entry for file in files for entry in _entries(file)]


def _entries(file: Path) -> list[Entry]:
    tree = ast.parse(file.read_bytes())
    topic = (ast.get_docstring(tree) or "").partition("\n")[0].removesuffix(".")
    assigned = (node for node in tree.body if isinstance(node, ast.Assign))
    constants = {ast.unparse(node.targets[0]): node.value for node in assigned}
    entries = []
    for test in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        for decorator in test.decorator_list:
            match decorator:
                case ast.Call(ast.Attribute(_, "claim" | "false_claim" as kind), [words, *_]):
                    about = id_of(test.name), _text(words, constants), kind == "false_claim", topic
                    entries.append(Entry(*about, f"claims.{file.stem}", test.name))
    return entries


def _text(node: ast.expr, constants: dict[str, ast.expr]) -> str:
    """A statement may be put together from its module's constants."""
    match node:
        case ast.Constant(value):
            return str(value)
        case ast.Name(name) if name in constants:
            return _text(constants[name], constants)
        case ast.FormattedValue(inner):
            return _text(inner, constants)
        case ast.JoinedStr(parts):
            return "".join(_text(part, constants) for part in parts)
        case ast.BinOp(left, ast.Add(), right):
            return _text(left, constants) + _text(right, constants)
    return ast.unparse(node)
