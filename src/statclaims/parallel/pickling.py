"""Pickling a job together with the user's code as it is right now."""

import functools
import importlib
import io
import pickle
import sys
import threading
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, NamedTuple, NoReturn, TypeAliasType, TypeVar

import cloudpickle

from statclaims.introspection import find_names, resolve_lazy_import, walk_code
from statclaims.simulation.modules import is_users_module

_CACHED_FUNCTION = type(functools.cache(len))
_LOCKS: dict[type, Callable[[], Any]] = {
    type(threading.Lock()): threading.Lock,
    type(threading.RLock()): threading.RLock,
}
_registry = threading.Lock()  # cloudpickle's list of modules to send by value is global


class Pickled(NamedTuple):
    data: bytes
    imports_users_code: bool  # as it runs, so that a worker would read it from its file


def dumps(value: Any) -> Pickled:
    file = io.BytesIO()
    pickler = _Pickler(file)
    with _registry:
        try:
            pickler.dump(value)
        finally:
            for module in pickler.registered:
                cloudpickle.unregister_pickle_by_value(module)
    return Pickled(file.getvalue(), pickler.imports_users_code)


class _Pickler(cloudpickle.Pickler):
    """Pickles the user's modules by value, so that a worker never imports them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.registered: list[ModuleType] = []
        self.imports_users_code = False

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if kind is LazyImportType:
            try:
                return _return_value, (resolve_lazy_import(obj),)
            except Exception as error:  # such as an optional dependency that is absent
                return _Absent, (f"a lazy import that fails ({error})",)
        if kind in (ForwardRef, TypeAliasType, TypeVar) and (reduced := self._reduce_hint(obj)):
            return reduced
        if isinstance(obj, ModuleType | FunctionType | type | _CACHED_FUNCTION):
            by_value = self._register(obj)
            if by_value and isinstance(obj, _CACHED_FUNCTION):
                return _cached, (obj.__wrapped__, obj.cache_parameters())
            if by_value and isinstance(obj, ModuleType):
                _import_lazy_submodules(obj.__name__)
            if not isinstance(obj, FunctionType):
                return super().reducer_override(obj)
            if by_value:
                _resolve_lazy_globals(obj)
            return self._reduce_function(obj)
        if kind in _LOCKS and obj.acquire(blocking=False):
            obj.release()
            return _LOCKS[kind], ()  # each process has its own, as if it had imported the module
        if kind is threading.local:
            return threading.local, (), dict(vars(obj)), None, None, _fill
        if kind is threading.Condition:  # a copy would wait for threads that only we have
            return _Absent, ("a queue, event or condition",)
        try:
            reduce = self.dispatch_table.get(kind)
            return reduce(obj) if reduce else obj.__reduce_ex__(self.proto)
        except TypeError, ValueError, RuntimeError, pickle.PicklingError:
            return _Absent, (f"a {kind.__module__}.{kind.__qualname__}",)

    def _reduce_function(self, function: FunctionType) -> Any:
        try:
            reduced = super().reducer_override(function)
        except Exception:  # cloudpickle evaluates annotations, which may name undefined objects
            reduced = super().reducer_override(_copy_with_string_annotations(function))
        if reduced is not NotImplemented and not self.imports_users_code:
            self.imports_users_code = _imports_users_code(function.__code__)
        return reduced

    def _reduce_hint(self, hint: Any) -> Any:
        """Reduce a type hint that cloudpickle would fail on, or return `None`."""
        if type(hint) is ForwardRef:  # it holds its module's globals
            return ForwardRef, (hint.__forward_arg__,)
        if type(hint) is TypeVar:
            try:
                return self.dispatch_table[TypeVar](hint)
            except NameError:  # from its bound or its constraints
                return TypeVar, (hint.__name__,)
        if self._register(hint):  # pickled by name, an alias would import the user's module
            return _create_alias, (hint.__name__, hint.__type_params__)
        return None

    def _register(self, obj: Any) -> bool:
        module = obj if isinstance(obj, ModuleType) else sys.modules.get(obj.__module__)
        if not (module and module.__name__ in sys.modules and is_users_module(module)):
            return getattr(obj, "__module__", None) == "__main__"
        if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered.append(module)
        return True


def _resolve_lazy_globals(function: FunctionType) -> None:
    """Do what a call that took every branch would, so that cloudpickle sees modules as modules."""
    scope = function.__globals__
    used = {name for code in walk_code(function.__code__) for name in code.co_names}
    for name in used & scope.keys():
        if type(scope[name]) is LazyImportType and name in find_names(function.__code__).globals:
            with suppress(Exception):
                scope[name] = resolve_lazy_import(scope[name])
        if type(scope[name]) is ModuleType:
            _import_lazy_submodules(scope[name].__name__, used)


def _import_lazy_submodules(package: str, attributes: set[str] | None = None) -> None:
    """Finish each `lazy import package.submodule`, or those that `attributes` can reach."""
    for name in list(sys.lazy_modules):
        path = name.removeprefix(f"{package}.")
        if path != name and (attributes is None or path.partition(".")[0] in attributes):
            with suppress(Exception):  # it may name a function, or fail wherever it is used
                importlib.import_module(name)


def _copy_with_string_annotations(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
        function.__kwdefaults__,
    )
    for name in ("__module__", "__qualname__", "__doc__", "__dict__"):
        setattr(copy, name, getattr(function, name))
    with suppress(Exception):  # a generated `__annotate__` may not support this format
        copy.__annotations__ = get_annotations(function, format=Format.STRING)
    return copy


def _create_alias(name: str, type_params: tuple[Any, ...]) -> Any:
    constructor: Any = TypeAliasType
    return constructor(name, _Absent(f"the value of `type {name}`"), type_params=type_params)


def _return_value(value: Any) -> Any:
    return value


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _fill(local: threading.local, values: dict[str, Any]) -> None:
    vars(local).update(values)


def _imports_users_code(code: CodeType) -> bool:
    """Whether it may import anything but a library that is loaded here."""
    names = find_names(code)
    is_dynamic = bool({"import_module", "__import__"} & {*names.globals, *names.attributes})
    return is_dynamic or not all(map(_is_library, names.imports))


def _is_library(name: str) -> bool:
    module = sys.modules.get(name)
    if name.partition(".")[0] in sys.stdlib_module_names:
        return module is None or not is_users_module(module)
    return bool(module and getattr(module, "__file__", None) and not is_users_module(module))


class NotSent(BaseException):
    """A job used something that cannot be pickled. No `except Exception` may take it for a row."""

    last: NotSent | None = None  # a bare `except:` may have swallowed it


class _Absent:
    """Stands for what cannot be pickled, which does no harm in a module until a job uses it."""

    def __init__(self, description: str) -> None:
        object.__setattr__(self, "description", description)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        description = object.__getattribute__(self, "description")
        NotSent.last = NotSent(f"it uses {description}, which cannot be pickled")
        raise NotSent.last


_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_PROTOCOLS = (
    "getattribute setattr delattr call bool len iter next contains getitem setitem delitem enter "
    "exit eq ne lt le gt ge hash repr str format int float index neg pos abs invert fspath array"
)
for _name in [*_PROTOCOLS.split(), *(side + o for o in _OPERATORS.split() for side in ("", "r"))]:
    setattr(_Absent, f"__{_name}__", _Absent._refuse)
