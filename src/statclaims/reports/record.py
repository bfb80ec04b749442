"""The results record: what `results.json` holds. Numbers that are not finite are None."""

import itertools
from typing import Literal, NotRequired, TypedDict

from statclaims.reports.history_record import History
from statclaims.reports.mutants_record import Mutants

FORMAT = 1
# Fields that early files of this format lack. `migration` fills them in.
LATER_FIELDS = {"kind", "subjects", "rarest", "resolution_in_sd", "notes", "set_aside"}
LATER_FIELDS |= {"domain", "correction", "traceback", "pictures", "fresh"}

Verdict = Literal["holds", "refuted", "undecided", "error", "skipped", "interrupted"]


class Check(TypedDict):
    """One assertion's evidence. For vector rows, the numbers are those of `component`."""

    verdict: Verdict
    kind: str
    subjects: list[str]
    quantity: str  # the same in words
    relation: str
    target: list[float | None]
    estimate: float | None
    interval: list[float | None]
    resolution: float | None
    resolution_in_sd: float | None
    reps: int
    exact: bool
    rarest: float | None
    component: list[int]
    note: str
    suspicious: NotRequired[bool]  # it holds, but its rows look wrong, as `note` says


class Case(TypedDict):
    params: dict[str, str]
    notes: list[str]
    verdict: Verdict
    set_aside: bool  # it is undecided, but other cases stand in for it
    checks: list[Check]


class Figure(TypedDict):
    caption: str
    svg: str
    error: str


class Series(TypedDict):
    """Estimates with their 95% intervals, and the claimed range, at each x."""

    name: str
    y: list[float | None]
    low: list[float | None]
    high: list[float | None]
    least: list[float | None]
    most: list[float | None]


class Chart(TypedDict):
    kind: str  # of its assertion, or "histogram", for which x has the middles of the bins
    relation: str
    x_label: str
    y_label: str
    x: list[float] | list[str]
    series: list[Series]


class Picture(TypedDict):
    """Fresh rows along one `parameter`, or at a single case if that is empty."""

    parameter: str
    held: dict[str, str]
    reps: int  # at each point, at least
    charts: list[Chart]


class Claim(TypedDict):
    id: str
    statement: str
    domain: str
    correction: str
    source: str | list[str] | None
    tags: list[str]
    topic: str
    explanation: str
    twin_of: str | None
    part_of: str | None
    node: str
    verdict: Verdict
    message: str
    traceback: str
    seconds: float
    reps: int
    cases: list[Case]
    counterexample: Case | None
    replay: str
    test_source: str
    simulator_sources: dict[str, str]
    figures: list[Figure]
    pictures: list[Picture]
    fresh: Picture | None  # for an erratum, its counterexample measured again


class FalseAlarm(TypedDict):
    bound: float
    assertions: int
    nominal: int


class Slide(TypedDict):
    course: str
    title: str
    reason: str | None


class Environment(TypedDict):
    versions: dict[str, str]
    commit: str | None
    platform: str


class MeasuredFile(TypedDict):
    path: str
    statements: int
    covered: int


class Results(TypedDict):
    format: int
    seed: int
    profile: str
    started: str
    seconds: float
    false_alarm: FalseAlarm
    environment: Environment
    syllabus: list[Slide]
    claims: list[Claim]
    code_coverage: NotRequired[list[MeasuredFile]]
    mutants: NotRequired[Mutants]
    history: NotRequired[History]


def as_expected(claim: Claim) -> bool:
    """Whether a claim holds, or a twin is refuted."""
    return claim["verdict"] == ("holds" if claim["twin_of"] is None else "refuted")


def cut_short(claim: Claim) -> bool:
    return claim["verdict"] in ("skipped", "interrupted")


def failed(claim: Claim) -> bool:
    """Whether a claim ran to its end, and that was not the expected one."""
    return not as_expected(claim) and not cut_short(claim)


def is_aside(case: Case, check: Check | None) -> bool:
    """Whether `check` is one for which its case was set aside."""
    return case["set_aside"] and (check or case)["verdict"] == "undecided"


def split_node(node: str) -> tuple[str, str, str]:
    """A pytest node id's file or class, the id without its `[parameters]`, and those."""
    file, colons, name = node.partition("::")
    name, bracket, parameters = name.partition("[")
    test = file + colons + name
    return test.rpartition("::")[0], test, bracket + parameters


def unused_id(id: str, node: str, taken: set[str]) -> str:
    """`id`, or if that is taken, one that also says where its test is. It joins `taken`."""
    name, bracket, parameters = id.partition("[")
    placed = f"{name}@{split_node(node)[0]}"
    names = itertools.chain([name, placed], (f"{placed}#{n}" for n in itertools.count(2)))
    free = next(new for name in names if (new := name + bracket + parameters) not in taken)
    taken.add(free)
    return free


def separate_ids(claims: list[Claim]) -> None:
    taken: set[str] = set()
    for claim in claims:
        claim["id"] = unused_id(claim["id"], claim["node"], taken)


def blank_claim(id: str, statement: str, node: str) -> Claim:
    """The record of a claim that has not run."""
    return {
        "id": id,
        "statement": statement,
        "domain": "",
        "correction": "",
        "source": None,
        "tags": [],
        "topic": "",
        "explanation": "",
        "twin_of": None,
        "part_of": None,
        "node": node,
        "verdict": "interrupted",
        "message": "The run ended before this claim did.",
        "traceback": "",
        "seconds": 0.0,
        "reps": 0,
        "cases": [],
        "counterexample": None,
        "replay": "",
        "test_source": "",
        "simulator_sources": {},
        "figures": [],
        "pictures": [],
        "fresh": None,
    }
