"""What a loaded module holds, as a tree that can be compared with another process's.

A leaf is a label. A branch is a dict: its label under "", attributes under ".name", a table's
entries under "[key]", a thread's own values under "(name)", and under "overrides" the attributes
that hide inherited or built-in ones.
"""

import array
import builtins
import contextvars
import functools
import gc
import hashlib
import json
import operator
import sys
import threading
import zlib
from collections.abc import Iterable
from types import (
    FunctionType,
    LazyImportType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from statclaims.parallel.labels import CONSTANTS, attributes, label

Tree = str | dict[str, Any]

ORDER = " (its order)"
IMPORTED = " (imported)"
DEPTH = 5  # of objects; reaches a static method's defaults
CODE_DEPTH = 2  # reaches a module's functions and its classes' methods
MAX_TABLE_DEPTH = 32  # of dicts, lists and tuples directly inside one another
BYTES_PER_OBJECT = 128  # a checksum of this many takes as long as looking at one object
_IMMUTABLE_TYPE = 1 << 8  # CPython's flag for a class that cannot be patched
_FUNCTION_PARTS = [operator.attrgetter(f"__{n}__") for n in ("code", "defaults", "kwdefaults")]
_WRAPPED = {
    staticmethod: ["__func__"],
    classmethod: ["__func__"],
    MethodType: [],
    property: ["fget", "fset"],
    functools.partial: ["args", "keywords"],
    np.vectorize: ["pyfunc", "otypes", "excluded", "signature"],  # its other attributes are caches
}
# What Python writes into namespaces for its own purposes.
_BOOKKEEPING = {
    *("__builtins__", "__cached__", "__file__", "__path__", "__loader__", "__spec__", "__doc__"),
    *("__dict__", "__weakref__", "__module__", "__all__", "__annotations__", "__slotnames__"),
    *("__warningregistry__", "__signature__", "__dataclass_fields__", "__objclass__", "_abc_impl"),
    *("__annotations_cache__", "__annotate_func__", "__pyx_capi__", "__test__", "__qualname__"),
    *("_", "gauss_next"),  # the prompt's last result, and part of `random`'s stream
}
# The standard library's other objects (loggers, paths, files, mocks) describe the process.
_HOLDERS = {"builtins", "collections", "types", "enum", "argparse", "json", "decimal"}


def describes_process(module: str) -> bool:
    """Whether objects of a class from this module do."""
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names and package not in _HOLDERS


class Snapshot:
    """The module loaded as `name`. With `only_code`, its data are not read in depth."""

    def __init__(self, name: str, *, only_code: bool) -> None:
        self._only_code, depth = only_code, CODE_DEPTH if only_code else DEPTH
        self.name, self.module = name, sys.modules.get(name)
        self._containers: list[Any] = []
        self._functions: list[FunctionType] = []
        self._arrays: list[Any] = []
        self._open_tables: list[int] = []  # the ids of those being read
        self._locals: list[Any] = []
        self._seen: dict[tuple[int, int], tuple[Any, Tree]] = {}
        tree: Tree = label(self.module)
        if issubclass(type(self.module), ModuleType):
            bases = [] if self.module is builtins else [builtins]
            tree = self._namespace(self.module, attributes(self.module), bases, depth)
        self._seen.clear()
        text = json.dumps(tree, sort_keys=True).encode()
        self.digest, self.packed = hashlib.sha256(text).digest()[:12], zlib.compress(text, 1)
        self._held = self._holdings()  # kept alive, so that no other object gets their addresses
        self._state = self._get_state(self._held)
        byte_count = sum(getattr(a, "nbytes", 0) or sys.getsizeof(a) for a in self._arrays)
        self.cost = len(self._held) + byte_count // BYTES_PER_OBJECT  # of `is_current`, in objects
        self._members = attributes(self.module)
        self._lazy_names = [n for n, v in list(self._members.items()) if type(v) is LazyImportType]

    def has_resolved_import(self) -> bool:
        """Return whether one of the module's lazy imports has been used since it was read."""
        return any(type(self._members.get(n)) is not LazyImportType for n in self._lazy_names)

    def is_current(self) -> bool:
        """Whether all that was read still holds the same objects: far quicker than reading."""
        same_module = sys.modules.get(self.name) is self.module
        return same_module and self._get_state(self._holdings()) == self._state

    def _holdings(self) -> list[Any]:
        held = gc.get_referents(*self._containers)
        for part in _FUNCTION_PARTS:
            held += map(part, self._functions)
        for local in self._locals:
            held += _local_values(local).values()
        return held

    def _get_state(self, held: list[Any]) -> tuple[bytes, list[str]]:
        addresses = np.fromiter(held, object, len(held))
        return addresses.tobytes(), list(map(_describe_contents, self._arrays))

    def _read(self, value: Any, depth: int, name: str = "") -> Tree:
        if depth == 0 and not self._only_code and _is_array(type(value)):
            self._arrays.append(value)
            return _describe_contents(value)
        if depth <= 0 or issubclass(type(value), (*CONSTANTS, ModuleType, LazyImportType)):
            return label(value)
        # What was imported from another module is read in that module's snapshot.
        if issubclass(type(value), type | FunctionType):
            if self._is_at_home(value, value.__module__, value.__qualname__):
                return label(value) + IMPORTED
        elif self._is_at_home(value, type(value).__module__, name):
            return f"{label(value)} named {name}"
        if (key := (id(value), depth)) not in self._seen:
            self._seen[key] = value, self._branch(value, depth)
        return self._seen[key][1]

    def _is_at_home(self, value: Any, module: Any, name: str) -> bool:
        elsewhere = type(module) is str and module != self.name
        return elsewhere and attributes(sys.modules.get(module)).get(name) is value

    def _branch(self, value: Any, depth: int) -> Tree:
        kind = type(value)
        if kind is FunctionType:
            return self._function(value, depth)
        if issubclass(kind, type):
            if value.__flags__ & _IMMUTABLE_TYPE:
                return label(value)
            return self._namespace(value, _unproxied(vars(value)), value.__mro__[1:], depth)
        if kind is MappingProxyType:
            return self._read(_unproxied(value), depth)
        if kind in _WRAPPED:
            if kind is np.vectorize:  # unlike the others, it is mutable
                self._containers.append(attributes(value))
            return self._parts(value, {f".{n}": getattr(value, n) for n in _WRAPPED[kind]}, depth)
        if _is_array(kind):
            self._arrays.append(value)
            if kind in (np.ndarray, bytearray, array.array):
                return _describe_contents(value)
            tree: Any = self._namespace(value, attributes(value), kind.__mro__, depth)
            return tree | {".values": _describe_contents(value)}
        if issubclass(kind, dict | list | tuple | set | frozenset):
            return self._table(value, depth)
        if issubclass(kind, threading.local | contextvars.ContextVar):
            self._locals.append(value)
            return self._parts(value, _local_values(value), depth)
        if kind is np.ufunc or describes_process(str(kind.__module__)):
            return label(value)
        return self._namespace(value, self._instance_attributes(value), kind.__mro__, depth)

    def _function(self, function: FunctionType, depth: int) -> Tree:
        self._functions.append(function)
        defaults = dict(enumerate(function.__defaults__ or ())) | (function.__kwdefaults__ or {})
        if function.__kwdefaults__:
            self._containers.append(function.__kwdefaults__)
        # A function's mutable defaults and free variables are its caches, so only labels count.
        free = dict(enumerate(gc.get_referents(*function.__closure__ or ())))
        parts = {f".__defaults__[{key}]": value for key, value in defaults.items()}
        parts |= {f".__closure__[{key}]": value for key, value in free.items()}
        return self._parts(function, parts, 0)

    def _table(self, table: Any, depth: int) -> Tree:
        if not isinstance(table, tuple | frozenset):
            self._containers.append(table)
        tree: dict[str, Any] = {"": label(table)}
        if isinstance(table, dict):
            entries = [entry for entry in list(dict.items(table)) if not _is_bookkeeping(entry[0])]
        else:
            entries = list(enumerate(table))
            keys = [_key(member) for _, member in entries]
            ordered = isinstance(table, list | tuple)
            # Lists of names and of code are often made from sets, so their order is kept apart.
            if not (ordered and any(key.startswith("number") for key in keys)):
                entries = [(i if _is_mutable_table(m) else m, m) for i, m in entries]
                if ordered:
                    tree[ORDER] = str(zlib.crc32(ascii(keys).encode()))
        self._open_tables.append(id(table))
        for key, value in entries:
            value_depth = max(depth - 1, int(self._is_nested_table(value)))
            tree[f"[{_key(key)}]"] = (
                self._read(value, value_depth) if _is_distinct(key) else "entry"
            )
        self._open_tables.pop()
        return tree

    def _is_nested_table(self, value: Any) -> bool:
        """Return whether `value` is a plain container that is read even beyond `DEPTH`."""
        if self._only_code or type(value) not in (dict, list, tuple):
            return False
        return id(value) not in self._open_tables and len(self._open_tables) < MAX_TABLE_DEPTH

    def _instance_attributes(self, value: Any) -> dict[str, Any]:
        slotted = [base for base in type(value).__mro__ if vars(base).get("__slots__")]
        if not slotted:
            return attributes(value)
        self._containers += [value, attributes(value)]
        found = dict(attributes(value))
        for name, slot in (item for base in slotted for item in vars(base).items()):
            if type(slot) is MemberDescriptorType:
                try:
                    found[name] = slot.__get__(value)
                except AttributeError:
                    continue
        return found

    def _namespace(self, owner: Any, members: Any, bases: Iterable[Any], depth: int) -> Tree:
        self._containers.append(members)
        found = {k: v for k, v in list(members.items()) if type(k) is str and k not in _BOOKKEEPING}
        tree = {f".{name}": self._read(value, depth - 1, name) for name, value in found.items()}
        hidden = {
            f".{name}"
            for base in bases
            for name in found.keys() & vars(base).keys()
            if not _stores_in_instance(vars(base)[name])
        }
        return tree | {"": label(owner), "overrides": " ".join(sorted(hidden))}

    def _parts(self, owner: Any, parts: dict[str, Any], depth: int) -> Tree:
        if not parts and not isinstance(owner, dict | threading.local | contextvars.ContextVar):
            return label(owner)
        return {"": label(owner)} | {key: self._read(v, depth - 1) for key, v in parts.items()}


def unpacked(packed: bytes) -> Tree:
    return json.loads(zlib.decompress(packed))


def _is_mutable_table(value: Any) -> bool:
    """Return whether `value` is unhashable data, whose index in a list cannot come from a set."""
    if type(value) is tuple:
        return any(map(_is_mutable_table, value))
    return type(value) in (dict, list, set) or _is_array(type(value))


def _is_array(kind: type) -> bool:
    """Return whether instances hold values that can change in place and are not attributes."""
    pandas = attributes(sys.modules.get("pandas"))
    frames = [pandas[name] for name in ("DataFrame", "Series") if name in pandas]
    return issubclass(kind, (np.ndarray, bytearray, array.array, *frames))


def _describe_contents(value: Any) -> str:
    """Return a label with a checksum of every element of `value`, for which `_is_array` holds."""
    if not isinstance(value, np.ndarray | bytearray | array.array):
        columns = value.items() if value.ndim == 2 else [(value.name, value)]
        parts = [(_key(name), _describe_contents(np.asarray(column))) for name, column in columns]
        index = _describe_contents(np.asarray(value.index))
        return f"number array of pandas {zlib.crc32(ascii((parts, index)).encode())}"
    values = np.asarray(value)
    if values.dtype.hasobject:
        data = ascii(list(map(_key, values.ravel().tolist()))).encode()
    else:
        data = values.tobytes()
    return f"number array {values.dtype.str} {values.shape} {zlib.crc32(data)}"


def _unproxied(proxy: Any) -> Any:
    return gc.get_referents(proxy)[0]


def _stores_in_instance(member: Any) -> bool:
    """Whether a class's member is a slot or a cached property, rather than a method or a value."""
    kind = type(member)
    return hasattr(kind, "__get__") and not callable(member) and kind is not classmethod


def _local_values(local: Any) -> dict[str, Any]:
    """What a thread-local or a context variable holds for this thread."""
    if isinstance(local, threading.local):
        return {f"({name})": value for name, value in vars(local).items()}
    try:
        return {"[value]": local.get()}
    except LookupError:
        return {}


def _is_bookkeeping(key: Any) -> bool:
    """For a table that is some module's `globals()`."""
    return type(key) is str and key.startswith("__") and key in _BOOKKEEPING


def _is_distinct(key: Any) -> bool:
    """Whether a key's label is its own. Objects of one type share theirs, as closures do."""
    if type(key) is tuple:
        return all(map(_is_distinct, key))
    named = issubclass(type(key), type | FunctionType) and "<" not in key.__qualname__
    return named or issubclass(type(key), CONSTANTS)


def _key(value: Any) -> str:
    return ", ".join(map(_key, value)) if type(value) is tuple else label(value)
