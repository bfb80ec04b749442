"""Profiles, and the settings in force. Imports nothing heavy: every pytest run loads it."""

import hashlib
import itertools
import math
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar, Token
from datetime import timedelta
from functools import cache
from numbers import Real
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from statclaims.errors import UsageError


class Profile(NamedTuple):
    share: float  # the default resolution, as a share of the quantity's standard deviation
    finest_probability: float  # the floor of a probability's default resolution
    cases: int  # how many cases Hypothesis tries for a claim
    shrinks_twins: bool


PROFILES = {
    "quick": Profile(share=0.05, finest_probability=1e-3, cases=4, shrinks_twins=False),
    "default": Profile(share=0.02, finest_probability=5e-5, cases=20, shrinks_twins=True),
    "nightly": Profile(share=0.01, finest_probability=5e-5, cases=60, shrinks_twins=True),
}
CI_SEED = 0
# As in Hypothesis, CI is detected by any value of the first variables, or "true" in the others.
_CI_VARIABLES = ["CI", "__TOX_ENVIRONMENT_VARIABLE_ORIGINAL_CI", "GITLAB_CI", "TEAMCITY_VERSION"]
_CI_VARIABLES += ["bamboo.buildKey", "CODEBUILD_BUILD_ID", "HEROKU_TEST_RUN_ID"]
_CI_FLAGS = ["GITHUB_ACTIONS", "TF_BUILD", "BUILDKITE", "CIRCLECI", "CIRRUS_CI"]

MAX_REPS = 10**15  # for `max_reps` and `budget`
MAX_BUDGET_TIME = timedelta(days=365)
MAX_JOBS = 10_000
MAX_SEED = 2**256
MIN_ERROR_RATE = 1e-100


class RecordedShares:
    """The replications that each assertion got in an earlier run, as a replay lists them."""

    def __init__(self, shares: list[int]) -> None:
        self.shares, self.used = shares, 0

    @property
    def used_up(self) -> bool:
        return self.used >= len(self.shares)

    def next(self) -> int:
        self.used += 1
        return self.shares[min(self.used, len(self.shares)) - 1]


Budget = int | timedelta | RecordedShares
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600}


class Settings(NamedTuple):
    seed: int | None = None
    n_jobs: int | None = None
    false_fail_rate: float = 1e-12
    false_pass_rate: float = 1e-6
    max_reps: int = 10**7
    profile: str = "default"
    budget: Budget | None = None


class _Layer:
    """The settings of one `with` block. If it has a seed, it counts the calls of `sample`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values
        # By `_SampleScope`, or by Hypothesis's context for one example.
        self.sample_counters: WeakKeyDictionary[Any, Iterator[int]] = WeakKeyDictionary()


class _SampleScope:
    def __init__(self, name: str) -> None:
        self.name = name


# A pytest run pushes to these two lists, where threads that a test starts can see them too.
run_defaults = [Settings()]
_sample_scopes = [_SampleScope("")]
_overrides: ContextVar[tuple[_Layer, ...]] = ContextVar("overrides", default=())
_base_layer = _Layer({})


def current() -> Settings:
    result = run_defaults[-1]
    for layer in _overrides.get():
        result = result._replace(**layer.values)
    if isinstance(replayed := run_defaults[-1].budget, RecordedShares):
        return result._replace(budget=replayed)  # it stands for whatever budget the test gives
    return result


def is_overridden(name: str) -> bool:
    """Whether `settings` chose it, rather than a default or the pytest run."""
    return any(name in layer.values for layer in _overrides.get())


def is_in_ci() -> bool:
    """Return whether the environment is that of a CI service, by Hypothesis's rule."""
    is_flagged = any(os.environ.get(name) == "true" for name in _CI_FLAGS)
    return is_flagged or any(name in os.environ for name in _CI_VARIABLES)


def new_seed(profile: str) -> int:
    """A fresh seed, or the fixed one under CI outside the nightly profile."""
    return CI_SEED if is_in_ci() and profile != "nightly" else int.from_bytes(os.urandom(4))


_process_seed = cache(new_seed)


def seed_in_force() -> int:
    config = current()
    if config.seed is not None:
        return config.seed
    # Hypothesis calls a test again with the same case and expects the same outcome.
    return _process_seed(config.profile) if _get_example_context() else new_seed(config.profile)


def _get_example_context() -> object:
    """Return Hypothesis's context for the running example, or None outside `@given`."""
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis and hypothesis.currently_in_test_context():
        return hypothesis.control.current_build_context()
    return None


@contextmanager
def open_sample_scope(name: str = "") -> Iterator[None]:
    """Restart the sequence of `next_sample_seed`. Each `name` has a different sequence."""
    _sample_scopes.append(scope := _SampleScope(name))
    try:
        yield
    finally:
        _sample_scopes.remove(scope)


def next_sample_seed() -> int:
    """Return the seed for a call of `Simulation.sample` that has no `rng`.

    The sequence starts at the seed in force. It restarts in each `settings` block that gives a
    seed, each Hypothesis example and each `open_sample_scope`.
    """
    seed, scope = seed_in_force(), _sample_scopes[-1]
    layer = next((each for each in _overrides.get()[::-1] if "seed" in each.values), _base_layer)
    owner = _get_example_context() or scope
    index = next(layer.sample_counters.setdefault(owner, itertools.count()))
    if index == 0 and not scope.name:
        return seed
    key = f"{seed}:{index}:{scope.name}".encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest())


def whole_number(name: str, value: Any, *, at_least: float = 1, at_most: float = math.inf) -> int:
    """`value` as an int; 1e6 and NumPy integers are welcome."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and -math.inf < value < math.inf and value % 1 == 0):
        raise UsageError(f"{name}={value!r} must be a whole number.")
    number = int(value)
    if not at_least <= number <= at_most:
        limit = f"at least {at_least}" if number < at_least else f"at most {_format_limit(at_most)}"
        raise UsageError(f"{name}={_format_limit(number, separator='')} must be {limit}.")
    return number


def _format_limit(number: float, separator: str = ",") -> str:
    if abs(number) < 10**18:
        return f"{number:{separator}}"
    return f"{'-' * (number < 0)}2**{math.log2(abs(number)):.0f}"


def checked_settings(**given: Any) -> dict[str, Any]:
    """The settings that were given, validated and as plain Python values."""
    return {name: _checked(name, value) for name, value in given.items() if value is not None}


def _checked(name: str, value: Any) -> Any:
    match name:
        case "seed":
            return whole_number(name, value, at_least=0, at_most=MAX_SEED)
        case "max_reps":
            return whole_number(name, value, at_most=MAX_REPS)
        case "budget":
            return _budget(value)
        case "n_jobs":
            if value == 0:
                raise UsageError("n_jobs=0 would run nothing. Use 1 or more, or -1 for all cores.")
            return whole_number(name, value, at_least=-MAX_JOBS, at_most=MAX_JOBS)
        case "false_fail_rate" | "false_pass_rate":
            is_number = isinstance(value, Real)
            if not (is_number and 0 < value < 1):
                raise UsageError(f"{name}={value!r} must be a probability above 0 and below 1.")
            if float(value) < MIN_ERROR_RATE:
                raise UsageError(f"{name}={value!r} must be at least {MIN_ERROR_RATE}.")
            return float(value)
        case "profile":
            if value not in list(PROFILES):
                raise UsageError(f"Unknown profile {value!r}. Use one of: {', '.join(PROFILES)}.")
            return value
    raise UsageError(f"Unknown setting {name!r}. The settings are: {', '.join(Settings._fields)}.")


def _budget(value: Any) -> Budget:
    given, seconds = value, None
    if isinstance(value, str):
        text = value.strip().lower()
        if re.fullmatch(r"(\d+\+)+\d*", text):
            shares = map(float, filter(None, text.split("+")))
            return RecordedShares(
                [whole_number("budget", share, at_least=0, at_most=MAX_REPS) for share in shares]
            )
        if match := re.fullmatch(r"(\d*\.?\d+) ?(s|m|min|h)", text):
            seconds = float(match[1]) * _SECONDS[match[2]]
        elif re.fullmatch(r"\d+(_\d+)*(e\d\d?)?|\d{1,3}(,\d{3})+", text):
            value = float(text.replace(",", ""))
    elif isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif getattr(getattr(value, "dtype", None), "kind", "") == "m":  # NumPy's passes for an int
        unit = value.dtype.type(1, sys.modules["numpy"].datetime_data(value.dtype))
        seconds = float(value.astype("i8")) * float(unit.astype("m8[ns]").astype("i8")) / 1e9
    if isinstance(value, RecordedShares):
        return value
    if seconds is None and isinstance(value, Real):
        return whole_number("budget", value, at_most=MAX_REPS)
    if seconds is not None and seconds > MAX_BUDGET_TIME.total_seconds():
        raise UsageError(f"budget={given!r} must be at most {MAX_BUDGET_TIME.days} days.")
    if seconds is not None and seconds >= 1e-6:
        return timedelta(seconds=seconds)
    raise UsageError(
        f"budget={given!r} must be a number of replications, such as 2000, or a time, such as "
        '"30s", "5m" or "2h".'
    )


class _SettingsContext(ContextDecorator):
    """A context manager and decorator that warns if it is discarded without having been used."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values, self._is_used = values, False
        self._tokens: list[Token[tuple[_Layer, ...]]] = []

    def __enter__(self) -> None:
        self._is_used = True
        self._tokens.append(_overrides.set((*_overrides.get(), _Layer(self._values))))

    def __exit__(self, *exception: object) -> None:
        _overrides.reset(self._tokens.pop())

    def __call__(self, function: Any) -> Any:
        self._is_used = True
        return super().__call__(function)

    def _recreate_cm(self) -> _SettingsContext:
        return _SettingsContext(self._values)  # threads may run a decorated function at once

    def __repr__(self) -> str:
        """A notebook keeps a cell's result alive, so it shows this instead of the warning."""
        call = f"sc.settings({', '.join(f'{n}={v!r}' for n, v in self._values.items())})"
        return f"{call} has no effect on its own. Write `with {call}:` around the code."

    def __del__(self) -> None:
        if not self._is_used:
            warnings.warn(repr(self), stacklevel=2)


def settings(**overrides: Any) -> _SettingsContext:
    """Override settings within a `with` block, or in a decorated function.

    A call that is used in neither way has no effect, and warns.

    Parameters
    ----------
    seed : int
        Fixes every stream. By default it is fresh, and evidence records it.
    n_jobs : int
        Workers, as joblib counts them. By default those of `joblib.parallel_config`, or all
        cores. Evidence does not depend on it.
    false_fail_rate : float, default 1e-12
        The most that a true claim's chance of being refuted may be, for each assertion.
    false_pass_rate : float, default 1e-6
        The most that the chance of holding may be for a claim wrong by the resolution or more.
    max_reps : int, default 10**7
        An assertion that is still open after this many replications ends undecided.
    profile : {"quick", "default", "nightly"}
        Sets the default resolution and the number of cases that a claim tries.
    budget : int, str or timedelta
        Replications, or wall time such as "30s", "5m" or "2h": for each claim, or for each
        assertion outside a claim. It coarsens the default resolution, and keeps the error rates.

    Examples
    --------
    >>> import statclaims as sc
    >>> coin = sc.simulator(lambda rng, reps: rng.random(reps) < 0.5)
    >>> with sc.settings(seed=7):
    ...     sc.assert_probability(coin(), equals=0.5).seed
    7
    """
    return _SettingsContext(checked_settings(**overrides))
