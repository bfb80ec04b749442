"""Frames that come from CSV files, spreadsheets and `pd.concat`."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from pandas.testing import assert_frame_equal

import statclaims as sc

ROWS = "0,1,1.5,0.9\n1,1,0.5,1.1\n2,1,,\n0,2,-0.75,0.8\n1,2,-1.25,1.2\n2,2,-1,1.3\n"
CSV = "rep,method,b,se\n" + ROWS


def read_csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def measure_performance(frame, **options):
    return sc.performance(frame, **{"truth": 0, "estimate": "b", "se": "se"} | options)


def get_biases(frame, **options):
    return measure_performance(frame, **options).query("measure == 'bias'")["value"].tolist()


def build_frame(name, labels):
    """Return biases of +1 and -1 under two labels, with `rep` running through both."""
    estimates = [1.5, 0.5, 1, -0.75, -1.25, -1]
    return pd.DataFrame({"rep": range(6), name: np.repeat(labels, 3), "b": estimates, "se": 1})


@pytest.mark.parametrize("name", ["Method", "METHOD", " method "])
def test_the_method_column_is_found_in_any_case(name):
    frame = build_frame(name, ["a", "b"])
    assert get_biases(frame) == get_biases(frame.assign(n=5), by="n") == [1, -1]
    assert get_biases(frame.assign(rep=[0, 1, 2] * 2), reference="b") == [1, -1]


@pytest.mark.parametrize("labels", [["a", "b"], [10, 20], [0.1, 0.2], [True, False], ["a", None]])
@pytest.mark.parametrize("order", [range(6), [4, 0, 2, 5, 1, 3], range(5)], ids=str)
def test_another_column_of_labels_needs_by(labels, order):
    frame = build_frame("arm", labels).iloc[list(order)]
    for variant in (frame, frame.drop(columns="rep"), frame.set_index("arm")):
        with pytest.raises(sc.UsageError, match=r"'arm' would be pooled.*by="):
            measure_performance(variant)
    with pytest.raises(sc.UsageError, match="'arm' would be pooled"):
        measure_performance(frame.assign(method="ols"), reference="ols")
    assert len(get_biases(frame, by="arm")) == 2
    assert len(get_biases(frame, by=[])) == 1


def test_other_outputs_are_no_labels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 3)).round(2), columns=["b", "intercept", "z"])
    frame = frame.assign(se=1, rep=range(500), path=[f"{index}.csv" for index in range(500)])
    frame = frame.assign(df=frame["b"].gt(0).map({True: 9}), error=["singular", None] * 250)
    assert get_biases(frame) == pytest.approx([frame["b"].mean()])


def test_a_truth_series_is_aligned_or_refused():
    parts = [pd.DataFrame({"b": [truth - 1.0, truth + 1], "se": 1}) for truth in (0, 8)]
    frame, truth = pd.concat(parts), pd.Series([0, 0, 8, 8])
    for rows, ambiguous in [
        (frame, truth),
        (frame[1:], truth),
        (frame, truth.set_axis([1, 0] * 2)),
    ]:
        with pytest.raises(sc.UsageError, match=r"cannot be aligned.*to_numpy"):
            measure_performance(rows, truth=ambiguous)
    assert get_biases(frame, truth=truth.to_numpy()) == [0]
    assert get_biases(frame, truth=truth.set_axis(frame.index)) == [0]
    assert get_biases(frame.set_axis(list("aabb")), truth=pd.Series({"b": 8, "a": 0})) == [0]
    assert get_biases(frame.reset_index(drop=True)[::-1], truth=truth) == [0]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CSV + ",,,\n" * 3, {}),
        (CSV.replace("0,2", ",,,\n0,2"), {}),
        (CSV + " , , , \n" * 2, {"dtype": {"b": str}, "skipinitialspace": True}),
        ((CSV + ",,,\n" * 2).replace("\n", ",,\r\n"), {}),
        ((CSV + ",,,\n" * 2).replace(",", ";").replace(".", ","), {"sep": ";", "decimal": ","}),
        (CSV.replace("2,1,,", "2,1, ,#N/A"), {}),
    ],
)
def test_blank_rows_and_cells_are_ignored(text, options):
    frame, expected = read_csv(text, **options), measure_performance(read_csv(CSV), reference=1)
    assert expected["failed"].tolist()[0] == 1
    original = frame.copy()
    for truth in (0, np.zeros(len(frame)), pd.Series(0, frame.index)):
        assert_frame_equal(measure_performance(frame, reference=1, truth=truth), expected)
    assert_frame_equal(measure_performance(frame.assign(t=0), reference=1, truth="t"), expected)
    for variant in (frame.drop(columns="rep"), frame.set_index("rep")):
        assert_frame_equal(measure_performance(variant), measure_performance(read_csv(CSV)))
    assert_frame_equal(frame, original)


def test_a_zip_plot_ignores_blank_rows():
    figure = sc.plot_zip(read_csv(CSV + ",,,\n" * 2), truth=0, estimate="b", se="se").figure
    assert len(figure.axes) == 2
    plt.close(figure)


def test_an_empty_row_of_a_frame_without_labels_has_failed():
    assert set(measure_performance(read_csv("b,se\n1,1\n,\n2,1\n,\n"))["failed"]) == {2}


@pytest.mark.parametrize("code", [0, 1, np.int64(1), 1.0])
def test_a_reference_may_be_a_numeric_code(code):
    frame = read_csv(CSV).eval("method = method - 1")
    expected = measure_performance(frame, reference={"method": code})
    assert_frame_equal(measure_performance(frame, reference=code), expected)


DATES = pd.Series(pd.date_range("2024-01-01", periods=6))


@pytest.mark.parametrize(
    "values",
    [
        DATES,
        DATES.dt.tz_localize("UTC"),
        DATES.dt.date,
        DATES.dt.to_period("D"),
        DATES.astype("category"),
        DATES.astype("timestamp[ns][pyarrow]"),
        DATES - DATES[0],
        pd.Series([1.5, 2, 3, 4, 5, datetime.datetime(2024, 5, 1)]),
        pd.Series([1j] * 6),
        pd.Series(["1,5"] * 6),
        pd.Series(["1.5", "#DIV/0!"] * 3),
    ],
    ids=lambda values: str(values.dtype),
)
def test_values_that_are_not_real_numbers_are_refused(values):
    frame = read_csv(CSV).assign(other=values)
    for argument in ("estimate", "se", "truth"):
        with pytest.raises(sc.UsageError, match=f"{argument}='other' must be a column of numbers"):
            measure_performance(frame, **{argument: "other"})
    for truth in (values, values.to_numpy(), values.iloc[-1]):
        with pytest.raises(sc.UsageError, match="truth="):
            measure_performance(frame, truth=truth)
