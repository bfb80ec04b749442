"""A claim's domain: the cases that Hypothesis makes for its test.

This is the only module that touches Hypothesis's private names. It needs them to read what a
test's decorators said, to change that for one run, and to write down the current case.
"""

import ast
import contextlib
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any
from unittest import mock

import hypothesis
from hypothesis import HealthCheck, Phase, core
from hypothesis.control import BuildContext, current_build_context
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.errors import (
    DidNotReproduce,
    FailedHealthCheck,
    HypothesisException,
    InvalidArgument,
    StopTest,
    Unsatisfiable,
    UnsatisfiedAssumption,
)
from hypothesis.internal.cache import LRUCache
from hypothesis.internal.conjecture import providers
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.constants_ast import Constants
from hypothesis.reporting import with_reporter
from hypothesis.strategies import DataObject, SearchStrategy
from hypothesis.strategies._internal.random import ArtificialRandom

from statclaims.errors import UsageError
from statclaims.introspection import get_signature

ATTEMPTS_PER_DRAW = 10  # for strategies with filters
_SETTINGS = "_hypothesis_internal_use_settings"
_SETTINGS_APPLIED = "_hypothesis_internal_settings_applied"
_SEED = "_hypothesis_internal_use_seed"
_REPRODUCE = "_hypothesis_internal_use_reproduce_failure"
_EXAMPLES = "hypothesis_explicit_examples"

# Hypothesis also draws literals from every local module that happens to be loaded, so a seed would
# give other cases when one test is run alone. These replacements turn that off.
_NO_LOCAL_CONSTANTS: dict[str, Any] = {
    "_get_local_constants": Constants,
    "CONSTANTS_CACHE": LRUCache(1024),
}

# A pytest run pushes --claims-memory here. It stands for the database that Hypothesis's settings
# give, which in CI is none.
memory_folders: list[Path] = []


class Stop(BaseException):
    """Ends Hypothesis's run at once."""


class _Failed(Exception):
    """Tells Hypothesis to shrink the current case."""


@dataclass
class Input:
    """The test, with one case's arguments. `run` fills in the other fields."""

    test: Callable[[], object]
    params: dict[str, Any]
    address: str = ""  # what `Domain.replay` needs to make it again
    notes: list[str] = field(default_factory=list)  # from `note()` and `st.data()`
    interactive: bool = False  # it drew more values as it ran, so `params` is not all of it

    def at(self, params: dict[str, Any]) -> Callable[[], object]:
        """The test with other values for its parameters."""
        test: Any = self.test
        bound = get_signature(test.func).bind(*test.args, **test.keywords)
        positional = [params.get(name, value) for name, value in bound.arguments.items()]
        keywords = {name: params.get(name, value) for name, value in test.keywords.items()}
        return functools.partial(test.func, *positional[: len(test.args)], **keywords)

    def run(self) -> object:
        __tracebackhide__ = True
        if not hypothesis.currently_in_test_context():
            return self.test()
        context = current_build_context()
        context.is_final = True  # Hypothesis keeps notes only when it reruns a failure
        before = len(context.data.choices)
        try:
            with with_reporter(lambda note: self.notes.append(str(note))):
                return self.test()
        finally:
            self.interactive = len(context.data.choices) > before
            blob = core.encode_failure(context.data.choices).decode()
            self.address = self.address or f"blob:{hypothesis.__version__}:{blob}"


Visit = Callable[[Input], object]


class Domain:
    """`test` is the function under the claim's decorator, and `claim` the one that it returned.

    A case's address is `blob:VERSION:CHOICES` if it was generated, or `example:NUMBER`.
    """

    def __init__(self, test: Any, claim: Any, args: tuple[Any, ...], kwargs: dict[str, Any]):
        self._call, self._kwargs = functools.partial(test, *args, **kwargs), kwargs
        # Other decorators may lie between the claim's and @given.
        self._given = test
        while hasattr(getattr(self._given, "__wrapped__", None), "hypothesis"):
            self._given = self._given.__wrapped__
        self._claim = claim  # it has the marks of decorators on either side
        self._examples = getattr(claim, _EXAMPLES, [])[::-1]
        self.settings: hypothesis.settings = getattr(claim, _SETTINGS)
        # Hypothesis's own profile derandomises everything in CI, where a nightly run wants news.
        self._fixed = self.settings.derandomize and self._is_chosen("derandomize")
        if memory_folders:
            database = DirectoryBasedExampleDatabase(memory_folders[-1])
            self.settings = hypothesis.settings(self.settings, derandomize=False, database=database)

    @property
    def max_examples(self) -> int | None:
        """The number of cases, if the test's own `@settings` chose it."""
        return self.settings.max_examples if self._is_chosen("max_examples") else None

    def _is_chosen(self, name: str) -> bool:
        """Return whether the setting `name` comes from the test's `@settings`, not a profile.

        Settings do not record which of their values were given, so the profile's value counts as
        chosen unless the decorator's text leaves it out.
        """
        if not hasattr(self._claim, _SETTINGS_APPLIED):
            return False
        is_default = getattr(self.settings, name) == getattr(hypothesis.settings(), name)
        return not (is_default and _omits_setting(self._given.hypothesis.inner_test, name))

    @property
    def parameters(self) -> list[str]:
        return list(self._strategies)

    @property
    def module(self) -> dict[str, Any]:
        """The names that the test can use."""
        return inspect.unwrap(self._given.hypothesis.inner_test).__globals__

    @property
    def _strategies(self) -> dict[str, SearchStrategy[Any]]:
        return self._given.hypothesis._given_kwargs

    @property
    def pinned(self) -> str | None:
        """The address that `@reproduce_failure` gives."""
        version, blob = getattr(self._claim, _REPRODUCE, None) or (None, b"")
        return version and f"blob:{version}:{blob.decode()}"

    def examples(self) -> list[tuple[str, Any]]:
        """The address of each `@example`, and the exceptions that its `xfail` expects or None."""
        examples = self._examples if Phase.explicit in self.settings.phases else []
        return [(f"example:{number}", each.raises) for number, each in enumerate(examples, 1)]

    def example_cases(self) -> list[dict[str, Any]]:
        cases: list[dict[str, Any]] = []
        for address, _ in self.examples():
            self.replay(lambda given: cases.append(given.params), address)
        return cases

    def draws(self, count: int) -> list[dict[str, Any]]:
        """Its simplest case and some others, the same in every run. The test is not run."""
        strategies = self._strategies
        columns = [_draws(strategy, count)[0] for strategy in strategies.values()]
        cases: list[dict[str, Any]] = []
        self._run(
            lambda given: cases.append(given.params),
            hypothesis.seed(0),
            phases=[Phase.generate],
            max_examples=1,
        )
        others = (dict(zip(strategies, case, strict=True)) for case in zip(*columns, strict=False))
        return [cases[0], *others]

    def continuous(self, count: int) -> set[str]:
        """The parameters for which those draws took floats, and not just choices or integers."""
        return {name for name, strategy in self._strategies.items() if _draws(strategy, count)[1]}

    def generate(self, fails: Callable[[Input], bool], *, seed: str, cases: int) -> None:
        """Try new cases until one `fails`, and then simpler ones.

        A seed that the user gave to Hypothesis takes the place of `seed`.
        """
        __tracebackhide__ = True
        if Phase.generate not in self.settings.phases:
            return
        fixed = 0 if self._fixed else None
        seeds = getattr(self._claim, _SEED), fixed, core.global_force_seed, seed
        decorator = hypothesis.seed(next(each for each in seeds if each is not None))
        phases = {Phase.generate, Phase.target, Phase.shrink}.intersection(self.settings.phases)
        failures = 0

        def visit(given: Input) -> None:
            nonlocal failures
            if fails(given):
                failures += 1
                raise _Failed

        try:
            self._run(visit, decorator, phases=phases, max_examples=cases)
        except _Failed, HypothesisException:
            if not failures:  # otherwise Hypothesis only doubts a failure that was seen
                raise

    def replay(self, visit: Visit, case: str | dict[str, Any]) -> None:
        """Visit one case, given by its address or its arguments.

        Arguments that are left out are drawn. Its notes begin with those that its strategies made.
        """
        __tracebackhide__ = True
        said: list[Any] = []

        def once(given: Input) -> None:
            given.address = case if isinstance(case, str) else ""
            given.notes = said[:-1]  # the last is Hypothesis's own heading
            visit(given)
            raise Stop

        try:
            with with_reporter(said.append):
                if isinstance(case, dict) and case.keys() < self._strategies.keys():
                    self._run_holding(once, case)
                else:
                    self._run(once, self._selector(case), phases=[Phase.explicit])
        except (DidNotReproduce, InvalidArgument) as error:
            raise UsageError(f"The case does not fit {self._given.__name__}. {error}") from None

    def strategy_notes(self, address: str) -> list[str]:
        """The notes that a case's strategies make. The test is not run."""
        notes: list[str] = []
        with contextlib.suppress(UsageError):  # strategies that do not repeat themselves
            self.replay(lambda given: notes.extend(given.notes), address)
        return notes

    def _run_holding(self, visit: Visit, held: dict[str, Any]) -> None:
        """An `@example` would need every argument, and `st.data()` can only be drawn."""
        __tracebackhide__ = True

        def holding(given: Input) -> None:
            __tracebackhide__ = True
            visit(Input(given.at(held), given.params | held))

        with contextlib.suppress(Unsatisfiable, FailedHealthCheck):  # its assume() always fails
            self._run(holding, hypothesis.seed(0), phases=[Phase.generate], max_examples=1)

    def _selector(self, case: str | dict[str, Any]) -> Callable[[Any], Any]:
        if isinstance(case, dict):
            return hypothesis.example(**case)
        match case.split(":"):
            case ["blob", version, blob]:
                return hypothesis.reproduce_failure(version, blob.encode())
            case ["example", number] if number.isdecimal():
                if 1 <= int(number) <= len(self._examples):
                    example = self._examples[int(number) - 1]
                    return hypothesis.example(*example.args, **example.kwargs)
        raise InvalidArgument(f"It has no case {case!r}.")

    def _run(self, visit: Visit, decorator: Callable[[Any], Any], **changes: Any) -> None:
        __tracebackhide__ = True
        harmless = {HealthCheck.too_slow, HealthCheck.differing_executors}
        settings = hypothesis.settings(
            self.settings,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=harmless.union(self.settings.suppress_health_check),
            **changes,
        )
        with (
            self._visiting(visit),
            mock.patch.multiple(providers, **_NO_LOCAL_CONSTANTS),
            contextlib.suppress(Stop),
        ):
            # Set directly, since `@settings` may be applied only once.
            vars(self._given).update({_SETTINGS: settings, _EXAMPLES: [], _REPRODUCE: None})
            decorator(self._given)
            self._call()

    @contextlib.contextmanager
    def _visiting(self, visit: Visit) -> Iterator[None]:
        """Put `visit` in place of the test's body, and restore the test afterwards."""
        given, saved = self._given, vars(self._given).copy()
        body = given.hypothesis.inner_test
        signature = get_signature(body)
        not_drawn = {*get_signature(given).parameters, *self._kwargs}

        @functools.wraps(body)
        def stand_in(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            named = signature.bind(*args, **kwargs).arguments | kwargs
            params = {name: value for name, value in named.items() if name not in not_drawn}
            visit(Input(functools.partial(body, *args, **kwargs), params))

        given.hypothesis.inner_test = stand_in
        try:
            yield
        finally:
            given.hypothesis.inner_test = body
            vars(given).clear()
            vars(given).update(saved)


@functools.lru_cache(maxsize=256)
def _draws(strategy: SearchStrategy[Any], count: int) -> tuple[list[Any], bool]:
    """Several times quicker than `@given`, and without its near-copies of earlier cases."""
    values: list[Any] = []
    random, continuous = Random(0), False
    for _ in range(ATTEMPTS_PER_DRAW * count):
        data = ConjectureData(random=random)
        with (
            contextlib.suppress(StopTest, UnsatisfiedAssumption),
            mock.patch.multiple(providers, **_NO_LOCAL_CONSTANTS),
            BuildContext(data, wrapped_test=_draws),
        ):
            while len(values) < count:
                values.append(data.draw(strategy))
        continuous |= any(type(choice) is float for choice in data.choices)
        if len(values) == count:
            break
    if not values:
        raise UsageError(f"{strategy!r} rejects nearly every value, so it has no typical one.")
    return values, continuous


def draws_as_it_runs(value: Any) -> bool:
    """Whether it works only within the case for which Hypothesis made it."""
    return isinstance(value, DataObject | ArtificialRandom)


def in_this_version(address: str) -> str:
    """A blob, relabelled so that Hypothesis tries it. The strategies still vet its choices."""
    return f"blob:{hypothesis.__version__}:{address.rpartition(':')[2]}"


def _omits_setting(test: Callable[..., Any], name: str) -> bool:
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(test))).body[0]
    except OSError, SyntaxError, TypeError:
        return False
    return any(
        isinstance(call, ast.Call)
        and ast.unparse(call.func).rpartition(".")[2] == "settings"
        and not call.args
        and all(keyword.arg not in (None, name) for keyword in call.keywords)
        for call in getattr(definition, "decorator_list", [])
    )
