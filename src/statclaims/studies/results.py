"""What `performance` returns, as tables and plots read it and word it."""

import math
from typing import Any

import pandas as pd

from statclaims.errors import UsageError

SHARES = ("coverage", "debiased_coverage", "power")
IN_PERCENT = ("model_se_error", "relative_precision")
RESULT_COLUMNS = ("measure", "value", "mcse", "used", "failed", "warned")
MISSING = "n/a"
PLAIN_DIGITS = 4  # of a value that has no Monte Carlo error to round it by
MOST_DIGITS = 12  # an error that would support more is only the rounding of a constant
FIXED_POWERS = range(-5, 7)  # of ten; a cell beyond these is written with an exponent


def select(results: Any, measures: list[str] | None) -> tuple[pd.DataFrame, list[Any]]:
    """The rows of these measures, and the columns that define their groups."""
    if not isinstance(results, pd.DataFrame) or not set(RESULT_COLUMNS[:-1]) <= set(results):
        raise UsageError("Tables and plots need the DataFrame that sc.performance returns.")
    known = results["measure"].unique().tolist()
    if unknown := [measure for measure in measures or () if measure not in known]:
        raise UsageError(f"The results have no measure {unknown[0]!r}, only {known}.")
    rows = results if measures is None else results[results["measure"].isin(measures)]
    by = [name for name in results if name not in RESULT_COLUMNS]
    if rows.empty or rows.duplicated([*by, "measure"]).any():
        raise UsageError(
            "The results must have one row for each group and measure. If you joined several, "
            "add a column that tells them apart."
        )
    return rows.reset_index(drop=True), by


def texts(values: Any) -> list[str]:
    """Labels as text: numbers to six digits, unless that would make two of them alike."""
    values = list(values)
    short = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    full = [str(value) for value in values]
    return short if len(set(short)) == len(set(full)) else full


def cells(rows: pd.DataFrame) -> list[str]:
    """Each row as "value (Monte Carlo SE)"."""
    columns = (rows[name].tolist() for name in ("measure", "value", "mcse", "used"))
    return [_cell(*row) for row in zip(*columns, strict=True)]


def _cell(measure: str, value: float, mcse: float, used: int) -> str:
    """Both end at the error's first digit, or at its second if the first is a 1."""
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else str(value)
    if not math.isfinite(mcse):
        return f"{value:.{PLAIN_DIGITS}g} ({MISSING})"
    if measure in SHARES and not mcse:  # none or all: to the digit that one more would move
        last = _power(1 / used)
    elif mcse <= abs(value) * 10.0**-MOST_DIGITS:
        return f"{value + 0.0:.{PLAIN_DIGITS}g} (0)"
    else:
        last = _power(mcse) - f"{mcse:.1e}".startswith("1")
    value, mcse = (round(x, -last) + 0.0 for x in (value, mcse))
    if (first := _power(max(abs(value), mcse, 10.0**last))) in FIXED_POWERS:
        return f"{value:.{max(-last, 0)}f} ({mcse:.{max(-last, 0)}f})"
    value, mcse = value / 10.0**first, mcse / 10.0**first
    return f"{value:.{first - last}f}e{first} ({mcse:.{first - last}f}e{first})"


def _power(x: float) -> int:
    """That of ten in its first digit, once it is rounded to two."""
    return int(f"{x:.1e}".partition("e")[2])
