"""The outcomes of earlier runs, which make a rerun cheap."""

import json
from pathlib import Path

from statclaims.errors import UsageError
from statclaims.mutation.mutants import Key
from statclaims.reports.mutants_record import Mutant
from statclaims.reports.reading import first_fault, read_json


def key_of(entry: Mutant) -> Key:
    return Key._make(entry[name] for name in Key._fields)  # type: ignore[literal-required]


def read_outcomes(file: Path) -> dict[Key, Mutant]:
    if not file.exists():
        return {}
    cure = "Delete it, or choose another file with --outcomes."
    entries = read_json(file, cure)
    if first_fault(entries, list[Mutant]):
        raise UsageError(f"{file} does not hold the outcomes of mutants. {cure}")
    return {key_of(entry): entry for entry in entries}


def write_outcomes(file: Path, outcomes: dict[Key, Mutant]) -> None:
    draft = file.with_name(f".{file.name}.draft")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(list(outcomes.values()), indent=1), "utf-8")
        draft.replace(file)
    except OSError as error:
        raise UsageError(
            f"Cannot write {file}: {error.strerror}. Choose another file with --outcomes."
        ) from None
