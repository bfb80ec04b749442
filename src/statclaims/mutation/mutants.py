"""Finding the mutants of a file. Nothing here writes to it."""

import ast
import tokenize
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from statclaims.errors import UsageError
from statclaims.mutation.swaps import find_swaps

MODULE_LEVEL = "<module>"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_ANNOTATIONS = ("annotation", "returns", "type_params")


class Key(NamedTuple):
    """Names a mutant in a way that outlasts edits to other lines."""

    path: str
    function: str
    original: str
    mutated: str
    occurrence: int  # from 1, among the function's mutants that read the same


@dataclass(frozen=True)
class Mutant:
    key: Key
    line: int
    statement: range  # a claim reaches the mutant if it runs any of these lines
    before: str  # the file's whole text
    edit: tuple[int, int, str]

    @property
    def source(self) -> str:
        start, end, sign = self.edit
        return self.before[:start] + sign + self.before[end:]


def python_files(paths: list[Path]) -> list[str]:
    """The files in `paths`, each once, relative to the working folder."""
    files: dict[str, None] = {}
    for path in paths:
        found = sorted(path.rglob("*.py")) if path.is_dir() else [path]
        found = [f for f in found if not any(p[0] == "." for p in f.relative_to(path).parts)]
        if not found or not all(file.is_file() and file.suffix == ".py" for file in found):
            raise UsageError(f"{path} is not a Python file, or a folder with some. Name your code.")
        for file in map(Path.resolve, found):
            if not file.is_relative_to(Path.cwd()):
                raise UsageError(f"{file} is outside this folder. Run from your project's root.")
            files[file.relative_to(Path.cwd()).as_posix()] = None
    return list(files)


def mutants_of(path: str) -> list[Mutant]:
    try:
        with tokenize.open(path) as file:
            text = file.read()
        tree = ast.parse(text, path)
    except (OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"Cannot read {path} as Python: {error}. Mend it, or omit it.") from None
    lines = text.split("\n")
    edits = [
        (edit, function, range(statement.lineno, (statement.end_lineno or 0) + 1))
        for node, statement, function in _parts(tree, None, "")
        for edit in find_swaps(node, text, lines)
    ]
    mutants, seen = [], Counter[tuple[str, str, str]]()
    for (start, end, sign), function, statement in sorted(edits, key=lambda found: found[0]):
        if not sign:  # the space after `not` goes with it
            end = len(text) - len(text[end:].lstrip(" "))
            sign = " " * text[start - 1 : start].isalnum()  # as in `return-x`
        head, tail = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
        original, mutated = (f"{head}{middle}{tail}".strip() for middle in (text[start:end], sign))
        name = function or MODULE_LEVEL, original, mutated
        seen[name] += 1
        line = text.count("\n", 0, start) + 1
        mutants.append(
            Mutant(Key(path, *name, seen[name]), line, statement, text, (start, end, sign))
        )
    return mutants


def _parts(
    node: ast.AST, statement: ast.stmt | None, function: str
) -> Iterator[tuple[ast.AST, ast.stmt, str]]:
    """Yield each node outside annotations, with its statement and its function."""
    if isinstance(node, ast.TypeAlias):
        return
    if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
        return  # turned round, it would run the script on import
    statement = node if isinstance(node, ast.stmt) else statement
    if isinstance(node, _SCOPES):
        function = f"{function}.{node.name}".removeprefix(".")
    if statement:
        yield node, statement, function
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _ANNOTATIONS:
                yield from _parts(child, statement, function)
