"""Targets near 0 or 1, and rare events that carry much of a mean."""

import itertools
import re
import time

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import statclaims as sc
from statclaims.assertions.engine import stopping
from tests.harness.support import coin, evidence_of, normal, rows, verdict_of

TINY_TARGETS = {
    "probability": lambda p, t: sc.assert_probability(coin(p=p), at_most=t),
    "near 1": lambda p, t: sc.assert_probability(coin(p=1 - p), at_least=1 - t),
    "mean of booleans": lambda p, t: sc.assert_mean(coin(p=p), at_most=t),
    "bounded mean": lambda p, t: sc.assert_mean(
        coin(p=p).map(lambda x: 5.0 * x), at_most=5 * t, bounds=(0, 5)
    ),
    "quantile": lambda p, t: sc.assert_quantile(coin(p=p), 1 - t, equals=0),
}


@pytest.mark.parametrize("profile", ["quick", "default"])
@pytest.mark.parametrize("name", TINY_TARGETS)
def test_a_chance_ten_times_its_tiny_target_never_holds(name, profile):
    for seed in range(5):
        with sc.settings(seed=seed, profile=profile):
            assert verdict_of(TINY_TARGETS[name], 1e-5, 1e-6) != "holds"


def test_a_tiny_target_is_decided_finely_where_that_is_affordable():
    with sc.settings(profile="quick"):
        assert sc.assert_probability(coin(p=1e-4), equals=1e-4).resolution == 5e-5
    assert sc.assert_probability(coin(p=0.3), at_least=1e-9).reps < 1000


def test_an_undecided_tiny_target_gives_the_arguments_that_decide_it():
    with pytest.raises(sc.Undecided) as failure:
        sc.assert_probability(coin(p=5e-6), at_most=5e-6)
    max_reps, resolution = re.search(
        r"max_reps=(\d+).*resolution=(\S+),", str(failure.value)
    ).groups()
    sc.assert_probability(coin(p=5e-6), at_most=5e-6, resolution=float(resolution))
    with sc.settings(max_reps=int(max_reps)):
        assert sc.assert_probability(coin(p=5e-6), at_most=5e-6).resolution < 5e-6


def chances(values, factor=1):
    @sc.claim("The coin has its chance.", profile="quick")
    @given(p=st.sampled_from(values))
    def test(p):
        sc.assert_probability(coin(p=p * factor), equals=p)

    return test


def test_a_claim_sets_a_tiny_target_aside_and_needs_another_case():
    test = chances([1e-9, 0.5])
    test()
    assert [(case.verdict, case.set_aside) for case in test.statclaim.search.tried] == [
        ("undecided", True),
        ("holds", False),
    ]
    with pytest.raises(sc.Undecided, match="so near the end of its range"):
        chances([1e-9, 1e-10])()
    with pytest.raises(sc.Refuted):
        chances([1e-9], factor=1e6)()


def test_a_claim_with_only_tiny_targets_decides_one_of_them_if_it_can():
    chances([1e-4, 2e-4])()


losses = rows(lambda rng, reps: rng.gamma(5, 20, reps) + 1e6 * (rng.random(reps) < 2e-5))


def test_a_true_mean_with_a_rare_event_is_not_refuted():
    unseen = [seed for seed in range(20) if losses.sample(31_245, rng=seed).max() < 1e5]
    assert len(unseen) >= 3
    for seed in unseen:
        with sc.settings(seed=seed):
            assert verdict_of(sc.assert_mean, losses, equals=120) != "refuted"


def count_rows_drawn(draw, *, batched=True, **options):
    """Return the evidence against a mean of 1 for rows of mean 0, and the rows drawn for it."""
    sizes = []

    def simulate_batch(rng, reps):
        sizes.append(reps)
        return draw(rng, reps)

    function = simulate_batch if batched else lambda rng: simulate_batch(rng, 1)[0]
    simulation = sc.simulator(function, batched=batched, **options)()
    return evidence_of(sc.assert_mean, simulation, equals=1), sum(sizes)


def test_a_batched_refutation_is_confirmed_on_a_count_of_random_numbers():
    evidence, row_count = count_rows_drawn(lambda rng, reps: rng.normal(size=(reps, 64)).mean(1))
    assert (evidence.verdict, evidence.reps < 40_000) == ("refuted", True)
    assert row_count * 64 == pytest.approx(stopping.CONFIRMATION_DRAWS, rel=0.15)


def test_a_one_at_a_time_refutation_is_confirmed_on_the_rows_of_a_true_claim(capsys):
    evidence, row_count = count_rows_drawn(lambda rng, reps: [rng.normal()], batched=False)
    assert (evidence.verdict, row_count) == ("refuted", pytest.approx(100_000, rel=0.05))
    assert capsys.readouterr().err.count("looks wrong") == 1


@pytest.mark.parametrize(
    ("draw", "options"),
    [
        (lambda rng, reps: np.random.normal(size=reps), {}),  # noqa: NPY002
        (lambda rng, reps: rng.normal(size=reps), {"block": 1000}),
    ],
)
def test_rows_that_cost_more_than_their_draws_show_are_confirmed_on_fewer(draw, options):
    evidence, row_count = count_rows_drawn(draw, **options)
    assert (evidence.verdict, row_count) == ("refuted", pytest.approx(800_000, rel=0.1))


def test_the_evidence_does_not_depend_on_the_speed_of_the_machine(monkeypatch):
    with sc.settings(seed=7):
        expected = evidence_of(sc.assert_mean, losses, equals=120)
        ticks = itertools.count(step=1000.0)
        with monkeypatch.context() as patch:
            for name in ("monotonic", "perf_counter", "time"):
                patch.setattr(time, name, ticks.__next__)
            assert evidence_of(sc.assert_mean, losses, equals=120) == expected
    assert expected.verdict == "holds"


def test_evidence_says_what_it_allows_for():
    assert sc.assert_probability(coin(p=0.5), equals=0.5).rarest is None
    held = sc.assert_mean(normal(), equals=0)
    assert (1 - held.rarest) ** held.reps == pytest.approx(1e-6, rel=0.01)
    refuted = evidence_of(sc.assert_mean, normal(), equals=1)
    assert (1 - refuted.rarest) ** 10**7 == pytest.approx(1e-12 / 2, rel=0.01)  # with confirmation
    size, odds = re.search(r"size (\S+) or more .* 1 in ([\d,]+\d)", refuted.note).groups()
    figures = [float(text.replace(",", "")) for text in (size, odds)]
    assert figures == pytest.approx([1 / refuted.rarest] * 2, rel=0.1)


spiked = sc.simulator(
    lambda rng, reps, *, n=1: rng.normal(size=reps) + 1000 * (rng.random(reps) < 1e-3)
)


def test_a_budget_does_not_refute_a_true_mean_whose_rare_event_comes_late():
    with sc.settings(budget=2000):
        late = [seed for seed in range(60) if spiked().sample(2000, rng=seed).max() < 100]
    assert len(late) >= 4
    for seed in late:
        with sc.settings(budget=2000, seed=seed):
            assert verdict_of(sc.assert_mean, spiked(), equals=1) != "refuted"


def test_one_case_of_many_confirms_its_refutation_on_whole_budgets():
    @sc.claim("The mean is 1.", budget=2000)
    @given(n=st.integers())
    @example(n=1)
    def test(n):
        sc.assert_mean(normal(mu=n), equals=0)

    with pytest.raises(sc.Refuted) as failure:
        test()
    assert failure.value.evidence.budget == 2000
    assert 7 * 2000 < test.statclaim.search.tried[0].calls <= 8.3 * 2000


def test_ctrl_c_during_a_confirmation_keeps_the_estimate(capsys):
    calls = itertools.count()

    @sc.simulator(batched=False)
    def fit(rng):
        if next(calls) == 5000:
            assert "looks wrong" in capsys.readouterr().err
            raise KeyboardInterrupt
        return rng.normal()

    with sc.settings(budget=2000), pytest.raises(KeyboardInterrupt) as interrupt:
        sc.assert_mean(fit(), equals=1)
    evidence = interrupt.value.evidence
    assert (evidence.verdict, abs(evidence.estimate) < 0.1) == ("undecided", True)
    assert "looked wrong" in evidence.note


def test_a_long_tail_of_finite_variance_holds_although_one_row_dominates():
    lognormal = rows(lambda rng, reps: rng.lognormal(0, 2, reps))
    dominated_count = 0
    for seed in range(12):
        with sc.settings(seed=seed):
            x = lognormal.sample(sc.assert_mean(lognormal, equals=np.exp(2)).reps, rng=seed)
        dominated_count += x.max() ** 2 > 0.1 * (x @ x)
    assert dominated_count >= 1  # or these seeds would not test it


def test_a_law_without_a_mean_stays_undecided_in_a_long_run():
    cauchy = rows(lambda rng, reps: rng.standard_cauchy(reps))
    for seed in range(3):
        with sc.settings(seed=seed, max_reps=2 * 10**6):
            evidence = evidence_of(sc.assert_mean, cauchy, equals=0, resolution=1000)
        assert (evidence.verdict, "too heavy" in evidence.note) == ("undecided", True)
