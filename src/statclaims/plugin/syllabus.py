"""Reading the TOML list of slides that a report measures coverage against."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from statclaims.errors import UsageError
from statclaims.reports.record import Slide


def read_syllabus(path: Path) -> list[Slide]:
    try:
        courses = tomllib.loads(path.read_text(encoding="utf-8-sig"))["course"]
        return [
            {
                "course": _get_text(course, "name"),
                "title": _get_text(slide, "title"),
                "reason": _get_text(slide, "reason") if "reason" in slide else None,
            }
            for course in _validate_tables("course", courses, {"name", "slides"})
            for slide in _validate_tables("slides", course["slides"], {"title", "reason"})
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(
            f"Cannot read the syllabus {path} ({type(error).__name__}: {error}). It needs "
            '[[course]] tables, each with a name and slides = [{ title = "..." }], in UTF-8.'
        ) from None


def _validate_tables(name: str, tables: Any, keys: set[str]) -> list[dict[str, Any]]:
    """Other keys are allowed, unless they look like a misspelling of one of `keys`."""
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise TypeError(f"{name} = {tables!r:.60} must be a list of tables")
    for table in tables:
        for key in table.keys() - keys:
            if nearest := get_close_matches(key.lower(), keys - table.keys(), 1, 0.8):
                raise ValueError(f"unknown key {key!r}; did you mean {nearest[0]!r}?")
    return tables


def _get_text(table: dict[str, Any], key: str) -> str:
    value = table[key]
    if key != "reason" and type(value) is int:  # a slide or a course may be named by its number
        return str(value)
    if not isinstance(value, str) or (key != "reason" and not value.strip()):
        raise TypeError(f"{key} = {value!r} must be text in quotes")
    return value
