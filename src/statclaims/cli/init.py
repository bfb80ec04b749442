"""`statclaims init`: a small working project, written beside whatever is already there."""

import argparse
import json
import os
import shlex
import sys
from importlib import metadata, resources
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from statclaims.errors import UsageError

# Where each file goes, and its template. No template is named as pytest would collect it.
FILES = {
    "simulators/__init__.py": "simulators.txt",
    "simulators/intervals.py": "intervals.txt",
    "claims/__init__.py": "claims.txt",
    "claims/test_intervals.py": "claim.txt",
    "pytest.ini": "pytest.txt",
    "requirements-claims.txt": "requirements.txt",
    ".github/workflows/claims.yml": "workflow.txt",
    ".gitignore": "gitignore.txt",
}
PLACEHOLDER = "git+FILL-IN-THE-REPOSITORY-URL"
# A new pytest.ini would take precedence over the settings in these.
_PYTEST_SECTIONS = {
    "pytest.toml": "",
    ".pytest.toml": "",
    "pytest.ini": "",
    ".pytest.ini": "",
    "pyproject.toml": "[tool.pytest",
    "tox.ini": "[pytest]",
    "setup.cfg": "[tool:pytest]",
}


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser("init", help="write a small working project; overwrites nothing")
    parser.add_argument("folder", nargs="?", default=".", metavar="DIR", help="(default: here)")
    return parser


def run(args: argparse.Namespace) -> int:
    print(write_project(args.folder))
    return 0


def write_project(folder: str) -> str:
    """Write the files that are missing, and return a report with the next steps."""
    root, source, lines = Path(folder).expanduser(), _installed_from(), []
    try:
        settings = _pytest_settings(root)
        for name, template in FILES.items():
            if name == "pytest.ini" and settings:
                lines.append(f"kept     {settings}")
                continue
            text = (resources.files("statclaims.cli") / "templates" / template).read_text("utf-8")
            created = _create(root / name, text.replace("@SOURCE@", source or PLACEHOLDER))
            lines.append(f"{'created' if created else 'kept':<8} {name}")
    except OSError as error:
        raise UsageError(
            f"Cannot write the project in {root}: {error}. Nothing was overwritten; mend that and "
            "run it again, or give another folder."
        ) from None
    lines += ["", next_step(root, sys.platform)]
    if source is None and "created  requirements-claims.txt" in lines:
        lines.append("For the nightly workflow, fill in the URL in requirements-claims.txt.")
    return "\n".join(lines)


def next_step(root: Path, platform: str) -> str:
    command, folder = "pytest claims --claims-report=reports/latest", os.path.abspath(root)
    if root.resolve() == Path.cwd().resolve():
        return f"Run the claims:  {command}"
    if platform == "win32":  # cmd and PowerShell agree on neither quoting, `&&` nor `cd`
        return f"Go to the folder {folder}\nRun the claims:  {command}"
    return f"Run the claims:  cd {shlex.quote(folder)} && {command}"


def _pytest_settings(root: Path) -> str | None:
    for name, section in _PYTEST_SECTIONS.items():
        if (root / name).is_file() and section.encode() in (root / name).read_bytes():
            return name
    return None


def _create(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        return False
    # A package would hide the user's module of the same name.
    if path.suffix == ".py" and (module := path.parent.with_suffix(".py")).is_file():
        raise FileExistsError(f"a folder {path.parent.name}/ would hide {module.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("x", encoding="utf-8", newline="\n")
    try:
        with file:
            file.write(text)
    except OSError:
        path.unlink()  # or the next run would keep half a file
        raise
    return True


def _installed_from() -> str | None:
    """The remote repository and commit of this copy (PEP 610), without any password."""
    origin = json.loads(metadata.distribution("statclaims").read_text("direct_url.json") or "{}")
    url, vcs = urlsplit(origin.get("url", "")), origin.get("vcs_info")
    if not vcs or url.scheme == "file":
        return None
    user = f"{url.username}@" if url.scheme == "ssh" and url.username else ""
    address = url._replace(netloc=user + url.netloc.rpartition("@")[2]).geturl()
    inner = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"{vcs['vcs']}+{address}@{vcs['commit_id']}{inner}"
