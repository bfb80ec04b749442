"""Running jobs in forks of this process, so that none pays for imports or sees another's state."""

import contextlib
import os
import pickle
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from statclaims.mutation.workspaces import Workspaces

WALL_FACTOR = 30  # a job that sleeps for ever uses no CPU; no machine in use is this much slower


class Channel(NamedTuple):
    """A job's own folder. What it sends there outlasts its being killed."""

    folder: Path

    def send(self, message: Any) -> None:
        with (self.folder / "messages").open("ab") as file:
            file.write(pickle.dumps(message))

    def received(self) -> list[Any]:
        messages = []
        cut_short = contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError)
        with cut_short, (self.folder / "messages").open("rb") as file:
            while True:
                messages.append(pickle.load(file))
        return messages


class Finished(NamedTuple):
    messages: list[Any]
    output: str
    code: int  # negative for a signal


Job = Callable[[Channel], int]
Task = Generator[Job, Finished]  # it yields jobs, one after another, and is sent their ends


def limit_time(cpu_seconds: float) -> None:
    """Have the system end this process after so much more CPU time, even inside compiled code.

    Zero lifts the limit. A fork starts with none.
    """
    for timer, sign, seconds in [
        (signal.ITIMER_PROF, signal.SIGPROF, cpu_seconds),
        (signal.ITIMER_REAL, signal.SIGALRM, WALL_FACTOR * cpu_seconds),
    ]:
        signal.signal(sign, signal.SIG_DFL)
        signal.setitimer(timer, seconds)


def timed_out(code: int) -> bool:
    """Whether a process with this exit code was ended by `limit_time`."""
    return -code in (signal.SIGPROF, signal.SIGALRM)


def fork(job: Callable[[], int]) -> int:
    """Start `job` in a copy of this process, which ends with the code that it returns."""
    sys.stdout.flush()
    sys.stderr.flush()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # see `has_threads`
        pid = os.fork()
    if pid:
        return pid
    code = 1
    try:
        code = job()
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)


def run_forked(job: Callable[[], int]) -> int:
    """Run `job` in a fork and return its exit code, which is negative for a signal."""
    return os.waitstatus_to_exitcode(os.waitpid(fork(job), 0)[1])


def has_threads() -> bool:
    """Return whether a fork would lose threads, native ones included, as Python's warning tells."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        if not (pid := os.fork()):
            os._exit(0)
    os.waitpid(pid, 0)
    return any(warning.category is DeprecationWarning for warning in caught)


def run_tasks(tasks: Iterable[Task], workspaces: Workspaces, *, jobs: int, memory: int) -> None:
    """Run `jobs` tasks at a time. Each job has a workspace, and may allocate `memory` bytes."""
    running: dict[int, tuple[Task, tempfile.TemporaryDirectory[str], Path]] = {}

    def advance(task: Task, finished: Any) -> None:
        with contextlib.suppress(StopIteration):
            job, workspace = task.send(finished), workspaces.acquire()
            scratch = tempfile.TemporaryDirectory(prefix="statclaims-")
            channel = Channel(Path(scratch.name))
            (channel.folder / "output").touch()

            def run_job() -> int:
                workspaces.enter(workspace)
                return _confined(job, channel, memory)

            running[fork(run_job)] = task, scratch, workspace

    def collect() -> None:
        pid, status = os.wait()
        if pid in running:
            task, scratch, workspace = running.pop(pid)
            _kill_group(pid)
            workspaces.release(workspace)
            with scratch as folder:
                output = Path(folder, "output").read_text("utf-8", errors="replace")
                messages = Channel(Path(folder)).received()
            advance(task, Finished(messages, output, os.waitstatus_to_exitcode(status)))

    try:
        for task in tasks:
            advance(task, None)
            while len(running) >= jobs:
                collect()
        while running:
            collect()
    finally:
        for pid, (_, scratch, _) in running.items():
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            _kill_group(pid)
            scratch.cleanup()


def _kill_group(pid: int) -> None:
    """End whatever a job started and left behind."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _confined(job: Job, channel: Channel, memory: int) -> int:
    import resource

    os.setsid()  # so that Ctrl-C reaches only the main process, and never counts as a catch
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    output = os.open(channel.folder / "output", os.O_WRONLY)
    os.dup2(output, 1)
    os.dup2(output, 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # others do not count mapped memory
        most = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = memory if most == resource.RLIM_INFINITY else min(memory, most)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, most))
    return job(channel)
