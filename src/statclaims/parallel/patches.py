"""Finding where a library here is not what a worker has, whenever and however it was patched.

A worker lists the modules that it has loaded, which include all that its job used. Each is compared
with the module here, name by name. Any difference counts, unless it is a library's own bookkeeping.
"""

import ast
import functools
import inspect
import pickle
import re
import sys
import threading
from collections.abc import Iterator
from typing import NamedTuple

from statclaims.parallel.labels import LAZY_IMPORT, attributes, origin
from statclaims.parallel.snapshots import (
    IMPORTED,
    ORDER,
    Snapshot,
    Tree,
    describes_process,
    unpacked,
)
from statclaims.simulation.modules import is_users_file

KEPT_TREES = 20_000  # from workers; ten times the modules of a large scientific stack

# These run, watch or display a program, and differ between its process and a worker's by design.
# They are not compared, and what they patch is let pass.
TOOLS = {
    *("statclaims", "__main__", "__mp_main__", "sys", "_distutils_hack", "typing_extensions"),
    *("importlib_metadata", "zipp"),
    *("joblib", "cloudpickle", "threadpoolctl", "multiprocessing", "psutil", "tblib"),
    *("dask", "distributed", "tornado", "bokeh", "zict", "execnet", "xdist"),
    *("pytest", "_pytest", "pluggy", "hypothesis", "coverage", "pytest_cov"),
    *("IPython", "ipykernel", "traitlets", "zmq", "nest_asyncio", "nest_asyncio2"),
    *("debugpy", "pydevd", "_pydevd_bundle", "_pydev_bundle", "pdb"),
    *("matplotlib", "matplotlib_inline", "mpl_toolkits", "PIL", "tqdm", "rich"),
}
# The rest of the standard library's data describe the process, so only its code is compared.
COMPUTING = {
    *("builtins", "math", "cmath", "statistics", "random", "fractions", "decimal", "numbers"),
    *("itertools", "operator", "heapq", "bisect", "string", "datetime", "calendar", "json"),
}
# These compile or deduce things as they are used, all over their namespaces. Only code is compared.
SELF_MODIFYING = {"llvmlite", "networkx", "numba", "sympy", "torch"}
# These differ in a notebook, under pytest or once NumPy has read a text file. The filters and
# options in force go to workers.
_DISPLAYS = {
    "numpy.lib._datasource._file_openers",
    *("warnings._showwarnmsg_impl", "warnings.showwarning", "warnings.formatwarning"),
    *("pandas._config.config._registered_options", "pandas.core.config_init.max_cols"),
}
_CACHE = re.compile("cache|memo|regist", re.IGNORECASE)
_BUILT = ("code ", "object ", "module ", "path", "number array")
_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}

_lock = threading.Lock()
_snapshots: dict[str, Snapshot] = {}
_received: dict[bytes, bytes] = {}


class Inventory(NamedTuple):
    """A worker's modules."""

    digests: bytes  # a pickled dict by name, which is quicker to send and to recognise
    trees: dict[bytes, bytes]  # by digest, for those that the sender of the job has not seen


def objects_watched() -> int:
    """How many objects a comparison looks at, once the modules have been read."""
    return sum(snapshot.cost for snapshot in list(_snapshots.values()))


def inventory(job: str, with_users: bool, known: frozenset[bytes]) -> Inventory:
    """Taken by a worker after each task, and afresh for a new job or after any import."""
    if any(snapshot.has_resolved_import() for snapshot in list(_snapshots.values())):
        _inventory.cache_clear()
    digests, trees = _inventory(job, with_users, len(sys.modules))
    return Inventory(digests, {digest: trees[digest] for digest in trees.keys() - known})


@functools.lru_cache(maxsize=1)
def _inventory(job: str, with_users: bool, modules_loaded: int) -> Inventory:
    names = [name for name, module in list(sys.modules.items()) if module is not None]
    found = [_snapshot(name) for name in names if _is_compared(name, with_users)]
    digests = pickle.dumps({snapshot.name: snapshot.digest for snapshot in found})
    return Inventory(digests, {snapshot.digest: snapshot.packed for snapshot in found})


class Patch(NamedTuple):
    name: str  # of what differs, as in "scipy.stats.norm.ppf"
    unloaded: list[str]  # modules that only this process has, and whose import may be the cause


class Comparison:
    """Compares workers' inventories with this process, for the length of one job."""

    def __init__(self) -> None:
        if len(_received) > KEPT_TREES:
            _received.clear()
        self._trees = dict(_received)
        self._here: dict[str, Snapshot] = {}
        self._passed: set[bytes] = set()

    def known(self) -> frozenset[bytes]:
        return frozenset(self._trees)

    def first_patch(self, theirs: Inventory) -> Patch | None:
        self._trees |= theirs.trees
        _received.update(theirs.trees)
        if theirs.digests in self._passed:
            return None
        digests = pickle.loads(theirs.digests)
        for name, digest in digests.items():
            if name not in sys.modules:
                continue
            if name not in self._here:
                self._here[name] = _snapshot(name)
            if digest == self._here[name].digest:
                continue
            if _difference(name, self._here[name].packed, self._trees[digest]):
                # It may have been read while a module that it imports from was patched.
                again = _snapshot(name, afresh=True)
                if found := _difference(name, again.packed, self._trees[digest]):
                    suspects = _modules_of({name, origin(found.here or "")})
                    unloaded = [module for module in suspects if module not in digests]
                    return Patch(name + "".join(found.path), unloaded)
        self._passed.add(theirs.digests)
        return None


def _modules_of(names: set[str]) -> list[str]:
    """The loaded modules of the same libraries as these."""
    packages = {name.partition(".")[0] for name in names}
    found = (name for name in list(sys.modules) if name.partition(".")[0] in packages)
    return [name for name in found if _is_compared(name, with_users=False)]


def _is_compared(name: str, with_users: bool) -> bool:
    if name.partition(".")[0] in TOOLS or name.endswith("_cyutility"):  # Cython shares it
        return False
    file = attributes(sys.modules.get(name)).get("__file__")
    return with_users or not is_users_file(name, str(file))


def _only_code(name: str) -> bool:
    package = name.partition(".")[0]
    return package in SELF_MODIFYING or (
        package in sys.stdlib_module_names and package not in COMPUTING
    )


def _snapshot(name: str, *, afresh: bool = False) -> Snapshot:
    with _lock:
        if afresh or name not in _snapshots or not _snapshots[name].is_current():
            _snapshots[name] = Snapshot(name, only_code=_only_code(name))
        return _snapshots[name]


class _Difference(NamedTuple):
    path: tuple[str, ...]
    here: str | None  # a label, or None where there is no such entry
    there: str | None
    overrides: bool = False


@functools.lru_cache(maxsize=1024)
def _difference(name: str, here: bytes, there: bytes) -> _Difference | None:
    differences = _differences(unpacked(here), unpacked(there), ())
    found = (difference for difference in differences if _matters(name, difference))
    return min(found, key=lambda difference: len(difference.path), default=None)


def _differences(here: Tree, there: Tree, path: tuple[str, ...]) -> Iterator[_Difference]:
    # An unused lazy import is unpatched here, and on a worker it has not affected the rows.
    if here == there or LAZY_IMPORT in (here, there):
        return
    if isinstance(here, str) or isinstance(there, str) or here[""] != there[""]:
        ours, theirs = str(_label(here)), str(_label(there))
        # Only one process may have loaded the module that it was imported from.
        if IMPORTED not in ours + theirs or ours.removesuffix(IMPORTED) != theirs.removesuffix(
            IMPORTED
        ):
            yield _Difference(path, ours, theirs)
        return
    overrides = f"{here.get('overrides')} {there.get('overrides')}".split()
    for key in sorted((here.keys() | there.keys()) - {"", "overrides"}):
        if key in here and key in there:
            yield from _differences(here[key], there[key], (*path, key))
        else:
            labels = _label(here.get(key)), _label(there.get(key))
            yield _Difference((*path, key), *labels, key in overrides)


def _label(tree: Tree | None) -> str | None:
    return tree[""] if isinstance(tree, dict) else tree


def _matters(module: str, difference: _Difference) -> bool:
    path, here, there, overrides = difference
    labels = [text for text in (here, there) if text is not None]
    origins = {origin(text).partition(".")[0] for text in labels}
    if not path:
        return True
    if origins & TOOLS - {"sys", "__main__"} or module + path[0] in _DISPLAYS:
        return False
    names = [key[1:] for key in path if key.startswith(".")]
    if _only_code(module):
        functions = {text.partition(" at ")[0] for text in labels}
        replaced = len(functions) == 2 and labels[1].startswith("code")
        return replaced or (overrides and "user" in origins)
    if overrides or origins & {"user", "unittest"}:
        return True
    if all(t.startswith("object") for t in labels) and any(map(describes_process, origins)):
        return False
    written = _written_by(module)
    if names[0] in written.in_loops:
        return False
    if path[-1] == ORDER:
        return names[-1] in written.as_lists - (written.at_run_time or set())
    if len(labels) == 2:
        if labels[0].startswith("number array") and "cache" in "".join(names).lower():
            return False  # it may start as uninitialised memory
        # Something that the library builds on first use is None until then.
        built = "None" in labels and any(text.startswith(_BUILT) for text in labels)
        return not (built and (written.at_run_time is None or names[-1] in written.at_run_time))
    if labels[0].startswith("module") or written.at_run_time is None:
        return False
    if path[-1].startswith("("):
        return not any(origins)
    if path[-1].startswith("["):
        grows = names[-1] in written.at_run_time or path[-1].startswith("[code")
        return not (grows or _CACHE.search("".join(names)))
    # An attribute that hides nothing is read only by code that expects it.
    lazy = "__getattr__" in attributes(sys.modules.get(module))
    return len(path) == 1 and not (lazy or names[0] in written.at_run_time or module == "builtins")


class _Written(NamedTuple):
    in_loops: set[str]  # left over from a loop at import, perhaps over a set
    as_lists: set[str]  # spelled out, so that their order is the same in every process
    at_run_time: set[str] | None  # globals, attributes and tables; unknown for compiled code


@functools.cache
def _written_by(module: str) -> _Written:
    """The names that a module's own source writes to."""
    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except OSError, TypeError, SyntaxError, Warning:
        return _Written(set(), set(), None)
    loops = (part for node in tree.body if isinstance(node, ast.For) for part in ast.walk(node))
    in_loops = {n.id for n in loops if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    written = (name for f in functions for node in ast.walk(f) for name in _targets(node))
    as_lists = {name for node in ast.walk(tree) for name in _assigned_lists(node)}
    return _Written(in_loops, as_lists, set(written))


def _assigned_lists(node: ast.AST) -> list[str]:
    match node:
        case ast.Assign([ast.Name(name)], ast.List(items) | ast.Tuple(items)):
            return [] if any(isinstance(item, ast.Starred) for item in items) else [name]
    return []


def _targets(node: ast.AST) -> list[str]:
    match node:
        case ast.Global(names):
            return names
        case ast.Attribute(attr=name, ctx=ast.Store()):
            return [name]
        case ast.Subscript(value=table, ctx=ast.Store() | ast.Del()):
            pass
        case ast.Attribute(value=table, attr=method) if method in _MUTATORS:
            pass
        case _:
            return []
    while isinstance(table, ast.Subscript):
        table = table.value
    return [getattr(table, "id", None) or getattr(table, "attr", "")]
