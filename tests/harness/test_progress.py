"""Nobody waits blind: progress, a forecast with its cure, and the estimate after Ctrl-C."""

import re
import sys
import time

import pytest
import tqdm  # noqa: F401 - or the first bar would come after the test has stopped waiting
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc
from statclaims.parallel import progress


@pytest.fixture
def said(monkeypatch, capsys):
    """A simulator of 5 ms a row, which presses Ctrl-C once something has been shown."""
    monkeypatch.setattr(progress, "DELAY", 0.1)
    shown = []

    @sc.simulator(batched=False)
    def slow(rng, *, n=1):
        time.sleep(0.005)
        shown.append(capsys.readouterr().err)
        if "replications" in "".join(shown[:-3]):
            raise KeyboardInterrupt
        return rng.normal()

    def said(test):
        with pytest.raises(KeyboardInterrupt) as interrupt:
            test(slow)
        return "".join(shown), interrupt.value

    return said


@pytest.mark.parametrize("place", ["terminal", "notebook", "log file"])
def test_a_long_assertion_gives_a_forecast_and_a_bar_where_someone_is_watching(
    place, said, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    text, _ = said(lambda slow: sc.assert_mean(slow(), equals=0))
    assert re.search(r"slow\(\): \d+ of about [\d,]+ replications.* another \d+ ", text)
    assert 'budget="30s"' in text
    assert ("%|" in text) == (place != "log file")


def test_a_claims_forecast_is_for_all_its_cases(said):
    def test_slow(slow):
        @sc.claim("It is centred.", cases=1000)
        @given(n=st.integers())
        def test_centred(n):
            sc.assert_mean(slow(n=n), equals=0)

        test_centred()

    assert re.search(r"centred: case 1 of 1000, .* another \d+ (h|days)\.", said(test_slow)[0])


def test_ctrl_c_keeps_the_estimate_so_far(said):
    _, interrupt = said(lambda slow: sc.assert_mean(slow(), equals=0))
    assert (interrupt.evidence.verdict, interrupt.evidence.note) == (
        "undecided",
        "It was interrupted.",
    )
    assert abs(interrupt.evidence.estimate) < 5 / interrupt.evidence.reps**0.5
    assert "The estimate so far" in interrupt.__notes__[0]


@pytest.mark.parametrize("options", [[], ["-n1"]], ids=["capture", "xdist"])
def test_both_get_past_pytest(pytester, options):
    pytester.makepyfile("""
        import time, statclaims as sc
        from statclaims import terminal
        from statclaims.parallel import progress

        progress.DELAY, said, say = 0.1, [], terminal.say
        terminal.say = lambda text: said.append(say(text))

        @sc.simulator(batched=False)
        def slow(rng):
            time.sleep(0.005)
            if said:
                raise KeyboardInterrupt
            return rng.normal()

        @sc.claim("It is centred.", n_jobs=1)
        def test_centred():
            sc.assert_mean(slow(), equals=0)
    """)
    outcome = pytester.runpytest_subprocess(*options, "--claims-report=out")
    outcome.stderr.fnmatch_lines(["statclaims: centred: *--claims-budget=30s."])
    (outcome.stderr if options else outcome.stdout).fnmatch_lines(["*so far:", "  estimate *"])
    assert options or "estimate so far" in (pytester.path / "out/results.json").read_text("utf-8")


def test_the_time_that_workers_take_to_start_is_not_taken_for_the_pace():
    with progress.watching("fit") as watched:
        watched.follow(lambda: 500, lambda: 100_000)
        progress.handing_over(1e-5)
        starting, stuck = (watched._forecast(time.monotonic() + wait)[2] for wait in (4, 50))
    assert starting == pytest.approx(1)
    assert stuck > 9000
