"""`statclaims course`: the bundled claims, in a pytest run that ignores the user's project.

This module is also a plugin of that run.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from statclaims.claiming.catalogue import course_root
from statclaims.config import PROFILES, current
from statclaims.errors import UsageError


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser("course", help="verify the bundled course and write its report")
    parser.add_argument("ids", nargs="*", metavar="ID", help="a claim, with its parts and twins")
    parser.add_argument("--profile", choices=list(PROFILES), help="how finely to check")
    parser.add_argument("--seed", type=int, help="the run's seed (default: fresh)")
    parser.add_argument("--budget", help="for each claim: replications, or a time such as 30s")
    parser.add_argument("--jobs", type=int, metavar="N", help="workers (default: all cores)")
    parser.add_argument("--out", metavar="DIR", help="default: reports/latest, or reports/case")
    parser.add_argument(
        "--case", action="append", help="run one case, such as n=1000, with the rest typical"
    )
    parser.add_argument("--closer", metavar="LOOK", help="with the closer look that it prints")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    return parser


def run(args: argparse.Namespace) -> int:
    names = ("profile", "seed", "budget", "jobs", "case", "closer", "scheduler")
    options = {name: vars(args)[name] for name in names}
    if args.case is not None:
        if len(args.ids) != 1:
            raise UsageError(
                "A case belongs to one claim. Give its id, as `statclaims list` shows it."
            )
        options["case"] = ", ".join(args.case)
    experiment = args.case is not None and args.seed is None  # a refutation is then its result
    is_partial = experiment or _has_other_claims(Path("reports/latest"), args.ids, args.case)
    folder = args.out or ("reports/case" if is_partial else "reports/latest")
    return run_course(args.ids, options | {"report": folder}, quiet=experiment)


def _has_other_claims(report: Path, ids: list[str], case: list[str] | None) -> bool:
    """Return whether `report` has results that a run of `ids` at `case` would not replace."""
    if not (ids and (report / "results.json").exists()):
        return False
    from statclaims.claiming.ids import id_of
    from statclaims.reports.outline import Outline
    from statclaims.reports.reading import read_results

    try:
        outline = Outline(read_results(report)["claims"])
    except UsageError:
        return True
    selected = set(map(id_of, ids))
    depth = None if case is None else 1  # a case is run without the claim's parts and twins
    return any(
        selected.isdisjoint(each["id"] for each in outline.lineage(claim)[:depth])
        for claim in outline.claims
    )


def pytest_configure(config: Any) -> None:
    from statclaims.plugin.replay import IN_COURSE

    config.stash[IN_COURSE] = True


def pytest_sessionstart(session: Any) -> None:
    now, terminal = current(), session.config.pluginmanager.get_plugin("terminalreporter")
    terminal.line(f"Checking the course with seed {now.seed}, in the {now.profile} profile.")


def run_course(ids: list[str], options: dict[str, Any], *, quiet: bool = False) -> int:
    """Run the course with the plugin's `options`. It takes over this process's environment."""
    import pytest

    root = course_root()
    with tempfile.TemporaryDirectory(prefix="statclaims-") as scratch:
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "HYPOTHESIS_PROFILE"):
            os.environ.pop(name, None)
        os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", HYPOTHESIS_STORAGE_DIRECTORY=scratch)
        sys.path[:] = [str(root), *(entry for entry in sys.path if entry not in ("", os.getcwd()))]
        ini = Path(scratch, "pytest.ini")
        ini.write_text("[pytest]\n")
        options = options | {"syllabus": root / "claims/syllabus.toml"}
        # Most of the course's checks are too short to split, so whole claims are shared out.
        jobs = options["jobs"]
        spread = not (ids or options["scheduler"]) and (jobs in (None, -1) or jobs > 1)
        if spread:
            options["jobs"] = 1
        processes = ["-n", str(jobs)] if jobs and jobs > 1 else ["-n", "auto", "--maxprocesses=8"]
        arguments = [
            str(root / "claims"),
            *(f"--claims-id={name}" for name in ids),
            *(f"--claims-{name}={value}" for name, value in options.items() if value is not None),
            *("-c", str(ini), f"--rootdir={root}", f"--confcutdir={root}", "--no-header"),
            *("-p", "statclaims.plugin", "-p", __name__, "-p", "no:cacheprovider"),
            *("-W", "ignore::pytest.PytestAssertRewriteWarning"),
            *(["--tb=no", "-rN", "-qq"] if quiet else ["--tb=short"]),
            *(["-p", "xdist.plugin", "--dist=worksteal", *processes] if spread else []),
        ]
        return int(pytest.main(arguments))
