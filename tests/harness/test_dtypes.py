"""Complex rows, and float types that NumPy lacks."""

import sys
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from statclaims.simulation import narrow
from tests.harness.support import evidence_of, normal, rows, verdict_of


@sc.simulator
def complex_normal(rng, reps, *, mean=0, dtype=complex):
    return (mean + rng.normal(size=reps) + 2j * rng.normal(size=reps)).astype(dtype)


@sc.simulator
def projector(rng, reps, *, haar):
    """vv* for a column v of a random unitary matrix."""
    draw = rng.standard_normal if haar else rng.random
    v = np.linalg.qr(draw((reps, 2, 2)) + 1j * draw((reps, 2, 2))).Q[:, :, 1]
    return v[:, :, None] * v[:, None, :].conj()


def test_a_random_unitary_is_uniform():
    assert sc.assert_mean(projector(haar=True), equals=np.eye(2) / 2).estimate.shape == (2, 2, 2)
    with pytest.raises(sc.Refuted, match=r"(?s)component \[(0, 1|1, 0), 0\].*the real part"):
        sc.assert_mean(projector(haar=False), equals=np.eye(2) / 2)


@pytest.mark.parametrize("dtype", [np.complex64, complex, object])
def test_each_part_of_a_complex_row_is_a_component(dtype):
    z = complex_normal(mean=1 + 3j, dtype=dtype)
    with sc.settings(profile="quick", max_reps=100_000):
        sc.assert_mean(z, equals=1 + 3j)
        sc.assert_mean(z, at_least=0, at_most=2 + 4j)
        sc.assert_variance(z, equals=1 + 4j)
        sc.assert_quantile(z, 0.5, equals=1 + 3j)
        sc.assert_distribution(z, stats.norm([1, 3], [1, 2]))
        for wrong in (1, 1 - 3j):
            with pytest.raises(sc.Refuted, match="imaginary part"):
                sc.assert_mean(z, equals=wrong)
        assert evidence_of(sc.assert_variance, z, equals=2 + 4j).component == (0,)


def test_real_rows_beside_complex_ones_have_no_imaginary_part():
    sc.assert_mean(complex_normal(mean=1), equals=normal(mu=1))
    assert verdict_of(sc.assert_mean, complex_normal(mean=1 + 1j), equals=normal(mu=1)) == "refuted"
    sc.assert_mean(normal(mu=1), equals=1 + 0j)


def test_bounds_and_resolutions_are_for_both_parts_of_their_component():
    circle = rows(lambda rng, reps: np.exp(2j * np.pi * rng.random((reps, 2))) * [1, 5])
    found = sc.assert_mean(circle, equals=0, bounds=([-1, -5], [1, 5]), resolution=[0.1, 0.5])
    assert found.resolution.tolist() == [[0.1, 0.1], [0.5, 0.5]]


def test_a_part_that_is_only_the_others_rounding_is_zero():
    real = rows(lambda rng, reps: rng.exponential(size=reps) * np.exp(2j * np.pi))
    sc.assert_mean(real, equals=1)
    sc.assert_mean(real.map(np.real), equals=np.exp(2j * np.pi))


z = complex_normal()
sometimes = rows(lambda rng, reps: np.emath.sqrt(rng.normal(3.5, 1, reps)))


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: sc.assert_variance(z, equals=5), "Give a target for both"),
        (lambda: sc.assert_mean(z, at_least=0), "Give a target for both"),
        (lambda: sc.assert_covariance(z, z, equals=5 + 0j), "read in several ways"),
        (lambda: sc.assert_mean(normal(), equals=1j), "the rows are real"),
        (lambda: sc.assert_mean(z, equals=complex(0, np.nan)), "finite number"),
        (lambda: sc.assert_probability(z, equals=0.5), "True or False"),
        (lambda: sc.assert_mean(z.map(lambda z: z + complex(0, np.nan)), equals=0), "NaN"),
        (lambda: sc.assert_mean(sometimes, at_least=0), "real rows at first"),
    ],
)
def test_what_has_no_one_meaning_is_an_error(check, message):
    with pytest.raises((sc.UsageError, sc.SimulatorError), match=message):
        check()


class Tensor:
    """As much of a bfloat16 tensor as is used. Like PyTorch's, NumPy cannot convert it."""

    def __init__(self, values):
        self.values, self.dtype = values, values.dtype

    def is_floating_point(self):
        return True

    def float(self):
        return SimpleNamespace(numpy=lambda force: np.array(self.values, np.float32))


def bfloat16(library, values):
    values = np.asarray(values).astype(ml_dtypes.bfloat16)[()]
    return Tensor(values) if library == "torch" else values


@pytest.fixture
def small_torch(monkeypatch):
    names = {name: getattr(np, name) for name in ("float16", "float32", "float64")}
    torch = SimpleNamespace(Tensor=Tensor, finfo=ml_dtypes.finfo, **names)
    monkeypatch.setattr(narrow, "sys", SimpleNamespace(modules=sys.modules | {"torch": torch}))


@sc.simulator
def in_batches(rng, reps, *, library, mu, sigma):
    return {"x": bfloat16(library, rng.normal(mu, sigma, reps))}


@sc.simulator(batched=False)
def singly(rng, *, library, mu, sigma):
    return {"x": bfloat16(library, rng.normal(mu, sigma))}


@pytest.mark.parametrize("library", ["ml_dtypes", "torch"])
@pytest.mark.parametrize("simulator", [in_batches, singly])
def test_bfloat16_rows_follow_the_rules_for_narrow_types(simulator, library, small_torch):
    def x(mu, sigma):
        return simulator(library=library, mu=mu, sigma=sigma)["x"]

    with sc.settings(profile="quick"):
        sc.assert_mean(x(6, 1), equals=6)
        sc.assert_quantile(x(1 / 3, 0), 0.5, equals=1 / 3)
        assert verdict_of(sc.assert_mean, x(6, 1), equals=6.5, bounds=(0, 12)) == "refuted"
        assert verdict_of(sc.assert_distribution, x(0, 1), stats.norm(0.2)) == "refuted"
        # Its values are a half apart there.
        assert verdict_of(sc.assert_distribution, x(100, 1), stats.norm(100)) == "undecided"
        rounded = {"equals": 100.2, "bounds": (99, 101)}
        assert verdict_of(sc.assert_mean, x(100.2, 0.03), **rounded) == "undecided"
        assert verdict_of(sc.assert_mean, x(100.2, 0.03), **rounded, resolution=0.01) == "refuted"


def test_workers_keep_a_narrow_types_precision(eager_workers, said):
    third = in_batches(library="ml_dtypes", mu=1 / 3, sigma=0)["x"]
    alone = sc.assert_mean(third, equals=1 / 3)
    with sc.settings(n_jobs=2):
        assert sc.assert_mean(third, equals=1 / 3) == alone
    assert not said()
