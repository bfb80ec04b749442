"""Settings that live outside a job but change what it does, and that go to workers with it."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

# joblib sets these for its workers, so that their libraries do not each start a thread a core.
THREAD_VARIABLES = {
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS", "ENABLE_IPC"),
}
# These describe a machine, so a cluster's workers keep their own.
MACHINE_VARIABLES = {"HOME", "USERPROFILE", "USER", "PATH", "TMPDIR", "TEMP", "TMP"}


class _Setting(NamedTuple):
    module: str
    get: Callable[[Any], Any]
    set: Callable[[Any, Any], object]
    per_thread: bool = True


def _pandas_options(pandas: Any) -> dict[str, Any]:
    def flatten(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for key in dir(group):
            value = getattr(group, key)
            is_group = type(value) is type(group)
            yield from flatten(value, f"{prefix}{key}.") if is_group else [(prefix + key, value)]

    with warnings.catch_warnings(action="ignore"):  # reading a deprecated option warns
        return dict(flatten(pandas.options, ""))


def _set_pandas_options(pandas: Any, options: dict[str, Any]) -> None:
    for key, value in _pandas_options(pandas).items():
        if key in options and options[key] != value:
            with warnings.catch_warnings(action="ignore"):
                pandas.set_option(key, options[key])


# A setting that is missing here but held in Python objects counts as a patch: see `patches`.
_SETTINGS = [
    _Setting("numpy", lambda m: m.geterr(), lambda m, v: m.seterr(**v)),
    _Setting("numpy", lambda m: m.geterrcall(), lambda m, v: m.seterrcall(v)),
    _Setting("numpy", lambda m: m.getbufsize(), lambda m, v: m.setbufsize(v)),
    _Setting("numpy", lambda m: m.get_printoptions(), lambda m, v: m.set_printoptions(**v)),
    _Setting("scipy.special", lambda m: m.geterr(), lambda m, v: m.seterr(**v)),
    _Setting("sklearn", lambda m: m.get_config(), lambda m, v: m.set_config(**v)),
    _Setting("decimal", lambda m: m.getcontext(), lambda m, v: m.setcontext(v.copy())),
    _Setting("torch", lambda m: m.is_grad_enabled(), lambda m, v: m.set_grad_enabled(v)),
    _Setting("torch", lambda m: m.get_default_dtype(), lambda m, v: m.set_default_dtype(v), False),
    _Setting("pandas", _pandas_options, _set_pandas_options, False),
    _Setting(
        "locale",
        lambda m: m.setlocale(m.LC_NUMERIC),
        lambda m, v: m.setlocale(m.LC_NUMERIC, v),
        False,
    ),
    _Setting("sys", lambda m: m.getrecursionlimit(), lambda m, v: m.setrecursionlimit(v), False),
]


class _MatchedByName(type):
    def __subclasscheck__(cls, other: type) -> bool:
        name = cls.__module__, cls.__qualname__
        return any((base.__module__, base.__qualname__) == name for base in other.__mro__)


class _CategoryName(NamedTuple):
    """Stands for a warning class in a filter, so that workers need not import its module."""

    module: str
    name: str

    def category(self) -> type:
        return _MatchedByName(self.name, (Warning,), {"__module__": self.module})


def _portable(category: Any) -> Any:
    module, name = getattr(category, "__module__", "builtins"), getattr(category, "__name__", "")
    named = getattr(sys.modules.get(module), name, None) is category
    return _CategoryName(module, name) if named and module != "builtins" else category


class Settings(NamedTuple):
    """Warning filters, and the settings of the libraries that are loaded."""

    filters: list[tuple[Any, ...]]
    values: dict[int, Any]  # by place in `_SETTINGS`

    @classmethod
    def current(cls) -> Settings:
        filters = [(*f[:2], _portable(f[2]), *f[3:]) for f in warnings.filters]
        return cls(filters, {i: setting.get(module) for i, setting, module in _loaded()})

    def enter_for_thread(self, stack: ExitStack) -> None:
        self._enter(stack, per_thread=True)

    def enter_for_process(self, stack: ExitStack) -> None:
        self._enter(stack, per_thread=False)
        stack.enter_context(warnings.catch_warnings())
        warnings.filters[:] = [  # type: ignore[index]
            (*f[:2], f[2].category() if isinstance(f[2], _CategoryName) else f[2], *f[3:])
            for f in self.filters
        ]

    def _enter(self, stack: ExitStack, *, per_thread: bool) -> None:
        for i, setting, module in _loaded():
            if i in self.values and setting.per_thread == per_thread:
                stack.callback(setting.set, module, setting.get(module))
                setting.set(module, self.values[i])


def _loaded() -> Iterator[tuple[int, _Setting, Any]]:
    for i, setting in enumerate(_SETTINGS):
        if module := sys.modules.get(setting.module):
            yield i, setting, module


class Environment(NamedTuple):
    """What must be in place before a job is loaded, since importing a library may read it."""

    variables: dict[str, str | None]  # None for one that is not set
    complete: bool  # whether any other variable is not set either
    directory: str
    path: list[str]

    @classmethod
    def for_this_machine(cls) -> Environment:
        return cls(dict(os.environ), True, os.getcwd(), list(sys.path))

    @classmethod
    def for_cluster(cls, names: set[str]) -> Environment:
        """With only the variables that jobs read, since the others may hold secrets."""
        return cls({name: os.environ.get(name) for name in names}, False, os.getcwd(), [])

    def enter(self, stack: ExitStack) -> None:
        wanted = (dict.fromkeys(os.environ) if self.complete else {}) | self.variables
        changes = {
            name: value
            for name, value in wanted.items()
            if name not in THREAD_VARIABLES and os.environ.get(name) != value
        }
        stack.callback(_set_variables, {name: os.environ.get(name) for name in changes})
        _set_variables(changes)
        if self.complete or os.path.isdir(self.directory):
            with suppress(OSError):  # the worker's own may have been deleted
                stack.callback(_return_to, os.getcwd())
            os.chdir(self.directory)
        stack.callback(setattr, sys, "path", sys.path)
        sys.path = self.path + [entry for entry in sys.path if entry not in self.path]


def _return_to(directory: str) -> None:
    with suppress(OSError):
        os.chdir(directory)


def _set_variables(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in variables and hasattr(time, "tzset"):
        time.tzset()


@contextmanager
def record_missing_modules(names: set[str]) -> Iterator[None]:
    """Add to `names` each top-level module that an import does not find."""

    class LastFinder:
        @staticmethod
        def find_spec(name: str, path: Any, target: Any = None) -> None:
            if path is None:
                names.add(name)

    sys.meta_path.append(LastFinder)
    try:
        yield
    finally:
        sys.meta_path.remove(LastFinder)


@contextmanager
def noting_variables(read: dict[str, str | None]) -> Iterator[None]:
    """Put in `read` each environment variable that Python code looks up, with its value."""
    environ, plain = os.environ, type(os.environ)

    def look_up(self: Any, name: str) -> str:
        read.setdefault(name, None)
        read[name] = value = plain.__getitem__(self, name)
        return value

    environ.__class__ = type("Environ", (plain,), {"__getitem__": look_up, "__module__": "os"})
    try:
        yield
    finally:
        environ.__class__ = plain
