"""The numbers that are set against a false statement."""

from statclaims.reports import wording
from tests.reports.records import case, check, claim

GAP = check(
    verdict="refuted",
    kind="distribution",
    quantity="largest gap",
    target=[0, 0],
    estimate=0.1,
    interval=[0.002, 0.2],
    component=[1],
)


def erratum(fresh):
    return claim("law", "refuted", counterexample=case(GAP, verdict="refuted"), fresh=fresh)


def test_a_rounded_interval_leaves_out_the_zero_that_it_refuted():
    assert wording.fresh_evidence(erratum(None)) == (
        "The largest gap at [1] lies in [0.0020, 0.20]. Claimed: equals 0."
    )


def test_a_quantile_is_set_against_the_laws_own():
    numbers = {"y": [0.464], "low": [0.46], "high": [0.468], "least": [0.5623], "most": [0.5623]}
    chart = {"kind": "distribution", "y_label": "10% quantile", "series": [{"name": "r"} | numbers]}
    assert wording.fresh_evidence(erratum({"reps": 40000, "charts": [chart]})) == (
        "The 10% quantile of “r” is 0.464 (95% interval 0.460 to 0.468), from 40,000 fresh "
        "replications. Claimed: equals 0.5623."
    )
