"""Results files of earlier releases open whole."""

import json

import pytest

from statclaims.cli.main import main
from statclaims.reports.pages import render_summary
from statclaims.reports.reading import read_results
from statclaims.reports.record import LATER_FIELDS
from tests.reports.records import STORED, stored


@pytest.fixture
def released():
    return json.loads(STORED.read_bytes())


def read(results, folder):
    (folder / "results.json").write_text(json.dumps(results))
    return read_results(folder)


def without_later_fields(node):
    if isinstance(node, dict):
        return {k: without_later_fields(v) for k, v in node.items() if k not in LATER_FIELDS}
    return list(map(without_later_fields, node)) if isinstance(node, list) else node


def test_nothing_is_lost_and_the_coverage_panel_is_drawn(released):
    assert without_later_fields(stored()) == released != stored()
    assert b"| known-sigma | holds | 95% | somewhere from 9" in render_summary(stored())


@pytest.mark.parametrize(
    ("quantity", "target", "kind", "subjects"),
    [
        ("probability of f(s='mean of x')", 0.5, "probability", ["f(s='mean of x')"]),
        ("probability of f()", 1, "always", ["f()"]),
        ("probability of f() minus probability of g()", 0, "probability", ["f()", "g()"]),
        ("mean of f() minus mean of g()", 0, "mean", ["f()", "g()"]),
        ("variance of f()", 1, "variance", ["f()"]),
        ("covariance of f()['x'] and f()['y']", 1, "covariance", ["f()['x']", "f()['y']"]),
        ("0.9-quantile of f()", 1, "quantile", ["f()"]),
        ("largest gap between the CDFs of f() and norm()", 0, "distribution", ["f()", "norm()"]),
    ],
)
def test_a_check_gets_its_kind_and_subjects(released, tmp_path, quantity, target, kind, subjects):
    released["claims"][0]["cases"][0]["checks"][0].update(quantity=quantity, target=[target] * 2)
    check = read(released, tmp_path)["claims"][0]["cases"][0]["checks"][0]
    assert (check["kind"], check["subjects"]) == (kind, subjects)


def test_two_claims_with_one_id_are_told_apart(released, tmp_path):
    released["claims"].append(released["claims"][0] | {"node": "a.py::B::t", "verdict": "error"})
    assert read(released, tmp_path)["claims"][-1]["id"] == "coin@a.py::B"
    assert main(["compare", str(tmp_path), str(tmp_path)]) == 0


@pytest.mark.parametrize("python", ["/home/someone/venv/bin/python", "'/home/some one/python'"])
def test_folders_of_the_machine_are_dropped(released, tmp_path, python):
    released["claims"][0]["message"] = "OSError: '/home/someone/data/x.csv', 1/2/3 of it"
    released["claims"][0]["replay"] = f"{python} -m pytest a/test_b.py"
    claim = read(released, tmp_path)["claims"][0]
    assert claim["message"] == "OSError: 'x.csv', 1/2/3 of it"
    assert claim["replay"] == "python -m pytest a/test_b.py"
