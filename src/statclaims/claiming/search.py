"""The search of a claim's domain: its examples, its last failure, new cases, then shrinking.

Refuting a mean takes many rows, so the search does it once. It stops at a case that merely looks
wrong, shrinks that on glances at a few rows, and then runs the simplest case in full.
"""

import contextlib
from collections.abc import Callable
from typing import Any

from statclaims import config
from statclaims.assertions.engine.stopping import CLEARED_MISS
from statclaims.budget import Account
from statclaims.claiming.cases import Case, run_case
from statclaims.claiming.choosing import Choice, is_address, whole_case
from statclaims.claiming.closer import Closer, closer_look
from statclaims.claiming.domain import Domain, Input, Stop
from statclaims.claiming.memory import Memory
from statclaims.claiming.notation import written
from statclaims.config import PROFILES, current
from statclaims.errors import Refuted, Undecided, UsageError
from statclaims.parallel.progress import Progress
from statclaims.simulation.identity import Identity, identify

SHRINK_STEPS = 25  # cases run to simplify a refutation: about as many as a search has
GLANCE_FACTOR = 2  # times the rows that showed the first case wrong; it shows half that error
# A small budget pays for few cases, and Hypothesis's first are its simplest. So what is left of it
# goes on glances at more, and this many at least. Each costs about a tenth of a case.
SCOUTED_CASES = 3
MOST_EXHAUSTED = 3  # cases that may use up max_reps, each at great cost, before the search stops


class Search:
    """`tried` lists the cases that count, and `extra` those run to shrink, confirm or recall."""

    def __init__(self, progress: Progress, *, twin: bool) -> None:
        self.progress, self.twin = progress, twin
        self.tried: list[Case] = []
        self.extra: list[Case] = []
        budget = current().budget
        self.account = None if budget is None else Account(budget, cases=progress.cases)
        self._final: Case | None = None  # the case that ended the search
        self._shrinks = not twin or PROFILES[current().profile].shrinks_twins
        self._misled = False  # a case looked wrong and was not, so all now run in full
        self._found: list[Case] = []  # the first case that looked wrong, and each simpler one
        self._steps = self._scouted = 0
        self._known: dict[Identity, Case] = {}
        self._glanced: dict[Identity, Case] = {}

    @property
    def decisive(self) -> Case | None:
        """The case that the claim takes its verdict from. None if it holds."""
        undecided = [case for case in self.tried if case.verdict == "undecided"]
        undecided.sort(key=lambda case: case.is_empty)
        failed = [case for case in undecided if not case.set_aside]
        if self._final and not (self._final.verdict == "skipped" and failed):
            return self._final
        held = any(case.verdict == "holds" for case in self.tried)
        return next(iter(failed if failed or held else undecided), None)

    def run_once(self, test: Callable[[], object]) -> None:
        """For a claim without `@given`."""
        __tracebackhide__ = True
        self._count(self._run(Input(test, {}), **self._in_full()))

    def replay(self, domain: Domain, choice: str | Choice, closer: str | None) -> None:
        """Run one case: at an address, or with the parameters that were chosen."""
        __tracebackhide__ = True
        choice = Choice(choice) if isinstance(choice, str) else choice
        place = choice.text if is_address(choice.text) else whole_case(domain, choice)
        settings = {"closer": closer} if closer else {}
        if (case := self._run_at(domain, place, settings, **self._in_full())) is None:
            if isinstance(place, dict):
                place = ", ".join(f"{name}={written(value)}" for name, value in place.items())
            raise UsageError(
                f"The case {place!r} fails an assume() in the test. Give values that meet it."
            )
        case.address = choice.text
        self._count(case)

    def run(self, domain: Domain, memory: Memory, *, seed: str, kept: dict[str, Any]) -> None:
        """`kept` holds the settings to remember with a failure."""
        __tracebackhide__ = True
        self._try_examples(domain)
        if self._final:
            return
        self._try_remembered(domain, memory, kept)
        earlier = self.decisive
        if not self._final:
            self._try_new(domain, seed)
        if not self._final:
            self._look_again(domain)
        case = self.decisive
        if case is None:
            memory.forget()
        elif case.address.startswith("blob:") and case.verdict not in ("skipped", "interrupted"):
            if case is not earlier and not case.notes_complete:
                case.notes[:0] = domain.strategy_notes(case.address)
            # A finer profile or a larger budget is a fair cure for an undecided case.
            memory.keep(case.address, {} if case.verdict == "undecided" else kept | case.settings)

    def _count(self, case: Case) -> None:
        self.tried.append(case)
        self.progress.next_case()
        if self.account and not case.set_aside:
            self.account.has_verdict = True
        if case.verdict not in ("holds", "undecided"):
            self._final = case

    def _in_full(self) -> dict[str, Any]:
        """The purpose of a case that stands alone, with a budget of its own."""
        return {"account": self.account and self.account.anew()}

    def _among_others(self) -> dict[str, Any] | None:
        """The purpose of one case of many; None if the budget does not run to it."""
        if self.account and not self.account.begin_case():
            return None
        return {"account": self.account, "sets_aside": True}

    def _run(self, given: Input, settings: dict[str, Any] | None = None, **why: Any) -> Case:
        __tracebackhide__ = True
        if closer := (settings or {}).get("closer"):
            why["closer"] = iter(Closer.parse(closer).resolutions())
        return run_case(given, settings or {}, runs_on=not self.twin, **why)

    def _run_at(
        self, domain: Domain, place: str | dict[str, Any], settings: dict[str, Any], **why: Any
    ) -> Case | None:
        """None if the test rejects the case."""
        __tracebackhide__ = True
        found = []

        def visit(given: Input) -> None:
            __tracebackhide__ = True
            found.append(self._run(given, settings, **why))
            found[0].notes_complete = True

        domain.replay(visit, place)
        return found[0] if found else None

    def _run_again(
        self, domain: Domain, case: Case, *, sets_aside: bool = False, **settings: Any
    ) -> Case | None:
        """In full. None if its strategies do not repeat themselves."""
        __tracebackhide__ = True
        with contextlib.suppress(UsageError):
            return self._run_at(
                domain, case.address, settings, sets_aside=sets_aside, **self._in_full()
            )
        return None

    def _try_examples(self, domain: Domain) -> None:
        """Each is run, whatever is left of a budget."""
        __tracebackhide__ = True
        examples = domain.examples()
        self.progress.cases += len(examples)
        if self.account:
            self.account.cases += len(examples)
        for address, expected in examples:
            why = self._among_others() or {"account": self.account, "sets_aside": True}
            if self._final or (case := self._run_at(domain, address, {}, **why)) is None:
                continue
            if expected and case.verdict == "holds":
                case.verdict = "error"
                case.exception = AssertionError("This @example is marked xfail, but it passed.")
            elif (
                expected and case.verdict != "interrupted" and isinstance(case.exception, expected)
            ):
                self.extra.append(case)
                continue
            self._count(case)

    def _try_remembered(self, domain: Domain, memory: Memory, kept: dict[str, Any]) -> None:
        """A mended case does not count, so that the run is as it would be with no memory."""
        __tracebackhide__ = True
        if (recalled := memory.recall()) is None:
            return
        address, found_with = recalled
        settings = {n: v for n, v in found_with.items() if n in (*kept, "budget", "closer")}
        account = self.account and self.account.anew()
        if self.account and "budget" in settings:
            recorded = config.checked_settings(budget=settings.pop("budget"))["budget"]
            account = self.account.limit_replay(recorded)
        with (
            contextlib.suppress(UsageError),  # the domain has changed
            config.settings(budget=account and account.budget),
        ):
            if case := self._run_at(domain, address, settings, sets_aside=True, account=account):
                undecided = case.verdict == "undecided" and not (case.set_aside or found_with)
                if undecided or case.verdict in ("refuted", "error", "interrupted"):
                    case.recalled = True
                    self._count(case)
                else:
                    self.extra.append(case)

    def _try_new(self, domain: Domain, seed: str) -> None:
        __tracebackhide__ = True
        cases = self.progress.cases - len(domain.examples())
        domain.generate(self._looks_wrong, seed=seed, cases=cases)
        if not self._found or (self._final and self._final.verdict != "refuted"):
            return
        self.progress.cases = self.progress.cases_done + 1
        first, simplest = self._found[0], self._found[-1]
        again = None if simplest is self._final else self._run_again(domain, simplest)
        if again and again.verdict in ("refuted", "interrupted"):
            (self.extra if self._final else self.tried).append(again)
            self._final = again
            return
        self.extra += filter(None, [again])
        if self._final:  # the first case was refuted outright
            return
        if simplest is not first:
            again = self._run_again(domain, first)
        elif again:
            self.extra.pop()
        if again:
            self._count(again)
            self._known |= {key: again for key, case in self._known.items() if case is first}
        if not self._final:  # only a rare event made it look wrong, and others may look so too
            self._known = {key: case for key, case in self._known.items() if case is not first}
            self._misled, self._found, self._steps = True, [], 0
            self.progress.cases = cases + len(domain.examples())
            self._try_new(domain, seed)

    def _looks_wrong(self, given: Input) -> bool:
        __tracebackhide__ = True
        if self._found:
            return self._still_looks_wrong(given)
        if sum(map(_exhausted, self.tried)) >= MOST_EXHAUSTED:
            raise Stop
        identity = identify(given.params)
        if (case := self._known.get(identity)) is None:
            if (why := self._among_others()) is None:
                return self._scout(given)
            case = self._run(given, screening=self._shrinks and not self._misled, **why)
            if not (given.interactive or identity.unreadable):
                self._known[identity] = case
            (self.extra.append if case.suspected else self._count)(case)
        if case.verdict == "refuted" and self._shrinks:
            self._found.append(case)
        elif self._final:
            raise Stop
        return case.verdict == "refuted"

    def _scout(self, given: Input) -> bool:
        __tracebackhide__ = True
        self._scouted += 1
        assert self.account
        spent = self._scouted > SCOUTED_CASES and self.account.is_spent
        if self.decisive or self._misled or spent:
            raise Stop
        case = self._run(given, glance=1, screening=True)
        self.account.charge(case.calls)
        if case.verdict in ("error", "interrupted"):
            self._count(case)
            raise Stop
        self.extra.append(case)
        self._found += [case] if case.verdict == "refuted" else []
        return case.verdict == "refuted"

    def _still_looks_wrong(self, given: Input) -> bool:
        """One step of shrinking."""
        __tracebackhide__ = True
        identity = identify(given.params)
        if (case := self._known.get(identity) or self._glanced.get(identity)) is None:
            if self._steps >= SHRINK_STEPS or not self._shrinks:
                raise Stop
            self._steps += 1
            case = self._run(given, glance=max(GLANCE_FACTOR * self._found[0].rows, 1))
            self.extra.append(case)
            if not (given.interactive or identity.unreadable):
                self._glanced[identity] = case
        # Little displaces a refutation, but a twin must not pass with an error in it.
        if case.verdict == "interrupted" or (case.verdict == "error" and self.twin):
            self._final = case
            self.tried = self.tried or [case]
            raise Stop
        if case.verdict == "refuted":
            self._found.append(case)
        return case.verdict == "refuted"

    def _look_again(self, domain: Domain) -> None:
        """Rerun a case that was excluded, and one that leans as the others do."""
        __tracebackhide__ = True
        shares = self.account.shares if self.account else []
        share_count = len(shares)
        if (decisive := self.decisive) is None or decisive.set_aside:
            self._recheck_excluded(domain)
        if not self.decisive and (look := closer_look(self.tried)):
            again = self._run_again(domain, look[0], closer=str(look[1]))
            # A plain `assert` on the evidence may fail only because that is finer, or undecided.
            refuted = again and isinstance(again.exception, Refuted)
            if again and (refuted or again.verdict in ("error", "interrupted")):
                self._count(again)
            elif again:
                self.extra.append(again)
        if self._scouted:  # a replay of the whole claim would spend these shares on new cases
            del shares[share_count:]

    def _recheck_excluded(self, domain: Domain) -> None:
        """Run the excluded case that agrees least in full, if no case held or it may be false.

        Under a budget, its share may have been too small to show that.
        """
        __tracebackhide__ = True
        excluded = (case for case in self.tried if case.set_aside and not case.is_empty)
        case = max(excluded, key=_get_miss, default=None)
        if case is None:
            return
        is_only_hope = self.decisive is not None and not self._scouted
        is_doubtful = self.account and (not self._scouted or _get_miss(case) > CLEARED_MISS)
        if not (is_only_hope or is_doubtful):
            return
        if again := self._run_again(domain, case, sets_aside=not is_only_hope):
            if again.set_aside or (again.verdict == "holds" and self._scouted):
                self.extra.append(again)
                return
            self.tried.remove(case)
            self.extra.append(case)
            self._count(again)


def _get_miss(case: Case) -> float:
    """Return the standard errors by which an excluded case is on the wrong side."""
    leans = (entry.lean for entry in case.entries if entry.set_aside and entry.lean)
    return max((float(lean.z_scores.max()) for lean in leans), default=0)


def _exhausted(case: Case) -> bool:
    error = None if case.set_aside else case.exception
    return isinstance(error, Undecided) and error.evidence.reps >= current().max_reps
