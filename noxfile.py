"""Development tasks. `nox` alone runs lint, types and tests; `nox -l` lists the rest."""

import shutil

import nox

nox.needs_version = ">=2026.12.24"
nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "uv|virtualenv"

PYTHON = "3.15"
REPORT = "reports/latest"
SITE = "build/site"


def install(session: nox.Session, *more: str) -> None:
    session.install("-e", ".[dev]", *more)


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    """The harness's tests, the examples and the quick course."""
    install(session)
    session.run("pytest", "-n", "auto", "--claims-profile=quick", *session.posargs)


@nox.session(python=PYTHON, venv_backend="uv")
def lowest(session: nox.Session) -> None:
    """The same, on the lowest declared version of every dependency."""
    install(session, "--resolution=lowest-direct")
    session.run("pytest", "-n", "auto", "--claims-profile=quick", *session.posargs)


@nox.session(python=PYTHON)
def lint(session: nox.Session) -> None:
    """Ruff, on all code, and the order of imports in .importlinter."""
    session.install("ruff>=0.17.9", "import-linter>=2.18")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-logo", env={"PYTHONPATH": "src"})


@nox.session(python=PYTHON)
def types(session: nox.Session) -> None:
    """Mypy, on src/ and simulators/."""
    install(session, "mypy>=2.5.0")
    session.run("mypy")


@nox.session(python=PYTHON)
def docs(session: nox.Session) -> None:
    """The manual as a site, in build/site. A broken link or docstring fails it."""
    session.install("-e", ".[docs]")
    shutil.rmtree(SITE, ignore_errors=True)
    folders = ["--conf-dir=docs", "--doctree-dir=build/doctrees", ".", SITE]
    session.run("sphinx-build", "--fail-on-warning", "--fresh-env", "--quiet", *folders)


@nox.session(python=PYTHON)
def browser(session: nox.Session) -> None:
    """The report page, in the `chromium` on PATH."""
    install(session, "playwright>=1.66.1", "axe-playwright-python>=0.1.10")
    session.run("pytest", "tests/browser", *session.posargs)


@nox.session(python=PYTHON)
def claims(session: nox.Session) -> None:
    """The course, with its report. Arguments go to `statclaims course`."""
    session.install("-e", ".")
    session.run("statclaims", "course", *session.posargs)


@nox.session(python=PYTHON)
def summary(session: nox.Session) -> None:
    """Run the default course, and write its summary to reports/course.md."""
    claims(session)
    shutil.copy(f"{REPORT}/summary.md", "reports/course.md")


@nox.session(python=PYTHON)
def coverage(session: nox.Session) -> None:
    """The tests and the quick course under coverage.py, workers included, with a report."""
    install(session)
    session.run("coverage", "erase")
    pytest = ["pytest", "-n", "auto", "--claims-profile=quick", f"--claims-report={REPORT}"]
    session.run("coverage", "run", "-m", *pytest, "tests", "claims")
    session.run("coverage", "combine", "--quiet")
    session.run("coverage", "report")
    session.run("coverage", "json", "-o", f"{REPORT}/coverage.json")
    session.run("statclaims", "report", REPORT, f"--code-coverage={REPORT}/coverage.json")


@nox.session(python=PYTHON)
def mutants(session: nox.Session) -> None:
    """The quick course, with its score on mutants. Arguments go to `statclaims mutants`."""
    session.install("-e", ".[mutants]")
    session.run("statclaims", "course", "--profile=quick", f"--out={REPORT}")
    session.run("statclaims", "mutants", "simulators", f"--report={REPORT}", *session.posargs)


@nox.session(python=PYTHON)
def audit(session: nox.Session) -> None:
    """Error rates and costs, against their promises."""
    install(session)
    session.run("python", "-m", "tests.audit", *session.posargs)


@nox.session(python=PYTHON)
def soak(session: nox.Session) -> None:
    """The guards on sound simulators, over many seeds. Any accusation fails it."""
    install(session)
    session.run("python", "-m", "tests.soak", *session.posargs)


@nox.session(python=PYTHON)
def benchmarks(session: nox.Session) -> None:
    """Speed and memory, as ratios. Run it on an idle machine."""
    install(session)
    saved = f"--benchmark-json={session.create_tmp()}/benchmarks.json"
    session.run("pytest", "tests/benchmarks", "--benchmark-quiet", saved, *session.posargs)


@nox.session(python=PYTHON)
def nightly(session: nox.Session) -> None:
    """The nightly profile on a fresh seed, then the soak, the audit and the benchmarks."""
    install(session)
    session.notify("soak", posargs=[])
    session.notify("audit", posargs=[])
    session.notify("benchmarks", posargs=[])
    outputs = [f"--claims-report={REPORT}", f"--junitxml={REPORT}/junit.xml"]
    session.run(
        "pytest", "claims", "-n", "auto", "--claims-profile=nightly", *outputs, *session.posargs
    )
