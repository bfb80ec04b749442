"""`check`: one case of a claim, without pytest."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

from statclaims.claiming.cases import Case
from statclaims.claiming.choosing import Choice, check_names
from statclaims.claiming.decorators import Claim
from statclaims.errors import FailedCheck, UsageError
from statclaims.evidence import Evidence
from statclaims.introspection import get_signature
from statclaims.reports.record import Verdict
from statclaims.reports.terminal import meaning_of_one_case


class CheckedCase:
    """What `check` found. It is true if the statement holds at this case.

    Attributes
    ----------
    verdict : {"holds", "refuted", "undecided", "skipped"}
        Of the statement itself, so a twin that does its job is "refuted".
    params : mapping
        The whole case.
    evidence : tuple of Evidence
        One for each assertion that ran.
    """

    def __init__(self, claim: Claim, case: Case, arguments: Mapping[str, Any]) -> None:
        self.verdict: Verdict = case.verdict
        self.params: Mapping[str, Any] = {**arguments, **case.arguments}
        self.evidence: tuple[Evidence, ...] = tuple(entry.evidence for entry in case.entries)
        twin = claim.twin_of is not None
        self._headline = f"{case.verdict}: {'(false twin) ' * twin}{claim.statement}"
        shown = ", ".join(f"{name}={value}" for name, value in case.params.items())
        self._lines = [*[f"Case: {shown}"] * bool(shown), *case.notes]
        if case.exception and not isinstance(case.exception, FailedCheck):
            self._lines.append(str(case.exception) or "A plain assert failed.")
        if shown:
            self._lines += meaning_of_one_case(case.verdict, twin=twin, domain=claim.domain)

    def __bool__(self) -> bool:
        return self.verdict == "holds"

    def __repr__(self) -> str:
        return "\n\n".join(["\n".join([self._headline, *self._lines]), *map(repr, self.evidence)])

    def _repr_html_(self) -> str:
        lines = "".join(f'<p style="white-space:pre-wrap">{escape(s)}</p>' for s in self._lines)
        tables = "".join(evidence._repr_html_() for evidence in self.evidence)
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self._headline)}</b></p>{lines}{tables}</div>"
        )


def check(claim: Callable[..., Any], case: str = "", /, **params: Any) -> CheckedCase:
    """Run one case of a claim, and return its verdict and evidence.

    Parameters that you leave out take their typical values, and those that you give may lie
    outside the claim's domain. A refutation is a result, while an error in the test is raised.

    Parameters
    ----------
    claim : test function
        Your own, or one from `statclaims.course`.
    case : str, optional
        Parameters as a report prints them, such as "law=Normal(mean=1.5, sd=2.0)".
    **params
        Parameters as values, and any other arguments of the test, such as its fixtures.

    Returns
    -------
    CheckedCase

    Examples
    --------
    >>> import statclaims as sc
    >>> from hypothesis import given, strategies as st
    >>> coin = sc.simulator(lambda rng, reps, *, p: rng.random(reps) < p)
    >>> @sc.claim("A coin that is nearly fair lands heads at most 60% of the time.")
    ... @given(p=st.floats(0.45, 0.55))
    ... def test_coin(p):
    ...     sc.assert_probability(coin(p=p), at_most=0.6)
    >>> sc.check(test_coin).verdict, sc.check(test_coin, p=0.9).verdict
    ('holds', 'refuted')
    """
    spec = getattr(claim, "statclaim", None)
    if not isinstance(spec, Claim):
        raise UsageError(
            f"{claim!r} is not a claim. Give a function decorated with @sc.claim, or one of the "
            'course, as in sc.course("sample-mean-unbiased").'
        )
    if not isinstance(case, str):
        raise UsageError(f"Name the parameter that is to be {case!r}, as in sc.check(claim, n=10).")
    arguments = other_arguments(claim, params)
    drawn = {name: value for name, value in params.items() if name not in arguments}
    if not hasattr(spec.test, "hypothesis"):
        check_names([*drawn, *filter(None, [case])], list(arguments))
    choice: Any = Choice(case, drawn)
    once = dataclasses.replace(spec, replay=choice, closer=None, search=None, raised=None)
    try:
        once.verify(claim, (claim.__self__,) if inspect.ismethod(claim) else (), arguments)
    except BaseException as error:
        ended = once.search.decisive if once.search else None
        if error is not once.raised or (ended and ended.verdict in ("error", "interrupted")):
            raise
    assert once.search
    return CheckedCase(spec, once.search.tried[0], arguments)


def other_arguments(claim: Callable[..., Any], params: dict[str, Any]) -> dict[str, Any]:
    """Those that pytest would supply: `@given` leaves only these in the test's signature."""
    signature = get_signature(claim).parameters.values()
    named = [p for p in signature if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if missing := [p.name for p in named if p.default is p.empty and p.name not in params]:
        raise UsageError(
            f"{claim.__name__} takes {', '.join(missing)} from pytest, so there is no typical "
            f"value. Give one, as in sc.check(claim, {missing[0]}=...)."
        )
    return {p.name: params[p.name] for p in named if p.name in params}
