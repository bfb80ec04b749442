"""What a name in a typed case may stand for. Nothing else can be reached or called."""

import functools
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np

from statclaims.errors import UsageError
from statclaims.introspection import resolve_lazy_import
from statclaims.simulation.describing import is_frozen_distribution
from statclaims.simulation.identity import identify
from statclaims.simulation.modules import is_users_module

DEEPEST = 5  # levels of a value that are searched for classes and functions
MAX_RANGE_LENGTH = 10**6
MAX_ITEM_BYTES = 1024  # of an array's dtype


def _array(items: Any, dtype: Any = None, shape: Any = None) -> np.ndarray:
    """NumPy prints the shape of an empty array."""
    if dtype is not None and np.dtype(dtype).itemsize > MAX_ITEM_BYTES:
        raise UsageError(f"dtype={dtype!r} has items of more than {MAX_ITEM_BYTES:,} bytes.")
    array = np.array(items, dtype)
    return array if shape is None else array.reshape(shape)


def _make_range(*arguments: int) -> range:
    if (values := range(*arguments))[MAX_RANGE_LENGTH:]:
        raise UsageError(f"A range in a case has at most {MAX_RANGE_LENGTH:,} values.")
    return values


def _make_bytes(value: bytes) -> np.bytes_:
    return np.bytes_(memoryview(value).tobytes())  # NumPy would take an integer for a length


_NUMPY: dict[str, Any] = {name: kind for name, kind in np.sctypeDict.items() if name in vars(np)}
del _NUMPY["void"]  # it also takes an integer for a length
_NUMPY["bytes_"] = _make_bytes
_NUMPY |= {"array": _array, "inf": np.inf, "nan": np.nan, "True_": np.True_, "False_": np.False_}
# What Python's and NumPy's own values are printed with.
_STANDARD = _NUMPY | {f"np.{name}": value for name, value in _NUMPY.items()}
_STANDARD |= {kind.__name__: kind for kind in (set, frozenset, bool, int, float, object)}
_STANDARD["range"] = _make_range


class Names:
    """For one parameter: the names in its `values`, and then those of the test's `module`."""

    def __init__(self, values: Callable[[], list[Any]], module: Mapping[str, Any]) -> None:
        self._values, self._module = values, module

    def value(self, name: str) -> Any:
        """`name` may have dots in it, or be a printed form such as `<lambda>`."""
        if name in self._own:
            first, *others = self._own[name]
            if any(other is not first and identify(other) != identify(first) for other in others):
                raise UsageError(
                    f"Several values are shown as {name}. Leave this parameter out, or give one "
                    "by a name that the test's module has."
                )
            return first
        if member := re.fullmatch(r"<([\w.]+): .*>", name):  # of an Enum
            return self.value(member[1])
        for known in (self._module, self._kin, _STANDARD):
            if name in known and not name.startswith("__"):
                return resolve_lazy_import(known[name])
        owner, _, attribute = name.rpartition(".")
        if owner and attribute.isidentifier() and not attribute.startswith("_"):
            holder = self.value(owner)
            if isinstance(holder, ModuleType | type) and hasattr(holder, attribute):
                return getattr(holder, attribute)
        if name in (part for part in self._parts if isinstance(part, str)):
            return name  # a shell has taken its quotes
        raise UsageError(f"Unknown name {name}. {self._advice(name)}")

    def maker(self, name: str) -> Callable[..., Any]:
        """What may be called: not just any function of a library that the module imports."""
        found = self.value(name)
        listed = name in self._own or name in self._module or name in _STANDARD
        if not (callable(found) and (listed or any(found is kin for kin in self._kin.values()))):
            raise UsageError(f"{name} cannot be called in a case. Write out its value instead.")
        return found

    @functools.cached_property
    def _parts(self) -> list[Any]:
        return list({id(part): part for v in self._values() for part in _parts(v)}.values())

    @functools.cached_property
    def _own(self) -> dict[str, list[Any]]:
        own: dict[str, dict[int, Any]] = {}
        for part in self._parts:
            for name, thing in _names_of(part):
                own.setdefault(name, {})[id(thing)] = thing
        return {name: list(things.values()) for name, things in own.items()}

    @functools.cached_property
    def _kin(self) -> dict[str, Any]:
        """The classes defined beside those of its values, and SciPy's laws if it takes one."""
        kin: dict[str, Any] = {}
        for home in dict.fromkeys(sys.modules.get(type(part).__module__) for part in self._parts):
            if home and is_users_module(home):
                classes = (each for each in vars(home).values() if isinstance(each, type))
                kin |= {c.__name__: c for c in classes if c.__module__ == home.__name__}
        if any(map(is_frozen_distribution, self._parts)):
            from scipy import stats

            families = stats.rv_continuous | stats.rv_discrete
            kin |= {name: law for name, law in vars(stats).items() if isinstance(law, families)}
        return kin

    def _advice(self, name: str) -> str:
        texts = [repr(part) for part in self._parts if isinstance(part, str)]
        own = [each for each in self._own if each.isidentifier()]
        usual = sorted({*own, *texts})[:8]
        close = get_close_matches(name, {*own, *texts, *self._kin}, n=1, cutoff=0.7)
        if close:
            return f"Did you mean {close[0]}?"
        if usual:
            return f"Its values are written with {', '.join(usual)}."
        return "Give a number, text in quotes, or a name that the test's module has."


def _parts(value: Any, depth: int = DEEPEST) -> Iterator[Any]:
    yield value
    inner: Any = ()
    if isinstance(value, Mapping):
        inner = [*value, *value.values()]
    elif isinstance(value, list | tuple | set | frozenset):
        inner = value
    elif isinstance(value, functools.partial):
        inner = value.func, value.args, value.keywords
    elif not (hasattr(value, "__name__") or is_frozen_distribution(value)):
        fields = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", ())
        inner = [getattr(value, name, None) for name in fields if not name.startswith("_")]
    for item in inner if depth else ():
        yield from _parts(item, depth - 1)


def _names_of(part: Any) -> Iterator[tuple[str, Any]]:
    """The names with which it may be printed, and what each stands for."""
    named = callable(part) and hasattr(part, "__name__")
    plain = type(part).__module__ in ("builtins", "numpy") or is_frozen_distribution(part)
    if plain and not named:
        return
    thing = part if named else type(part)
    yield thing.__name__, thing
    if isinstance(thing, type):
        yield thing.__qualname__, thing
        yield f"{thing.__module__}.{thing.__qualname__}", thing
    if not isinstance(part, Enum) and (printed := repr(part)).startswith("<"):
        yield re.sub(r" at 0x[0-9a-fA-F]+", "", printed), part
