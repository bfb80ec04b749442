"""Inspection of users' code, whose annotations and imports may not have been evaluated yet.

Names come from the source. If it is missing, or was edited after it was loaded, they come from
`co_names`, which does not distinguish globals, attributes and imports: results are then supersets.
"""

import ast
import contextlib
import functools
import importlib
import importlib.util
import inspect
import linecache
import symtable
import sys
import warnings
from annotationlib import Format
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, NamedTuple

type Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_ANNOTATE_NAMES = ("__annotate__", "__annotate_func__", "__annotations_cache__", "__annotations__")


class Names(NamedTuple):
    """The names in a function and in those nested in it, without its annotations."""

    globals: tuple[str, ...]
    attributes: tuple[str, ...]  # including the `name` of `from module import name`
    imports: tuple[str, ...]  # modules; a relative import keeps its leading dots


class ParsedSource(NamedTuple):
    tree: ast.Module
    definitions: dict[int, list[Definition]]  # by first line, outermost first
    codes: dict[int, list[CodeType]]  # by first line
    tables: dict[int, list[symtable.SymbolTable]]  # by the line of `def` or `lambda`


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature of `function`, even if its annotations name undefined objects."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def resolve_lazy_import(value: Any) -> Any:
    """Return the object that `value` stands for if it is a lazy import, and else `value`."""
    return value.resolve() if type(value) is LazyImportType else value


def get_members(owner: type | ModuleType) -> dict[str, Any]:
    """Return `vars(owner)` without annotations, with lazy imports resolved, or omitted on error."""
    return _resolve_values({n: v for n, v in vars(owner).items() if n not in _ANNOTATE_NAMES})


def walk_code(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and the code nested in it, except that of annotations."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from walk_code(constant)


def find_references(
    function: FunctionType, is_followed: Callable[[ModuleType], bool]
) -> dict[str, Any]:
    """Return the values outside `function` that it refers to, with lazy imports resolved.

    The keys are the names of globals and closure variables, "import module" for a module that its
    body imports, and "key.member" for a member of a module. Only modules that satisfy
    `is_followed` are imported or searched for members. Undefined names are omitted.
    """
    code, scope = function.__code__, function.__globals__
    names = find_names(code)
    found = _resolve_values({name: scope[name] for name in names.globals if name in scope})
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the cell is empty
            found[name] = cell.cell_contents
    for name in names.imports:
        if module := _import_if_followed(name, scope.get("__package__"), is_followed):
            found[f"import {name}"] = module
    queue, visited = sorted(found), set()
    for path in queue:
        module = found[path]
        if type(module) is ModuleType and module not in visited and is_followed(module):
            visited.add(module)
            for name in names.attributes:
                with contextlib.suppress(Exception):  # no such member, or its import fails
                    member = _get_member(module, name, imports=path.startswith("import "))
                    found[f"{path}.{name}"] = member
                    queue.append(f"{path}.{name}")
    return found


def _resolve_values(values: dict[str, Any]) -> dict[str, Any]:
    resolved = {}
    for name, value in values.items():
        with contextlib.suppress(Exception):  # such as an optional dependency that is absent
            resolved[name] = resolve_lazy_import(value)
    return resolved


def _get_member(module: ModuleType, name: str, *, imports: bool) -> Any:
    if name in vars(module) or not hasattr(module, "__path__"):
        return resolve_lazy_import(vars(module)[name])
    if imports:  # from package import submodule
        return importlib.import_module(f"{module.__name__}.{name}")
    return getattr(module, name)  # after `lazy import package.submodule`, this loads it


def _import_if_followed(
    name: str, package: str | None, is_followed: Callable[[ModuleType], bool]
) -> ModuleType | None:
    """Import `name`, unless its top-level package is not followed: a library may load slowly."""
    with contextlib.suppress(Exception):
        name = importlib.util.resolve_name(name, package)
        root_name = name.partition(".")[0]
        if (root := sys.modules.get(root_name)) is None:
            spec: Any = importlib.util.find_spec(root_name)
            root = ModuleType(root_name)
            root.__file__ = spec.origin
        is_namespace = not getattr(root, "__file__", None)
        if is_namespace or is_followed(root):
            module = importlib.import_module(name)
            return module if is_followed(module) else None
    return None


def find_names(code: CodeType) -> Names:
    """Return the globals, attributes and imports that `code` names, each sorted."""
    return _find_names(code, code.co_filename)  # code objects of two files can compare equal


@functools.lru_cache(maxsize=4096)
def _find_names(code: CodeType, filename: str) -> Names:
    used = _collect_names(code)
    source = parse_source(filename)
    # pytest rewrites `assert` into calls on globals whose names start with "@".
    is_rewritten = any(name.startswith("@") for name in used)
    compiled = map(_collect_names, source.codes.get(code.co_firstlineno, ()))
    is_current = any(names == used or (is_rewritten and names <= used) for names in compiled)
    if not (is_current and (definitions := find_definitions(code, source))):
        ordered = tuple(sorted(used))
        return Names(ordered, ordered, tuple(filter(_is_importable, ordered)))
    variables, attributes, imports = set[str](), set[str](), set[str]()
    for definition in definitions:
        for table in source.tables.get(definition.lineno, ()):
            variables.update(_find_globals(table))
        for node in ast.walk(definition):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                attributes.add(node.attr)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Attribute):
                attributes.add(node.target.attr)
            elif isinstance(node, ast.Import):
                imports.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imports.add("." * node.level + (node.module or ""))
                attributes.update(alias.name for alias in node.names)
    imports = {name for name in imports if name.lstrip(".") in used}
    return Names(
        *(tuple(sorted(names)) for names in (variables & used, attributes & used, imports))
    )


def _collect_names(code: CodeType) -> set[str]:
    return {name for part in walk_code(code) for name in part.co_names}


def _find_globals(table: symtable.SymbolTable) -> Iterator[str]:
    is_class = table.get_type() is symtable.SymbolTableType.CLASS  # `x = x` reads the global
    for symbol in table.get_symbols():
        if symbol.is_declared_global() or (
            symbol.is_referenced() and (is_class or symbol.is_global())
        ):
            yield symbol.get_name()
    for child in table.get_children():
        if child.get_name() != "__annotate__":
            yield from _find_globals(child)


def _is_importable(name: str) -> bool:
    try:
        return name in sys.modules or importlib.util.find_spec(name.partition(".")[0]) is not None
    except ImportError, ValueError:
        return False


def find_definitions(code: CodeType, source: ParsedSource) -> list[Definition]:
    """Return the nodes with the name and first line of `code`. Lambdas may share both."""
    candidates = source.definitions.get(code.co_firstlineno, ())
    return [node for node in candidates if getattr(node, "name", "<lambda>") == code.co_name]


def parse_source(filename: str) -> ParsedSource:
    """Parse the file or notebook cell as it is now. The result is empty if that fails."""
    linecache.checkcache(filename)
    return _parse_text("".join(linecache.getlines(filename)))


@functools.lru_cache(maxsize=64)
def _parse_text(text: str) -> ParsedSource:
    try:
        with warnings.catch_warnings(action="ignore"):  # the import has shown any SyntaxWarning
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            tree, module = ast.parse(text), compile(text, "", "exec", flags, dont_inherit=True)
            tables = symtable.symtable(text, "", "exec").get_children()
    except SyntaxError, ValueError:
        return ParsedSource(ast.Module([], []), {}, {}, {})
    source = ParsedSource(tree, {}, {}, {})
    for node in ast.walk(tree):
        if isinstance(node, _DEFINITIONS):
            line = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            source.definitions.setdefault(line, []).append(node)
    for code in walk_code(module):
        source.codes.setdefault(code.co_firstlineno, []).append(code)
    for table in tables:
        tables += table.get_children()
        if table.get_type() is symtable.SymbolTableType.FUNCTION:
            source.tables.setdefault(table.get_lineno(), []).append(table)
    return source
