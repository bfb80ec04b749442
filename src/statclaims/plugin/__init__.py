"""The pytest plugin: its options. It loads in every pytest run, so it imports next to nothing."""

import tempfile
from pathlib import Path
from typing import Any

import pytest

from statclaims import config as settings
from statclaims.errors import UsageError
from statclaims.plugin.collector import Collector
from statclaims.plugin.notices import show_notices
from statclaims.plugin.observer import Observer, claim_of

_OPTIONS = {
    "profile": ("NAME", "quick, default or nightly: the resolution and the number of cases"),
    "seed": ("N", "the run's seed (default: fresh, or fixed under CI outside nightly)"),
    "budget": ("SIZE", "for each claim: replications, or a time such as 30s or 5m"),
    "jobs": ("N", "joblib workers (default: all cores, or 1 under xdist)"),
    "report": ("DIR", "write index.html, summary.md, results.json and badge.svg there"),
    "memory": ("DIR", "keep failing cases there, to try them first next time, in CI too"),
    "scheduler": ("ADDRESS", "run blocks on the Dask cluster at this address"),
    "syllabus": ("FILE", "the TOML list of slides against which the report measures coverage"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("statclaims")
    for name, (metavar, text) in _OPTIONS.items():
        group.addoption(f"--claims-{name}", metavar=metavar, help=text)
        is_numeric = name in ("seed", "budget", "jobs")
        parser.addini(f"claims_{name}", text, type=int | str if is_numeric else str, default="")
    group.addoption(
        "--claims-case",
        metavar="CASE",
        action="append",
        dest="claims_case_parts",
        help="run one case, such as n=1000 or as a failure prints it, with the rest typical",
    )
    group.addoption("--claims-closer", metavar="LOOK", help="with the closer look that it prints")
    group.addoption(
        "--claims-id",
        metavar="ID",
        action="append",
        default=[],
        help="run only this claim, its parts and its twins (may be repeated)",
    )


def pytest_configure(config: pytest.Config) -> None:
    def option(name: str) -> Any:
        """The option as text. An empty value on the command line cancels the configured one."""
        if (value := config.getoption(f"claims_{name}")) is None:
            try:
                value = config.getini(f"claims_{name}")
            except (TypeError, ValueError) as error:
                raise pytest.UsageError(str(error)) from None
        return str(value) or None

    def number(name: str) -> Any:
        text = option(name)
        return int(text) if text and text.removeprefix("-").isdecimal() else text

    def path(name: str) -> Any:
        typed = config.getoption(f"claims_{name}")
        base = config.invocation_params.dir if typed else config.rootpath
        return option(name) and base / Path(option(name)).expanduser()

    # An empty case is the typical one, so it must not pass for none.
    parts = config.getoption("claims_case_parts")
    config.option.claims_case = parts and (", ".join(parts) or " ")
    worker = getattr(config, "workerinput", None)
    try:
        given = settings.checked_settings(
            profile=option("profile"),
            seed=number("seed"),
            n_jobs=number("jobs"),
            budget=option("budget"),
        )
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    run = settings.Settings(**given)
    if worker:
        alone = run.n_jobs or (None if option("scheduler") else 1)
        run = run._replace(seed=int(worker["claims_seed"]), n_jobs=alone)
    elif run.seed is None:
        run = run._replace(seed=settings.new_seed(run.profile))
    settings.run_defaults.append(run)
    config.add_cleanup(lambda: settings.run_defaults.remove(run))

    if folder := path("memory"):
        _remember_in(folder, config)
    show_notices(config)
    observer = Observer(config, run, option("scheduler"), illustrated=bool(path("report")))
    config.pluginmanager.register(observer)
    if not worker:
        config.pluginmanager.register(Collector(observer, path("report"), path("syllabus")))


def pytest_collection_finish(session: pytest.Session) -> None:
    claims = list(filter(None, map(claim_of, session.items)))
    chosen = claims[0] if session.config.getoption("claims_case") and len(claims) == 1 else None
    if chosen and not hasattr(chosen.test, "hypothesis"):
        raise pytest.UsageError(f"{chosen.id} has no parameters to choose. Leave the case out.")


def _remember_in(folder: Path, config: pytest.Config) -> None:
    from statclaims.claiming.domain import memory_folders

    try:  # now, since Hypothesis says nothing when it cannot save a case
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise pytest.UsageError(
            f"Cannot keep failing cases in {folder}: {error.strerror}. Choose another folder."
        ) from None
    memory_folders.append(folder)
    config.add_cleanup(lambda: memory_folders.remove(folder))
