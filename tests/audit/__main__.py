"""The full audit. It prints a Markdown report, and exits with 1 if a promise is not kept."""

import argparse
import itertools
import secrets
import sys

from joblib import Parallel, delayed

from statclaims.config import Settings
from tests import fixed_size
from tests.audit import budgets, exact, mixtures
from tests.audit.columns import ASSERTIONS, TABLES
from tests.audit.costs import COSTS, measure_cost
from tests.audit.laws import LAWS
from tests.audit.measured import measure

PROBABILITIES = [(0.5, 0.01), (0.95, 0.005), (0.99, 0.002), (1e-4, 5e-5), (1e-10, 5e-5), (1, 1e-3)]
CAPS = [256, 10_000, 2**17]  # the largest blocks of costly, typical and cheap simulators
COST_RUNS = 300

EXACT_CAPTION = (
    "`assert_probability(equals=p, resolution=...)` at the default rates, by recursion over the "
    "real schedule of looks. Each figure is the worst of three block sizes."
)
COST_CAPTION = f"{COST_RUNS} runs of each, at the default settings."
MEASURED_CAPTION = (
    "Both rates are 1%, and `max_reps` is 100,000. In percent: **true claims refuted / true claims "
    "undecided / false passes on the worse side / intervals that missed the truth**."
)
BUDGET_CAPTION = (
    "Both rates are 1%. In percent: **true claims refuted / true claims undecided / false "
    "passes**, and the resolution in true standard deviations."
)
MIXTURE_CAPTION = (
    "The mean is 1,100, and the rare component carries 1,000 of it. Runs at the default rates: "
    "**holds / undecided / refuted**."
)


def table(title, caption, header, rows):
    print(f"\n## {title}\n\n{caption}\n")
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def exact_rows(broken):
    promised = Settings()
    for p, resolution in PROBABILITIES:
        rates = [exact.error_rates(p, resolution, cap=cap) for cap in CAPS]
        fail, passed, reps = map(max, zip(*rates, strict=True))
        kept = fail <= promised.false_fail_rate and passed <= promised.false_pass_rate
        ratios = ["", ""]
        if resolution < p < 1:
            fewer = fixed_size.for_probability(p, resolution) / reps
            over_wald = reps / fixed_size.walds_bound(p, resolution)
            kept &= fewer >= 3 and over_wald <= 1.6
            ratios = [f"{fewer:.2f}", f"{over_wald:.2f}"]
        broken += [] if kept else [f"probability {p}"]
        yield f"{p:g}", f"{resolution:g}", f"{fail:.1e}", f"{passed:.1e}", f"{reps:,.0f}", *ratios


def cost_rows(broken, seed):
    for name, (assertion, fixed, promised) in COSTS.items():
        reps, failure_count = measure_cost(assertion, runs=COST_RUNS, seed=seed)
        broken += [] if fixed / reps >= promised and not failure_count else [name]
        yield name, failure_count, f"{reps:,.0f}", f"{fixed:,}", f"{fixed / reps:.2f}"


def format_percentages(run_count, *counts):
    return " / ".join(f"{100 * count / run_count:.1f}" for count in counts)


def measured_cell(column, law, args):
    r = measure(column, law, runs=args.runs, seed=args.seed, stop_early=not args.every_run)
    counts = r.false_fails, r.undecided, 2 * max(r.false_passes), r.misses
    return format_percentages(r.runs, *counts), r.keeps_promise(law)


def budget_cell(column, law, args):
    r = budgets.measure(column, law, runs=args.runs, seed=args.seed, stop_early=not args.every_run)
    text = format_percentages(r.runs, r.false_fails, r.undecided, 2 * r.false_passes)
    return f"{text} ({r.resolution:.2g} sd)", r.promised(column, law).keeps_promise(law)


def list_mixture_rows(broken, budget, args):
    count_verdicts = delayed(mixtures.count_verdicts)
    options = {"budget": budget, "runs": min(args.runs, mixtures.RUNS), "seed": args.seed}
    pairs = itertools.product(mixtures.MIXTURES, mixtures.CLAIMS)
    tasks = (count_verdicts(mixture, claim, **options) for mixture, claim in pairs)
    results = Parallel(args.jobs, return_as="generator")(tasks)
    for mixture in mixtures.MIXTURES:
        row = [f"{mixture[0]}, 1 in {1 / mixture[1]:,.0f}"]
        for claim, verdicts in zip(mixtures.CLAIMS, results, strict=False):
            is_kept = mixtures.keeps_promise(verdicts, mixture, claim, budget=budget)
            broken += [] if is_kept else [f"{claim} on {row[0]}"]
            row.append(" / ".join(str(verdicts[v]) for v in ("holds", "undecided", "refuted")))
        yield row


def header_of(columns):
    return ["Law", *(column.__name__.replace("_", " ").capitalize() for column in columns)]


def law_rows(broken, columns, cell, args):
    """`cell` gives the text for a column and a law, and whether the promise was kept."""
    pairs = itertools.product(LAWS, columns)
    tasks = (delayed(cell)(column, law, args) for law, column in pairs)
    results = Parallel(args.jobs, return_as="generator")(tasks)
    for law in LAWS:
        row = [law]
        for column, (text, kept) in zip(columns, results, strict=False):
            broken += [] if kept else [f"{column.__name__} on {law}"]
            row.append(text)
        yield row


def main():
    parts = ["exact", "cost", "budget", "mixtures", *(column.__name__ for column in ASSERTIONS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=parts, default=parts, metavar="PART", help=", ".join(parts)
    )
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument(
        "--every-run", action="store_true", help="also for cells that have clearly passed sooner"
    )
    parser.add_argument("--jobs", type=int, default=-1)
    args, broken = parser.parse_args(), []
    print(f"# Audit\n\nWritten by `nox -s audit`, with seed {args.seed}.")
    if "exact" in args.only:
        header = ["p", "Resolution", "Refuted or undecided", "False pass", "Mean replications"]
        header += ["Times fewer than fixed", "Times Wald's bound"]
        table("Rows of 0 or 1", EXACT_CAPTION, header, exact_rows(broken))
    if "cost" in args.only:
        header = ["True claim", "Refuted or undecided", "Mean replications", "Fixed size"]
        table("Cost", COST_CAPTION, [*header, "Times fewer"], cost_rows(broken, args.seed))
    for title, columns in TABLES.items():
        if columns := [column for column in columns if column.__name__ in args.only]:
            rows = law_rows(broken, columns, measured_cell, args)
            table(title, MEASURED_CAPTION, header_of(columns), rows)
    if "budget" in args.only:
        rows = law_rows(broken, budgets.ASSERTIONS, budget_cell, args)
        table(f"With budget={budgets.BUDGET}", BUDGET_CAPTION, header_of(budgets.ASSERTIONS), rows)
    for budget in (None, budgets.BUDGET) if "mixtures" in args.only else ():
        title = "A rare, large component" + (f", with budget={budget}" if budget else "")
        rows = list_mixture_rows(broken, budget, args)
        table(title, MIXTURE_CAPTION, ["Bulk, and rare component", *mixtures.CLAIMS], rows)
    print(f"\nNot kept: {', '.join(broken)}" if broken else "\nEvery promise is kept.")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
