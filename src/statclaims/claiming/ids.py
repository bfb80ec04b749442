"""Claims' ids, as tests give them and as people type them."""

from collections.abc import Collection
from difflib import get_close_matches


def id_of(name: str) -> str:
    return name.removeprefix("test_").replace("_", "-")


def suggestion(wanted: str, known: Collection[str]) -> str:
    """For an id that is not `known`. It is empty if none is like it."""
    close = get_close_matches(wanted, known) or sorted(id for id in known if wanted in id)[:3]
    return f"Did you mean {' or '.join(close)}?" if close else ""
