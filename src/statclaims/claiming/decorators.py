"""`claim`, `false_claim` and `figure`."""

import functools
import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from unittest import SkipTest

import hypothesis
from hypothesis import Phase

from statclaims import config, ledger
from statclaims.assertions.engine.checking import Check
from statclaims.assertions.monitoring import Line, record_lines
from statclaims.assertions.plain import save_source
from statclaims.claiming.cases import run_recording_checks
from statclaims.claiming.domain import Domain
from statclaims.claiming.ids import id_of
from statclaims.claiming.memory import Memory
from statclaims.claiming.search import Search
from statclaims.errors import UsageError
from statclaims.parallel.progress import watching

MAX_CASES = 10**6

Test = TypeVar("Test", bound=Callable[..., Any])
Cases = int | Mapping[str, int] | None


@dataclass(eq=False)
class Claim:
    """What the decorators know of a test. The plugin finds it as `test.statclaim`."""

    test: Any
    statement: str
    source: str | list[str] | None
    tags: list[str]
    part_of: Claim | None
    twin_of: Claim | None
    cases: Cases
    settings: dict[str, Any]
    domain: str = ""
    correction: str = ""
    figures: list[Callable[[Any], object]] = field(default_factory=list)
    # The plugin sets these three while it runs the test.
    node: str | None = None
    replay: str | None = None  # the single case to run
    closer: str | None = None  # and the closer look to take at it
    hurried: bool = False  # only its verdict is wanted, so it is searched as a twin is
    search: Search | None = None  # the latest
    # What pictures measure: its test with that search's fixtures or, without @given, its checks.
    runs: Domain | list[Check] | None = None
    reached_lines: set[Line] = field(default_factory=set)  # pictures run no other line
    seconds: float = 0.0  # that it took
    raised: BaseException | None = None  # how that search failed the test, if it did

    @property
    def id(self) -> str:
        return id_of(str(self.test.__name__))

    def verify(self, wrapper: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        __tracebackhide__ = True
        if hypothesis.currently_in_test_context():
            raise UsageError(f"In {self.test.__name__}, put the claim's decorator above @given.")
        before = ledger.simulations.copy()
        with config.settings(**self.settings), config.settings(seed=config.seed_in_force()):
            seed = config.current().seed
            given = hasattr(self.test, "hypothesis")
            domain = Domain(self.test, wrapper, args, kwargs) if given else None
            self.runs = domain or []
            started = time.monotonic()
            with (
                watching(self.id, cases=self._case_count(domain)) as progress,
                record_lines() as self.reached_lines,
            ):
                search = self.search = Search(progress, twin=bool(self.twin_of or self.hurried))
                if isinstance(self.runs, Domain):
                    self._explore(search, self.runs)
                else:
                    test = functools.partial(self.test, *args, **kwargs)
                    search.run_once(functools.partial(run_recording_checks, test, self.runs))
        self.seconds = time.monotonic() - started
        is_empty = search.decisive is not None and search.decisive.is_empty
        if (is_empty or not search.decisive) and set(ledger.simulations - before) == {"built"}:
            raise UsageError(
                f"{self.test.__name__} built a simulation and never ran it, so it checked nothing. "
                "Pass it to an assertion, as in sc.assert_mean(sim, equals=0)."
            )
        if is_empty:
            empty_count = sum(case.is_empty for case in search.tried)
            raise UsageError(
                f"{self.test.__name__} ran no assertion in {empty_count} of {len(search.tried)} "
                "cases, and no case held, so it checked nothing. Use an assertion such as "
                "sc.assert_mean, or `assert`: a comparison or np.isclose alone checks nothing. "
                "If an `if` skips the assertion, narrow the strategies or use assume()."
            )
        self.raised = self._failure(search, seed)
        if self.raised:
            raise self.raised

    def _explore(self, search: Search, domain: Domain) -> None:
        __tracebackhide__ = True
        if case := self.replay or domain.pinned:
            search.replay(domain, case, self.closer)
            return
        run = config.current()
        # A twin is meant to fail, and must be refuted afresh in every run.
        remembers = not search.twin and Phase.reuse in domain.settings.phases
        name = f"{self.test.__module__}.{self.test.__qualname__}:{self.node or ''}"
        search.run(
            domain,
            Memory(domain.settings.database if remembers else None, name),
            seed=f"{run.seed}:{self.id}",
            kept={n: getattr(run, n) for n in ("seed", "profile") if n not in self.settings},
        )

    def _failure(self, search: Search, seed: int | None) -> BaseException | None:
        if not search.tried:
            return SkipTest("Hypothesis has been told to run no case of this claim.")
        case = search.decisive
        if case is None and self.twin_of and self.replay:
            return AssertionError(f"The false claim holds at this case: {self.statement}")
        if case is None and self.twin_of:
            return AssertionError(
                f"The false claim was not refuted in {len(search.tried)} cases, with seed {seed}: "
                f"{self.statement}\nGive it a domain where it is false by more than the resolution."
            )
        if case is None or case.exception is None or (case.verdict == "refuted" and self.twin_of):
            return None
        case.exception.add_note(f"\nClaim: {self.statement}")
        if case.params or case.notes:
            label = "Smallest case" if case.verdict == "refuted" and not self.replay else "Case"
            shown = ", ".join(f"{name}={value}" for name, value in case.params.items())
            case.exception.add_note("\n".join([f"{label}: {shown}".strip(), *case.notes]))
        if "closer" in case.settings:
            case.exception.add_note(
                "Every case held, but they leaned one way, so this one was checked more finely."
            )
        if case.recalled:
            case.exception.add_note("This case failed in an earlier run, so it was tried first.")
        return case.exception

    def _case_count(self, domain: Domain | None) -> int:
        if domain is None or self.replay or domain.pinned:
            return 1
        cases, profile = self.cases, config.current().profile
        if isinstance(cases, Mapping):
            for name in cases:
                config.checked_settings(profile=name)
            cases = cases.get(profile)
        if cases is None:
            return domain.max_examples or config.PROFILES[profile].cases
        return config.whole_number("cases", cases, at_most=MAX_CASES)


def claim(
    statement: str,
    *,
    domain: str = "",
    source: str | Sequence[str] | None = None,
    tags: Sequence[str] = (),
    part_of: Callable[..., Any] | None = None,
    cases: Cases = None,
    **settings: Any,
) -> Callable[[Test], Test]:
    """Make a test a claim. Put it above `@given`, whose strategies are the claim's domain.

    The claim holds if its assertions hold on every case tried. A failed plain `assert` refutes
    it too; any other exception is an error, and so is running no assertion. Its id is the
    function's name without `test_`, with hyphens, and its docstring is the explanation in reports.

    Parameters
    ----------
    statement : str
        One plain sentence.
    domain : str, optional
        The strategies in words, as they would follow "Checked for": "n from 2 to 30".
    source : str or list of str, optional
        Where it is stated. A part takes that of its claim.
    tags : list of str, optional
    part_of : test function, optional
        Files this clause, with its own domain, under another claim.
    cases : int or dict, optional
        How many cases to try, in all profiles or by profile; by default, the profile's number.
    **settings
        As for `statclaims.settings`.

    Examples
    --------
    >>> import statclaims as sc
    >>> from hypothesis import given, strategies as st
    >>> coin = sc.simulator(lambda rng, reps, *, p: rng.random(reps) < p)
    >>> @sc.claim("A coin lands heads with probability p.")
    ... @given(p=st.floats(0.1, 0.9))
    ... def test_coin(p):
    ...     sc.assert_probability(coin(p=p), equals=p)
    >>> test_coin()
    """
    parent = None if part_of is None else as_claim("part_of", part_of)
    return _decorator(statement, source, tags, parent, None, cases, settings, domain=domain)


def false_claim(
    statement: str,
    *,
    twin_of: Callable[..., Any],
    domain: str = "",
    correction: str = "",
    source: str | Sequence[str] | None = None,
    tags: Sequence[str] = (),
    cases: Cases = None,
    **settings: Any,
) -> Callable[[Test], Test]:
    """Make a test a plausible wrong version of the claim `twin_of`; see `claim`.

    It passes only when it is refuted, which shows that the claim's check has teeth. Tag it
    "erratum" if its source really says so, and give as `correction` what that should say.
    """
    parent, words = as_claim("twin_of", twin_of), {"domain": domain, "correction": correction}
    return _decorator(statement, source, tags, None, parent, cases, settings, **words)


def figure(*, of: Callable[..., Any]) -> Callable[[Test], Test]:
    """Add a figure to the claim `of` in reports.

    The function draws on the Matplotlib `Axes` that it is given, and its docstring is the
    caption. It runs after the claim, with the run's seed, and only when a report is written and
    the claim was not skipped.
    """
    owner = as_claim("of", of)

    def register(draw: Test) -> Test:
        owner.figures.append(draw)
        return draw

    return register


def as_claim(name: str, test: Any) -> Claim:
    found = getattr(test, "statclaim", None)
    if not isinstance(found, Claim):
        raise UsageError(f"{name}={test!r} must be a test function decorated with @sc.claim.")
    return found


def _decorator(
    statement: str,
    source: str | Sequence[str] | None,
    tags: Sequence[str],
    part_of: Claim | None,
    twin_of: Claim | None,
    cases: Cases,
    settings: dict[str, Any],
    **words: Any,
) -> Callable[[Any], Any]:
    if not isinstance(statement, str) or not statement.strip():
        raise UsageError('A claim needs its statement, as in @sc.claim("The mean is unbiased.").')
    for name, text in words.items():
        if not isinstance(text, str):
            raise UsageError(f"{name}={text!r} must be text. Strategies belong in @given.")
    sources = source if source is None or isinstance(source, str) else list(map(str, source))
    labels = [tags] if isinstance(tags, str) else list(map(str, tags))

    def decorate(test: Any) -> Any:
        if not inspect.isfunction(test) or inspect.iscoroutinefunction(test):
            raise UsageError(f"A claim must be an ordinary test function, not {test!r}.")
        save_source(getattr(inspect.unwrap(test), "__code__", test.__code__).co_filename)
        cited = part_of.source if part_of and sources is None else sources
        spec = Claim(test, statement, cited, labels, part_of, twin_of, cases, settings, **words)

        @functools.wraps(test)
        def wrapper(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            spec.verify(wrapper, args, kwargs)

        wrapper.statclaim = spec  # type: ignore[attr-defined]
        return wrapper

    return decorate
