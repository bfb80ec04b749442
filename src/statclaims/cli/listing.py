"""`statclaims list`: the ids and statements of the bundled course."""

import argparse
import itertools
import os
import re
import shutil
import sys
import textwrap
import unicodedata
from typing import Any

from statclaims.claiming.catalogue import Entry, catalogue


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser("list", help="list the ids and statements of the course")
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="only those with it in an id, statement or topic"
    )
    return parser


def run(args: argparse.Namespace) -> int:
    words = [re.sub(r"(?<=\w{3})s$", "", word) for word in _plain(" ".join(args.words)).split()]
    found = [
        entry
        for entry in catalogue()
        if all(word in _plain(f"{entry.id} {entry.statement} {entry.topic}") for word in words)
    ]
    if not found:
        print(f"No claim has {' '.join(args.words)!r}. Try part of a word.", file=sys.stderr)
        return 1
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(_listing(found).encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:  # as into `head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _plain(text: str) -> str:
    """With Greek letters by name, and one spelling for neighbour and regularise."""
    text = re.sub("[α-ω]", lambda m: unicodedata.name(m[0]).split()[-1].lower(), text.casefold())
    spellings = {"-": " ", "our": "or", "iz": "is", "lamda": "lambda"}
    return re.sub("|".join(spellings), lambda found: spellings[found[0]], text)


def _listing(entries: list[Entry]) -> str:
    from statclaims.reports.outline import natural_order

    entries = sorted(entries, key=lambda entry: natural_order(entry.topic))
    width = min(shutil.get_terminal_size().columns, 100)
    lines = []
    for topic, members in itertools.groupby(entries, key=lambda entry: entry.topic):
        lines.append(topic)
        for entry in members:
            statement = f"{'FALSE: ' * entry.twin}{entry.statement}"
            lines.append(f"  {entry.id}")
            lines += [f"      {line}" for line in textwrap.wrap(statement, max(width - 6, 20))]
        lines.append("")
    return "\n".join([*lines, "Check one with: statclaims course ID"])
