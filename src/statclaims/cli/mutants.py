"""`statclaims mutants`: how many planted faults the claims catch."""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from statclaims.errors import UsageError


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser("mutants", help="measure how many planted faults the claims catch")
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="the files or folders to mutate")
    add("--claims", nargs="+", action="extend", metavar="PATH", help="tests (default: claims)")
    add("--function", action="append", metavar="NAME", help="only this function or class")
    add("--survivors", action="store_true", help="skip mutants that earlier runs have settled")
    add("--seed", type=int, metavar="N", help="default: fresh, or fixed under CI")
    add("--jobs", type=int, metavar="N", help="processes (default: all cores)")
    add("--memory", type=int, default=4, metavar="GIB", help="for each (default: %(default)s)")
    add(
        "--read-only",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="PATH",
        help="large data to link instead of copying; no test may write there",
    )
    add("--report", type=Path, metavar="DIR", help="add the score to the report in this folder")
    for name, metavar, default, text in [
        ("--equivalents", "DIR", "claims/equivalent_mutants", "the lists of equivalent mutants"),
        ("--outcomes", "FILE", "reports/mutants.json", "where each mutant's outcome is kept"),
    ]:
        add(name, type=Path, default=default, metavar=metavar, help=f"{text} (default: {default})")
    return parser


def run(args: argparse.Namespace) -> int:
    if not find_spec("coverage"):
        raise UsageError("Mutants need coverage.py: install 'statclaims[mutants]'.")
    if not hasattr(os, "fork"):
        raise UsageError("Mutants run in forks, which this system lacks. On Windows, use WSL.")
    from statclaims.mutation.command import measure

    return measure(args)
