"""The code behind a claim: its simulators, and the project's own code that they reach."""

import gc
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from types import FrameType, FunctionType, ModuleType
from typing import Any

from statclaims.introspection import find_references, get_members
from statclaims.simulation.modules import is_users_module

MOST_HELD = 2000  # objects looked at inside one value, which may be a large table of data


def sources(test: Callable[..., Any], simulators: Iterable[Callable[..., Any]]) -> dict[str, str]:
    """Source by name: each simulator with the functions and classes that it reaches, and then
    those that only the test or its parameters reach. Libraries and the test itself are left out.
    """
    handle, body = getattr(test, "hypothesis", None), _body(test)
    simulators = list(dict.fromkeys(simulators))
    # A project's package is its own even when it is installed.
    packages = {_package(f) for f in [body, *simulators] if isinstance(f, FunctionType)}
    packages -= {"statclaims"}

    reached: dict[Any, None] = {}
    for start in [*simulators, body, handle, getattr(test, "pytestmark", None)]:
        waiting = deque([start])
        while waiting:
            for definition in _definitions_in(waiting.popleft(), packages):
                if definition not in reached:
                    reached[definition] = None
                    waiting.extend(_used_by(definition, packages))

    skipped = {test, body, inspect.unwrap(body)}
    named = [d for d in reached if d in simulators or d.__name__ != "<lambda>"]
    texts = {d: _source(d) for d in named if d not in skipped}
    found: dict[str, str] = {}
    for definition, text in texts.items():
        # A method is shown with its class, and an inner function with the outer one.
        if text and text not in found.values() and not _is_inside(text, texts.values()):
            name = definition.__name__
            names = [name, f"{definition.__module__}.{name}", f"{name} ({len(found) + 1})"]
            found[next(free for free in names if free not in found)] = text
    return found


def source_of_test(test: Callable[..., Any]) -> str:
    return _source(_body(test))


def _body(test: Any) -> Any:
    return test.hypothesis.inner_test if hasattr(test, "hypothesis") else test


def _is_inside(text: str, others: Iterable[str]) -> bool:
    return text[0].isspace() and any(text in other and text != other for other in others)


def _package(definition: Any) -> str:
    return str(definition.__module__).partition(".")[0]


def _is_own(module_name: str, packages: set[str]) -> bool:
    module = sys.modules.get(module_name)
    return module_name.partition(".")[0] in packages or bool(module and is_users_module(module))


def _definitions_in(value: Any, packages: set[str]) -> Iterator[Any]:
    """The project's functions and classes that `value` is or holds, as a dict, a partial function,
    an instance or a strategy may.
    """
    held, seen = [value], {id(value)}
    for item in held:
        kind = type(item)  # `isinstance` would wake a lazy proxy
        if kind is FunctionType or issubclass(kind, type):
            is_listed = item.__name__ != "__annotate__" and not hasattr(item, "statclaim")
            if is_listed and _is_own(str(item.__module__), packages):
                yield item
        elif not issubclass(kind, ModuleType | FrameType):
            inside = gc.get_referents(item)[: MOST_HELD - len(held)]
            held += [new for new in inside if id(new) not in seen]
            seen.update(map(id, inside))


def _used_by(definition: Any, packages: set[str]) -> list[Any]:
    if isinstance(definition, type):
        return [*definition.__bases__, *get_members(definition).values()]
    used = find_references(definition, lambda module: _is_own(module.__name__, packages)).values()
    given = [definition.__defaults__, definition.__kwdefaults__]
    return [*used, *given, getattr(definition, "__wrapped__", None)]


@lru_cache(maxsize=4096)
def _source(definition: Any) -> str:
    try:
        return inspect.getsource(definition)
    except OSError, TypeError:
        return ""
