"""A whole run, from the options of `statclaims mutants` to its exit code."""

import os
import signal
import sys
import tempfile
from argparse import Namespace
from difflib import get_close_matches
from pathlib import Path
from typing import cast

from hypothesis.configuration import set_hypothesis_home_dir
from joblib import cpu_count
from tqdm import tqdm

from statclaims.config import new_seed, whole_number
from statclaims.errors import UsageError
from statclaims.mutation import wording
from statclaims.mutation.baseline import Setup, run_baseline
from statclaims.mutation.equivalents import read_reasons
from statclaims.mutation.mutants import Key, Mutant, mutants_of, python_files
from statclaims.mutation.saving import read_outcomes, write_outcomes
from statclaims.mutation.trials import try_mutants
from statclaims.mutation.workspaces import Workspaces
from statclaims.reports import mutants_record as record
from statclaims.reports.files import check_writable, write_report
from statclaims.reports.reading import read_results, results_file

INTERRUPTED = 130


def measure(args: Namespace) -> int:
    setup, claims, paths = _setup(args), _claims(args), python_files(args.paths)
    every = {mutant.key: mutant for path in paths for mutant in mutants_of(path)}
    chosen = _chosen(list(every.values()), args.function)
    reasons, outcomes = read_reasons(args.equivalents, paths), read_outcomes(args.outcomes)
    for path in args.read_only:
        if not path.exists():
            raise UsageError(f"--read-only {path} does not exist. Name a path in the project.")
    if args.report:
        _check_report(args)
    outcomes = {key: old for key, old in outcomes.items() if key in every or key.path not in paths}
    write_outcomes(args.outcomes, outcomes)
    settled = {key for key, old in outcomes.items() if old["claim"] or key in reasons}
    due = [mutant for mutant in chosen if not (args.survivors and mutant.key in settled)]
    print(f"# Trying {len(due):,} of {len(chosen):,} mutants, with seed {setup.seed}.", flush=True)
    try:
        if due:
            _try(due, paths, claims, setup, outcomes, args.read_only)
    except KeyboardInterrupt:
        print("Interrupted. Add --survivors to go on from here.", file=sys.stderr)
        return INTERRUPTED
    finally:
        write_outcomes(args.outcomes, outcomes)

    entries = [outcomes[mutant.key].copy() for mutant in chosen]
    for mutant, entry in zip(chosen, entries, strict=True):
        entry["line"], entry["reason"] = mutant.line, reasons.get(mutant.key, "")
    stale = [key for key in reasons if key not in every]
    faults = list(wording.faults(entries, stale, args.equivalents))
    print(*(f"\n{text}" for text in [*faults, wording.score(entries)]), sep="\n")
    if args.report:
        results, folder = read_results(args.report), results_file(args.report).parent
        carried = len(chosen) - len(due)
        results["mutants"] = {"seed": setup.seed, "carried": carried, "mutants": entries}
        write_report(results, folder)
        print(f"# Report: {folder / 'index.html'}")
    return int(bool(faults))


def _setup(args: Namespace) -> Setup:
    seed = new_seed("quick") if args.seed is None else args.seed
    return Setup(
        seed=whole_number("--seed", seed, at_least=0),
        jobs=cpu_count() if args.jobs in (None, -1) else whole_number("--jobs", args.jobs),
        memory=whole_number("--memory", args.memory) * 2**30,
    )


def _claims(args: Namespace) -> list[str]:
    claims = args.claims or ["claims"]
    for path in claims:
        if not os.path.exists(path):
            raise UsageError(f"There is no file or folder {path}. Name your tests with --claims.")
    return [os.path.relpath(os.path.realpath(path)) for path in claims]


def _check_report(args: Namespace) -> None:
    if args.function:
        raise UsageError("A report scores whole files. Leave out --function or --report.")
    if not args.report.is_dir():
        raise UsageError(
            f"{args.report} is not a report's folder. First run pytest with --claims-report."
        )
    read_results(args.report)
    check_writable(args.report)


def _chosen(mutants: list[Mutant], functions: list[str] | None) -> list[Mutant]:
    def within(name: str) -> list[Mutant]:
        found = [mutant for mutant in mutants if f".{name}." in f".{mutant.key.function}."]
        if not found:
            close = get_close_matches(name, {mutant.key.function for mutant in mutants})
            hint = f" Did you mean {' or '.join(close)}?" if close else ""
            raise UsageError(f"No function {name!r} in those files has an operator to swap.{hint}")
        return found

    if not mutants:
        raise UsageError("Those files have no operator to swap. Name the code that they call.")
    wanted = {mutant.key for name in functions or [] for mutant in within(name)}
    return [mutant for mutant in mutants if mutant.key in wanted or not functions]


def _try(
    mutants: list[Mutant],
    paths: list[str],
    claims: list[str],
    setup: Setup,
    outcomes: dict[Key, record.Mutant],
    read_only: list[Path],
) -> None:
    """Put each outcome in `outcomes` as soon as it is known."""
    for sign in (signal.SIGTERM, signal.SIGHUP):  # these too end the forks and save the outcomes
        signal.signal(sign, signal.getsignal(sign) or signal.default_int_handler)
    earlier = {key: old["claim"] for key, old in outcomes.items()}
    tqdm.monitor_interval = 0  # its thread could hold a lock at the moment of a fork
    with (
        tempfile.TemporaryDirectory(prefix="statclaims-") as scratch,
        tqdm(desc="Baseline", unit="file", leave=False, disable=None) as bar,
    ):
        set_hypothesis_home_dir(Path(scratch))
        workspaces = Workspaces(Path(scratch), read_only)

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        def found(mutant: Mutant, outcome: record.Outcome, claim: str) -> None:
            entry = {"line": mutant.line, "outcome": outcome, "claim": claim, "reason": ""}
            outcomes[mutant.key] = cast(record.Mutant, mutant.key._asdict() | entry)
            bar.update()

        tests = run_baseline(paths, claims, setup, workspaces, progress)
        for mutant in mutants:  # so that --survivors takes up an interrupted run
            outcomes.pop(mutant.key, None)
        bar.desc, bar.unit = "Mutants", "mutant"
        bar.reset(len(mutants))
        try_mutants(mutants, tests, setup, workspaces, earlier, found)
