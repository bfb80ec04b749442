"""Location of plain assertions in a code object, by source position."""

import ast
import functools
import linecache
import re
import warnings
from itertools import pairwise
from types import CodeType

type Span = tuple[tuple[int, int], tuple[int, int]]  # line and column of its start and its end

_KEYWORDS = re.compile(r"\b(assert|AssertionError|fail)\b")
_saved_sources: dict[str, list[str]] = {}


def save_source(filename: str) -> None:
    """Keep the lines of a file that is being imported, since it may be edited during a long run."""
    _saved_sources[filename] = _read_lines(filename)


def _read_lines(filename: str) -> list[str]:
    linecache.checkcache(filename)
    return linecache.getlines(filename)


def find_assertion_offsets(code: CodeType) -> frozenset[int]:
    """Return the offsets of the instructions in `code` that evaluate a plain assertion.

    That is an `assert` statement, rewritten by pytest or not, or the condition of an `if` that
    raises `AssertionError` or calls `fail`.
    """
    spans = {
        2 * index: ((line, column or 0), (end_line, end_column or 0))
        for index, (line, end_line, column, end_column) in enumerate(code.co_positions())
        if line and end_line
    }
    sources = _saved_sources.get(code.co_filename, []), _read_lines(code.co_filename)
    assertions = set() if any(sources) else _infer_assertions(list(spans.values()))
    last_line = max((end[0] for _, end in spans.values()), default=0)
    for lines in sources:
        if any(map(_KEYWORDS.search, lines[code.co_firstlineno - 1 : last_line])):
            assertions |= _parse_assertions("".join(lines), frozenset(spans.values()))
    return frozenset(
        offset
        for offset, (start, end) in spans.items()
        if any(first <= start and end <= last for first, last in assertions)
    )


def _parse_assertions(source: str, compiled_spans: frozenset[Span]) -> set[Span]:
    """Return the spans of the assertions in `source` whose failure is among `compiled_spans`."""
    return {span for failure, span in _list_assertions(source) if failure in compiled_spans}


@functools.lru_cache(maxsize=32)
def _list_assertions(source: str) -> list[tuple[Span, Span]]:
    """Return, for each assertion, the span that raises and the span that is always evaluated."""
    try:
        with warnings.catch_warnings(action="ignore"):  # the import has shown any SyntaxWarning
            tree = ast.parse(source)
    except SyntaxError, ValueError:
        return []
    assertions = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            assertions.append((_get_span(node), _get_span(node)))
        elif isinstance(node, ast.If):
            failures = filter(_is_failure, [*node.body, *node.orelse])
            assertions += [(_get_span(failure), _get_span(node.test)) for failure in failures]
    return assertions


def _is_failure(statement: ast.stmt) -> bool:
    match statement:
        case ast.Raise(ast.Name("AssertionError") | ast.Call(ast.Name("AssertionError"))):
            return True
        case ast.Expr(ast.Call(ast.Name("fail") | ast.Attribute(_, "fail"))):
            return True
        case ast.Assert(ast.Constant(value)):
            return not value
    return False


def _get_span(node: ast.stmt | ast.expr) -> Span:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def _infer_assertions(spans: list[Span]) -> set[Span]:
    """Return the `assert` statements of code without source, such as a script read from stdin.

    An `assert` evaluates its condition, creates its exception at the position of the whole
    statement, and raises it at the position of the condition again.
    """
    evaluated: set[tuple[int, int]] = set()
    assertions = set()
    for (start, end), (next_start, next_end) in pairwise(spans):
        follows_keyword = next_start == (start[0], start[1] + len("assert "))
        if follows_keyword and next_end <= end and any(next_start <= s < end for s in evaluated):
            assertions.add((start, end))
        evaluated.add(start)
    return assertions
