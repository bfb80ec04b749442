"""Whether two parameters are the same: one object, or of one type with wholly equal contents.

Pairing, the case cache, grids and stores all ask here. Calling equal things different only costs
time, while the reverse gives a wrong verdict, so whatever cannot be read counts by its address.
"""

import copyreg
import dataclasses
import functools
import hashlib
import inspect
import marshal
import random
import sys
from enum import Enum, EnumType
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from statclaims.introspection import find_references, get_members
from statclaims.simulation.describing import is_frozen_distribution
from statclaims.simulation.modules import is_users_module

DEEPEST = 200  # levels of nesting that are read: far within Python's limit on recursion
_ATOMS = frozenset({type(None), type(...), bool, int, float, complex, str, bytes})
_NUMPY_ATOMS = frozenset(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")
_IMMUTABLE_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE, which no class written in Python has


@dataclasses.dataclass(frozen=True)
class Identity:
    digest: str
    # The parts whose contents are unknown, and so may change unseen.
    unreadable: tuple[Any, ...] = dataclasses.field(compare=False)
    # All that counts by its address. It is kept alive, so that no other object gets the address.
    located: tuple[Any, ...] = dataclasses.field(compare=False, repr=False)


def identify(value: Any) -> Identity:
    """A hashable snapshot of `value` as it is now, which holds within this process."""
    reader = Reader()
    return Identity(reader.digest(value), tuple(reader.unreadable), tuple(reader.located))


class Reader:
    """Digests an object through its parts. A store overrides what holds in one process only."""

    def __init__(self) -> None:
        self.unreadable: list[Any] = []
        self.located: list[Any] = []
        self._known: dict[int, tuple[Any, str]] = {}  # keeps each object alive, and so its id
        self._depth = 0

    def digest(self, value: Any) -> str:
        if type(value) in _ATOMS:
            return hex(value) if type(value) is int else repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, f"cycle to depth {self._depth}"
            self._depth += 1
            try:
                if self._depth > DEEPEST:
                    raise RecursionError
                parts = self.parts(value)
            except Exception:  # anything may happen in another's `__reduce__` or `__getattr__`
                self.unreadable.append(value)
                parts = ["unreadable", type(value).__name__, self.address(value)]
            digests = list(map(self.digest, parts))
            self._depth -= 1
            self._known[id(value)] = value, _hash(repr(digests).encode())
        return self._known[id(value)][1]

    def address(self, value: Any) -> int | None:
        """For what is itself only: two classes, say, differ even if their bodies agree."""
        self.located.append(value)
        return id(value)

    def parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple, set, frozenset):
            return [kind.__name__, *_packed(list(value))]
        if kind in (dict, MappingProxyType):
            return [kind.__name__, list(value), list(value.values())]
        if kind is np.ndarray or (isinstance(value, np.generic) and kind is value.dtype.type):
            return [kind.__name__, *_array_parts(np.asarray(value))]
        if kind.__module__.partition(".")[0] == "pandas" and (parts := _pandas_parts(value)):
            return [kind.__name__, *parts]
        if isinstance(value, ModuleType):
            return ["module", self.address(value), self.is_library(value) and value.__name__]
        if isinstance(value, FunctionType | type):
            if self._is_published(value):
                return [self.address(value), _public(value.__module__), value.__qualname__]
            return self._class(value) if isinstance(value, type) else self._function(value)
        if kind is CodeType:
            names = [value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars]
            counts = [value.co_argcount, value.co_kwonlyargcount, value.co_flags]
            return [value.co_code, value.co_consts, value.co_exceptiontable, *names, *counts]
        if kind in (staticmethod, classmethod):
            return [kind, value.__func__]
        if kind in (property, functools.cached_property):
            return [kind, value.fget if kind is property else value.func]
        if kind is object or any(value is generator for generator in _GLOBAL_GENERATORS):
            return [kind, self.address(value)]
        if isinstance(value, Enum):
            return [kind, value.name, value.value]
        if kind.__module__.startswith("scipy.") and is_frozen_distribution(value):
            return [value.dist.name, value.args, sorted(value.kwds.items()), value.random_state]
        if kind.__module__.startswith("scipy.") and hasattr(kind, "reset_cache"):
            return self.read_distribution(value)
        return self._pickled(value)

    def read_distribution(self, value: Any) -> list[Any]:
        """Read one of SciPy's random variables, such as `stats.Normal()`, without its caches."""
        kind = type(value)
        clone = object.__new__(kind)
        for name, item in vars(value).items():
            if not isinstance(getattr(kind, name, None), functools.cached_property):
                vars(clone)[name] = item
        clone.reset_cache()
        return [kind, vars(clone)]

    def is_library(self, module: ModuleType | None) -> bool:
        return not (module is None or module.__name__ == "__main__" or is_users_module(module))

    def code(self, function: FunctionType) -> Any:
        return function.__name__, function.__code__, function.__globals__.get("__name__")

    def variables(self, function: FunctionType) -> dict[str, Any]:
        """The globals and enclosed variables that it reads, and members of the user's modules."""
        return find_references(function, lambda module: not self.is_library(module))

    def unpickled_state(self, value: Any) -> Any:
        """What the user's own `__getstate__` or `__reduce__` may leave out."""
        return None if self._is_published(type(value)) else object.__getstate__(value)

    def _is_published(self, value: Any) -> bool:
        """Whether a function or class is the one that an installed library has under its name."""
        if isinstance(value, type) and value.__flags__ & _IMMUTABLE_TYPE:
            return True
        module = sys.modules.get(value.__module__)
        names = value.__qualname__.split(".")
        found = functools.reduce(lambda outer, name: getattr(outer, name, None), names, module)
        return found is value and self.is_library(module)

    def _function(self, function: FunctionType) -> list[Any]:
        defaults = [function.__defaults__, function.__kwdefaults__]
        variables = sorted(self.variables(function).items())
        return [self.code(function), *defaults, variables, vars(function)]

    def _class(self, cls: type) -> list[Any]:
        members = [item for item in sorted(get_members(cls).items()) if _is_written(cls, *item)]
        if isinstance(cls, EnumType):
            members = [item for item in members if item[0] not in cls.__members__]
            members += cls.__members__.items()
        fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        made = [(f.name, f.default_factory) for f in fields if callable(f.default_factory)]
        return [self.address(cls), cls.__name__, cls.__bases__, members, made]

    def _pickled(self, value: Any) -> list[Any]:
        """What `pickle` would save."""
        reduce = copyreg.dispatch_table.get(type(value))
        saved: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(saved, str):  # only a name, which `math.sqrt` and `cmath.sqrt` share
            module = _public(getattr(value, "__module__", None) or "")
            return [self.address(value), module, saved, getattr(value, "__wrapped__", None)]
        items = [list(part or ()) for part in saved[3:5]]
        return [type(value), saved[:3], items, self.unpickled_state(value)]


# SciPy's laws refer to NumPy's. Its state is no part of them.
_GLOBAL_GENERATORS = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]


def _hash(data: Any) -> str:
    return "#" + hashlib.sha256(data).hexdigest()[:32]


def _packed(items: list[Any]) -> list[Any]:
    """Many plain values at once, since one at a time they cost a microsecond or more each."""
    kinds = set(map(type, items))
    if kinds <= _ATOMS:  # later versions of the format also record which items are one object
        return ["atoms", _hash(marshal.dumps(items, 2))]
    if len(kinds) == 1 and kinds <= _NUMPY_ATOMS:
        return ["scalars", np.array(items)]
    return ["items", *items]


def _array_parts(array: np.ndarray) -> list[Any]:
    """Records and long doubles are not read as bytes, since their padding is arbitrary."""
    contents: Any
    if array.dtype.names is not None:
        contents = [array[name] for name in array.dtype.names]
    elif array.dtype.char in "gG":
        contents = [np.format_float_scientific(x) for x in np.ravel([array.real, array.imag])]
    elif array.dtype.kind in "biufcmMSUV":
        contents = _hash(array.ravel().view("u1").data)
    else:
        contents = array.ravel().tolist()
    return [str(array.dtype), array.shape, array.flags.fnc, contents]


def _pandas_parts(value: Any) -> list[Any] | None:
    """By labels and values, since a pickle shows how the object was built, and its caches."""
    pd = sys.modules["pandas"]
    if type(value) is pd.DataFrame:
        return [value.index, value.columns, value.attrs, *(c.array for _, c in value.items())]
    if type(value) is pd.Series:
        return [value.index, value.name, value.attrs, value.array]
    if type(value) is pd.Categorical:
        return [value.codes, value.categories, value.ordered]
    if type(value) is pd.arrays.NumpyExtensionArray:
        return [np.asarray(value)]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        plain = value.asi8 if hasattr(value, "asi8") else value.to_numpy(object, na_value=None)
        return [repr(value.dtype), getattr(value, "freqstr", None), plain]
    return None


def _public(module: str) -> str:
    """A library may move its private modules around."""
    return ".".join(part for part in module.split(".") if not part.startswith("_"))


def _is_written(cls: type, name: str, member: Any) -> bool:
    """Whether a member stands in the class's body, rather than being added by Python."""
    if name.startswith(("_abc_", "_is_protocol")):
        return False
    function = getattr(member, "__func__", member)
    if isinstance(function, FunctionType) and name.startswith("_"):
        code = getattr(inspect.unwrap(function), "__code__", function.__code__)
        return code.co_qualname.startswith(f"{cls.__qualname__}.")
    is_slot = inspect.isdatadescriptor(member) and not isinstance(member, property)
    return not (is_slot or name[0] == name[-1] == "_")
