"""What the results record says of the software that ran."""

import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

from statclaims.reports.record import Environment

_PACKAGES = ("statclaims", "numpy", "scipy", "hypothesis", "pytest", "joblib")


def environment(root: Path) -> Environment:
    commit = None
    if shutil.which("git"):
        git = ["git", "-C", str(root), "rev-parse", "--verify", "--quiet", "HEAD"]
        commit = subprocess.run(git, capture_output=True, text=True).stdout.strip() or None
    return {
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "commit": commit,
        "platform": f"{platform.system()} {platform.machine()}",
    }
