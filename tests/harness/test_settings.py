"""The limits of settings, the detection of CI, and the sequence of rows that `sample` draws."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import _settings as hypothesis_settings
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc
from statclaims import config
from tests.harness.support import normal


def draw_samples(count=3):
    return [tuple(normal().sample(3)) for _ in range(count)]


@given(seed=st.integers(0, 2**128))
def test_samples_are_fresh_and_reproducible_from_the_seed(seed):
    with sc.settings(seed=seed):
        samples = draw_samples(2)
        with sc.settings(n_jobs=1):
            samples += draw_samples(2)
    with sc.settings(seed=seed):
        assert draw_samples(4) == samples
    with sc.settings(seed=seed + 1):
        assert len({*samples, *draw_samples(4)}) == 8
    assert samples[0] == tuple(normal().sample(3, rng=seed))


def test_a_loop_of_samples_has_the_variance_of_independent_rows():
    means = [normal().sample(4).mean() for _ in range(400)]
    assert np.var(means) == pytest.approx(1 / 4, rel=0.4)  # over 5 standard errors


def test_threads_draw_different_samples():
    with ThreadPoolExecutor(4) as pool:
        assert len({*rows for rows in pool.map(draw_samples, [5] * 4)}) == 20


def test_each_hypothesis_example_draws_the_same_sequence():
    sequences = set()

    @given(st.integers())
    def draw(_):
        sequences.add(tuple(draw_samples()))

    draw()
    [sequence] = sequences
    assert len(set(sequence)) == 3


def test_a_case_draws_the_same_samples_alone_as_in_its_search():
    samples = {}

    @sc.claim("Samples differ.")
    @given(n=st.integers(0, 3))
    def test_samples(n):
        assert samples.setdefault(n, drawn := draw_samples()) == drawn
        assert len(set(drawn)) == 3

    test_samples()
    draw_samples()
    assert sc.check(test_samples, n=3)


def test_a_script_in_ci_draws_fresh_samples():
    script = (
        "import statclaims as sc\n"
        "uniform = sc.simulator(lambda rng, reps: rng.random(reps))()\n"
        "print(*(uniform.sample(1)[0] for _ in range(3)))"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"CI": "1"})
        for _ in range(2)
    )
    assert first == second
    assert len(set(first.split())) == 3


SAMPLING_TESTS = """
import json, pathlib
import pytest, statclaims as sc

def draw():
    return sc.simulator(lambda rng, reps: rng.random(reps))().sample(1)[0]

AT_IMPORT = draw()

@pytest.fixture(scope="session", autouse=True)
def seeded():
    with sc.settings(seed=5):
        yield

@pytest.fixture(scope="module")
def training():
    return draw()

@pytest.fixture
def validation():
    return draw()

@pytest.mark.parametrize("name", "ab")
def test_draws(name, training, validation):
    rows = [AT_IMPORT, training, validation, draw(), draw()]
    pathlib.Path(f"{name}.json").write_text(json.dumps(rows))
"""


def test_samples_do_not_depend_on_which_tests_run_or_where(pytester):
    def run_tests(*options):
        pytester.runpytest_subprocess("--claims-seed=1", *options)
        rows = json.loads((path := pytester.path / "b.json").read_text())
        path.unlink()
        return rows

    pytester.makepyfile(test_draws=SAMPLING_TESTS)
    rows = run_tests()
    assert len(set(rows)) == 5
    assert rows == run_tests("test_draws.py::test_draws[b]") == run_tests("-n2")


def test_settings_without_with_warn_at_the_call():
    with pytest.warns(UserWarning, match=r"with sc.settings\(seed=3\):") as caught:
        sc.settings(seed=3)
    assert caught[0].filename == __file__


def test_settings_decorate_a_function():
    draw = sc.settings(seed=3)(draw_samples)
    assert draw() == draw() != draw_samples()


@pytest.mark.parametrize(
    ("name", "value", "limit"),
    [
        ("budget", "99999999999999h", "365 days"),
        ("budget", "9" * 400 + "s", "365 days"),
        ("budget", timedelta.max, "365 days"),
        ("budget", np.timedelta64(10**15, "h"), "365 days"),
        ("budget", "1e99", "1,000,000,000,000,000"),
        ("budget", "9" * 30 + "+", "1,000,000,000,000,000"),
        pytest.param("max_reps", 10**5000, "1,000,000,000,000,000", id="max_reps"),
        ("max_reps", np.float64("inf"), "whole number"),
        ("n_jobs", 10**9, "10,000"),
        ("seed", 2**300, r"2\*\*256"),
        ("false_fail_rate", 5e-324, "1e-100"),
    ],
)
def test_an_absurd_setting_is_refused_with_its_limit(name, value, limit):
    with pytest.raises(sc.UsageError, match=limit):
        sc.settings(**{name: value})


@pytest.mark.parametrize("duration", [np.timedelta64(2, "m"), np.timedelta64(120 * 10**9, "ns")])
def test_a_numpy_duration_is_a_time_budget(duration):
    assert config.checked_settings(budget=duration) == {"budget": timedelta(minutes=2)}


@pytest.mark.parametrize("value", ["true", "false", ""])
def test_ci_is_detected_as_hypothesis_detects_it(monkeypatch, value):
    for name in hypothesis_settings._CI_VARS:
        monkeypatch.delenv(name, raising=False)
    assert not config.is_in_ci()
    for name in hypothesis_settings._CI_VARS:
        monkeypatch.setenv(name, value)
        assert config.is_in_ci() == hypothesis_settings.is_in_ci()
        monkeypatch.delenv(name)
