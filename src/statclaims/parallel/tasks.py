"""What a worker does with a task: a few blocks of one job."""

import contextvars
import importlib
import pickle
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from statclaims.parallel.patches import Inventory, inventory
from statclaims.parallel.pickling import NotSent
from statclaims.parallel.state import (
    Environment,
    Settings,
    noting_variables,
    record_missing_modules,
)
from statclaims.parallel.transfer import Payload
from statclaims.simulation.blocks import Block
from statclaims.simulation.calls import one_thread
from statclaims.simulation.global_generators import LOCK


class Request(NamedTuple):
    """What all the tasks of a wave have in common."""

    payload: Payload  # the job and its `Settings`
    environment: Environment
    libraries: tuple[str, ...]  # modules to import first
    imports_users_code: bool
    known_trees: frozenset[bytes]


class Reply(NamedTuple):
    results: dict[int, Any]  # by block number, up to the first that failed
    failure: str | None = None
    inventory: Inventory | None = None
    variables: tuple[tuple[str, str | None], ...] = ()  # those read, on a cluster
    missing_modules: frozenset[str] = frozenset()  # on a cluster


def run_in_thread(
    job: Any, settings: Settings, context: contextvars.Context, blocks: list[Block]
) -> Reply:
    results: dict[int, Any] = {}

    def run() -> None:
        with ExitStack() as stack:
            settings.enter_for_thread(stack)
            for block in blocks:
                results[block.number] = job(block)

    try:
        context.copy().run(run)
    except Exception as error:
        return Reply(results, _explained(error))
    return Reply(results)


def run_in_process(request: Request, blocks: list[Block]) -> Reply:
    results: dict[int, Any] = {}
    failure = None
    try:
        data = request.payload.fetch()
        with _process.set_up_for(request), ExitStack() as stack:
            try:
                for name in request.libraries:
                    with suppress(Exception):  # then the patch that it explains is reported
                        importlib.import_module(name)
                _run(data, blocks, results, stack)
            except (Exception, NotSent) as error:
                failure = _explained(error)
            modules = inventory(
                request.payload.key, request.imports_users_code, request.known_trees
            )
            variables = tuple(_process.variables.copy().items())
            return Reply(results, failure, modules, variables, frozenset(_process.missing_modules))
    except Exception as error:
        return Reply({}, _explained(error))


def _run(data: bytes, blocks: list[Block], results: dict[int, Any], stack: ExitStack) -> None:
    job = _load(data, stack)
    for block in blocks:
        modules = len(sys.modules)
        try:
            result = job(block)
        except Exception:
            if len(sys.modules) == modules:
                raise
        if len(sys.modules) != modules:
            # A new library has its own settings and BLAS threads, and may have added filters.
            job = _load(data, stack)
            result = job(block)
        if NotSent.last:
            raise NotSent.last
        results[block.number] = result


def _load(data: bytes, stack: ExitStack) -> Any:
    job, settings = pickle.loads(data)
    modules = len(sys.modules)
    _process.apply(settings, stack)
    job.warm_up()
    if len(sys.modules) != modules:
        _process.apply(settings, stack)
    return job


def _explained(error: BaseException) -> str:
    if isinstance(error, NotSent):
        return str(error)
    return "it failed on a worker, but not here:\n" + "".join(traceback.format_exception(error))


class _Process:
    """This worker's state. Threads may share it for one job, and the last to finish restores it."""

    def __init__(self) -> None:
        self.turn = threading.Condition()
        self.stack = ExitStack()
        self.job: object = None
        self.tasks = 0
        self.variables: dict[str, str | None] = {}
        self.missing_modules: set[str] = set()

    @contextmanager
    def set_up_for(self, request: Request) -> Iterator[None]:
        job = request.payload.key, request.environment
        with self.turn:
            self.turn.wait_for(lambda: not self.tasks or self.job == job)
            if not self.tasks:
                self.job, self.variables, NotSent.last = job, {}, None
                self.missing_modules = set()
                with ExitStack() as stack:
                    request.environment.enter(stack)
                    if not request.environment.complete:
                        stack.enter_context(noting_variables(self.variables))
                        stack.enter_context(record_missing_modules(self.missing_modules))
                    self.stack = stack.pop_all()
            self.tasks += 1
        try:
            yield
        finally:
            with self.turn:
                self.tasks -= 1
                self.turn.notify_all()
                if not self.tasks:
                    self.stack.close()

    def apply(self, settings: Settings, threads_stack: ExitStack) -> None:
        settings.enter_for_thread(threads_stack)
        with self.turn, LOCK:  # under which another thread may be recording warnings
            settings.enter_for_process(self.stack)
            self.stack.enter_context(one_thread())


_process = _Process()
