import io
import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

import statclaims as sc

AWKWARD = r"$\oops$"
FRAME = pd.DataFrame(
    {
        "n": [9, 9, 9, 9, 2, 2, 2, 2],
        AWKWARD: [AWKWARD, AWKWARD, "b", "b"] * 2,
        "t": [0.0, 1, 1, 2, 2, 3, 3, 4],
        "s": 1.0,
    }
)
RESULTS = sc.performance(FRAME, truth=0, estimate="t", se="s", by=["n", AWKWARD])


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="svg")  # labels must not be taken for TeX


def test_lollipop_gives_a_perfect_coverage_an_interval(ax):
    sc.plot_lollipop(RESULTS, "coverage", ax=ax)
    points, _, (bars,) = ax.containers[0]
    assert list(points.get_xdata()) == [1, 0.5, 0, 0]
    wilson = stats.binomtest(2, 2).proportion_ci(method="wilson")
    np.testing.assert_allclose(bars.get_segments()[0][:, 0], wilson)
    assert ax.lines[0].get_xdata()[0] == 0.95
    assert ax.get_yticklabels()[0].get_text() == f"n = 9, {AWKWARD} = {AWKWARD}"


def test_heatmap_puts_each_group_in_its_cell(ax):
    sc.plot_heatmap(RESULTS, "bias", x="n", y=AWKWARD, ax=ax)
    assert ax.images[0].get_array().tolist() == [[2.5, 0.5], [3.5, 1.5]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "9"]
    assert ax.images[0].norm(0) == 0.5


def test_zip_stacks_misses_on_top_and_draws_unbounded_intervals(ax):
    frame = FRAME[["t"]].assign(low=[-np.inf, -1, -1, 1, 1, 2, 2, 3], high=np.inf)
    sc.plot_zip(frame, truth=0, estimate="t", interval=("low", "high"), ax=ax)
    covers, misses = (np.array(lines.get_segments()) for lines in ax.collections)
    assert (len(covers), len(misses)) == (3, 5)
    assert covers[..., 1].max() < 100 * 3 / 8 < misses[..., 1].min()
    assert np.isfinite(covers).all()


METHODS = ["_hidden $x_1$", "a long name that goes on for most of a line, and then some more", "c"]
ARMS = ["rare_$5 of $100 in the control arm, or thereabouts", AWKWARD]
STUDY = pd.DataFrame(
    itertools.product([200, 20, 50], ARMS, [1, 2.5], METHODS, range(20)),
    columns=["n", "arm", "ratio", "method", "rep"],
).assign(t=np.random.default_rng(0).normal(size=720), s=1.0)
STUDY.loc[
    STUDY.eval("n == 20 and ratio == 1 and method == 'c' and (rep < 7 or arm == @AWKWARD)"), "t"
] = None
OPTIONS = {"truth": 0, "estimate": "t", "se": "s", "by": ["n", "arm", "ratio"]}
COMPARED = sc.performance(STUDY, **OPTIONS)
BIAS = COMPARED[COMPARED["measure"] == "bias"]


@pytest.fixture(autouse=True)
def _figures_closed():
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    ("plot", "panels", "failures"),
    [
        (lambda: sc.plot_lollipop(COMPARED, "bias"), 3, ["7 failed", "20 failed"]),
        (lambda: sc.plot_lollipop(COMPARED, "power", facet="method"), 3, ["7 failed"]),
        (lambda: sc.plot_lollipop(COMPARED[120:150], "bias"), 1, ["7 failed"]),
        (lambda: sc.plot_nested_loop(COMPARED, "coverage"), 1, ["27 failed, up to 100%"]),
        (
            lambda: sc.plot_heatmap(COMPARED, "mse", x="arm", y="n"),
            6 + 1,
            ["7 failed", "20 failed"],
        ),
        (
            lambda: sc.plot_zip(STUDY.query("n == 20 and ratio == 1"), **OPTIONS),
            6,
            ["7 failed", "20 failed"],
        ),
    ],
)
def test_plots_name_every_method_show_failures_and_clip_no_label(plot, panels, failures):
    figure = plot().figure
    figure.draw_without_rendering()
    assert len(figure.axes) == panels
    shown = " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))
    assert [text for text in (*METHODS[:2], *failures) if text not in shown] == []
    drawn, page = figure.get_tightbbox(), figure.bbox_inches
    assert page.contains(*drawn.min)
    assert page.contains(*drawn.max)
    for panel in figure.axes:
        for labels in (panel.get_xticklabels(), panel.get_yticklabels()):
            boxes = [label.get_window_extent() for label in labels]
            assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))


def test_lollipop_has_a_panel_for_each_value_and_a_colour_for_each_method():
    for panel, n in zip(sc.plot_lollipop(COMPARED, "bias").figure.axes, [200, 20, 50], strict=True):
        assert panel.get_title() == f"n = {n}"
        for i, (points, _, _) in enumerate(panel.containers):
            expected = BIAS[(BIAS["n"] == n) & (BIAS["method"] == METHODS[i])]["value"]
            np.testing.assert_array_equal(points.get_xdata().astype(float), expected)
            assert points.get_ydata().astype(float).round().tolist() == [0, 1, 2, 3]
            assert to_hex(points.get_color()) == to_hex(f"C{i}")


def test_nested_loop_runs_through_the_conditions_in_order(ax):
    sc.plot_nested_loop(COMPARED, "bias", order=["ratio"], ax=ax)
    lines = [line.get_ydata()[::2] for line in ax.lines if len(line.get_ydata()) == 24]
    ordered = BIAS.sort_values(["ratio", "n"], kind="stable")
    for line, method in zip(lines, METHODS, strict=False):
        np.testing.assert_array_equal(line, ordered[ordered["method"] == method]["value"])
    steps = [np.unique(line, return_inverse=True)[1] for line in lines[3:]]
    assert list(zip(*steps, strict=True)) == list(itertools.product(range(2), range(3), range(2)))


def test_bad_calls(ax):
    with pytest.raises(sc.UsageError, match="needs a new figure"):
        sc.plot_lollipop(RESULTS, "bias", facet="n", ax=ax)
    with pytest.raises(sc.UsageError, match="must list parameters"):
        sc.plot_nested_loop(RESULTS, "bias", order=["m"], ax=ax)
    with pytest.raises(sc.UsageError, match="several conditions"):
        sc.plot_nested_loop(RESULTS[:1], "bias", ax=ax)
    with pytest.raises(sc.UsageError, match="tells them apart"):
        sc.plot_lollipop(pd.concat([RESULTS] * 2), "bias", ax=ax)
    with pytest.raises(sc.UsageError, match="240 panels"):
        sc.plot_zip(STUDY.query("n == 50"), **OPTIONS | {"by": ["arm", "ratio", "rep"]})
    with pytest.raises(sc.UsageError, match="no measure 'bais'"):
        sc.plot_lollipop(RESULTS, "bais", ax=ax)
    with pytest.raises(sc.UsageError, match=r"sc\.performance returns"):
        sc.plot_lollipop(FRAME, "bias", ax=ax)
    with pytest.raises(sc.UsageError, match="share a cell"):
        sc.plot_heatmap(RESULTS, "bias", x="n", y="used", ax=ax)
    with pytest.raises(sc.UsageError, match="needs intervals"):
        sc.plot_zip(FRAME, truth=0, estimate="t", ax=ax)
    study = FRAME.copy()
    study.attrs["parameters"] = ["n"]
    with pytest.raises(sc.UsageError, match="one condition"):
        sc.plot_zip(study, truth=0, estimate="t", se="s", ax=ax)
