from math import sqrt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

import statclaims as sc

# With a truth of 2, "a" errs by −1, 0, 1, 4 and "b" by −1, 1, −1, 1.
TABLE = pd.DataFrame(
    {
        "method": list("aaaabbbb"),
        "rep": [0, 1, 2, 3] * 2,
        "t": [1.0, 2, 3, 6, 1, 3, 1, 3],
        "s": [1.0, 1, 1, 2] * 2,
    }
)
Z = stats.norm.ppf(0.975)
# For "a": var(t) = 14/3, mean(s²) = 7/4, var(s²) = 9/4; var(t) of "b" = 4/3, and ρ² = 2/7.
BY_HAND = {
    "bias": (1, sqrt(14 / 3) / 2),
    "relative_bias": (0.5, sqrt(14 / 3) / 4),
    "empirical_se": (sqrt(14 / 3), sqrt(7 / 9)),
    "mse": (4.5, sqrt(59) / 2),
    "model_se": (sqrt(7) / 2, sqrt(9 / 112)),
    "model_se_error": (100 * (sqrt(3 / 8) - 1), 100 * sqrt(3 / 8) * sqrt(9 / 196 + 1 / 6)),
    "coverage": (0.75, sqrt(3) / 8),
    "debiased_coverage": (0.75, sqrt(3) / 8),
    "power": (0.75, sqrt(3) / 8),
    "width": (2 * Z * 1.25, 2 * Z / 4),
    "relative_precision": (-500 / 7, 400 / 7 * sqrt(5 / 21)),
}


def measure(frame, **options):
    return sc.performance(frame, **{"truth": 2, "estimate": "t"} | options)


def test_every_measure_on_a_table_worked_by_hand():
    result = measure(TABLE, se="s", reference={"method": "b"})
    assert list(result) == ["method", "measure", "value", "mcse", "used", "failed"]
    a, b = (result[result["method"] == m].set_index("measure") for m in "ab")
    assert list(a.index) == list(BY_HAND)
    np.testing.assert_allclose(a[["value", "mcse"]], list(BY_HAND.values()))
    assert b.loc["relative_precision", ["value", "mcse"]].tolist() == [0, 0]
    assert b.loc[["coverage", "power"], "value"].tolist() == [1, 0.25]


def test_limits_in_place_of_standard_errors():
    frame = TABLE[:4].assign(low=[-np.inf, 2.5, 2.5, 5], high=[2, 4, 3, np.inf])
    shares = measure(frame, interval=("low", "high")).set_index("measure")["value"]
    assert shares[4:].to_dict() == {
        "coverage": 0.25,
        "debiased_coverage": 0.5,
        "power": 0.75,
        "width": np.inf,
    }
    narrow = measure(TABLE[:4], se="s", level=0.5).set_index("measure")["value"]
    assert narrow["coverage"] == 0.25


def test_failed_rows_are_counted_and_unpaired():
    lost = pd.DataFrame({"method": list("aabbc"), "rep": [4, 5, 4, 5, 0], "s": [1, None, 1, 1, 1]})
    frame = pd.concat([TABLE, lost.assign(t=[np.inf, 1, 7, 9, None])]).convert_dtypes()
    result = measure(frame, se="s", reference={"method": "b"})
    a, c = (result[result["method"] == m] for m in "ac")
    np.testing.assert_allclose(a[["value", "mcse"]], list(BY_HAND.values()))
    assert set(zip(a["used"], a["failed"], strict=True)) == {(4, 2)}
    assert set(zip(c["used"], c["failed"], strict=True)) == {(0, 1)}
    assert c["value"].isna().all()


@settings(max_examples=15)
@given(order=st.permutations(range(8)), shift=st.integers(-(10**9), 10**9))
def test_order_and_a_shift_of_each_rows_truth_change_nothing(order, shift):
    truth = 2 + shift * TABLE["rep"]
    moved = TABLE.assign(t=TABLE["t"] + truth - 2, truth=truth).iloc[order]
    options = {"se": "s", "reference": {"method": "b"}}

    def tidy(result):
        result = result[~result["measure"].isin(["power", "relative_bias"])]
        return result.sort_values(["method", "measure"], ignore_index=True)

    for given_truth in ("truth", truth, moved["truth"].tolist()):
        found = measure(moved, truth=given_truth, **options)
        assert_frame_equal(tidy(found), tidy(measure(TABLE, **options)))


def test_groups_default_to_a_studys_parameters_and_keep_missing_keys():
    constant = sc.simulator(lambda rng, reps, *, c: np.full(reps, c or 0.0))
    result = sc.performance(sc.study(constant, {"c": [3, None]}, reps=2), truth=0, estimate="value")
    assert result[result["measure"] == "bias"]["value"].tolist() == [3, 0]
    assert result[result["measure"] == "relative_bias"]["value"].isna().all()


def values(result, name, column="value"):
    return result[result["measure"] == name][column].tolist()


def normals(rng, *, n, mu=0):
    return rng.normal(mu, size=n)


def t_test(x):
    test = stats.ttest_1samp(x, 0)
    low, high = test.confidence_interval(0.9)
    spread = {"se": stats.sem(x), "df": test.df, "low": low, "high": high}
    return {"t": x.mean(), "p": test.pvalue, **spread}


def test_t_intervals_and_p_values_agree_with_scipys():
    frame = sc.study(normals, {"n": [3, 9], "mu": 1}, methods={"t": t_test}, reps=60)
    options = {"truth": 1, "se": "se", "level": 0.9}
    expected = measure(frame, interval=("low", "high"), **options)
    assert_frame_equal(measure(frame, df="df", **options), expected)
    assert_frame_equal(measure(frame[:60], df=2, **options), expected[:10])
    assert_frame_equal(measure(frame, df=np.inf, **options), measure(frame, **options))
    tests_only = sc.performance(frame, p_value="p", level=0.9)
    assert tests_only["value"].tolist() == values(expected, "power")


def test_a_p_value_at_the_level_rejects_and_takes_the_place_of_the_interval():
    frame = TABLE[:4].assign(p=[0.1, 0.11, 0.5, None])
    result = measure(frame, se="s", p_value="p", level=0.9)
    assert values(result, "power") == [1 / 3]
    assert set(result["failed"]) == {1}


@pytest.mark.filterwarnings("default:invalid value encountered in log:RuntimeWarning")
def test_methods_are_kept_apart_unasked_and_compared_where_both_worked():
    def fussy(x):
        if x[0] < 0:
            np.log(x[0])
        return {"t": np.median(x) / float(1 / int(x[1] < 0.5))}

    methods = {"mean": lambda x: {"t": x.mean()}, "fussy": fussy}
    frame = sc.study(normals, {"n": [3, 9]}, methods=methods, reps=80)
    result = measure(frame, truth=0, reference="mean")
    assert list(result) == ["n", "method", "measure", "value", "mcse", "used", "failed", "warned"]
    for n in (3, 9):
        x, own = (
            sc.simulator(normals, batched=False)(n=n).sample(80, rng=1),
            result[result["n"] == n],
        )
        shared = x[x[:, 1] < 0.5]
        ratio = shared.mean(axis=1).var() / np.median(shared, axis=1).var()
        np.testing.assert_allclose(
            values(own, "bias"), [x.mean(), np.median(shared, axis=1).mean()]
        )
        np.testing.assert_allclose(values(own, "relative_precision"), [0, 100 * (ratio - 1)])
        assert values(own, "bias", "failed") == [0, 80 - len(shared)]
        assert values(own, "bias", "warned") == [0, (x[:, 0] < 0).sum()]
    merged = frame.merge(pd.DataFrame({"n": [3, 9], "truth": 0}))
    for same in (frame, merged):
        assert_frame_equal(measure(same, by="n"), measure(frame))
    assert set(measure(frame, by=[])["used"]) == {frame["t"].count()}


def test_an_output_called_method_is_no_group():
    adaptive = sc.simulator(lambda rng, reps: {"t": (u := rng.random(reps)), "method": u > 0.5})
    assert set(measure(sc.study(adaptive, {}, reps=30))["used"]) == {30}


def test_a_value_that_a_method_never_gives_is_no_failure():
    frame = TABLE.assign(s=[None] * 4 + [1, 1, 1, None], p=[0.01] * 4 + [None] * 4)
    result = measure(frame, se="s", p_value="p")
    assert values(result, "bias", "failed") == [0, 1]
    np.testing.assert_array_equal(values(result, "coverage"), [np.nan, 1])
    np.testing.assert_array_equal(values(result, "power"), [1, np.nan])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimate": "theta"}, "The columns are"),
        ({"estimate": "method"}, "column of numbers"),
        ({"truth": [1, 2]}, "one for each row"),
        ({"truth": None}, "finite number"),
        ({"by": ["shape"]}, "by='shape'"),
        ({"level": 95}, "between 0 and 1"),
        ({"se": "negative"}, "negative"),
        ({"interval": ("t", "negative")}, "lower limit above"),
        ({"interval": "t"}, "two columns"),
        ({"reference": ["b"]}, "a column and its value"),
        ({"estimate": None}, "estimate=None must name"),
        ({"df": 3}, "needs se="),
        ({"se": "s", "df": 0}, "positive number"),
        ({"se": "s", "df": "negative"}, "positive number"),
        ({"p_value": "t"}, "outside 0 to 1"),
        ({"reference": {"method": "z"}}, "The choices are"),
        ({"reference": {"method": "b"}, "rep": "id"}, "numbers the data sets"),
        ({"reference": {"method": "b"}, "rep": "s"}, "repeats within a group"),
    ],
)
def test_bad_calls(options, message):
    with pytest.raises(sc.UsageError, match=message):
        measure(TABLE.assign(negative=-1), **options)
