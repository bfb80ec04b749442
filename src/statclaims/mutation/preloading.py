"""Importing libraries once, in the main process. The user's own code is left for each fork."""

import contextlib
import gc
import importlib
import os
import pkgutil
import sys
import warnings
from collections.abc import Iterable

import hypothesis
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import statclaims
from statclaims.errors import UsageError
from statclaims.simulation.modules import is_users_file

_preloaded: set[str] = set()


def _files() -> dict[str, str]:
    """The file of each imported module, asked for in a way that wakes no lazy module."""
    scopes = {name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()}
    return {name: scope["__file__"] for name, scope in scopes.items() if scope.get("__file__")}


def libraries_in_use(paths: list[str]) -> list[str]:
    """The imported modules, but for those in a package with a user's file or one of `paths`."""
    files, targets = _files(), set(map(os.path.realpath, paths))
    names = set(map(os.path.basename, targets))
    own = {
        name.partition(".")[0]
        for name, file in files.items()
        if name not in _preloaded
        and (
            is_users_file(name, file)
            or (os.path.basename(file) in names and os.path.realpath(file) in targets)
        )
    }
    return [n for n in files if n not in _preloaded and n.partition(".")[0] not in own]


def preload_harness(paths: list[str]) -> None:
    """Hypothesis draws on the constants of imported modules, so all forks start with the same."""
    modules = pkgutil.walk_packages(statclaims.__path__, "statclaims.")
    preload([module.name for module in modules], paths)


def warm_up() -> None:
    """Fill Hypothesis's caches. Its pytest plugin must be imported first, or it warns each fork."""

    @hypothesis.settings(database=None, deadline=None, max_examples=20, derandomize=True)
    @hypothesis.given(st.floats(), st.integers())
    def fill_caches(x: float, n: int) -> None:
        pass

    with warnings.catch_warnings(action="ignore"):
        fill_caches()


def preload(names: Iterable[str], paths: list[str]) -> None:
    for name in names:
        # What cannot be imported by name here, each fork imports in its own way.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            if not name.endswith("__main__"):
                importlib.import_module(name)
    files = _files()
    _preloaded.update(files)
    imported = set(map(os.path.realpath, files.values()))
    for path in paths:
        if os.path.realpath(path) in imported:
            raise UsageError(
                f"{path} is imported by statclaims or by an installed library, before any mutant "
                "can take its place. Leave it out."
            )
    threadpool_limits(1)  # a fork inherits no threads, and idle ones would count as CPU time
    gc.freeze()  # or the collector would have each fork copy all of this
