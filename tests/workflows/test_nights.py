"""The nightly workflows' own steps, read from their YAML, over several nights."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from statclaims.reports.reading import read_results
from tests.reports.records import STORED
from tests.workflows.github import GitHub

ROOT = Path(__file__).parents[2]
WORKFLOWS = {
    "nightly": ROOT / ".github/workflows/nightly.yml",
    "claims": ROOT / "src/statclaims/cli/templates/workflow.txt",
}
CHECK, COMPARE = "Check the claims", "Compare with the previous night"
CLAIM = """
from hypothesis import given, strategies as st
import statclaims as sc

@sc.claim("Every n is fine.", cases=10)
@given(n=st.integers(0, 10**15))
def test_fine(n):
    with open("tried", "a") as tried:
        print(n, file=tried)
    assert {}
"""

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("jq"), reason="The workflows need Linux and jq."
)


class Project(GitHub):
    def __init__(self, folder, name):
        super().__init__(folder, WORKFLOWS[name])
        self.name = name
        (self.project / "claims").mkdir()
        (self.project / "pytest.ini").touch()

    def night_when(self, condition):
        """The history's dates are moved a day back first, as if a day had passed."""
        for file in self.folder.glob("[ca]*/**/results.json"):
            text = file.read_text()
            if '"history"' in text:
                results = json.loads(text)
                results["history"]["recent"][-1]["date"] = "2000-01-01"
                file.write_text(json.dumps(results))
        (self.project / "claims/test_fine.py").write_text(CLAIM.format(condition))
        return self.night()

    @property
    def report(self):
        return self.artifacts / str(self.run_id) / f"{self.name}-report"

    @property
    def tried(self):
        return (self.folder / f"nightly-{self.run_id}/tried").read_text().split()

    def evict(self):
        shutil.rmtree(self.cache)
        self.cache.mkdir()


def remembered(folder):
    return [file for file in folder.glob("failing-cases/*/*") if b"blob:" in file.read_bytes()]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_green_then_a_regression_that_lasts_then_its_repair(tmp_path, name):
    github = Project(tmp_path, name)
    night = github.night_when("True")
    assert night.failed == [], night.log
    assert "the history begins tonight" in night.summary
    assert not github.site.exists()

    github.variables["PUBLISH_CLAIMS"] = "true"
    night = github.night_when("n == 0")
    assert night.failed == [CHECK, COMPARE], night.log
    assert "fine: holds -> refuted" in night.summary
    published = {"index.html", "badge.svg", "summary.md", "results.json"}
    assert {file.name for file in github.site.iterdir()} == published
    assert "1 of 1 failed" in (github.site / "badge.svg").read_text()
    n = read_results(github.report)["claims"][0]["counterexample"]["params"]["n"]

    # A week passes, and the fault is now in one case alone, which a new search does not begin with.
    github.evict()
    github.list_artifact(f"{name}-history", 97, "main", fork=True)
    github.list_artifact(f"{name}-history", 98, "other")
    github.list_artifact(f"{name}-history", 99, "main", expired=True)
    night = github.night_when(f"n != {n}")
    assert night.failed == [CHECK], night.log
    assert github.tried == [n] != ["0"]

    night = github.night_when("True")
    assert night.failed == [], night.log
    assert github.tried[0] == n
    assert "fine: refuted -> holds" in night.summary
    assert "1 as expected" in (github.site / "badge.svg").read_text()
    (past,) = read_results(github.site)["history"]["claims"]
    assert (past["outcomes"], past["verified"], past["failed"]) == ("vffv", 2, 2)
    assert past["last_failure"]["case"] == f"n={n}"
    assert len(remembered(github.cache / "nightly-results-3-1")) == 1
    assert remembered(github.cache / "nightly-results-4-1") == []


def test_a_damaged_history_is_not_replaced_and_an_old_format_is_carried_on(tmp_path):
    github = Project(tmp_path, "claims")
    for store in ("cache/nightly-results-0", "artifacts/0/claims-history"):
        (tmp_path / store).mkdir(parents=True)
        old = json.loads(STORED.read_bytes()) | {"started": "2000-01-01T03:00:00+00:00"}
        (tmp_path / store / "results.json").write_text(json.dumps(old))
    github.list_artifact("claims-history", 0, "main")
    (github.cache / "nightly-results-0/results.json").write_text('{"format": 1, "se')

    night = github.night_when("True")
    assert night.failed == [COMPARE, "Add tonight to the history"], night.log
    assert "is damaged" in night.summary
    assert read_results(github.report)["claims"][0]["verdict"] == "holds"
    assert [each["name"] for each in github.listed] == ["claims-history", "claims-report"]

    github.evict()  # the cure
    github.branch = github.listed[0]["workflow_run"]["head_branch"] = "other"
    github.variables["PUBLISH_CLAIMS"] = "true"
    github.night_when("True")
    assert read_results(github.report)["history"]["nights"] == 2
    assert not github.site.exists(), "only the default branch is published"


@pytest.mark.parametrize("name", WORKFLOWS)
def test_no_new_history_begins_when_github_cannot_say_whether_there_is_one(tmp_path, name):
    github = Project(tmp_path, name)
    (github.programs / "gh").write_text("#!/bin/sh\nexit 1")
    assert len(github.night_when("True").failed) == 1
    assert list(github.cache.iterdir()) == github.listed == []


@pytest.mark.parametrize("name", WORKFLOWS)
def test_only_the_job_that_runs_no_code_of_the_project_may_write(tmp_path, name):
    workflow = Project(tmp_path, name).workflow
    publish = workflow["jobs"].pop("publish")
    assert publish["permissions"] == {"pages": "write", "id-token": "write"}
    assert not any("checkout" in step.get("uses", "") for step in publish["steps"])
    for scope in (workflow, *workflow["jobs"].values()):
        assert set(scope.get("permissions", {}).values()) <= {"read"}
