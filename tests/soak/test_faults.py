"""Each kind of faulty simulator is refused, however it is written, and gets no wrong verdict."""

import random

import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from statclaims.guards.guard import Guard
from statclaims.simulation.source import Source
from tests.harness.support import rows
from tests.soak.faults import (
    CLAIMS,
    FALSE_CLAIMS,
    FIXED_DRAWS,
    WAYS,
    chain,
    outcome,
    pooled,
    shared,
)

CHECKS = {
    "holds": lambda z: sc.assert_probability(z.map(lambda x: x < 9), at_least=0.95),
    "refuted": lambda z: sc.assert_probability(z.map(lambda x: x > 9), at_least=0.95),
    "counterexample": lambda z: sc.assert_always(z.map(lambda x: x > 9)),
    "mean": lambda z: sc.assert_mean(z, equals=0),
}


@pytest.mark.parametrize("way", FIXED_DRAWS)
def test_a_fixed_seed_one_row_at_a_time(way):
    simulator = sc.simulator(lambda rng: FIXED_DRAWS[way](), batched=False)
    for check in [*CHECKS.values(), lambda _: sc.study(simulator, [{}], reps=20)]:
        with pytest.raises(sc.SimulatorError, match="fixed inner seed"):
            check(simulator())


def test_own_entropy_is_always_refused_unless_it_is_declared():
    def covers(rng):
        return random.SystemRandom().random() < 0.998

    for _ in range(20):
        with pytest.raises(sc.SimulatorError, match="seeded=False"):
            sc.assert_probability(sc.simulator(covers, batched=False)(), at_least=0.95)
    declared = sc.simulator(covers, batched=False, seeded=False)
    evidence = sc.assert_probability(declared(), at_least=0.95)
    assert not evidence.replayable
    assert "cannot be replayed" in str(evidence)


@pytest.mark.parametrize("way", WAYS)
def test_a_gross_shared_draw_is_refused_by_every_assertion(way):
    for seed, claim in enumerate((CLAIMS | FALSE_CLAIMS).values()):
        assert outcome(claim, shared(way=way, share=[1, 0.3][seed % 2]), seed) == "refused"
    with pytest.raises(sc.SimulatorError, match="not independent"):
        sc.study(shared, {"way": [way], "share": [0.3]}, reps=1000)


@pytest.mark.parametrize("way", WAYS)
def test_a_faint_shared_draw_gets_no_wrong_verdict(way):
    for seed, share in enumerate([0.02, 0.003, 0.0003]):
        sim = shared(way=way, share=share)
        assert outcome(CLAIMS["mean"], sim, seed, profile="quick") != "refuted"
        assert outcome(FALSE_CLAIMS["false quantile"], sim, seed) != "holds"


def test_a_shared_sample_from_a_population():
    population = np.random.default_rng(0).normal(size=1000)
    sim = rows(
        lambda rng, reps: rng.choice(population, 50, replace=False).mean() + rng.normal(size=reps)
    )
    for seed in range(10):
        assert (
            outcome(lambda s: sc.assert_mean(s, equals=population.mean()), sim, seed) == "refused"
        )


@pytest.mark.parametrize("way", ["normal", "shuffle", "np.random"])
def test_a_shared_draw_that_decides_a_rare_event(way):
    rare = shared(way=way, share=1).map(lambda x: x > stats.norm.isf(0.02))
    for seed in range(3):
        assert outcome(lambda s: sc.assert_probability(s, equals=0.02), rare, seed) == "refused"
        assert outcome(lambda s: sc.assert_probability(s, at_most=0.001), rare, seed) == "refused"


@pytest.mark.parametrize("way", ["normal", "np.random"])
def test_a_shared_draw_that_decides_a_rare_event_under_a_budget(way):
    """The search has about 150 calls, which miss an event of 5% on 1 seed in 2,000."""
    rare = shared(way=way, share=1) > stats.norm.isf(0.05)
    for seed in range(30):
        with_budget = outcome(
            lambda s: sc.assert_probability(s, at_most=0.01), rare, seed, budget=2000
        )
        assert with_budget == "refused"


def test_a_run_of_events_at_the_start_of_a_chain_is_not_refuted():
    event = chain(rho=0.99) > stats.norm.isf(0.05)
    seeds = (seed for seed in range(1500) if event.sample(64, rng=seed).mean() > 0.5)
    outcomes = [outcome(lambda s: sc.assert_probability(s, equals=0.05), event, n) for n in seeds]
    assert len(outcomes) > 30
    assert set(outcomes) == {"refused"}


def test_a_shared_draw_in_small_calls():
    sim = sc.simulator(lambda rng, reps: rng.normal() + 0.1 * rng.normal(size=reps), block=6)()
    assert outcome(CLAIMS["quantile"], sim, seed=0, profile="quick") == "refused"


def test_a_shared_label_in_a_study():
    labels = sc.simulator(lambda rng, reps: {"arm": [rng.choice(["a", "b"])] * reps})
    with pytest.raises(sc.SimulatorError, match="not independent"):
        sc.study(labels, [{}], reps=1000)


@pytest.mark.parametrize("rho", [0.9, 0.2, -0.5])
def test_the_steps_of_a_chain(rho):
    with pytest.raises(sc.SimulatorError, match="Markov chain"):
        sc.assert_mean(chain(rho=rho), equals=0)


@pytest.mark.parametrize(
    ("way", "output"),
    [
        ("rng", "covers"),
        ("two draws", "upper"),
        ("replication last", "t"),
        ("np.random", "covers"),
    ],
)
def test_a_standard_deviation_over_the_whole_call(way, output):
    claims = {
        "covers": lambda s: sc.assert_probability(s, equals=0.95),
        "t": lambda s: sc.assert_variance(s, equals=1),
        "upper": lambda s: sc.assert_mean(s, equals=100 + 1.96 / 3**0.5),
    }
    with pytest.raises(sc.SimulatorError, match="depends on `reps`"):
        claims[output](pooled(way=way, n=3)[output])


def test_a_reduction_over_the_whole_call_under_a_condition():
    sim = pooled(way="rng", n=3)["t"]
    with pytest.raises(sc.SimulatorError, match="depends on `reps`"):
        sc.assert_mean(sim.where(sim.map(lambda t: t > 0)), equals=0.798)


def test_a_slight_reduction_in_an_event_is_suspected():
    """The test that follows the suspicion takes too long to run here."""
    for seed in range(20):
        guard = Guard(Source(pooled(way="rng", n=50)._call, seed))
        assert guard._suspicion(["covers"], judged=50_000).mixed_rows


def test_a_faint_shared_draw_shows_in_larger_calls_than_the_verdict_took():
    sim = shared(way="normal", share=0.001)
    assert [outcome(CLAIMS["mean"], sim, seed) for seed in range(20)].count("refused") >= 18


def test_an_early_refutation_waits_for_the_test_of_a_partly_fixed_seed():
    sim = rows(lambda rng, reps: np.random.default_rng(0).normal(size=reps) + rng.random(reps))
    for seed in range(5):
        assert outcome(lambda s: sc.assert_quantile(s, 0.5, equals=9), sim, seed) == "refused"


def test_an_outside_generator_that_only_sometimes_matters():
    outside = np.random.default_rng(0)
    sim = sc.simulator(lambda rng: rng.random() < 0.5 or outside.random() < 0.5, batched=False)()
    for seed in range(20):
        with sc.settings(seed=seed), pytest.raises(sc.SimulatorError, match="run twice"):
            sc.assert_probability(sim, equals=0.75, resolution=0.1)


def test_a_slow_chain_that_seldom_reaches_an_event():
    for seed in range(20):
        assert outcome(CLAIMS["probability"], chain(rho=0.999), seed) == "refused"
