"""One assertion, from its simulations to its evidence."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from statclaims import ledger, purpose
from statclaims.assertions.engine.deciding import Outcome, Run, glance
from statclaims.assertions.engine.reading import Values
from statclaims.assertions.engine.sampling import Sampler
from statclaims.assertions.engine.settling import OVERRUN_STEP, BudgetedRun
from statclaims.assertions.engine.stopping import StoppingRule
from statclaims.assertions.engine.wording import evidence_of
from statclaims.assertions.statistic import RowFault, Rows, Statistic
from statclaims.budget import FEWEST_ROWS, Account, Allowance
from statclaims.config import PROFILES, Profile, current, seed_in_force
from statclaims.errors import Refuted, SimulatorError, Undecided, UsageError
from statclaims.evidence import Evidence, Kind
from statclaims.guards import guard
from statclaims.parallel.progress import watching
from statclaims.rules.decision import SequentialTest
from statclaims.simulation import global_generators
from statclaims.simulation.calls import one_thread
from statclaims.simulation.describing import describe
from statclaims.simulation.simulators import Simulator
from statclaims.simulation.values import ComplexShape
from statclaims.simulation.views import Simulation, check_pairing

__tracebackhide__ = True  # pytest shows the user's line instead

# The least rows of a glance. Batched ones are cheap, and find cases that are only a little wrong.
GLANCE_ROWS = {"batched": 30_000, "one at a time": 256, "budget": 48}
PILOT_SHARE = 1 / 8  # of a budget's rows, at most
SMALLEST_PILOT = 32
FORECAST_ROWS = 64  # fewer say less of what is left than the profile does
# The quantities that take a complex number's real and imaginary parts as two components.
COMPLEX_KINDS = ("mean", "variance", "quantile", "distribution", "dominance", "independence")
_CLOSER_SEED = 2**64  # added to the seed of a closer look, whose rows must be fresh


@dataclass
class Check:
    """What an assertion asks.

    `build` makes its statistic from a row's shape, the first rows and the profile. If the statistic
    depends on those rows' values, `pilot_rows` says how many it wants, and they are not judged.
    Pictures draw what is `claimed`: its `Targets`, a SciPy law, or the chances of some labels.
    """

    kind: Kind
    claimed: Any
    sims: list[Simulation]
    values: Values
    build: Callable[[tuple[int, ...], Rows, Profile], Statistic]
    pilot_rows: int = 0
    paired: bool = True
    fields: dict[str, Any] = field(default_factory=dict)  # of its evidence
    relation: str = ""  # to a reference that is `claimed`, if it is not equality

    def __post_init__(self) -> None:
        for sim in self.sims:
            require_simulation(sim)


def require_simulation(sim: Any) -> None:
    if isinstance(sim, Simulator):
        raise UsageError(f"{sim} has no parameters yet. Call it first, as in f(n=10) or f().")
    if not isinstance(sim, Simulation):
        raise UsageError(
            f"An assertion needs a simulation, not {describe(sim)}: it draws as many rows as "
            "its verdict takes. Decorate the function with @sc.simulator, and call it."
        )


def decide(check: Check) -> Evidence:
    """The evidence, if the check holds or its claim goes on without it. Otherwise it raises."""
    try:
        with global_generators.preserving():
            if meter := purpose.current().meter:
                return meter(check)
            entry = _Assertion(check).run()
    except (SimulatorError, UsageError) as error:
        # The fault is not in our frames, and its cause keeps the simulator's.
        raise error.with_traceback(None) from error.__cause__
    evidence = entry.evidence
    if evidence.verdict == "holds" or entry.set_aside:
        return evidence
    raise (Refuted if evidence.verdict == "refuted" else Undecided)(evidence)


class _Assertion:
    def __init__(self, check: Check) -> None:
        self.check, self.config, self.asked = check, current(), purpose.current()
        self.profile, self.seed = PROFILES[self.config.profile], seed_in_force()
        self.closer = next(self.asked.closer, None) if self.asked.closer else None
        if self.closer:
            self.profile = self.profile._replace(share=self.closer)
            self.seed += _CLOSER_SEED
        budget = None if self.asked.glance else self.config.budget
        self.account = self.asked.account
        if self.account is None or self.account.budget != budget:
            self.account = None if budget is None else Account(budget)
        self.allowance: Allowance | None = None
        self.running: Run | None = None
        self.rule: StoppingRule | None = None
        self.pilot_follows_budget, self.guard_check_count = False, 0
        self.started = time.monotonic()

    def run(self) -> ledger.Entry:
        check = self.check
        with watching(check.sims[0]) as progress:
            sampler = self.sampler = Sampler(
                check.sims, check.values, self.seed, paired=check.paired
            )
            if self.account:
                reserve = sum(guard.usual_extra_rows(g.source) for g in sampler.guards)
                self.allowance = self.account.allowance(
                    tuple(sampler.guards), width=len(sampler.guards), reserve=reserve
                )
            progress.follow(lambda: sampler.drawn, self._rows_left)
            try:
                with one_thread():
                    outcome = self._outcome()
                    while self._extend_allowance(outcome):
                        sampler.restart()
                        outcome = self._outcome()
                return self._post(outcome)
            except RowFault as fault:
                raise SimulatorError(f"{sampler.reader} {fault}") from None
            except purpose.Suspected as suspicion:
                suspicion.calls = sampler.calls
                raise
            except KeyboardInterrupt as interrupt:
                if self.running and self.running.catch_up():
                    self._keep_estimate(interrupt, self.running)
                raise
            finally:
                if self.account:
                    self.account.charge(sampler.calls)
                    self.account.shares.append(self._share() or 0)

    def _outcome(self) -> Outcome:
        check, sampler, config = self.check, self.sampler, self.config
        if self.asked.glance:
            sampler.unguard()
        pilot = sampler.pilot(self._pilot_rows)
        assert sampler.reader.shape is not None
        if isinstance(sampler.reader.shape, ComplexShape) and check.kind not in COMPLEX_KINDS:
            raise UsageError(
                f"{sampler.reader} has complex rows, for which this quantity could be read in "
                "several ways. Test the part that you mean, such as .map(np.real) or .map(np.abs)."
            )
        statistic = check.build(sampler.reader.shape, pilot, self.profile)
        sources = [sampler.reader.sources[i] for i in sampler.reader.source_of]
        check_pairing(check.sims, sources, statistic.targets.labels)
        test = SequentialTest(
            false_fail_rate=config.false_fail_rate,
            # Under a budget it has two ways to hold: in the usual way, or when its share is spent.
            false_pass_rate=config.false_pass_rate / (2 if self.allowance else 1),
            comparisons=statistic.comparisons,
            strict=statistic.strict,
        )
        run = self.running = Run(sampler, statistic, test)
        only_pilot = check.pilot_rows and sampler.drawn >= config.max_reps
        if only_pilot or not check.pilot_rows:
            sampler.rewind()
        if self.asked.glance:
            style = "batched" if sampler.batched else "one at a time"
            least = GLANCE_ROWS[style if config.budget is None else "budget"]
            return glance(
                run, sampler.drawn * bool(check.pilot_rows) + max(self.asked.glance, least)
            )

        def check_guards(*, refuting: bool = True) -> None:
            self.guard_check_count += 1
            sampler.check(statistic, pilot, refuting=refuting)

        rule = self.rule = StoppingRule(run, check_guards, has_budget=self.allowance is not None)
        if self.allowance:
            is_extensible = not self.pilot_follows_budget
            outcome = BudgetedRun(rule, self.allowance, is_extensible=is_extensible).decide()
        else:
            outcome = rule.advance() or rule.finish()
        if outcome is None or (only_pilot and not outcome.counterexample):
            run.state.test.withdraw_refutation()
            outcome = Outcome("undecided", run.state)
        if not (outcome.confirmed_count and self.guard_check_count):
            check_guards(refuting=outcome.verdict == "refuted" and not outcome.counterexample)
        return outcome

    def _pilot_rows(self) -> float:
        wanted, allowance = self.check.pilot_rows, self.allowance
        if self.asked.glance:
            return min(wanted, max(self.asked.glance * PILOT_SHARE, SMALLEST_PILOT))
        if allowance is None or wanted * PILOT_SHARE <= SMALLEST_PILOT:
            return wanted if allowance is None else min(wanted, SMALLEST_PILOT)
        if self.sampler.kept >= SMALLEST_PILOT:
            self.pilot_follows_budget = True
            allowance.fix(self.sampler.drawn)
            allowance.extend(max(allowance.rows, min(2 * FEWEST_ROWS, allowance.affordable_rows)))
        return max(min(wanted, allowance.rows * PILOT_SHARE), SMALLEST_PILOT)

    def _extend_allowance(self, outcome: Outcome) -> bool:
        """Extend an allowance that was too small, if it sized the pilot and more is affordable.

        The run then starts again, since a replay sizes its pilot by the final allowance.
        """
        allowance = self.allowance
        if not (allowance and self.pilot_follows_budget):
            return False
        row_count = max(outcome.needed_rows, OVERRUN_STEP * allowance.rows)
        if is_affordable := row_count <= allowance.affordable_rows:
            allowance.extend(row_count)
        return is_affordable

    def _rows_left(self) -> float | None:
        if self.asked.glance:
            return 0
        rule, rows = self.rule, None
        if rule and (
            rule.run.statistic.targets.resolution is not None or self.sampler.drawn >= FORECAST_ROWS
        ):
            rows = rule.forecast_rows()
        if self.allowance:
            return max(min(self.allowance.rows_left(self.sampler.drawn), rows or np.inf), 0)
        return rows

    def _share(self) -> int | None:
        """The budget with which this assertion alone would stop where it did."""
        if (allowance := self.allowance) is None:
            return None
        return (
            allowance.calls_for(self.sampler.drawn)
            if allowance.calls is None
            else max(allowance.calls, 1)
        )

    def _post(self, outcome: Outcome) -> ledger.Entry:
        check, run = self.check, self.running
        assert run is not None
        about = {
            "kind": check.kind,
            "subjects": tuple(map(str, check.sims)),
            "params": dict(check.sims[0].params),
            "seed": self.seed,
            "replayable": self.sampler.seeded,
            "budget": self._share(),
        }
        with np.errstate(all="ignore"):
            evidence = evidence_of(run, outcome, **about | check.fields)
            constraints, lean = outcome.state.constraints, None
            if outcome.too_costly:
                miss = run.statistic.compute_miss(outcome.state)
                lean = ledger.Lean(np.array([miss]), constraints.evalues.count)
            elif self.asked.in_claim and run.statistic.poolable:
                lean = ledger.Lean(constraints.z_scores(), constraints.evalues.count)
        unneeded = self.asked.glance or (self.closer and outcome.verdict == "undecided")
        entry = ledger.Entry(
            evidence,
            false_fail_rate=self.config.false_fail_rate
            + guard.FALSE_ALARM_RATE * len(self.sampler.guards) * max(self.guard_check_count, 1),
            calls=self.sampler.calls,
            simulators=tuple(sim._call.function for sim in check.sims),
            set_aside=bool(unneeded or (outcome.too_costly and self.asked.sets_aside)),
            lean=lean,
            seconds=time.monotonic() - self.started,
        )
        ledger.post(entry)
        return entry

    def _keep_estimate(self, interrupt: KeyboardInterrupt, run: Run) -> None:
        run.state.test.withdraw_refutation()
        reason = "It was interrupted."
        if self.rule and self.rule.refutation:
            reason = "It looked wrong, and was interrupted while that was being confirmed."
        entry = self._post(Outcome("undecided", run.state, reason))
        interrupt.evidence = entry.evidence  # type: ignore[attr-defined]
        interrupt.add_note(f"The estimate so far:\n{entry.evidence}")
