import errno
import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statclaims import UsageError
from statclaims.cli.main import main
from statclaims.reports import pages
from statclaims.reports.files import check_writable, write_report
from statclaims.reports.reading import first_fault, read_results
from statclaims.reports.record import Results
from tests.reports.records import STORED, claim, run_of, stored

NEW = run_of(claim("new"), seed=2)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def fail_on_call(monkeypatch, name, number, error):
    real, calls = getattr(os, name), []

    def faulty(*args):
        calls.append(args)
        if len(calls) == number:
            raise error
        return real(*args)

    monkeypatch.setattr(os, name, faulty)


@pytest.mark.parametrize("earlier", [True, False])
@pytest.mark.parametrize("number", [1, 2, 3, 4])
@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path, monkeypatch, step, number, earlier):
    if earlier:
        write_report(stored(), tmp_path)
    before = contents(tmp_path)
    fail_on_call(monkeypatch, step, number, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(UsageError, match="No space left"):
        write_report(NEW, tmp_path)
    assert contents(tmp_path) == before


def test_ctrl_c_between_two_files_leaves_the_earlier_report(tmp_path, monkeypatch):
    write_report(stored(), tmp_path)
    before = contents(tmp_path)
    fail_on_call(monkeypatch, "replace", 2, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        write_report(NEW, tmp_path)
    assert contents(tmp_path) == before


def test_a_rendering_fault_keeps_the_results_and_leaves_no_stale_page(tmp_path, monkeypatch):
    write_report(stored(), tmp_path)
    monkeypatch.setattr(pages, "render_page", lambda results: 1 / 0)
    with pytest.raises(UsageError, match=r"ZeroDivisionError.*saved in results\.json"):
        write_report(NEW, tmp_path)
    assert read_results(tmp_path) == NEW
    assert "could not be rendered" in (tmp_path / "index.html").read_text()
    assert "Seed 2," in (tmp_path / "summary.md").read_text(encoding="utf-8")


def test_a_folder_that_cannot_take_a_report_is_refused_before_the_run(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "index.html").mkdir()
    for folder in (tmp_path / "file", tmp_path):
        with pytest.raises(UsageError, match="Choose another folder"):
            check_writable(folder)


def test_a_stored_format_1_file_still_renders(tmp_path):
    assert main(["report", str(STORED), "--out", str(tmp_path / "new/folder")]) == 0
    files = contents(tmp_path / "new/folder")
    assert set(files) == {"index.html", "summary.md", "results.json", "badge.svg"}
    assert json.loads(files["results.json"]) == stored()
    assert files["summary.md"].startswith(b"# 5 of 12 did not come out as expected")


def test_report_renders_beside_the_file_and_keeps_code_coverage(tmp_path):
    source, measured = tmp_path / "results.json", tmp_path / "coverage.json"
    source.write_text(json.dumps(NEW | {"later": 1}, indent=1), "utf-8-sig", newline="\r\n")
    counts = {"summary": {"num_statements": 8, "covered_lines": 7}}
    measured.write_text(json.dumps({"files": {"simulators/a.py": counts}}))
    assert main(["report", str(source), "--code-coverage", str(measured)]) == 0
    assert main(["report", str(tmp_path)]) == 0
    files = contents(tmp_path)
    assert b"87.5%" in files["index.html"]
    assert b"| simulators | 7 of 8 | 87.5% |" in files["summary.md"]
    assert json.loads(files["results.json"])["later"] == 1


def test_report_does_not_replace_another_runs_results_unasked(tmp_path, capsys):
    write_report(NEW, tmp_path)
    assert main(["report", str(shutil.copy(STORED, tmp_path))]) == 2
    assert "--out" in capsys.readouterr().err
    assert read_results(tmp_path) == NEW


def edited(old, new):
    return STORED.read_bytes().replace(old, new, 1)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "Cannot read"),
        (b"", "damaged"),
        (b"\x89PNG", "damaged"),
        (b"[" * 100_000, "damaged"),
        (STORED.read_bytes()[:999], "damaged"),
        (b"[]", "not a results file"),
        (b'{"format": "1"}', "not a results file"),
        (b'{"format": 2}', "newer format 2"),
        (b'{"format": 1}', "seed is missing"),
        (edited(b'"holds"', b'"passed"'), "claims[0].verdict cannot be 'passed'"),
        (edited(b'"bound":', b'"bound": NaN, "x":'), "false_alarm.bound cannot be nan"),
        (edited(b'"target": [', b'"target": [1,'), "checks[0].target must have two ends"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_a_clear_error(tmp_path, capsys, content, complaint):
    path = tmp_path / "results.json"
    if content is not None:
        path.write_bytes(content)
    assert main(["report", str(path)]) == 2
    error = capsys.readouterr().err
    assert complaint in error
    assert str(path) in error
    assert contents(tmp_path) == ({} if content is None else {"results.json": content})


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@given(st.randoms(), st.sampled_from([None, True, -1, 0, 0.5, 10**400, "", "x", [], [None], {}]))
def test_any_damage_is_either_named_or_harmless(random, value):
    results = stored()
    node, key = random.choice(list(places(results)))
    node[key] = value
    if fault := first_fault(results, Results):
        assert fault.startswith(".")
    else:
        assert b"</html>" in pages.render_page(results)
        assert pages.render_summary(results).startswith(b"# ")
