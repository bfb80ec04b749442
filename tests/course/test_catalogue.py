"""`statclaims list`, `statclaims course --case` and `sc.course`."""

import subprocess
import sys
from importlib import import_module

import pytest

import statclaims as sc
from statclaims.claiming.catalogue import catalogue, course_root
from statclaims.cli.main import main
from statclaims.reports.reading import read_results
from tests.reports.records import STORED


def test_the_catalogue_is_what_importing_the_course_gives():
    files = (course_root() / "claims").glob("test_*.py")
    tests = (test for f in files for test in vars(import_module(f"claims.{f.stem}")).values())
    claims = {test.statclaim for test in tests if hasattr(test, "statclaim")}
    imported = [(claim.id, claim.statement, claim.twin_of is not None) for claim in claims]
    assert sorted(entry[:3] for entry in catalogue()) == sorted(imported)


def test_list_finds_words_and_marks_twins(capsys):
    assert main(["list", "HOEFFDING", "size-is"]) == 0
    printed = capsys.readouterr().out
    assert "  hoeffding-size-is-necessary\n      FALSE: " in printed
    assert "sample-mean-unbiased" not in printed
    assert main(["list", "no such thing at all, zz"]) == 1
    assert "No claim has" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("typed", "written"),
    [("sigma", "σ"), ("lambda", "λ"), ("neighbors", "neighbour"), ("regularization", "regularis")],
)
def test_list_reads_greek_names_plurals_and_either_spelling(capsys, typed, written):
    assert main(["list", typed]) == 0
    assert written in capsys.readouterr().out


def test_an_unknown_id_gets_a_suggestion():
    with pytest.raises(sc.UsageError, match="Did you mean sample-mean-unbiased"):
        sc.course("sample-mean-biased")


def test_the_command_and_the_notebook_agree(tmp_path):
    case = "law=Gamma(shape=2, scale=1.5), n=70"
    command = [sys.executable, "-m", "statclaims", "course", "sample-mean-unbiased", "--case", case]
    done = subprocess.run([*command, "--profile=quick"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout
    assert f"Case: {case}".encode() in done.stdout
    assert not (tmp_path / "reports/latest").exists()
    results = read_results(tmp_path / "reports/case")
    with sc.settings(seed=results["seed"], profile="quick"):
        checked = sc.check(sc.course("sample-mean-unbiased"), case)
    estimates = [check["estimate"] for check in results["claims"][0]["cases"][0]["checks"]]
    assert [evidence.estimate for evidence in checked.evidence] == estimates


@pytest.mark.usefixtures("eager_workers")
def test_workers_can_run_the_loaded_course():
    claim = sc.course("sample-mean-unbiased")
    with sc.settings(profile="quick"):
        alone = sc.check(claim, n=300)
        with sc.settings(n_jobs=2):
            assert sc.check(claim, n=300).evidence == alone.evidence


@pytest.mark.parametrize("case", [[], ["--case=n=3"]])
def test_a_replay_leaves_a_report_of_other_claims(tmp_path, case):
    latest = tmp_path / "reports/latest/results.json"
    latest.parent.mkdir(parents=True)
    latest.write_bytes(STORED.read_bytes())
    arguments = ["course", "sample-mean-unbiased", "--seed=1", "--profile=quick", "--jobs=1", *case]
    subprocess.run([sys.executable, "-m", "statclaims", *arguments], cwd=tmp_path, check=True)
    assert latest.read_bytes() == STORED.read_bytes()
    assert read_results(tmp_path / "reports/case")["seed"] == 1
