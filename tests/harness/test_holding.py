"""A check holds only on evidence: not at an inflated resolution, or while its rows look wrong."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from tests.harness.support import coin, evidence_of, normal, rows, verdict_of


@sc.simulator
def losses(rng, reps, *, bulk, chance):
    """Rows whose mean is 1,100, of which a rare event carries 1,000."""
    usual = rng.exponential(100, reps) if bulk == "exponential" else rng.normal(100, 100, reps)
    return usual + rng.exponential(1000 / chance, reps) * (rng.random(reps) < chance)


@settings(max_examples=12)
@given(
    bulk=st.sampled_from(["exponential", "normal"]),
    chance=st.sampled_from([1e-3, 1e-4]),
    sign=st.sampled_from([1, -1]),
    offset=st.sampled_from([0, 1e6, -50]),
    seed=st.integers(0, 1000),
)
def test_a_rare_large_row_does_not_let_a_tenfold_error_hold(bulk, chance, sign, offset, seed):
    claim = {"at_most" if sign > 0 else "at_least": sign * 110 + offset}
    with sc.settings(seed=seed, max_reps=2 * 10**6):
        simulation = sign * losses(bulk=bulk, chance=chance) + offset
        assert verdict_of(sc.assert_mean, simulation, **claim) != "holds"


def test_the_true_mean_of_such_rows_holds_at_half_its_distance_from_zero():
    evidence = sc.assert_mean(losses(bulk="exponential", chance=1e-3), at_most=1100)
    assert evidence.resolution == pytest.approx(550, rel=0.01)


@pytest.mark.parametrize(
    "assert_false_claim",
    [
        lambda x: sc.assert_mean(x, at_most=normal(mu=110, sigma=10)),
        lambda x: sc.assert_mean(x, at_most=110, bounds=(0, 1e9)),
        lambda x: sc.assert_variance(x, at_most=1e6),
        lambda x: sc.assert_ratio(x, 0 * x + 100, at_most=1.1),
        lambda x: sc.assert_ratio(x - 110, 0 * x + 1, at_most=0),
    ],
)
def test_other_averages_of_such_rows_do_not_hold_either(assert_false_claim):
    with sc.settings(max_reps=2 * 10**6):
        assert verdict_of(assert_false_claim, losses(bulk="exponential", chance=1e-4)) != "holds"


def test_an_importance_sampler_that_is_half_too_low_does_not_hold():
    def draw_weights(rng, reps):
        x = rng.normal(1, size=reps)
        return (x > 4.75) * np.exp(0.5 - x)

    truth = stats.norm.sf(4.75)
    assert sc.assert_mean(rows(draw_weights), equals=truth).resolution <= truth / 2
    assert verdict_of(sc.assert_mean, rows(draw_weights) / 2, equals=truth) != "holds"


@pytest.mark.parametrize("rival", [1e-7, 2e-6])
def test_a_small_probability_is_not_at_most_a_far_smaller_one(rival):
    assert verdict_of(sc.assert_probability, coin(p=2e-5), at_most=coin(p=rival)) != "holds"


def test_two_events_that_never_occur_are_equal():
    sc.assert_probability(coin(p=0), equals=coin(p=-1))
    sc.assert_mean(1.0 * coin(p=0), equals=1.0 * coin(p=-1))


@pytest.mark.parametrize("budget", [None, 2000])
@pytest.mark.parametrize("constant", [0, 1, -5])
def test_constant_rows_are_judged_as_an_event_against_a_limit(constant, budget):
    simulation, size = 1.0 * coin(p=0) + constant, abs(constant) or 1
    with sc.settings(budget=budget):
        for claim in ({"equals": constant}, {"at_most": constant + 0.05 * size}):
            evidence = sc.assert_mean(simulation, **claim)
            assert "e-3" not in str(evidence)
            assert min(evidence.resolution, np.ptp(evidence.interval)) > 1e-15
        with pytest.raises(sc.Undecided, match=r"assert_always.*resolution="):
            sc.assert_mean(simulation, at_most=constant + 1e-9)
        sc.assert_mean(simulation, at_most=constant + 1e-9, resolution=1e-9)


def test_a_numerator_that_is_always_zero_is_judged_as_an_event():
    x = normal(mu=5)
    sc.assert_ratio(0 * x, x, at_most=0.05)
    with pytest.raises(sc.Undecided, match="assert_always"):
        sc.assert_ratio(0 * x, x, at_most=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_floats_that_are_rarely_one_do_not_hold_below_their_chance(seed):
    with sc.settings(seed=seed):
        assert verdict_of(sc.assert_mean, 1.0 * coin(p=2e-5), at_most=1e-6) != "holds"


@pytest.mark.parametrize(("draw_count", "expected"), [(1, 100_000), (32, 2**15), (512, 14_000)])
def test_a_clear_inequality_still_takes_its_minimum_sample(draw_count, expected):
    simulation = rows(lambda rng, reps: rng.random((reps, draw_count))[:, 0])
    assert expected <= sc.assert_mean(simulation, below=10).reps <= 1.15 * expected


def test_a_budget_or_max_reps_shortens_the_minimum_sample():
    for limit in ({"budget": 20_000}, {"max_reps": 20_000}):
        with sc.settings(**limit):
            assert sc.assert_mean(normal(), below=10).reps <= 20_000


def test_an_error_under_the_resolution_that_shows_clearly_is_refuted():
    assert verdict_of(sc.assert_mean, normal(mu=0.05), equals=0, resolution=0.5) == "refuted"
    assert verdict_of(sc.assert_probability, coin(p=0.5), equals=0.5, resolution=0.2) == "holds"


def test_rows_that_stay_suspicious_hold_with_a_note():
    with sc.settings(max_reps=20_000):
        evidence = sc.assert_mean(normal(mu=0.05), equals=0, resolution=0.5)
    assert (evidence.suspicious, evidence.reps) == (True, 20_000)
    assert "standard errors on the wrong side" in evidence.note
    assert not sc.assert_mean(normal(), equals=0, resolution=0.5).suspicious


def test_rounding_noise_is_not_suspicious():
    noise = rows(lambda rng, reps: abs(rng.random(reps) * 0.1 * 10 % 1e-16))
    assert not sc.assert_mean(noise, equals=0, resolution=1e-12).suspicious


def test_ranks_that_show_a_wide_gap_do_not_hold_under_a_small_budget():
    """The true gap is 0.1. About 1 run in 30 sees only half of it, as true claims often do."""
    ranks = rows(lambda rng, reps: rng.integers(np.where(rng.random(reps) < 0.2, 50, 100)))
    found = []
    for seed in range(30):
        with sc.settings(seed=seed, budget=500):
            found.append(evidence_of(sc.assert_distribution, ranks, stats.randint(0, 100)))
    assert sum(evidence.verdict == "refuted" for evidence in found) >= 27
    assert all(evidence.estimate < 0.06 for evidence in found if evidence.verdict == "holds")


@pytest.mark.parametrize("assertion", [sc.assert_mean, sc.assert_variance])
def test_integers_too_large_to_average_are_refused(assertion):
    simulation = rows(lambda rng, reps: 2**50 + rng.integers(17, size=reps))
    claim = {"equals": 2**50 + 10} if assertion is sc.assert_mean else {"equals": 30}
    with pytest.raises(sc.SimulatorError, match="Subtract an offset"):
        assertion(simulation, **claim)
    sc.assert_mean(simulation - 2**50, equals=8)


EXCLUDED_CASES = {
    "strict": ([1, -0.1], lambda mu: sc.assert_mean(normal(mu=mu), above=0)),
    "level": (
        [(0.3, 0.5), (0.005, 0.001)],
        lambda case: sc.assert_probability(coin(p=case[0]), at_most=case[1]),
    ),
}


def make_claim(values, assert_case, **options):
    @sc.claim("It holds in every case.", budget=2000, **options)
    @given(value=st.sampled_from(values))
    def test(value):
        assert_case(value)

    return test


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", EXCLUDED_CASES)
def test_a_case_that_looks_wrong_is_not_excluded(name, order):
    values, assert_case = EXCLUDED_CASES[name]
    for seed in range(10):
        assert evidence_of(make_claim(values[::order], assert_case, seed=seed)) is not None


@pytest.mark.parametrize("order", [1, -1])
def test_a_true_case_that_is_too_costly_is_excluded_and_another_is_run(order):
    for seed in range(10):
        values = [(0.3, 0.5), (1e-4, 1e-4)][::order]
        test = make_claim(values, EXCLUDED_CASES["level"][1], seed=seed)
        test()
        assert sorted(case.set_aside for case in test.statclaim.search.tried) == [False, True]
