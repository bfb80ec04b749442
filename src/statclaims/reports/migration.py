"""Bringing the results of an earlier release up to today's record."""

import re
from typing import Any

from statclaims.reports.record import separate_ids

# How release 0.1 worded each kind of quantity: what came before its first subject and its second.
_WORDINGS = {
    "probability": ("probability of ", " minus probability of "),
    "mean": ("mean of ", " minus mean of "),
    "variance": ("variance of ", None),
    "covariance": ("covariance of ", " and "),
    "distribution": ("largest gap between the CDFs of ", " and "),
    "quantile": ("-quantile of ", None),
}
_FOLDERS = re.compile(r"""(?<![^\s'"(=])(?:/|[A-Z]:\\)(?:[\w.@+~-]+[/\\])+""")
_INTERPRETER = re.compile(r"^(?:/\S+|'.+?') -m ")


def migrate(results: Any) -> None:
    """Add the fields that a valid record lacks, and mend what release 0.1 wrote wrongly."""
    separate_ids(results["claims"])
    for claim in results["claims"]:
        for name in ("domain", "correction", "traceback"):
            claim.setdefault(name, "")
        claim.setdefault("pictures", [])
        claim.setdefault("fresh", None)
        claim["message"] = _FOLDERS.sub("", claim["message"])
        claim["replay"] = _INTERPRETER.sub("python -m ", claim["replay"])
        for case in filter(None, [*claim["cases"], claim["counterexample"]]):
            case.setdefault("notes", [])
            case.setdefault("set_aside", False)
            for check in case["checks"]:
                check.setdefault("rarest", None)
                check.setdefault("resolution_in_sd", None)
                if not {"kind", "subjects"} <= check.keys():
                    check["kind"], check["subjects"] = _kind_and_subjects(check)


def _kind_and_subjects(check: Any) -> tuple[str, list[str]]:
    for kind, (opening, joint) in _WORDINGS.items():
        level, found, rest = check["quantity"].partition(opening)
        if found and (not level or kind == "quantile"):
            certain = kind == "probability" and check["target"] == [1, 1]
            return "always" if certain else kind, rest.split(joint, 1) if joint else [rest]
    return "", []
