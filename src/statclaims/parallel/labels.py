"""Labels for objects, which are the same in every process that has loaded the same libraries.

A constant's label is its value. Code is labelled "code ORIGIN NAME", where ORIGIN is the module
that defines it, or "user". Any other object is labelled "object ORIGIN TYPE".
"""

import datetime
import decimal
import enum
import fractions
import functools
import os
import re
import sys
import time
import zlib
from pathlib import PurePath
from types import CodeType, FunctionType, LazyImportType, MethodType, ModuleType
from typing import Any

import numpy as np

from statclaims.simulation.modules import is_users_file

LAZY_IMPORT = "lazy import"  # the label of one that has not been used
LONGEST = 80  # characters; a longer constant is labelled by a checksum
DOCUMENT = 400  # characters; longer text is documentation, and is labelled by its length
_NUMBERS = (int, float, complex, np.number, np.bool_, decimal.Decimal, fractions.Fraction)
_OTHER_CONSTANTS = (type(None), range, slice, np.dtype, datetime.date, datetime.timedelta)
CONSTANTS = (str, bytes, re.Pattern, enum.Enum, PurePath, *_NUMBERS, *_OTHER_CONSTANTS)
_ADDRESSES = 2**40, 2**48  # where 64-bit systems put libraries, stacks and heaps
_UUID = re.compile("[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}")
# Where libraries and their files are kept, which may differ on a cluster's machines.
_FOLDERS = map(re.escape, (sys.prefix, sys.base_prefix, os.path.expanduser("~")))
_INSTALLATION = re.compile(f"^(.*(site|dist)-packages|{'|'.join(_FOLDERS)})")
_MONTH = 30 * 86_400


def attributes(value: Any) -> dict[str, Any]:
    """`vars(value)`, without waking a lazy module or a proxy."""
    found = _peek(value, "__dict__")
    return found if type(found) is dict else {}


def label(value: Any) -> str:
    kind = type(value)
    if kind is LazyImportType:
        return LAZY_IMPORT
    if kind is FunctionType:
        origin = _origin(*(str(value.__globals__.get(key)) for key in ("__name__", "__file__")))
        code = value.__code__
        version = _checksum(code) if origin == "user" else code.co_firstlineno
        return f"code {origin} {value.__qualname__} at {code.co_name} {version}"
    if issubclass(kind, CONSTANTS):
        return _constant(value)
    if kind.__name__ == "PyCPointerType":  # its module is whichever first asked ctypes for it
        return f"code ctypes {value.__name__}"
    if issubclass(kind, type):
        return f"code {_class_name(value)}"
    if issubclass(kind, ModuleType):
        return f"module {attributes(value).get('__name__')}"
    if kind in (MethodType, staticmethod, classmethod):
        return f"{label(value.__func__)} of {_class_name(type(getattr(value, '__self__', kind)))}"
    if kind is functools.partial:
        return f"{label(value.func)} partial"
    if not callable(value):
        return f"object {_class_name(kind)}"
    if kind is np.ufunc:  # its module is set only once that module has been imported
        return f"code numpy ufunc {value.__name__} {value.nin} {value.nout}"
    names = [_peek(value, name) for name in ("__module__", "__qualname__", "__name__")]
    return " ".join(["code", _class_name(kind), *(name for name in names if type(name) is str)])


def origin(text: str) -> str:
    """The module in a label, "user", or nothing for a constant."""
    kind, _, rest = text.partition(" ")
    return rest.partition(" ")[0] if kind in ("code", "object") else ""


def _peek(value: Any, name: str) -> Any:
    try:
        return object.__getattribute__(value, name)
    except Exception:
        return None


@functools.cache
def _origin(module: str, file: str) -> str:
    users = module in ("__main__", "__mp_main__") or is_users_file(module, file)
    vendored = "site-packages" in file  # by a library, as the debugger in a notebook is
    return "user" if users and not vendored else module


def _class_name(kind: type) -> str:
    module = _peek_class(kind, "__module__")
    return f"{module if type(module) is str else 'unknown'} {_peek_class(kind, '__qualname__')}"


def _peek_class(kind: type, name: str) -> Any:
    try:
        return vars(type)[name].__get__(kind)
    except AttributeError:
        return None


def _constant(value: Any) -> str:
    kind = type(value)
    if value is None or kind is bool:
        return str(value)
    if kind is str and len(value) > DOCUMENT:
        return f"text of {len(value)}"
    if isinstance(value, enum.Enum):
        return f"{kind.__qualname__}.{value._name_ or value._value_}"
    if isinstance(value, PurePath) or (kind is str and os.path.isabs(value)):
        return f"path {_INSTALLATION.sub('', str(value))}"
    if kind is str and _UUID.fullmatch(value):
        return "uuid"
    if kind in (int, float) and value > 1:
        # What a library noted about its own process, as it was imported.
        address = kind is int and _ADDRESSES[0] < value < _ADDRESSES[1] and _is_aligned(value)
        if address or time.time() - _MONTH < value < time.time() + 1:
            return "address or time"
    if kind is datetime.datetime and value.year == datetime.date.today().year:
        return "address or time"
    try:
        text = f"{value:#x}" if kind is int else repr(value)
    except Exception:
        return f"object {_class_name(kind)}"
    if len(text) > LONGEST or "|" in text:
        # Long text and patterns are often joined from a set, whose order is each process's own.
        letters = np.frombuffer(text.encode(errors="replace"), np.uint8)
        text = f"#{zlib.crc32(np.bincount(letters).tobytes())}"
    return f"number {kind.__name__} {text}" if issubclass(kind, _NUMBERS) else text


def _is_aligned(number: int) -> bool:
    """As an address is, but not so round as a limit that someone chose."""
    return number % 16 == 0 and number % 2**24 != 0 and number % 10**6 != 0


def _checksum(code: CodeType) -> int:
    constants = [
        _checksum(part) if isinstance(part, CodeType) else repr(part)
        for part in code.co_consts
        if not isinstance(part, frozenset)
    ]
    return zlib.crc32(code.co_code + ascii((code.co_names, constants)).encode())
