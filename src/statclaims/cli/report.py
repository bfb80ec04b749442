"""`statclaims report`: render saved results again, without simulating."""

import argparse
from pathlib import Path
from typing import Any

from statclaims.errors import UsageError
from statclaims.reports.reading import read_results, results_file
from statclaims.reports.record import Results

_NO_PREVIOUS = object()


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser("report", help="render saved results again, without simulating")
    parser.add_argument(
        "results", type=Path, metavar="RESULTS", help="a results.json, or its folder"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: beside the results")
    parser.add_argument(
        "--code-coverage", type=Path, metavar="FILE", help="add the output of `coverage json`"
    )
    parser.add_argument(
        "--history",
        type=Path,
        nargs="?",
        const=_NO_PREVIOUS,
        metavar="PREVIOUS",
        help="carry on the history in the previous run's results, or without them begin one",
    )
    return parser


def run(args: argparse.Namespace) -> int:
    from statclaims.cli.code_coverage import read_code_coverage
    from statclaims.reports.files import write_report
    from statclaims.reports.nights import history_after

    source = results_file(args.results)
    results = read_results(source)
    if args.code_coverage:
        results["code_coverage"] = read_code_coverage(args.code_coverage)
    if args.history:
        previous = results if args.history is _NO_PREVIOUS else _previous(args.history)
        results["history"] = history_after(previous, results)
    neighbour = results_file(source.parent)
    if args.out is None and neighbour.exists() and not neighbour.samefile(source):
        raise UsageError(
            f"A report beside {source} would replace {neighbour}. Choose a folder with --out."
        )
    folder = args.out or source.parent
    write_report(results, folder)
    print(f"Report: {folder / 'index.html'}")
    return 0


def _previous(path: Path) -> Results:
    try:
        return read_results(path)
    except UsageError as error:
        raise UsageError(
            f"{error}\nNothing was changed. To keep the history, give --history the results of an "
            "earlier night; to begin a new one, give it no value."
        ) from None
