import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from tests.harness.support import coin, evidence_of, normal, pair, rows, verdict_of

uniform = rows(lambda rng, reps: rng.random(reps))
die = rows(lambda rng, reps: rng.integers(1, 7, reps))
both = pair(rho=0.5)

# Each assertion, with the true value of its quantity.
QUANTITIES = {
    "mean": (lambda **kw: sc.assert_mean(normal(mu=0.4), **kw), 0.4),
    "bounded": (lambda **kw: sc.assert_mean(uniform, bounds=(0, 1), **kw), 0.5),
    "probability": (lambda **kw: sc.assert_probability(coin(p=0.3), **kw), 0.3),
    "variance": (lambda **kw: sc.assert_variance(normal(sigma=0.8), **kw), 0.64),
    "covariance": (lambda **kw: sc.assert_covariance(both["x"], both["y"], **kw), 0.5),
    "quantile": (lambda **kw: sc.assert_quantile(uniform, 0.7, **kw), 0.7),
}


@pytest.mark.parametrize("name", QUANTITIES)
@pytest.mark.parametrize(
    ("offsets", "verdict"),
    [
        ({"equals": 0}, "holds"),
        ({"equals": 0.05}, "refuted"),
        ({"equals": -0.05}, "refuted"),
        ({"at_least": 0}, "holds"),
        ({"at_least": 0.05}, "refuted"),
        ({"at_most": 0}, "holds"),
        ({"at_most": -0.05}, "refuted"),
        ({"at_least": -0.05, "at_most": 0.05}, "holds"),
        ({"at_least": 0.05, "at_most": 0.1}, "refuted"),
        ({"above": -0.05}, "holds"),
        ({"above": 0.05}, "refuted"),
        ({"above": 0}, "undecided"),
        ({"below": 0.05}, "holds"),
        ({"below": -0.05}, "refuted"),
        ({"below": 0}, "undecided"),
    ],
    ids=str,
)
def test_every_relation(name, offsets, verdict):
    assertion, truth = QUANTITIES[name]
    evidence = evidence_of(assertion, **{key: truth + offset for key, offset in offsets.items()})
    low, high = evidence.interval
    assert evidence.verdict == verdict
    assert -np.inf < low <= truth <= high < np.inf
    assert evidence.exact == (name in ("bounded", "probability", "quantile"))


@given(
    name=st.sampled_from(list(QUANTITIES)),
    relation=st.sampled_from(["equals", "at_least", "at_most", "above", "below"]),
    offset=st.floats(-0.06, 0.06),
    seed=st.integers(0, 1000),
)
@settings(max_examples=60)
def test_the_interval_excludes_the_target_exactly_when_refuted(name, relation, offset, seed):
    assertion, truth = QUANTITIES[name]
    with sc.settings(seed=seed, profile="quick"):
        evidence = evidence_of(assertion, **{relation: truth + offset})
    (low, high), (least, most) = evidence.interval, evidence.target
    assert (high < least or low > most) == (evidence.verdict == "refuted")
    assert low <= evidence.estimate <= high


@pytest.mark.parametrize(("profile", "share"), [("quick", 0.05), ("default", 0.02)])
def test_default_resolutions(profile, share):
    with sc.settings(profile=profile):
        assert sc.assert_mean(normal(sigma=3), equals=0).resolution == pytest.approx(
            3 * share, 0.03
        )
        assert sc.assert_probability(coin(p=0.5), equals=0.5).resolution == share / 2
        assert sc.assert_distribution(uniform, stats.uniform()).resolution == share / 2
        assert sc.assert_always(coin(p=1)).resolution == 1e-3


def test_outputs_of_one_simulation_are_paired_and_others_are_not():
    close = pair(rho=0.9999, shift=0.005)
    assert sc.assert_mean(close["x"], below=close["y"]).resolution < 0.001
    apart = sc.assert_mean(normal(mu=1), equals=normal(mu=1, sigma=1.0001))
    assert apart.resolution == pytest.approx(0.02 * 2**0.5, rel=0.03)


def test_namesakes_draw_independently():
    first, second = (rows(lambda rng, reps: rng.normal(size=reps)) for _ in range(2))
    assert sc.assert_mean(first, equals=second).resolution > 0.02


def test_probabilities_compare_exactly():
    assert sc.assert_probability(coin(p=0.3), below=coin(p=0.35)).exact
    assert verdict_of(sc.assert_probability, coin(p=0.3), equals=coin(p=0.35)) == "refuted"


def test_a_vector_failure_names_its_component():
    matrix = rows(lambda rng, reps: rng.normal(size=(reps, 2, 3)) + np.array([0, 1, 2]))
    assert sc.assert_mean(matrix, equals=[0, 1, 2]).estimate.shape == (2, 3)
    with pytest.raises(sc.Refuted, match=r"component \[1, 2\]"):
        sc.assert_mean(matrix, equals=[[0, 1, 2], [0, 1, 2.1]])
    sc.assert_variance(matrix, equals=1)
    sc.assert_quantile(matrix, 0.5, equals=[0, 1, 2])
    sc.assert_distribution(matrix, stats.norm([0, 1, 2]), resolution=0.03)


def test_where_conditions_the_claim():
    sc.assert_mean(both["x"].where(both["positive"]), equals=(2 / np.pi) ** 0.5)
    sc.assert_mean(both.where("positive")["y"], equals=0.5 * (2 / np.pi) ** 0.5)
    sc.assert_mean(both["y"].where("positive"), above=both["y"])
    assert verdict_of(sc.assert_mean, both["x"].where("positive"), equals=0) == "refuted"


def test_rows_that_where_leaves_out_may_be_nan():
    half = rows(lambda rng, reps: np.where(rng.random(reps) < 0.5, rng.random(reps), np.nan))
    sc.assert_mean(half.where(half.map(np.isfinite)), equals=0.5)


@pytest.mark.parametrize(
    ("sim", "right", "wrong"),
    [
        (normal(), stats.norm(), stats.norm(0.05)),
        (normal(), stats.Normal(), stats.Normal(sigma=1.08)),
        (die, stats.randint(1, 7), stats.randint(1, 8)),
        (rows(lambda rng, reps: rng.poisson(900, reps)), stats.poisson(900), stats.poisson(902)),
        (normal(), rows(lambda rng, reps: rng.normal(size=reps)), normal(mu=0.05)),
        (die, uniform.map(lambda u: np.ceil(6 * u)), uniform.map(lambda u: np.ceil(6 * u**1.1))),
    ],
    ids=["frozen", "new-style", "discrete", "wide-discrete", "simulation", "ties"],
)
def test_distributions(sim, right, wrong):
    assert sc.assert_distribution(sim, right).interval[0] == 0
    with pytest.raises(sc.Refuted, match=r"It departs at P\(X") as failure:
        sc.assert_distribution(sim, wrong)
    assert failure.value.evidence.interval[0] > 0


@pytest.mark.parametrize(
    ("sim", "reference"),
    [
        (uniform.map(lambda u: u - 0.002), stats.uniform()),
        (uniform.map(lambda u: np.where(u < 0.002, 2.5, np.ceil(6 * u))), stats.randint(1, 7)),
    ],
)
def test_a_value_outside_the_support_refutes_at_once(sim, reference):
    with pytest.raises(sc.Refuted, match="outside the reference's support") as failure:
        sc.assert_distribution(sim, reference)
    assert failure.value.evidence.reps <= 4096
    assert failure.value.evidence.interval[0] > 0


def test_always_shows_the_replication_with_its_outputs():
    first = int((both["x"].sample(10_000, rng=1) > 3).argmax())
    with pytest.raises(sc.Refuted, match=f"Replication {first:,} ") as failure:
        sc.assert_always(both["x"].map(lambda x: x <= 3))
    assert f"y={both['y'].sample(first + 1, rng=1)[-1].item()!r}" in str(failure.value)


def test_running_out_says_what_would_decide():
    with (
        sc.settings(max_reps=5000),
        pytest.raises(sc.Undecided, match=r"max_reps=\d+ in sc") as failure,
    ):
        sc.assert_probability(coin(p=0.5), equals=0.5)
    assert failure.value.evidence.reps == 5000


@pytest.mark.parametrize("name", QUANTITIES)
@pytest.mark.parametrize("max_reps", [2, 17, 200])
def test_a_tiny_budget_is_undecided(name, max_reps):
    assertion, truth = QUANTITIES[name]
    with sc.settings(max_reps=max_reps):
        assert verdict_of(assertion, equals=truth) == "undecided"


def test_one_at_a_time_simulators():
    buffer = np.empty(2)

    @sc.simulator(batched=False)
    def reuses_its_array(rng, *, n):
        x = stats.expon.rvs(size=n, random_state=rng)
        buffer[:] = x[0] < x[1], x[0] < 1e9
        return {"flags": buffer, "n": n}

    sc.assert_probability(reuses_its_array(n=2)["flags"], equals=[0.5, 1], resolution=0.1)


def test_ordinary_input_gives_the_same_evidence():
    shifted = sc.simulator(lambda rng, reps, *, mu: rng.normal(np.asarray(mu), size=(reps, 2)))
    forms = [[1, 0.5], (1.0, np.float64(0.5)), np.array([1, 0.5]), pd.Series([1, 0.5])]
    estimates = [sc.assert_mean(shifted(mu=form), equals=form).estimate for form in forms]
    assert all(np.array_equal(estimate, estimates[0]) for estimate in estimates)
    frame = rows(lambda rng, reps: pd.DataFrame({"u": rng.random(reps)}))
    t_test = rows(lambda rng, reps: stats.ttest_1samp(rng.normal(size=(reps, 5)), 0, axis=1))
    sc.assert_distribution(t_test["pvalue"], stats.uniform(), resolution=0.05)
    with sc.settings(max_reps=1e6, seed=np.int64(3)):
        sc.assert_mean(frame["u"], equals=np.float32(0.5))


def test_evidence_is_frozen_comparable_and_survives_pickling():
    evidence = evidence_of(sc.assert_mean, normal(mu=2), equals=0)
    assert (evidence.seed, evidence.params) == (1, {"mu": 2})
    assert pickle.loads(pickle.dumps(sc.Refuted(evidence))).evidence == evidence
    with sc.settings(seed=2):
        assert evidence_of(sc.assert_mean, normal(mu=2), equals=0) != evidence
    with pytest.raises(dataclasses.FrozenInstanceError):
        evidence.verdict = "holds"


def test_a_notebook_shows_users_text_as_text():
    labelled = sc.simulator(lambda rng, reps, *, label: rng.random(reps) < 2)
    html = sc.assert_always(labelled(label="<script>"))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
