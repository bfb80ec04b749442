"""Reading `results.json`, checked against the types in `record`."""

import json
import sys
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, NotRequired, Union, get_args, get_origin, is_typeddict

from statclaims.errors import UsageError
from statclaims.reports.migration import migrate
from statclaims.reports.record import FORMAT, LATER_FIELDS, Results

_PAIRS = ("target", "interval")


def read_json(path: Path, cure: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {cure}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged or is not JSON ({error}). {cure}") from None


def results_file(path: Path) -> Path:
    """A report folder stands for the results in it."""
    return path / "results.json" if path.is_dir() else path


def read_results(path: Path) -> Results:
    path = results_file(path)
    cure = "Give the results.json of a run with --claims-report, or run the claims again."
    results = read_json(path, cure)
    version = results.get("format") if isinstance(results, dict) else None
    if type(version) is not int or version < 1:
        raise UsageError(f"{path} is not a results file: it has no format number. {cure}")
    if version > FORMAT:
        raise UsageError(
            f"{path} has the newer format {version}, and this statclaims reads format {FORMAT}. "
            "Upgrade statclaims."
        )
    if fault := first_fault(results, Results):
        raise UsageError(f"{path} is damaged: {fault.removeprefix('.')}. {cure}")
    migrate(results)
    return results


@cache
def _parts(kind: Any) -> tuple[Any, Any]:
    return (
        ("record", kind.__annotations__)
        if is_typeddict(kind)
        else (get_origin(kind), get_args(kind))
    )


def first_fault(value: Any, kind: Any) -> str | None:
    """Where `value` is not of type `kind`, as in ".claims[3].id is missing". Extra keys pass."""
    origin, parts = _parts(kind)
    if origin is None:
        fits = type(value) is kind or (kind is float and type(value) is int)
        if fits and kind in (int, float):
            fits = abs(value) <= sys.float_info.max  # which NaN fails too
    elif origin is Literal:
        fits = value in parts
    elif origin in (Union, UnionType, NotRequired):
        fits = any(first_fault(value, part) is None for part in parts)
    elif origin is list and isinstance(value, list):
        faults = ((index, first_fault(item, parts[0])) for index, item in enumerate(value))
        return next((f"[{index}]{fault}" for index, fault in faults if fault), None)
    elif origin is dict and isinstance(value, dict):
        fits = all(first_fault(item, parts[1]) is None for item in value.values())
    elif origin == "record" and isinstance(value, dict):
        return _faulty_field(value, kind)
    else:
        fits = False
    return None if fits else f" cannot be {value!r:.60}"


def _faulty_field(value: dict[str, Any], kind: Any) -> str | None:
    for name, field in kind.__annotations__.items():
        if name not in value:
            if name in kind.__required_keys__ and name not in LATER_FIELDS:
                return f".{name} is missing"
        elif fault := first_fault(value[name], field):
            return f".{name}{fault}"
        elif name in _PAIRS and len(value[name]) != 2:
            return f".{name} must have two ends"
    return None
