import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import statclaims as sc

LABELS = [
    *(r"$x_1$ & 50% #1", r"\input{x} ~^", "<script>alert(1)</script>", "[a](b) *c* _d_ `e` a|b"),
    *("1.0", "1", "é&amp;", "~~a~~ \\| <http://a.b>"),
]


def results(value, mcse, measure="bias", **columns):
    rows = {"measure": measure, "value": value, "mcse": mcse, "used": 1600, "failed": 0}
    return pd.DataFrame(columns | rows, index=range(len(next(iter(columns.values()), [0]))))


@pytest.mark.parametrize(
    ("value", "mcse", "measure", "cell"),
    [
        (0.04943, 0.00345, "bias", "0.049 (0.003)"),
        (0.04943, 0.00134, "bias", "0.0494 (0.0013)"),
        (-0.0001, 0.0052, "bias", "0.000 (0.005)"),
        (0.52, 0.0999, "bias", "0.52 (0.10)"),
        (12345.6, 340, "mse", "12300 (300)"),
        (1.23456e12, 4.2e9, "mse", "1.235e12 (0.004e12)"),
        (-3.21e-9, 5e-10, "bias", "-3.2e-9 (0.5e-9)"),
        (1, 0, "coverage", "1.0000 (0.0000)"),
        (0.7839855938, 3e-18, "width", "0.784 (0)"),
        (0, 0, "relative_precision", "0 (0)"),
        (1 / 3, np.nan, "bias", "0.3333 (n/a)"),
        (np.inf, np.nan, "width", "inf"),
        (np.nan, np.nan, "bias", "n/a"),
    ],
)
def test_a_value_has_the_digits_that_its_error_supports(value, mcse, measure, cell):
    assert sc.table(results(value, mcse, measure), measure).iloc[0, 0] == cell


@given(z=st.floats(-1e6, 1e6), mcse=st.floats(1e-30, 1e30))
def test_rounding_costs_a_fraction_of_the_error(z, mcse):
    value, error = map(float, sc.table(results(z * mcse, mcse)).iloc[0, 0].strip(")").split(" ("))
    assert abs(value - z * mcse) <= 0.26 * mcse
    assert abs(error - mcse) <= 0.26 * mcse


def test_failures_warnings_and_lost_pairs_are_shown_whatever_the_measures():
    frame = pd.DataFrame({"method": list("aaaabbbb"), "rep": [0, 1, 2, 3] * 2})
    frame = frame.assign(t=[None, 1, 2, 4, 1, 3, 2, None], warning=[None] * 6 + ["w"] * 2)
    measured = sc.performance(frame, truth=0, estimate="t", reference="a")
    table = sc.table(measured)
    assert list(table)[:4] == ["bias", "empirical_se", "mse", "relative_precision"]
    assert table[["pairs", "failed", "warned"]].to_dict("index") == {
        "a": {"pairs": "3/4", "failed": "1/4", "warned": "0/4"},
        "b": {"pairs": "2/4", "failed": "1/4", "warned": "2/4"},
    }
    assert list(sc.table(measured, ["mse", "bias"])) == ["mse", "bias", "failed", "warned"]
    assert list(sc.table(sc.performance(frame[1:4], truth=0, estimate="t"), "bias")) == ["bias"]
    with pytest.raises(sc.UsageError, match="no measure 'coverage'"):
        sc.table(measured, "coverage")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data)


TABLE = sc.table(results(-0.5, 0.03, **{LABELS[3]: [0.1] * len(LABELS), "method": LABELS}))


@pytest.mark.parametrize("table", [TABLE, TABLE.reset_index(), TABLE["bias"].unstack()])
def test_labels_stay_text(table):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for page in map(Page, (table.to_html(), markdown.render(table.to_markdown()))):
        assert page.tags == {"table", "thead", "tbody", "tr", "th", "td"}
        assert {*LABELS, "0.1", "-0.50 (0.03)"} <= page.texts
    lines = [line for line in table.to_latex().splitlines() if line.endswith(r" \\")]
    assert len({line.count(" & ") for line in lines}) == 1
    unescaped = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[][*]\}|\$-\$|& | \\\\", "", "".join(lines))
    assert not set(unescaped) & set("\\&%$#_{}~^<>|[]*")


def test_latex_takes_pandas_options():
    latex = TABLE[:1].to_latex(columns=["bias"], header=["a_b"], caption=r"$\beta$")
    assert r"0.1 & \$x\_1\$ \& 50\% \#1 & $-$0.50 (0.03) \\" in latex
    assert r"a\_b" in latex
    assert r"\caption{$\beta$}" in latex
    assert LABELS[0] in TABLE.to_latex(escape=False)
    assert TABLE["bias"].to_latex() == TABLE.to_latex()
