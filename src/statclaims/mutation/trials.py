"""Trying mutants: a fork imports one in place of its file, and runs the claims that reach it."""

import os
from collections import defaultdict
from collections.abc import Callable, Generator
from functools import partial
from importlib.machinery import SourceFileLoader
from types import CodeType

import pytest

from statclaims.mutation.baseline import Setup, Test
from statclaims.mutation.forks import Channel, Finished, Job, Task, limit_time, run_tasks
from statclaims.mutation.mutants import Key, Mutant
from statclaims.mutation.sessions import Session, ended, first_failure
from statclaims.mutation.workspaces import Workspaces
from statclaims.reports.mutants_record import Outcome

# A claim's limit, from its time without a mutant. A closer look at a true claim costs five times.
TIME_FACTOR, SPARE_SECONDS = 10, 5.0


def try_mutants(
    mutants: list[Mutant],
    tests: list[Test],
    setup: Setup,
    workspaces: Workspaces,
    earlier: dict[Key, str],
    found: Callable[[Mutant, Outcome, str], None],
) -> None:
    """Tell `found` each outcome and its claim. `earlier` has the claims that caught them before."""
    catchers: dict[tuple[str, str], set[str]] = defaultdict(set)

    def task(mutant: Mutant) -> Task:
        nearby = catchers[mutant.key.path, mutant.key.function]
        reaching = [t for t in tests if not t.lines[mutant.key.path].isdisjoint(mutant.statement)]
        reaching.sort(
            key=lambda t: (t.claim != earlier.get(mutant.key), t.claim not in nearby, t.seconds)
        )
        outcome, claim = yield from _trial(mutant, reaching, tests, setup.seed)
        nearby.add(claim)
        found(mutant, outcome, claim)

    run_tasks(map(task, mutants), workspaces, jobs=setup.jobs, memory=setup.memory)


def _trial(
    mutant: Mutant, reaching: list[Test], tests: list[Test], seed: int
) -> Generator[Job, Finished, tuple[Outcome, str]]:
    """A fork for each test file, as in the baseline, so that Hypothesis makes the same cases."""
    for file in dict.fromkeys(test.file for test in reaching):
        known = [test for test in tests if test.file == file]
        order = [test.node for test in reaching if test.file == file]
        finished = yield partial(_run, mutant, known, order, seed)
        failure = first_failure(finished.messages)
        if finished.code not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            failure = failure or ended(file, finished.code)  # while importing
        if failure:
            return failure.outcome, failure.claim
    return "survived" if reaching else "unreached", ""


def _run(mutant: Mutant, known: list[Test], order: list[str], seed: int, channel: Channel) -> int:
    _import_instead(mutant)
    return _Trial(channel, seed, known, order).run([known[0].file], "--tb=no")


def _limit(usual_seconds: float) -> None:
    limit_time(TIME_FACTOR * usual_seconds + SPARE_SECONDS)


def _import_instead(mutant: Mutant) -> None:
    """Under whatever name its file is imported. No bytecode of it is read or written."""
    target, get_code = os.path.realpath(mutant.key.path), SourceFileLoader.get_code

    def mutated_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if os.path.realpath(loader.path) == target:
            return compile(mutant.source, loader.path, "exec", dont_inherit=True)
        return get_code(loader, name)

    SourceFileLoader.get_code = mutated_code  # type: ignore[assignment, method-assign]


class _Trial(Session):
    def __init__(self, channel: Channel, seed: int, known: list[Test], order: list[str]) -> None:
        super().__init__(channel, seed)
        self.seconds, self.order = {test.node: test.seconds for test in known}, order
        self.import_seconds = known[0].import_seconds

    def run_pytest(self, arguments: list[str]) -> int:
        _limit(self.import_seconds)
        return super().run_pytest(arguments)

    def choose(self, items: list[pytest.Item]) -> list[pytest.Item]:
        by_node = {item.nodeid: item for item in items}
        # A mutant can change the parameters in a test's id.
        renamed = [item for item in items if item.nodeid not in self.seconds]
        return [by_node[node] for node in self.order if node in by_node] + renamed

    def run_test(self, item: pytest.Item) -> int:
        _limit(self.seconds.get(item.nodeid, max(self.seconds.values())))
        return super().run_test(item)
