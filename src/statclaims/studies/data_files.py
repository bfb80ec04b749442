"""The files that a simulator reads, as an audit hook lists them, and their digests."""

import contextlib
import functools
import hashlib
import itertools
import os
import site
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

MAX_PATH_LENGTH = 4096
MAX_JOIN_DEPTH, MAX_JOIN_COUNT = 3, 20_000  # of a path's parts, and of paths tried at one depth
_CALLERS = ("statclaims.simulation.", "statclaims.studies.methods")  # these call users' functions

type Accesses = dict[str, bool]  # by absolute path, whether it was opened for writing
_accesses: ContextVar[Accesses | None] = ContextVar("file_accesses", default=None)


class FileRecord(NamedTuple):
    digest: str
    is_opened: bool  # False if the code only names it: compiled code may open it, or nothing


@contextlib.contextmanager
def record_accesses() -> Iterator[Accesses]:
    """Collect the files that simulators and methods open in this context."""
    _install_hook()
    accesses: Accesses = {}
    token = _accesses.set(accesses)
    try:
        yield accesses
    finally:
        _accesses.reset(token)


def get_accesses() -> Accesses | None:
    return _accesses.get()


def merge_accesses(accesses: Accesses, others: Accesses) -> None:
    accesses |= {path: accesses.get(path, False) or writes for path, writes in others.items()}


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or (accesses := _accesses.get()) is None:
        return
    if isinstance(arguments[0], str | bytes | os.PathLike) and _is_simulating(sys._getframe(1)):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_CREAT)
        merge_accesses(accesses, {os.path.abspath(os.fsdecode(arguments[0])): bool(writes)})


def _is_simulating(frame: FrameType | None) -> bool:
    """Whether the caller is a user's function, and neither an import nor the harness."""
    while frame:
        module_name = str(frame.f_globals.get("__name__"))
        if module_name.startswith(("statclaims.", "importlib.", "linecache")):
            return module_name.startswith(_CALLERS)
        frame = frame.f_back
    return False


@functools.cache
def _get_system_directories() -> tuple[str, ...]:
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    libraries = [path for path in libraries if path != sys.prefix]  # which Windows lists
    return tuple(os.path.join(path, "") for path in [*libraries, "/dev", "/proc", "/sys"])


def _find_named_files(strings: Iterable[str]) -> list[str]:
    """Return the files whose path is one of `strings`, or a few joined, as in `DATA / "x.h5"`."""
    names = sorted(name for name in strings if 0 < len(name) < MAX_PATH_LENGTH)
    paths, found = list(map(os.path.abspath, names)), set[str]()
    scripts = [path for path in paths if path.endswith(".py")]  # such as `__file__`
    paths += [str(parent) for script in scripts for parent in Path(script).parents[:2]]
    for _ in range(MAX_JOIN_DEPTH + 1):
        found.update(path for path in paths if not path.endswith(".py") and os.path.isfile(path))
        pairs = itertools.product(dict.fromkeys(filter(os.path.isdir, paths)), names)
        paths = [os.path.abspath(os.path.join(*p)) for p in itertools.islice(pairs, MAX_JOIN_COUNT)]
    return sorted(found)


class DataFiles:
    """The input files of one run, by their paths relative to the store, so that both can move.

    A file that the run writes is not an input. One that is edited during the run keeps the digest
    that it had when it was first read.
    """

    def __init__(self, directory: Path, strings: Iterable[str]) -> None:
        self.directory, self._start_ns = directory.resolve(), time.time_ns()
        self._digests: dict[str, str | None] = {}
        self._named = _find_named_files(strings)

    def compute_digest(self, path: str) -> str | None:
        """Return the digest of a regular file that this run has not modified, and else None."""
        path = os.path.normpath(self.directory / path)
        if path not in self._digests:
            self._digests[path] = None
            if os.path.isfile(path) and not self._is_modified(path):
                with contextlib.suppress(OSError), open(path, "rb") as file:
                    self._digests[path] = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        return self._digests[path]

    def _is_modified(self, path: str) -> bool:
        try:
            return self._start_ns < os.stat(path).st_mtime_ns <= time.time_ns()
        except OSError:
            return True

    def list_records(self) -> dict[str, FileRecord | None]:
        """Return a record for each file that was opened or named, or None if it is no input."""
        accesses, records = get_accesses() or {}, {}
        for path in dict.fromkeys([*self._named, *accesses]):
            if not path.startswith(_get_system_directories()):
                is_output = accesses[path] if path in accesses else self._is_modified(path)
                digest = None if is_output else self.compute_digest(path)
                record = FileRecord(digest, path in accesses) if digest else None
                records[self._make_relative(path)] = record
        return records

    def _make_relative(self, path: str) -> str:
        try:
            return Path(os.path.relpath(path, self.directory)).as_posix()
        except ValueError:  # on another drive
            return path
