import json

import pytest
from hypothesis import given

from statclaims.cli.compare import changes
from statclaims.cli.main import main
from tests.reports.records import STORED, claim, run_of, runs


@pytest.fixture
def compare(tmp_path, capsys):
    def run(old, new, **fields):
        paths = [tmp_path / "old.json", tmp_path / "new.json"]
        for path, results in zip(paths, [run_of(*old), run_of(*new, **fields)], strict=True):
            path.write_text(json.dumps(results))
        return main(["compare", *map(str, paths)]), capsys.readouterr().out

    return run


def twin(verdict):
    return claim("a", verdict, twin_of="b")


@pytest.mark.parametrize(
    ("old", "new", "status", "section"),
    [
        ([claim("a")], [claim("a", "refuted")], 1, "Regressions\n  a: holds -> refuted"),
        ([claim("a")], [claim("a", "skipped")], 1, "Regressions\n  a: holds -> skipped"),
        ([claim("a")], [claim("a", "interrupted")], 1, "Regressions\n  a: holds -> interrupted"),
        ([twin("refuted")], [twin("holds")], 1, "-> not refuted"),
        ([claim("a")], [twin("refuted")], 1, "Regressions\n  a: holds -> refuted"),
        ([claim("a", "skipped")], [claim("a", "error")], 1, "Regressions\n  a: skipped -> error"),
        ([claim("a")], [], 1, "Regressions\n  a: lost"),
        ([], [claim("a", "undecided")], 1, "Regressions\n  a: added, undecided"),
        ([], [claim("a")], 0, "Added\n  a: added, holds"),
        ([claim("a", "error")], [claim("a")], 0, "Fixed\n  a: error -> holds"),
        ([claim("a", "error")], [claim("a", "error")], 0, "Still not as expected\n  a: error"),
        ([claim("a", "refuted")], [claim("a", "skipped")], 1, "expected\n  a: refuted -> skipped"),
        ([twin("holds")], [twin("interrupted")], 1, "expected\n  a: not refuted -> interrupted"),
        ([claim("a", "skipped")], [claim("a", "skipped")], 0, "expected\n  a: skipped"),
        ([claim("a", seconds=1)], [claim("a", seconds=9)], 0, "cost\n  a: 1.0 s -> 9.0 s"),
        ([claim("a", reps=9**7)], [claim("a", reps=0)], 0, "4,782,969 -> 0 replications"),
        ([], [claim("a\x1b[2J\nb")], 0, r"a\x1b[2J\nb: added"),
    ],
)
def test_each_change_is_listed_and_only_regressions_fail(compare, old, new, status, section):
    code, printed = compare(old, new)
    assert code == status
    assert section in printed
    assert printed.startswith("No regressions") == (status == 0)


@pytest.mark.parametrize(("before", "after"), [(0.01, 0.5), (100, 150)])
def test_ordinary_changes_in_cost_are_not_listed(compare, before, after):
    assert "cost" not in compare([claim("a", seconds=before)], [claim("a", seconds=after)])[1]


def test_costs_of_different_profiles_are_not_compared(compare):
    _, printed = compare([claim("a", seconds=1)], [claim("a", seconds=99)], profile="nightly")
    assert "profiles differ" in printed
    assert "99" not in printed


def test_a_file_that_is_collected_again_is_not_a_lost_claim(compare):
    broken = claim("test_it.py", "error", node="test_it.py")
    status, printed = compare([broken], [claim("a")])
    assert status == 0
    assert "Fixed\n  test_it.py: error -> collected" in printed
    assert compare([broken], [])[0] == 1


@given(runs)
def test_a_run_has_not_changed_from_itself(results):
    listed = {title for title, lines in changes(results, results).items() if lines}
    assert listed <= {"Still not as expected"}


def test_a_missing_file_is_not_a_regression(tmp_path, capsys):
    assert main(["compare", str(tmp_path), str(STORED)]) == 2
    assert "Cannot read" in capsys.readouterr().err
