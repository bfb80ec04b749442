"""The kinds of distribution that SciPy has, and what each can give."""

from typing import Any, NamedTuple

import numpy as np

from statclaims.errors import UsageError
from statclaims.simulation.describing import describe
from statclaims.simulation.simulators import simulator
from statclaims.simulation.views import Simulation

TRIAL_DRAWS = 3  # SciPy drops the first axis of a single draw


def _is_a(law: Any, name: str) -> bool:
    """By name, since SciPy keeps these classes private."""
    return any(base.__name__ == name for base in type(law).__mro__)


def is_univariate(law: Any) -> bool:
    return hasattr(law, "cdf") and hasattr(law, "support")


def is_multivariate(law: Any) -> bool:
    return _is_a(law, "multi_rv_frozen")


def has_atoms(law: Any) -> bool:
    """SciPy's newer continuous laws have a `pmf` too, which recurses for ever in some of them."""
    if _is_a(law, "Mixture"):
        return any(map(has_atoms, law.components))
    return hasattr(law, "pmf") and not _is_a(law, "ContinuousDistribution")


def name_of(law: Any) -> str:
    if not is_multivariate(law):
        return describe(law)
    name = type(law).__name__.removesuffix("_frozen")
    if not (known := _elliptical(law)):
        return name
    more = "" if known.df == np.inf else f", df={known.df:g}"
    return f"{name}({describe(known.centre.tolist())}, {describe(known.spread.tolist())}{more})"


class Elliptical(NamedTuple):
    """A multivariate normal or t law, whose CDF along any direction is known."""

    centre: np.ndarray
    spread: np.ndarray
    df: float

    def along(self, weights: np.ndarray, shape: tuple[int, ...]) -> Any:
        from scipy import stats  # it is slow to load, but whoever made this law has done so

        loc = (weights @ self.centre).reshape(shape)
        scale = np.sqrt(np.vecdot(weights @ self.spread, weights)).reshape(shape)
        return stats.norm(loc, scale) if self.df == np.inf else stats.t(self.df, loc, scale)


def _elliptical(law: Any) -> Elliptical | None:
    if _is_a(law, "multivariate_normal_frozen"):
        return Elliptical(np.asarray(law.mean), np.asarray(law.cov), np.inf)
    if _is_a(law, "multivariate_t_frozen"):
        return Elliptical(law.loc, law.shape, float(law.df))
    return None


def _make_parameter_error(law: Any) -> UsageError:
    return UsageError(
        f"The reference {name_of(law)} has a parameter that is NaN, infinite or out of range. "
        "Check its parameters."
    )


def get_dimension(law: Any) -> int:
    """Return the component count of a multivariate normal or t law, or 0 for any other."""
    return len(known.centre) if (known := _elliptical(law)) else 0


def as_elliptical(law: Any) -> Elliptical | None:
    """None for other laws, and for a singular one, which has an atom in some direction."""
    known = _elliptical(law)
    if known and not (
        np.isfinite(known.centre).all() and np.isfinite(known.spread).all() and known.df > 0
    ):
        raise _make_parameter_error(law)
    if known is None or not (sd := np.sqrt(np.diag(known.spread))).all():
        return None
    full_rank = np.linalg.matrix_rank(known.spread / np.outer(sd, sd), rtol=1e-10) == len(sd)
    return known if full_rank else None


def draws(law: Any, size: int, rng: Any) -> np.ndarray:
    drawn = law.rvs(size=size, random_state=rng)
    if known := _elliptical(law):  # rounding would make a constant component vary
        return np.where(np.diag(known.spread) == 0, known.centre, drawn.reshape(size, -1))
    return np.stack(drawn, axis=-1) if isinstance(drawn, tuple) else drawn


def scipy_draws(rng: Any, reps: int, *, law: Any, shape: tuple[int, ...]) -> np.ndarray:
    return draws(law, reps, rng).reshape(reps, *shape)


def as_simulation(law: Any) -> Simulation:
    try:
        with np.errstate(all="ignore"):
            trial = draws(law, TRIAL_DRAWS, np.random.default_rng(0))
    except (AttributeError, TypeError, ValueError) as error:
        raise UsageError(
            f"SciPy cannot draw several values at once from this {name_of(law)} ({error}). Check "
            "its parameters. Write a simulator of it if they are valid, as the reference."
        ) from None
    if not np.isfinite(trial).all():
        raise _make_parameter_error(law)
    return simulator(scipy_draws)(law=law, shape=trial.shape[1:])
