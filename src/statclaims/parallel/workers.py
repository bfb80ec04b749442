"""joblib's workers, as one job sees them: it hands them tasks, and checks what comes back."""

import contextvars
import copy
import importlib.util
import math
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from statclaims.config import current
from statclaims.errors import SimulatorError
from statclaims.parallel import pickling, transfer
from statclaims.parallel.patches import Comparison
from statclaims.parallel.state import MACHINE_VARIABLES, THREAD_VARIABLES, Environment, Settings
from statclaims.parallel.tasks import Reply, Request, run_in_process, run_in_thread
from statclaims.simulation.blocks import Block
from statclaims.simulation.modules import is_users_file

ATTEMPTS = 3  # for a wave in which a worker dies
IDLE_SECONDS = 300  # after which loky's workers exit, unless joblib is configured otherwise


class Unfit(Exception):
    """Workers might not give the rows that this process would. The message says why."""


class _Pool:
    """What outlasts a job."""

    size = 0  # of joblib's process pool
    last_used = -math.inf
    variables: frozenset[str] = frozenset()  # of the environment, that jobs read on a cluster


class Workers:
    """`stack` cleans up after the job."""

    def __init__(self, job: Any, stack: ExitStack) -> None:
        self.job, self.stack = job, stack
        self.backend, configured = get_active_backend()
        try:
            self.count = self.backend.effective_n_jobs(current().n_jobs or configured or -1)
        except Warning as warning:  # joblib's own fallback, under an "error" filter
            raise Unfit(str(warning)) from None
        if self.backend.nesting_level:
            raise Unfit("it is already inside one of joblib's workers")
        self.threads = getattr(self.backend, "uses_threads", False)
        self.remote = type(self.backend).__module__ != joblib.ParallelBackendBase.__module__
        if self.remote and self.count < 2:
            # Or joblib would run the tasks here, whenever a cluster is down to one worker.
            self.backend, self.count = copy.copy(self.backend), 2
            self.backend.effective_n_jobs = lambda n_jobs: 2
        self._sent: tuple[transfer.Payload, bool] | None = None
        self._comparison = Comparison()
        self._libraries: tuple[str, ...] = ()

    def are_running(self) -> bool:
        idle = getattr(self.backend, "backend_kwargs", {}).get("idle_worker_timeout", IDLE_SECONDS)
        warm = _Pool.size == self.count and time.monotonic() - _Pool.last_used < idle
        return self.remote or self.threads or warm

    def run(self, tasks: list[list[Block]]) -> tuple[dict[int, Any], str | None]:
        """Results by block number, and why any are missing. Raises `Unfit` if none can be used."""
        if self.threads:
            context = contextvars.copy_context()
            replies = self._dispatch(run_in_thread, (self.job, Settings.current(), context), tasks)
        else:
            replies = self._on_processes(tasks)
        results = {number: result for r in replies for number, result in r.results.items()}
        return results, next((reply.failure for reply in replies if reply.failure), None)

    def _on_processes(self, tasks: list[list[Block]]) -> list[Reply]:
        """The tasks run again whenever their replies show something more that workers need."""
        while True:
            request = self._request()
            replies = self._dispatch(run_in_process, (request,), tasks)
            if _need_more_variables(request.environment, replies):
                continue
            # A study would otherwise record the `ModuleNotFoundError` as a failed row.
            for name in filter(_is_users_module, {n for r in replies for n in r.missing_modules}):
                raise self.refusal(
                    f"it imports {name} inside a function, which is not sent to workers. Import "
                    "it at the top of the file, with `lazy import` if it loads slowly."
                )
            patches = (self._comparison.first_patch(r.inventory) for r in replies if r.inventory)
            patch = next(filter(None, patches), None)
            if patch is None:
                return replies
            untried = [name for name in patch.unloaded if name not in self._libraries]
            if not untried:
                raise Unfit(f"{patch.name} is patched, or is not the same here as on the workers")
            # A module may change others as it is imported, and will then do so there too.
            self._libraries += tuple(untried)

    def _request(self) -> Request:
        try:
            if self._sent is None:
                pickled = pickling.dumps((self.job, Settings.current()))
                sharing = transfer.shared(pickled.data, self.backend, remote=self.remote)
                self._sent = self.stack.enter_context(sharing), pickled.imports_users_code
            if self.remote:
                environment = Environment.for_cluster(set(_Pool.variables))
            else:
                environment = Environment.for_this_machine()
        except Exception as error:
            reason = f"it cannot be sent to workers ({type(error).__name__}: {error})"
            raise self.refusal(reason) from None
        payload, imports_users_code = self._sent
        known = self._comparison.known()
        return Request(payload, environment, self._libraries, imports_users_code, known)

    def refusal(self, reason: str) -> Exception:
        """For a job that workers cannot run at all, which a cluster's user must mend."""
        if not self.remote:
            return Unfit(reason)
        return SimulatorError(
            f"{self.job} cannot run on the cluster, because {reason}\nIts code and parameters must "
            "be picklable, and the workers need the same libraries and data files."
        )

    def _dispatch(
        self, function: Callable[..., Reply], shared: tuple[Any, ...], tasks: list[list[Block]]
    ) -> list[Reply]:
        for _ in range(ATTEMPTS):
            parallel = joblib.Parallel(
                self.count, self.backend, batch_size=1, pre_dispatch="all", max_nbytes=None
            )
            try:
                replies = parallel(joblib.delayed(function)(*shared, task) for task in tasks)
            except Exception as error:
                death = error
                if type(error).__name__ == "KilledWorker":  # Dask has made its own attempts
                    break
                if not isinstance(error, BrokenExecutor):
                    raise
            else:
                if not (self.remote or self.threads):
                    _Pool.size, _Pool.last_used = self.count, time.monotonic()
                return list(replies)
        raise SimulatorError(
            f"A worker died every time it ran {self.job}. Look for a crash in compiled code, an "
            "exit, or too much memory (cap the rows with block=); n_jobs=1 runs it in this process."
        ) from death


def _is_users_module(name: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # it is loaded, and has no `__spec__`
        return False
    return spec is not None and (spec.origin is None or is_users_file(name, spec.origin))


def _need_more_variables(sent: Environment, replies: list[Reply]) -> bool:
    """Whether workers read a variable that has another value here, and is sent from now on."""
    settled = sent.variables.keys() | THREAD_VARIABLES | MACHINE_VARIABLES
    read = {item for reply in replies for item in reply.variables if item[0] not in settled}
    ours = Environment.for_cluster({name for name, _ in read}).variables
    differing = {name for name, value in read if ours[name] != value}
    _Pool.variables |= differing
    return bool(differing)
