"""It prints its counts, and exits with 1 if a guard accuses a sound simulator or crashes."""

import argparse
import secrets
import sys
from collections import Counter

from joblib import Parallel, delayed

from tests.soak.seeds import course_simulations, soak
from tests.soak.styles import STYLES


def row(name, counts):
    costs = (counts[key] / (counts["costed"] or 1) for key in ("calls", "guard calls"))
    cells = (
        name,
        *(f"{counts[key]:,}" for key in ("holds", "refuted", "accused", "crashed")),
        *(f"{cost:,.0f}" for cost in costs),
        f"{counts['guard rows'] / (counts['rows'] or 1):.0%}",
        f"{counts['seconds']:.1f}",
    )
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="for each simulator")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="the first")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("names", nargs="*", help="styles or course simulators; by default all")
    args = parser.parse_args()
    names = args.names or [*STYLES, *course_simulations(args.seed)]
    print(f"{len(names)} simulators, {args.seeds} seeds each, from --seed {args.seed}.")
    print("The calls and extra rows are those of one long assertion that holds.\n")
    print("| | Held | Refuted | Accused | Crashed | Calls | Extra calls | Extra rows | Seconds |")
    print(f"|---|{'--:|' * 8}")
    results = Parallel(args.jobs, return_as="generator")(
        delayed(soak)(name, args.seed, args.seeds) for name in names
    )
    total, failures = Counter(), []
    for name, (counts, failed) in zip(names, results, strict=True):
        print(row(name, counts), flush=True)
        total += counts
        failures += failed
    print(row("All", total), *failures, sep="\n\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
