"""Reading coverage.py's JSON into the results record."""

import itertools
from pathlib import Path, PureWindowsPath
from typing import TypedDict

from statclaims.errors import UsageError
from statclaims.reports.reading import first_fault, read_json
from statclaims.reports.record import MeasuredFile


class _Counts(TypedDict):
    num_statements: int
    covered_lines: int


class _File(TypedDict):
    summary: _Counts


class _CoverageJson(TypedDict):
    files: dict[str, _File]


def read_code_coverage(path: Path) -> list[MeasuredFile]:
    """The line counts in coverage.py's JSON, without the place of the project on this machine."""
    cure = "Give the file that `coverage json` writes."
    data = read_json(path, cure)
    if first_fault(data, _CoverageJson) or not data["files"]:
        raise UsageError(f"{path} is not a coverage.py report with files in it. {cure}")
    files = {
        PureWindowsPath(name).as_posix(): file["summary"] for name, file in data["files"].items()
    }
    absolute = [name for name in files if PureWindowsPath(name).root]
    shared = "/".join(_find_common_parts([name.split("/")[:-1] for name in absolute]))
    outside = shared.rpartition("/")[0] + "/"  # the last shared folder names the package
    return [
        {
            "path": name.removeprefix(outside),
            "statements": counts["num_statements"],
            "covered": counts["covered_lines"],
        }
        for name, counts in sorted(files.items())
    ]


def _find_common_parts(paths: list[list[str]]) -> list[str]:
    columns = zip(*paths, strict=False)
    return [parts[0] for parts in itertools.takewhile(lambda parts: len(set(parts)) == 1, columns)]
