import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statclaims.reports import captions, charts, digits, wording
from statclaims.reports.tried import tried_picture
from tests.reports.records import case, check, claim


def chart(x, y, claimed=None, kind="mean"):
    ends = {"low": y, "high": y, "least": claimed or y, "most": claimed or y}
    series = [{"name": "error", "y": y, **ends}]
    labels = {"x_label": "n", "y_label": kind}
    return {"kind": kind, "relation": "equals", "x": x, "series": series, **labels}


def points(path):
    return [(int(x), int(y)) for x, y in re.findall(r"(-?\d+) (-?\d+)", path)]


@pytest.mark.parametrize("values", [[0, 2, 4], [1, 100, 10_000]])
def test_points_and_curve_stand_at_their_ticks(values):
    drawn = charts.layout(chart(values, values))
    across, up = ({float(text): at for at, text in t} for t in (drawn.x_ticks, drawn.y_ticks))
    scale = charts.SIDE / 100
    expected = [(round(scale * across[v]), round(scale * (100 - up[v]))) for v in values]
    assert points(drawn.series[0].dots) == points(drawn.series[0].claimed) == expected


numbers = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(st.tuples(numbers, st.none() | numbers, st.none() | numbers), min_size=1, max_size=5),
    st.sampled_from(["mean", "probability", "rate", "histogram"]),
)
def test_any_numbers_stay_in_the_frame_under_ticks_that_differ(rows, kind):
    x, y, claimed = map(list, zip(*sorted(rows, key=lambda row: row[0]), strict=True))
    drawn = charts.layout(chart(x, y, claimed, kind))
    assert all(0 <= end <= charts.SIDE for dot in points(drawn.series[0].dots) for end in dot)
    assert len({label for _, label in drawn.y_ticks}) == len(drawn.y_ticks) > 0


def test_the_cases_tried_are_drawn_against_a_parameter_in_real_units():
    cases = [case(check(estimate=y), n=n, law="Normal()") for n, y in [("9", 0.92), ("3", 0.88)]]
    picture = tried_picture(claim("a", cases=cases))
    [drawn] = picture["charts"]
    assert (drawn["x_label"], drawn["x"], drawn["series"][0]["y"]) == ("n", [3, 9], [0.88, 0.92])
    assert captions.observed(picture) == "somewhere from 88% to 93%"


@pytest.mark.parametrize(
    ("found", "shown"),
    [
        ((0.875, 0.0312, 1.0), ("0.9", "0", "1.0")),
        ((0.95012, 0.94521, 0.95503), ("0.950", "0.945", "0.956")),
        ((0.03, math.ulp(0), 0.2), ("0.03", ">0", "0.20")),
        ((123456.789, 123400.0, 123513.0), ("123460", "123400", "123520")),
        ((2.5, 2.5, 2.5), ("2.5", "2.5", "2.5")),
        ((1.23456, -math.inf, math.inf), ("1.23", "−∞", "∞")),
    ],
)
def test_an_estimate_has_the_digits_that_its_interval_supports(found, shown):
    assert digits.estimate(*found) == shown


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e6))
def test_a_printed_interval_contains_the_real_one(value, reach):
    _, *ends = digits.estimate(value, value - reach, value + reach)
    low, high = (float(end.replace("−", "-").strip("≈<>")) for end in ends)
    slack = 1e-13 * (abs(value) + reach)
    assert low - slack <= value - reach < value + reach <= high + slack


def test_the_ends_of_a_narrow_range_differ():
    narrow = check(relation="within", target=[0.12105, 0.12115], resolution=0.01)
    assert wording.numbers(narrow).claimed == "between 0.12105 and 0.12115"


def test_edge_cases_of_floating_point_are_not_spelt_out():
    assert wording.rounded("(5e-324, -1.4641e-234, 0.123456, '0.123456')") == (
        "(≈0, ≈0, 0.1235, '0.123456')"
    )


@given(st.floats(-1e3, 1e3), st.floats(1e-7, 1), st.floats(1e-3, 10))
def test_a_printed_interval_leaves_out_the_target_that_it_refutes(target, gap, width):
    low = target + gap
    shown = digits.estimate(low + width, low, low + 2 * width, apart_from=[target])[1]
    assert float(shown.replace("−", "-")) > target


def test_long_ticks_are_thinned_until_they_fit():
    drawn = charts.layout(chart([1e9 - 0.01, 1e9 + 0.01], [1.0, 2.0]))
    assert 0 < sum(len(label) for _, label in drawn.x_ticks) <= 1.2 * charts.TICK_LETTERS
