"""Identity as a store needs it: the same in another process, file, or Python or library version."""

import contextlib
import functools
import sys
from enum import EnumType
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from statclaims.introspection import get_signature, walk_code
from statclaims.simulation.identity import Reader
from statclaims.simulation.simulators import Simulator
from statclaims.simulation.streams import stream_key
from statclaims.studies.syntax import find_modified_variables, read_bytecode, read_syntax


class PersistentReader(Reader):
    """What formats 2 and 3 share. What it omits, such as a set's order, is left to the rerun."""

    def __init__(self, package: str, *, is_parameter: bool) -> None:
        super().__init__()
        self.package = package  # the simulator's, which is the user's code even if installed
        self.is_parameter = is_parameter
        # The packages, or "python", whose upgrade may change the digest of an unchanged object.
        self.dependencies: set[str] = set()

    def address(self, value: Any) -> None:
        return None

    def unpickled_state(self, value: Any) -> None:
        return None

    def is_library(self, module: ModuleType | None) -> bool:
        own = module is None or module.__name__.partition(".")[0] == self.package
        return not own and super().is_library(module)

    def variables(self, function: FunctionType) -> dict[str, Any]:
        """Omit the caches and counters that a simulator or a method fills."""
        filled = () if self.is_parameter else find_modified_variables(function.__code__)
        return {
            name: value
            for name, value in super().variables(function).items()
            if not (name in filled and isinstance(value, int | float | list | dict | set))
        }

    def parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (set, frozenset):
            return [kind.__name__, *sorted(map(self.digest, sorted(value, key=stream_key)))]
        if kind is dict and "__doc__" in value:  # SciPy's laws hold theirs, as Python lays it out
            return super().parts(value | {"__doc__": None})
        if isinstance(value, PurePath):  # its pickle differs between Python versions
            return ["path", value.as_posix()]
        if kind is Simulator:
            return [value._function, value._batched, value._block]
        is_wrapper = kind is not FunctionType and "__wrapped__" in getattr(value, "__dict__", ())
        if is_wrapper and self.is_library(sys.modules.get(kind.__module__)):
            return [kind.__name__, value.__wrapped__]  # a cache or a compiler has its own state
        return super().parts(value)

    def add_dependency(self, module_name: str) -> bool:
        """Record the package of `module_name` and return True, if it is a library."""
        if is_library := self.is_library(sys.modules.get(module_name)):
            package = module_name.partition(".")[0]
            self.dependencies.add("python" if package in sys.stdlib_module_names else package)
        return is_library


class StoreReader(PersistentReader):
    """Reads a library's objects through their public interface, where it knows one.

    Other library objects and code without source are version-dependent. With `is_portable`, they
    count only by name, so that no upgrade changes the digest.
    """

    def __init__(self, package: str, *, is_parameter: bool, is_portable: bool = False) -> None:
        super().__init__(package, is_parameter=is_parameter)
        self.is_portable = is_portable
        self.strings: set[str] = set()  # constants and variables, which may name data files

    def code(self, function: FunctionType) -> Any:
        for code in walk_code(function.__code__):
            self.strings.update(value for value in code.co_consts if isinstance(value, str))
        if syntax := read_syntax(function.__code__):
            return syntax
        self.dependencies.add("python")
        return function.__name__ if self.is_portable else read_bytecode(function.__code__)

    def variables(self, function: FunctionType) -> dict[str, Any]:
        variables = super().variables(function)
        self.strings.update(str(v) for v in variables.values() if isinstance(v, str | PurePath))
        return variables

    def parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if callable(value) and (name := self._find_public_name(value)):
            return ["library", name]
        if kind is functools.partial:
            return ["partial", value.func, value.args, sorted(value.keywords.items())]
        if kind is MethodType:
            return ["method", value.__self__, value.__name__]
        if self.is_library(sys.modules.get(kind.__module__)) and (parts := _read_public(value)):
            return parts
        module_name = value.__globals__.get("__name__", "") if kind is FunctionType else ""
        if self.add_dependency(module_name) and self.is_portable:  # a library's closure
            return ["closure", getattr(value, "__wrapped__", None)]
        return super().parts(value)

    def _find_public_name(self, value: Any) -> str | None:
        """Return its shortest import path, since a library may move it between its modules."""
        name, module_name = getattr(value, "__name__", None), getattr(value, "__module__", None)
        if not isinstance(name, str):
            name = getattr(value, "name", None)  # as for `stats.norm`
        if not (isinstance(name, str) and self.is_library(sys.modules.get(module_name or ""))):
            return None
        path = str(module_name).split(".")
        for length in range(1, len(path) + 1):
            with contextlib.suppress(Exception):
                if getattr(sys.modules[".".join(path[:length])], name) is value:
                    return ".".join([*(p for p in path[:length] if not p.startswith("_")), name])
        return None

    def read_distribution(self, value: Any) -> list[Any]:
        kind = type(value)
        if getattr(sys.modules["scipy.stats"], kind.__name__, None) is kind:
            parameters = get_signature(kind.__init__).parameters.values()
            names = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
            tolerance = value.tol if isinstance(value.tol, float) else None
            return [kind, tolerance, [(name, getattr(value, name)) for name in names]]
        self.dependencies.add("scipy")
        return ["distribution"] if self.is_portable else super().read_distribution(value)

    def _class(self, cls: type) -> list[Any]:
        address, name, bases, members, factories = super()._class(cls)
        if isinstance(cls, EnumType):  # its `_sunder_` tables differ between Python versions
            members = [(n, m) for n, m in members if n[0] + n[-1] != "__" or n.startswith("__")]
        return [address, name, bases, members, factories]

    def _pickled(self, value: Any) -> list[Any]:
        if self.add_dependency(type(value).__module__) and self.is_portable:
            return ["object"]
        return super()._pickled(value)


def _read_public(value: Any) -> list[Any] | None:
    """Read NumPy's and pandas' objects, without the defaults that differ between versions."""
    if isinstance(value, np.dtype):
        return ["dtype", str(value)]
    if isinstance(value, np.random.Generator):
        return ["generator", value.bit_generator.state]
    if isinstance(value, pd.Index):
        levels = [value.get_level_values(i).array for i in range(value.nlevels)]
        return ["index", list(value.names), *levels]
    if not isinstance(value, pd.api.extensions.ExtensionArray) or isinstance(value, pd.Categorical):
        return None
    if isinstance(value, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray):
        with contextlib.suppress(ValueError):  # it is out of the range of nanoseconds
            return [value.dtype.kind, str(getattr(value, "tz", None)), value.as_unit("ns").asi8]
    if value.dtype.kind == "O" and pd.api.types.infer_dtype(np.asarray(value)) == "string":
        return ["text", np.where(value.isna(), np.array(None), np.asarray(value, object)).tolist()]
    return None
