"""A user's project with deferred annotations, and lazy imports that no call here has resolved."""

import contextlib
import importlib
import sys

import pytest

MAIN = """
import abc, contextlib, dataclasses, functools
from typing import TYPE_CHECKING, NamedTuple, TypedDict
import statclaims as sc
import deferred_facade
lazy import deferred_package.inner.constants
lazy import wsgiref.util
lazy from deferred_package.helpers import shift
lazy from fractions import Fraction
lazy from not_installed import optional
if TYPE_CHECKING:
    from numpy.random import Generator

type Source = Generator | None
type Pair[T] = tuple[T, T]

@dataclasses.dataclass
class Law:
    sd: float
    rng: Generator | None = None

class Point(NamedTuple):
    x: int
    rng: Generator | None = None

class Options(TypedDict):
    rng: Generator

class Base(abc.ABC):
    @functools.cached_property
    def size(self) -> Generator: return 3

@functools.cache
def cached(rng: Generator, *, value: int = 4): return value

@contextlib.contextmanager
def managed(rng: Generator): yield 5

def generic[T: Generator](value: T, source: Source = None, pair: Pair[int] | None = None) -> T:
    return value or optional()

def annotated(x: int): pass

def get_answers(rng: Generator = None):
    with managed(None) as five:
        hints = Law(1).sd, Point(2).x, Base().size, cached(None), five, generic(6), Options(rng=7)
    imports = shift(7), deferred_package.inner.constants.NINE, deferred_facade.TEN, Fraction(11)
    return *hints, *imports, wsgiref.util.is_hop_by_hop("te"), annotated.__annotations__

@sc.simulator
def draw(rng: Generator, reps: int, *, law: Law):
    return shift(rng.normal(0, law.sd, reps))
"""
FILES = {
    "deferred_main.py": MAIN,
    "deferred_facade.py": "lazy from deferred_package.helpers import TEN\nrng: Undefined",
    "deferred_package/__init__.py": "",
    "deferred_package/helpers.py": "TEN = 10\ndef shift(x: Undefined): return x + 1",
    "deferred_package/inner/__init__.py": "",
    "deferred_package/inner/constants.py": "NINE = 9",
}
EXPECTED_ANSWERS = (
    "(1, 2, 3, 4, 5, 6, {'rng': 7}, 8, 9, 10, Fraction(11, 1), True, {'x': <class 'int'>})"
)


@contextlib.contextmanager
def import_project(directory):
    for name, text in FILES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        yield importlib.import_module("deferred_main")
    for name in [name for name in sys.modules if name.startswith("deferred_")]:
        del sys.modules[name]
