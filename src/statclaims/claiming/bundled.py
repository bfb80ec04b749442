"""`course`: importing the bundled course beside a user's own `claims` and `simulators`.

The course is an ordinary project, with those top-level names. Here it is loaded under a package
of its own, and its `import` statements alone are led there.
"""

import builtins
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from statclaims.claiming.catalogue import catalogue, course_root
from statclaims.claiming.ids import id_of, suggestion
from statclaims.errors import UsageError

HOME = "statclaims_course"


def course(id: str) -> Callable[..., Any]:
    """The test function of a claim, part or twin of the bundled course.

    `statclaims list` gives the ids. Your own `claims` and `simulators` packages are left alone.

    Examples
    --------
    >>> import statclaims as sc
    >>> sc.check(sc.course("sample-mean-unbiased"), n=100).verdict
    'holds'
    """
    entries, wanted = {entry.id: entry for entry in catalogue()}, id_of(str(id))
    if wanted not in entries:
        hint = f"{suggestion(wanted, entries)} `statclaims list` gives them all.".lstrip()
        raise UsageError(f"Unknown claim id {id!r}. {hint}")
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    entry = entries[wanted]
    return getattr(import_module(f"{HOME}.{entry.module}"), entry.function)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name == HOME:
            package = ModuleSpec(HOME, None, is_package=True)
            package.submodule_search_locations = [str(course_root())]
            return package
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{HOME}.") else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    top = name.partition(".")[0]
    if level or top not in ("claims", "simulators"):
        return __import__(name, globals, locals, fromlist, level)
    found = __import__(f"{HOME}.{name}", globals, locals, fromlist)
    return found if fromlist else getattr(found, top)
