"""What a run prints. It is TOML throughout, so any part can be pasted into a list."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from statclaims.mutation.equivalents import blank_entry, list_for
from statclaims.mutation.mutants import Key
from statclaims.mutation.saving import key_of
from statclaims.reports.mutants_record import CATCHES, Mutant


def faults(entries: list[Mutant], stale: list[Key], folder: Path) -> Iterator[str]:
    """A paragraph for each thing that fails the run."""
    survivors = [entry for entry in entries if not entry["claim"] and not entry["reason"]]
    for path, group in groupby(survivors, key=lambda entry: entry["path"]):
        yield f"# Catch each with a claim, or give its reason in {list_for(path, folder)}"
        for entry in group:
            how = "no claim reaches it" if entry["outcome"] == "unreached" else "survived"
            yield f"# {path}:{entry['line']}: {how}\n{blank_entry(key_of(entry))}"
    for entry in entries:
        if entry["claim"] and entry["reason"]:
            why = f"{entry['claim']} caught it ({entry['outcome']})"
            yield _unlist(key_of(entry), folder, why)
    for key in stale:
        yield _unlist(key, folder, "the code has no such mutant")


def _unlist(key: Key, folder: Path, why: str) -> str:
    return (
        f"# Delete this from {list_for(key.path, folder)}, since {why}:\n"
        f"#   {key.function}: {key.mutated}"
    )


def score(entries: list[Mutant]) -> str:
    ways = Counter(entry["outcome"] for entry in entries)
    caught = sum(ways[way] for way in CATCHES)
    equivalent = sum(bool(entry["reason"]) and not entry["claim"] for entry in entries)
    return (
        f"# {len(entries):,} mutants: {caught:,} caught, {equivalent:,} equivalent, "
        f"{len(entries) - caught - equivalent:,} survived.\n"
        f"# Caught as: {', '.join(f'{ways[way]:,} {way}' for way in CATCHES)}."
    )
