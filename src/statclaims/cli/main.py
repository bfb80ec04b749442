"""The `statclaims` command, put together from the `add_parser` of each subcommand's module.

Those modules import anything heavy only when they run, so that --help is instant.
"""

import argparse
import sys
from collections.abc import Sequence

from statclaims.cli import compare, course, init, listing, mutants, report
from statclaims.errors import UsageError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="statclaims", description="Test statistical claims by simulation."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (course, listing, report, compare, mutants, init):
        command.add_parser(commands).set_defaults(run=command.run)
    args = parser.parse_args(argv)
    try:
        return int(args.run(args))
    except UsageError as error:
        print(f"statclaims: {error}", file=sys.stderr)
        return 2
