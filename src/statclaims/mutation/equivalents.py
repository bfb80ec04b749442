"""The lists of equivalent mutants: a TOML file for each source file, at the same relative path."""

import json
import tomllib
from pathlib import Path
from typing import Any

from statclaims.errors import UsageError
from statclaims.mutation.mutants import Key

_TEXTS = ("function", "original", "mutated", "reason")


def list_for(path: str, folder: Path) -> Path:
    return folder / Path(path).with_suffix(".toml")


def read_reasons(folder: Path, paths: list[str]) -> dict[Key, str]:
    """The entries for the files `paths`, and for files that no longer exist."""
    reasons: dict[Key, str] = {}
    for file in sorted(folder.rglob("*.toml")):
        source = file.relative_to(folder).with_suffix(".py")
        if source.as_posix() not in paths and source.exists():
            continue
        for number, entry in enumerate(_entries(file), 1):
            where = f"Entry {number} of {file}"
            _check(entry, where)
            function, original, mutated, reason = (entry[name].strip() for name in _TEXTS)
            key = Key(source.as_posix(), function, original, mutated, entry.get("occurrence", 1))
            if key in reasons:
                raise UsageError(f"{where} repeats an earlier one. Delete it.")
            reasons[key] = reason
    return reasons


def _entries(file: Path) -> list[Any]:
    try:
        tables = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {file} as TOML: {error}.") from None
    entries = tables.pop("equivalent", [])
    if tables or not isinstance(entries, list):
        raise UsageError(f"{file} must hold only [[equivalent]] entries, as a run prints them.")
    return entries


def _check(entry: Any, where: str) -> None:
    if not (
        isinstance(entry, dict)
        and set(entry) - {"occurrence"} == set(_TEXTS)
        and all(isinstance(entry[name], str) for name in _TEXTS)
        and type(entry.get("occurrence", 1)) is int
    ):
        raise UsageError(
            f"{where} must have the texts {', '.join(_TEXTS)}, and may have a number, occurrence. "
            "Paste it as a run prints it."
        )
    if not entry["reason"].strip():
        raise UsageError(
            f"{where} has no reason. Say why `{entry['mutated']}` changes no law and no result, "
            "or delete the entry and write a claim that catches it."
        )


def blank_entry(key: Key) -> str:
    fields: dict[str, Any] = {name: getattr(key, name) for name in _TEXTS[:-1]}
    fields |= {"occurrence": key.occurrence} if key.occurrence > 1 else {}
    # JSON's strings are TOML's too. The padding lines the two versions up.
    values = {name: json.dumps(value, ensure_ascii=False) for name, value in fields.items()}
    lines = [f"{name:8} = {value}" for name, value in (values | {"reason": '""'}).items()]
    return "\n".join(["[[equivalent]]", *lines])
