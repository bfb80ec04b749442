"""Results records to render: the stored one, hand-built ones, and arbitrary ones."""

import itertools
from pathlib import Path

from hypothesis import strategies as st

from statclaims.reports.reading import read_results
from statclaims.reports.record import Verdict, blank_claim

# Written by the first release from every_outcome.py. Later releases must open it as it is.
STORED = Path(__file__).with_name("format-1.json")
AWKWARD = "<script>alert(1)</script> | $x$ *y* _z_ a_bc [a](b) &amp; \\ \"'> ~~平均~~ # {{ 7*7 }}"


def stored():
    return read_results(STORED)


def run_of(*claims, **fields):
    return stored() | {"syllabus": [], "claims": list(claims)} | fields


def claim(id, verdict="holds", **fields):
    base = blank_claim(id, f"Statement {id}.", f"test_it.py::{id}")
    return base | {"verdict": verdict, "message": "", "topic": "Topic"} | fields


def check(**fields):
    return {
        "verdict": "holds",
        "kind": "probability",
        "subjects": ["covers(n=3)"],
        "quantity": "probability of covers(n=3)",
        "relation": "equals",
        "target": [0.9, 0.9],
        "estimate": 0.91,
        "interval": [0.88, 0.93],
        "resolution": 0.01,
        "reps": 1000,
        "exact": True,
        "rarest": None,
        "resolution_in_sd": 0.02,
        "component": [],
        "note": "",
    } | fields


def case(*checks, verdict="holds", notes=(), set_aside=False, **params):
    fields = {"notes": list(notes), "set_aside": set_aside, "checks": list(checks)}
    return {"params": params, "verdict": verdict} | fields


def written_in(text):
    """A run with `text` in every field that a user can fill."""
    bad = case(
        check(verdict="refuted", quantity=text, subjects=[text], note=text),
        verdict="refuted",
        notes=[text],
        **{text: text},
    )
    fields = dict.fromkeys(["statement", "topic", "explanation", "message", "test_source"], text)
    fields |= dict.fromkeys(["domain", "correction", "traceback"], text)
    fields |= {
        "source": [f"{text}: {text}"],
        "tags": [text, "erratum", "coverage"],
        "replay": "pytest <i>",
        "cases": [bad],
        "counterexample": bad,
        "simulator_sources": {text: text},
        "figures": [{"caption": text, "svg": "", "error": text}],
    }
    return run_of(
        claim(text, "error", **fields),
        claim("twin", "refuted", twin_of=text, **fields),
        profile=text,
        syllabus=[{"course": text, "title": text, "reason": text}],
        code_coverage=[{"path": f"{text}/a.py", "statements": 2, "covered": 1}],
    )


def picture(caption):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200"/>'
    return {"caption": caption, "svg": svg, "error": ""}


def course():
    """Three topics of eight claims. Each has a twin and two parts, so most statements are true."""
    found = []
    for topic, number in itertools.product("ABC", range(8)):
        name = f"{topic.lower()}{number}"
        for id, verdict, relation in [
            (name, "holds", {}),
            (f"{name}-twin", "refuted", {"twin_of": name}),
            (f"{name}-part", "holds", {"part_of": name}),
            (f"{name}-rest", "holds", {"part_of": name}),
        ]:
            tried = case(check(verdict=verdict), verdict=verdict, n="3")
            fields = {
                "topic": f"Topic {topic}",
                "domain": f"the domain of {id}",
                "explanation": f"The reason for {id}.",
                "source": f"Stats: Slide {topic}",
                "figures": [picture(f"The picture of {id}.")],
                "cases": [tried],
                "counterexample": tried if verdict == "refuted" else None,
                "replay": f"pytest -k '{id}'",
                "test_source": f"def test_{name}(): ...",
                "simulator_sources": {"covers": "def covers(): fit()", "fit": "def fit(): ..."},
            }
            found.append(claim(id, verdict, **fields, **relation))
    slides = [{"course": "Stats", "title": f"Slide {topic}", "reason": None} for topic in "ABC"]
    return run_of(*found, syllabus=slides)


verdicts = st.sampled_from(Verdict.__args__)
_numbers = st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 1)
_pairs = st.lists(_numbers, min_size=2, max_size=2)
checks = st.builds(
    check,
    verdict=st.sampled_from(["holds", "refuted", "undecided"]),
    relation=st.sampled_from(["equals", "within", "above", "below"]),
    target=_pairs,
    estimate=_numbers,
    interval=_pairs,
    resolution=_numbers,
)
_cases = st.builds(
    lambda found, v, aside: case(*found, verdict=v, set_aside=aside),
    st.lists(checks, max_size=3),
    verdicts,
    st.booleans(),
)
_relatives = st.sampled_from([None, "a", "b", "absent"])
claims = st.builds(
    claim,
    st.sampled_from(["a", "b", "c[1]", "c[2]"]),
    verdicts,
    twin_of=_relatives,
    part_of=_relatives,
    tags=st.lists(st.sampled_from(["coverage", "miscoverage", "erratum"]), max_size=2),
    cases=st.lists(_cases, max_size=3),
    counterexample=st.none() | _cases,
)
runs = st.lists(claims, max_size=4, unique_by=lambda c: c["id"]).map(lambda found: run_of(*found))
