"""A claim and its search, as entries of the results record."""

import inspect
import math
import sys
from typing import Any

from statclaims.claiming.cases import Case
from statclaims.claiming.decorators import Claim
from statclaims.claiming.pictures.figures import drawn_figure
from statclaims.claiming.pictures.planning import picture_fields
from statclaims.claiming.sources import source_of_test, sources
from statclaims.evidence import Evidence, at_component, row_component
from statclaims.reports import record


def unrun(claims: dict[str, Claim]) -> list[record.Claim]:
    """The records of the claims at these pytest nodes, which they keep if the run is cut off."""
    ids: dict[str, str] = {}  # by node, without parameters
    first: dict[tuple[Claim, str | None], str] = {}  # by claim and class or file, or claim alone
    taken: set[str] = set()
    for node, claim in claims.items():
        place, test, _ = record.split_node(node)
        if test not in ids:
            ids[test] = record.unused_id(claim.id, node, taken)
            first.setdefault((claim, place), ids[test])
            first.setdefault((claim, None), ids[test])

    def id_of(parent: Claim | None, place: str) -> str | None:
        """A parent that two classes inherit is the one in its child's class."""
        if parent is None:
            return None
        return first.get((parent, place)) or first.get((parent, None)) or parent.id

    entries = []
    for node, claim in claims.items():
        place, test, parameters = record.split_node(node)
        entries.append(entry := _described(claim, ids[test] + parameters, node))
        entry["twin_of"], entry["part_of"] = (
            id_of(claim.twin_of, place),
            id_of(claim.part_of, place),
        )
    return entries


def _described(claim: Claim, id: str, node: str) -> record.Claim:
    module = claim.test.__module__
    title = (getattr(sys.modules.get(module), "__doc__", None) or "").strip().partition("\n")[0]
    name = module.rpartition(".")[2].removeprefix("test_").replace("_", " ").capitalize()
    entry = record.blank_claim(id, claim.statement, node)
    entry["source"], entry["tags"] = claim.source, claim.tags
    entry["domain"], entry["correction"] = claim.domain, claim.correction
    entry["topic"] = title.removesuffix(".") or name
    entry["explanation"] = inspect.getdoc(claim.test) or ""
    return entry


def findings(claim: Claim, *, illustrated: bool) -> dict[str, Any]:
    """The fields that the claim's latest search fills in."""
    search = claim.search
    if search is None:
        return {}
    entries = [entry for case in (*search.tried, *search.extra) for entry in case.entries]
    found = {
        "reps": sum(case.calls for case in (*search.tried, *search.extra)),
        "cases": [_case(case) for case in search.tried],
        "counterexample": _case(search.decisive) if search.decisive else None,
    }
    if not illustrated:
        return found
    is_skipped = search.decisive.verdict == "skipped" if search.decisive else not search.tried
    simulators = dict.fromkeys(function for entry in entries for function in entry.simulators)
    return (
        found
        | picture_fields(claim)
        | {
            "test_source": source_of_test(claim.test),
            "simulator_sources": sources(claim.test, simulators),
            "figures": [drawn_figure(draw, claim) for draw in claim.figures if not is_skipped],
        }
    )


def _case(case: Case) -> record.Case:
    return {
        "params": case.params,
        "notes": case.notes,
        "verdict": case.verdict,
        "set_aside": case.set_aside,
        "checks": [_check(entry.evidence) for entry in case.entries],
    }


def _check(evidence: Evidence) -> record.Check:
    def finite(value: float) -> float | None:
        return value if math.isfinite(value) else None

    e = at_component(evidence)
    check: record.Check = {
        "verdict": e.verdict,
        "kind": e.kind,
        "subjects": list(e.subjects),
        "quantity": e.quantity,
        "relation": e.relation,
        "target": list(map(finite, e.target)),
        "estimate": finite(e.estimate),
        "interval": list(map(finite, e.interval)),
        "resolution": finite(e.resolution),
        "resolution_in_sd": e.resolution_in_sd,
        "reps": e.reps,
        "exact": e.exact,
        "rarest": None if e.rarest is None else finite(float(e.rarest)),
        "component": row_component(e),
        "note": e.note,
    }
    if e.suspicious:
        check["suspicious"] = True
    return check
