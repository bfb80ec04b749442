"""The run without mutants: every claim must pass, and we note the lines that each one reaches."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

import coverage
import pytest

from statclaims.errors import UsageError
from statclaims.mutation.forks import Channel, Finished, Task, run_tasks
from statclaims.mutation.preloading import libraries_in_use, preload, preload_harness, warm_up
from statclaims.mutation.sessions import Session, first_failure, name_of
from statclaims.mutation.workspaces import Workspaces


class Setup(NamedTuple):
    seed: int
    jobs: int
    memory: int  # bytes for each fork


class Test(NamedTuple):
    file: str  # relative to the project
    node: str
    claim: str
    seconds: float  # of CPU time
    import_seconds: float  # to start pytest and import its file
    lines: dict[str, set[int]]  # by source file, with those that importing its own file runs


def run_baseline(
    paths: list[str],
    claims: list[str],
    setup: Setup,
    workspaces: Workspaces,
    progress: Callable[[int, int], None],
) -> list[Test]:
    """Each test, with the lines of `paths` that it reaches. `progress` hears of files done."""
    files: list[str] = []
    tests: list[Test] = []
    libraries: list[str] = []
    done: list[str] = []

    def list_files() -> Task:
        finished = yield lambda channel: _Lister(channel, setup.seed).list_files(claims, paths)
        if finished.code == pytest.ExitCode.NO_TESTS_COLLECTED:
            raise UsageError(f"There is no test in {', '.join(claims)}. Name some with --claims.")
        _require_success(finished, setup)
        files.extend(finished.messages[0])
        preload(finished.messages[1], paths)
        warm_up()

    def trace(file: str) -> Task:
        finished = yield lambda channel: _Tracer(channel, setup.seed, paths).trace(file)
        _require_success(finished, setup)
        for message in finished.messages:
            if isinstance(message, Test):
                tests.append(message)
            elif isinstance(message, list):
                libraries.extend(message)
        done.append(file)
        progress(len(done), len(files))

    preload_harness(paths)
    run_tasks([list_files()], workspaces, jobs=1, memory=setup.memory)
    run_tasks(map(trace, files), workspaces, jobs=setup.jobs, memory=setup.memory)
    if not any(lines for test in tests for lines in test.lines.values()):
        raise UsageError(
            f"No test in {', '.join(claims)} imports the code to mutate. Name the right ones with "
            "--claims, and if they import an installed copy, install it with `pip install -e`."
        )
    preload(dict.fromkeys(libraries), paths)
    return sorted(tests, key=lambda test: test.node)


def _require_success(finished: Finished, setup: Setup) -> None:
    failure = first_failure(finished.messages)
    if failure or finished.code:
        what = f"{failure.claim} fails" if failure else "pytest fails"
        raise UsageError(
            f"With no mutant, {what} (quick profile, seed {setup.seed}, at most "
            f"{setup.memory / 2**30:g} GiB). Mend that first, or leave its file out of --claims."
            f"\n\n{failure.message if failure else finished.output.strip()}"
        )


class _Lister(Session):
    def list_files(self, claims: list[str], paths: list[str]) -> int:
        self.paths = list(map(os.path.realpath, paths))
        return self.run(claims, "--tb=short")

    def choose(self, items: list[pytest.Item]) -> list[pytest.Item]:
        self.channel.send(
            [*dict.fromkeys(os.path.relpath(item.path, self.directory) for item in items)]
        )
        self.channel.send(libraries_in_use(self.paths))
        return []


class _Tracer(Session):
    def __init__(self, channel: Channel, seed: int, paths: list[str]) -> None:
        super().__init__(channel, seed)
        self.paths = {path: os.path.realpath(path) for path in paths}
        # Not whole paths, since a folder's name might be read as a pattern.
        endings = [f"*/{os.path.basename(path)}" for path in paths]
        self.coverage = coverage.Coverage(data_file=None, config_file=False, include=endings)
        self.coverage.set_option("run:disable_warnings", ["no-data-collected"])

    def trace(self, file: str) -> int:
        self.coverage.start()
        return self.run([file], "--tb=short")

    def choose(self, items: list[pytest.Item]) -> list[pytest.Item]:
        self.import_seconds = time.process_time()
        return items

    def run_test(self, item: pytest.Item) -> int:
        started = time.process_time()
        code = super().run_test(item)
        seconds = time.process_time() - started
        self.coverage.stop()
        data = self.coverage.get_data()
        lines = {path: set(data.lines(real) or ()) for path, real in self.paths.items()}
        file = os.path.relpath(item.path, self.directory)
        self.channel.send(
            Test(file, item.nodeid, name_of(item), seconds, self.import_seconds, lines)
        )
        self.channel.send(libraries_in_use(list(self.paths.values())))
        return code
