"""The command that runs a test, or one of its cases, to the same numbers again."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from os.path import commonpath, relpath
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from statclaims.budget import recorded_shares
from statclaims.config import Settings

if TYPE_CHECKING:
    from statclaims.claiming.cases import Case
    from statclaims.claiming.decorators import Claim
    from statclaims.plugin.paths import PathHider

IN_COURSE = pytest.StashKey[bool]()  # set by `statclaims course`, whose options have other names
# Within double quotes, cmd or PowerShell would act on these.
_ACTIVE_ON_WINDOWS = re.compile(r'["“”„$`%!\n\r]|\\$')


def quote(word: str, platform: str) -> str:
    """`word` as one argument in a POSIX shell, or on "win32" in both cmd and PowerShell.

    Where those two share no way to write it, it is written for PowerShell.
    """
    if platform == "win32":
        if re.fullmatch(r"[\w./\\:=+-]+", word):
            return word
        if not _ACTIVE_ON_WINDOWS.search(word):
            return f'"{word}"'
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    if option := re.fullmatch(r'(--[\w-]+=)([^"$`\\!]*=[^"$`\\!]*)', word):
        return f'{option[1]}"{option[2]}"'  # so that a case reads, and can be edited, as Python
    return shlex.quote(word)


def replay_command(
    item: pytest.Item,
    run: Settings,
    claim: Claim | None,
    shares: Sequence[int | None] = (),
    *,
    paths: PathHider | None = None,
    platform: str = sys.platform,
) -> str:
    """With `paths` the command is for a report, and names no folder of this machine.

    `shares` are the budgets that a plain test's assertions had.
    """
    config, here = item.config, item.config.invocation_params.dir
    case = claim.search.decisive if claim and claim.search else None
    if claim and claim.replay and claim.search and claim.search.tried:
        case = claim.search.tried[0]  # the one that was chosen, even if it held
    options = {"seed": run.seed, "profile": run.profile, "budget": _budget(run, claim, shares)}
    options |= case.settings if case else {}
    if claim and config.stash.get(IN_COURSE, False):
        program, words, prefix = "statclaims", ["course", claim.id], "--"
    else:
        name = item.nodeid.partition("::")[2]
        if paths and paths.hide(name) != name:  # a parameter is a path, so run them all
            name, case = name.partition("[")[0], None
        file = _file(item.path, here, config.rootpath, public=paths is not None)
        program, words, prefix = "pytest", [f"{file}::{name}"], "--claims-"
    words += [f"{prefix}{name}={value}" for name, value in options.items() if value != ""]
    if program == "pytest":
        if (hypothesis_seed := config.getoption("hypothesis_seed", None)) is not None:
            words.append(f"--hypothesis-seed={hypothesis_seed}")
        if _writes_report_by_default(config):
            words.append("--claims-report=")  # or one test's report would replace the whole run's
    if case and (value := _case_value(case, paths, platform)):
        words.append(f"{prefix}case={value}")
    start = _start(program, here, platform, public=paths is not None)
    return " ".join(quote(word, platform) for word in [*start, *words])


def _writes_report_by_default(config: pytest.Config) -> bool:
    options = [*config.getini("addopts"), os.environ.get("PYTEST_ADDOPTS", "")]
    return bool(config.getini("claims_report")) or any("--claims-report" in o for o in options)


def _budget(run: Settings, claim: Claim | None, shares: Sequence[int | None]) -> str:
    """A time would buy other rows on another machine, so it gives way to those that it bought."""
    if claim and claim.search and claim.search.account:
        if not isinstance(budget := claim.search.account.budget, int):
            return recorded_shares(claim.search.account.shares)
        return "" if "budget" in claim.settings else str(budget)
    return recorded_shares(shares) or (str(run.budget) if isinstance(run.budget, int) else "")


def _case_value(case: Case, paths: PathHider | None, platform: str) -> str:
    awkward = platform == "win32" and _ACTIVE_ON_WINDOWS.search(case.literal)
    private = paths and paths.hide(case.literal) != case.literal
    return case.address if awkward or private else case.literal or case.address


def _file(path: Path, here: Path, root: Path, *, public: bool) -> str:
    """The test's file from `here`, unless the way to it leads through the top of a drive."""
    try:
        if Path(commonpath([path, here])).name:
            return Path(relpath(path, here)).as_posix()
    except ValueError:  # on another drive
        pass
    if not public:
        return str(path)
    return path.relative_to(root).as_posix() if root.name and root in path.parents else path.name


def _start(name: str, here: Path, platform: str, *, public: bool) -> list[str]:
    """The shortest way to start `name` in this environment, with the same import path."""
    python = Path(sys.executable)

    def on_path(program: str) -> bool:
        found = shutil.which(program)
        return found is not None and Path(found).parent == python.parent

    if on_path(name) and (name != "pytest" or Path(sys.argv[0]).stem == name):
        return [name]
    inside = bool(here.name) and here in python.parent.parents
    program = str(python.relative_to(here) if inside else python)
    # PowerShell takes a quoted program for a string.
    unusable = platform == "win32" and quote(program, platform) != program
    if on_path("python") or unusable or (public and not inside):
        program = "python"
    return [program, "-m", name]
