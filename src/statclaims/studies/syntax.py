"""A function's code as data, without its comments, layout, file or Python version.

Rerunning a block cannot show an edit to a branch that the block does not take. This can.
"""

import __future__

import ast
import functools
import inspect
import warnings
from collections.abc import Container, Iterator
from types import CodeType
from typing import Any

from statclaims.introspection import Definition, find_definitions, parse_source, walk_code

# Decorators count through the objects that they return.
_IGNORED = {"annotation", "ctx", "decorator_list", "kind", "returns", "type_comment"}
# Any other field is omitted when it is 0, which is how a new Python version adds a flag.
INTEGER_FIELDS = frozenset({"conversion", "is_async", "level", "simple", "value"})
_MUTATORS = {"add", "append", "extend", "setdefault", "update"}


def read_syntax(code: CodeType, integer_fields: Container[str] = INTEGER_FIELDS) -> str | None:
    """Return its syntax tree as text, or None if its source is missing or is not what runs."""
    node = _find_definition(code)
    return repr(_tree(node, integer_fields)) if node and _is_source_current(code) else None


def read_bytecode(code: CodeType) -> list[Any]:
    """Return what it executes, without its positions. This differs between Python versions."""
    constants = code.co_consts[bool(code.co_flags & inspect.CO_HAS_DOCSTRING) :]
    values = [read_bytecode(c) if isinstance(c, CodeType) else _format(c) for c in constants]
    names = [code.co_names, code.co_varnames, code.co_freevars]
    return [code.co_code, code.co_exceptiontable, values, names]


def _format(constant: Any) -> str:
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)


def find_modified_variables(code: CodeType) -> set[str]:
    """Return the outer variables that `code` changes as it runs, such as a cache or a counter."""
    definition = _find_definition(code)
    declared, assigned, mutated = set[str](), set[str](), set[str]()
    for node in ast.walk(definition) if definition else ():
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                declared.update(names)
            case ast.Name(name, ast.Store()):
                assigned.add(name)
            case ast.Attribute(ast.Name(name), method) if method in _MUTATORS:
                mutated.add(name)
            case ast.Subscript(target, index, ast.Store()) if not isinstance(index, ast.Slice):
                while isinstance(target, ast.Subscript | ast.Attribute):
                    target = target.value
                mutated.add(getattr(target, "id", ""))
    return (declared & assigned) | mutated


def _find_definition(code: CodeType) -> Definition | None:
    """Of lambdas that share a line, return the innermost with most of the code's positions."""
    nodes = find_definitions(code, parse_source(code.co_filename))
    if len(nodes) < 2:
        return next(iter(nodes), None)
    positions: list[Any] = [span for span in code.co_positions() if None not in span]
    spans = [((line, col), (end_line, end_col)) for line, end_line, col, end_col in positions]

    def count_contained_spans(node: Any) -> int:
        start = node.body.lineno, node.body.col_offset
        end = node.body.end_lineno, node.body.end_col_offset
        return sum(start <= first < last <= end for first, last in spans)

    best = max(reversed(nodes), key=count_contained_spans)
    return best if count_contained_spans(best) else None


def _is_source_current(code: CodeType) -> bool:
    expected = read_bytecode(code)
    return any(
        other.co_firstlineno == code.co_firstlineno and read_bytecode(other) == expected
        for other in _compile_candidates(code)
    )


def _compile_candidates(code: CodeType) -> Iterator[CodeType]:
    """Compile the source as a file is, and then by statement, as a notebook's cell is."""
    source = parse_source(code.co_filename)
    yield from source.codes.get(code.co_firstlineno, ())
    for statement in source.tree.body:
        if code.co_firstlineno <= (statement.end_lineno or 0):
            flags = code.co_flags & __future__.annotations.compiler_flag
            yield from walk_code(_compile_statement(statement, flags))
            return


@functools.lru_cache(maxsize=256)
def _compile_statement(statement: ast.stmt, flags: int) -> Any:
    with warnings.catch_warnings(action="ignore"):
        flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return compile(ast.Module([statement], []), "", "exec", flags, dont_inherit=True)


def _tree(node: Any, integer_fields: Container[str]) -> Any:
    """Unlike `ast.dump`, this leaves out the empty fields that new Python versions add."""
    if isinstance(node, list):
        return [_tree(item, integer_fields) for item in node if not _is_prose(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: value for name, value in ast.iter_fields(node) if name not in _IGNORED}
    if isinstance(node, ast.JoinedStr):
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    kept = {
        name: _tree(value, integer_fields)
        for name, value in fields.items()
        if value not in (None, []) and (value != 0 or name in integer_fields)
    }
    return type(node).__name__, sorted(kept.items())


def _is_prose(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
