"""`table`: performance measures as a paper prints them."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from statclaims.studies.groups import group
from statclaims.studies.results import MISSING, cells, select, texts

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # the \\ before a row would take them for its own
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def table(results: pd.DataFrame, measures: str | Sequence[str] | None = None) -> pd.DataFrame:
    """Lay out `results` with a row for each group, and "value (Monte Carlo SE)" in each cell.

    Both numbers end at the first digit of the Monte Carlo SE, or at its second if the first is a
    1. The table's `to_latex`, `to_markdown` and `to_html` keep every label as plain text.

    Parameters
    ----------
    results : pandas.DataFrame
        From `performance`.
    measures : str or list of them, optional
        The columns, in order. By default, every measure that has a value.

    Returns
    -------
    pandas.DataFrame
        Of strings, indexed by the groups. If any replication failed or warned, the columns
        `failed` and `warned` count them. `pairs` counts the data sets behind a
        `relative_precision`, if failures cost it some.

    Examples
    --------
    >>> import pandas as pd, statclaims as sc
    >>> frame = pd.DataFrame({"method": list("aaabbb"), "t": [1, 2, 6, 2.1, 2.6, None]})
    >>> sc.table(sc.performance(frame, truth=2, estimate="t"), ["bias", "mse"])
                 bias          mse failed
    method
    a       1.0 (1.5)        6 (5)    0/3
    b       0.4 (0.2)  0.19 (0.18)    1/3
    """
    rows, by = select(results, None)
    if measures is None:
        counted = rows.groupby("measure", sort=False)["value"].count()
        measures = counted.index[counted > 0].tolist()
    measures = [measures] if isinstance(measures, str) else list(measures)
    select(results, measures or None)
    codes, keys = group(rows, by)

    def column(chosen: pd.DataFrame, entries: Any) -> np.ndarray:
        full = np.full(len(keys), MISSING, object)
        full[codes[chosen.index]] = list(entries)
        return full

    def counts(chosen: pd.DataFrame, name: str) -> np.ndarray:
        pairs = zip(chosen[name].fillna(0), chosen["used"] + chosen["failed"], strict=True)
        return column(chosen, (f"{count:.0f}/{total}" for count, total in pairs))

    parts = {measure: rows[rows["measure"] == measure] for measure in measures}
    columns = {measure: column(part, cells(part)) for measure, part in parts.items()}
    if "relative_precision" in parts and parts["relative_precision"]["failed"].any():
        columns["pairs"] = counts(parts["relative_precision"], "used")
    own = rows[rows["measure"] != "relative_precision"]
    for name, chosen in (("failed", own), ("warned", rows)):
        if name in rows and chosen[name].any():
            columns[name] = counts(chosen, name)
    return Table(columns, index=keys.set_index(by).index if by else ["all"])


class Table(pd.DataFrame):
    """A DataFrame whose text stays text in LaTeX and Markdown, as pandas' own does in HTML."""

    @property
    def _constructor(self) -> type[Table]:
        return Table

    @property
    def _constructor_sliced(self) -> type[_Column]:
        return _Column

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        """It needs the package booktabs. With `escape=False`, labels are taken as LaTeX."""
        plain = self[list(options.pop("columns", None) or self.columns)]
        escape = str if options.pop("escape", None) is False else _latex
        if isinstance(options.get("header"), list | tuple):
            options["header"] = list(map(escape, options["header"]))
        layout = "l" * self.index.nlevels * options.get("index", True) + "r" * plain.shape[1]
        options = {"multirow": False, "column_format": layout} | options
        return _as_text(plain, escape).to_latex(buf, escape=False, **options)

    def to_markdown(self, buf: Any = None, *, index: bool = True, **options: Any) -> Any:
        plain = _as_text(self, _markdown)
        if plain.columns.nlevels > 1:
            plain.columns = [", ".join(labels) for labels in plain.columns]
        if index:
            names = [name or "" for name in plain.index.names]
            plain = plain.reset_index(names=names, allow_duplicates=True)
        return plain.to_markdown(buf, index=False, **{"disable_numparse": True} | options)


class _Column(pd.Series):
    """So that `table["bias"].unstack()` is a `Table` again."""

    @property
    def _constructor(self) -> type[_Column]:
        return _Column

    @property
    def _constructor_expanddim(self) -> type[Table]:
        return Table

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        return self.to_frame().to_latex(buf, **options)


def _as_text(frame: pd.DataFrame, escape: Callable[[str], str]) -> pd.DataFrame:
    def labels(index: pd.Index) -> pd.Index:
        levels = [list(map(escape, texts(index.get_level_values(i)))) for i in range(index.nlevels)]
        names = [None if name is None else escape(str(name)) for name in index.names]
        both = pd.MultiIndex.from_arrays(levels, names=names)
        return both if index.nlevels > 1 else both.get_level_values(0)

    rows = frame.to_numpy(object, na_value=MISSING)
    entries = [[escape(str(entry)) for entry in row] for row in rows]
    return pd.DataFrame(entries, labels(frame.index), labels(frame.columns))


def _latex(text: str) -> str:
    text = re.sub(r"\s+", " ", text).translate(_LATEX)
    text = re.sub(r"(?<![^ (])-(?=\d)", "$-$", text)  # a minus sign
    return re.sub(r"([-',])(?=\1)", r"\1{}", text)  # no ligatures


def _markdown(text: str) -> str:
    """An underscore within a word has no meaning, so it stays readable."""
    special = r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", html.escape(re.sub(r"\s+", " ", text), quote=False))
