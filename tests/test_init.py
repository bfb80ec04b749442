import json
import shlex
from importlib import metadata
from types import SimpleNamespace

import pytest

from statclaims.cli.init import FILES, PLACEHOLDER, next_step
from statclaims.cli.main import main


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_project_passes_and_fails_once_its_simulator_is_broken(pytester):
    assert main(["init"]) == 0
    simulator = pytester.path / "simulators" / "intervals.py"
    pytester.runpytest_subprocess("--claims-profile=quick", "--claims-seed=1").assert_outcomes(2)
    simulator.write_bytes(simulator.read_bytes().replace(b"ppf(q, n - 1)", b"ppf(q, n + 10)"))
    broken = pytester.runpytest_subprocess("--claims-profile=quick", "--claims-seed=1")
    broken.assert_outcomes(passed=1, failed=1)


def test_the_next_step_suits_the_shell(tmp_path):
    folder = tmp_path / "Ann's $5 & 10% project"
    command = next_step(folder, "linux").removeprefix("Run the claims:")
    assert shlex.split(command)[:4] == ["cd", str(folder), "&&", "pytest"]
    assert next_step(folder, "win32").splitlines() == [
        f"Go to the folder {folder}",
        "Run the claims:  pytest claims --claims-report=reports/latest",
    ]


def test_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "my project"
    main(["init", str(folder)])
    assert str(folder) in capsys.readouterr().out
    for name in FILES:
        (folder / name).write_text(f"my own {name}")
    before = contents(folder)
    assert main(["init", str(folder)]) == 0
    assert contents(folder) == before
    assert "created" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "text", "written"),
    [
        ("pyproject.toml", "[tool.pytest.ini_options]", False),
        ("setup.cfg", "[tool:pytest]", False),
        ("pyproject.toml", "[project]", True),
    ],
)
def test_does_not_shadow_existing_pytest_settings(tmp_path, name, text, written):
    (tmp_path / name).write_text(text)
    main(["init", str(tmp_path)])
    assert (tmp_path / "pytest.ini").exists() == written


@pytest.mark.parametrize("obstacle", ["simulators", "simulators.py"])
def test_a_file_in_the_way_is_reported(tmp_path, capsys, obstacle):
    (tmp_path / obstacle).write_text("mine")
    assert main(["init", str(tmp_path)]) == 2
    assert "Nothing was overwritten" in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / obstacle: b"mine"}


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({}, PLACEHOLDER),
        ({"url": "file:///src/statclaims"} | GIT, PLACEHOLDER),
        ({"url": "https://me:secret@example.org/s.git"} | GIT, "git+https://example.org/s.git@abc"),
        ({"url": "ssh://git@example.org/s.git"} | GIT, "git+ssh://git@example.org/s.git@abc"),
    ],
)
def test_never_installs_by_bare_name(tmp_path, monkeypatch, capsys, origin, source):
    installed = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda name: installed)
    main(["init", str(tmp_path)])
    requirements = (tmp_path / "requirements-claims.txt").read_text().splitlines()
    assert requirements[-1] == f"statclaims @ {source}"
    assert ("fill in" in capsys.readouterr().out) == (source == PLACEHOLDER)
