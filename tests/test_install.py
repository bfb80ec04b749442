"""The command line, also when installed away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TRAP = "raise SystemExit('the course loaded a file of the user')"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, errors="replace", **options)
    return done.returncode, done.stdout + done.stderr


def reported_claims(folder):
    return json.loads((folder / "reports/latest/results.json").read_bytes())["claims"]


@pytest.fixture
def users_folder(tmp_path):
    folder = tmp_path / "user's folder"
    for name in ("conftest.py", "claims/__init__.py", "simulators/__init__.py"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(TRAP)
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_course_ignores_the_users_project(origin, tmp_path, users_folder):
    """The environment borrows this one's libraries, so nothing is downloaded."""
    copy, environment = tmp_path / "copy", tmp_path / "environment"
    for name in ("src", "claims", "simulators"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    if origin == "git":
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            subprocess.run([*git, *command], cwd=copy, check=True, capture_output=True)
        requirement = f"git+{copy.as_uri()}"
    else:
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=copy, check=True
        )
        (requirement,) = copy.glob("dist/*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    paths = sysconfig.get_paths("venv", vars={"base": environment, "platbase": environment})
    packages, scripts = Path(paths["purelib"]), Path(paths["scripts"])
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    install = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    status, output = run(scripts / "python", *install, requirement)
    assert status == 0, output
    assert not {"claims", "simulators"} & {path.name for path in packages.iterdir()}
    copy.rename(tmp_path / "moved")  # on Windows, rmtree fails on Git's read-only files

    command = [scripts / "statclaims", "course", "sample-mean-unbiased", "--profile=quick"]
    variables = os.environ | {"PYTEST_ADDOPTS": "--no-such-option", "PYTHONPATH": str(users_folder)}
    status, output = run(*command, cwd=users_folder, env=variables)
    assert status == 0, output
    claims = reported_claims(users_folder)
    assert {claim["verdict"] for claim in claims} == {"holds", "refuted"}
    assert {c["twin_of"] or c["part_of"] or c["id"] for c in claims} == {"sample-mean-unbiased"}

    for name in ("claims", "simulators"):
        (users_folder / name / "__init__.py").write_text("MINE = True")
    notebook = """
import claims, statclaims as sc
assert sc.check(sc.course("sample-mean-unbiased"), "law=Poisson(mean=2)", n=3)
import simulators
assert claims.MINE and simulators.MINE and not hasattr(claims, "domains")
"""
    status, output = run(scripts / "python", "-c", notebook, cwd=users_folder, env=variables)
    assert status == 0, output


def test_help_imports_nothing_heavy():
    status, output = run(sys.executable, "-X", "importtime", "-m", "statclaims", "--help")
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert status == 0
    assert "statclaims.cli.course" in imported
    assert not imported & {"hypothesis", "jinja2", "matplotlib", "numpy", "pandas", "pytest"}


def test_a_course_twin_replays_by_its_command(users_folder):
    def only_claim():
        (claim,) = reported_claims(users_folder)
        return claim

    course = [sys.executable, "-m", "statclaims", "course"]
    run(*course, "correlation-leaves-variance-of-mean-alone", cwd=users_folder, check=True)
    first = only_claim()
    # The command names a program but not its folder, as in an activated environment.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    variables = os.environ | {"PATH": path}
    subprocess.run(first["replay"], shell=True, cwd=users_folder, env=variables, check=True)
    assert only_claim()["cases"] == [first["counterexample"]]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("sample-mean-biased", "Did you mean sample-mean-unbiased"),
        ("--profile=fast", "invalid choice: 'fast'"),
        ("--out=conftest.py/report", "Cannot write a report"),
    ],
)
def test_bad_arguments(argument, message, users_folder):
    status, output = run(sys.executable, "-m", "statclaims", "course", argument, cwd=users_folder)
    assert status != 0
    assert message in output
    assert "Traceback" not in output
