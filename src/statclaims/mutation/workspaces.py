"""Temporary copies of the project, in which tests run so that they cannot change its files."""

import contextlib
import os
import shutil
import stat
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

from statclaims.errors import UsageError

MAX_PROJECT_BYTES = 2**30
_TOOL_DIRECTORIES = {".git", ".hg", ".jj", ".svn", "node_modules"}
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events that change a directory entry, with the indices of their path arguments.
_ENTRY_EVENTS = {
    "os.link": (1,),
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "shutil.rmtree": (0,),
}


class Workspaces:
    """A snapshot of the working directory in `scratch`, and a copy of it for each running job.

    `read_only` paths, virtual environments and version control data are linked, not copied.
    """

    def __init__(self, scratch: Path, read_only: Sequence[Path]) -> None:
        self._root, self._scratch = Path.cwd(), scratch.resolve()
        self._read_only = {Path(os.path.abspath(path)) for path in read_only}
        self._unprotected: set[Path] = set()
        self._snapshot = self._scratch / "snapshot"
        self._idle: list[Path] = []
        with self._report_copy_errors():
            self._take_snapshot()

    def acquire(self) -> Path:
        """Return a copy that no job is using, with any earlier job's changes undone."""
        with self._report_copy_errors():
            workspace = self._idle.pop() if self._idle else self._create_workspace()
            _synchronise_tree(self._snapshot, workspace)
        return workspace

    def release(self, workspace: Path) -> None:
        self._idle.append(workspace)

    def enter(self, workspace: Path) -> None:
        """Make this process use `workspace` instead of the project, for the rest of its life."""

        def relocate(path: str) -> str:
            if not (os.path.isabs(path) and self._is_protected(real := os.path.realpath(path))):
                return path
            return str(workspace / Path(real).relative_to(self._root))

        os.chdir(workspace)
        sys.path[:] = map(relocate, sys.path)
        for name, value in os.environ.items():
            if name != "HOME":
                os.environ[name] = os.pathsep.join(map(relocate, value.split(os.pathsep)))

        class RelocatingFinder:
            """An editable install may use a finder of its own instead of `sys.path`."""

            @classmethod
            def find_spec(cls, *args: Any) -> ModuleSpec | None:
                finders = sys.meta_path[sys.meta_path.index(cls) + 1 :]
                spec = next(filter(None, (finder.find_spec(*args) for finder in finders)), None)
                if spec and isinstance(spec.loader, SourceFileLoader):
                    spec.origin = spec.loader.path = relocate(spec.loader.path)
                    if locations := spec.submodule_search_locations:
                        spec.submodule_search_locations = list(map(relocate, locations))
                return spec

        sys.meta_path.insert(0, RelocatingFinder)
        sys.addaudithook(self._refuse_write)

    def _refuse_write(self, event: str, args: tuple[Any, ...]) -> None:
        """Raise `PermissionError` if a write reaches the project by link or absolute path."""
        if event in _ENTRY_EVENTS:
            entries = (os.path.split(os.fsdecode(args[index])) for index in _ENTRY_EVENTS[event])
            paths = [os.path.join(os.path.realpath(parent), name) for parent, name in entries]
        elif event == "os.truncate" or (event == "open" and args[2] & _WRITE_FLAGS):
            paths = [] if isinstance(args[0], int) else [os.path.realpath(os.fsdecode(args[0]))]
        else:
            return
        for path in filter(self._is_protected, paths):
            raise PermissionError(
                f"Mutants run in a copy of the project, and may not change {path}. Use a path "
                "relative to the working directory or to __file__, outside --read-only."
            )

    def _is_protected(self, real_path: str) -> bool:
        path = Path(real_path)
        return path.is_relative_to(self._root) and not any(
            map(path.is_relative_to, self._unprotected)
        )

    def _take_snapshot(self) -> None:
        entries = list(self._list_entries(self._root))
        sizes = Counter[str]()
        for path, link_target in entries:
            sizes[path.relative_to(self._root).parts[0]] += not link_target and path.stat().st_size
        if sizes.total() > MAX_PROJECT_BYTES:
            raise UsageError(
                f"Each process copies the project, whose {sizes.total() / 2**30:.1f} GiB exceed "
                f"the limit of {MAX_PROJECT_BYTES / 2**30:g} GiB. Name large paths that no test "
                f"writes to, as in --read-only {sizes.most_common(1)[0][0]}."
            )
        self._snapshot.mkdir()
        for path, link_target in entries:
            destination = self._snapshot / path.relative_to(self._root)
            if link_target:
                destination.symlink_to(link_target)
            elif path.is_dir():
                destination.mkdir()
            else:
                shutil.copy2(path, destination)

    def _list_entries(self, directory: Path) -> Iterator[tuple[Path, Path | None]]:
        """Yield each path to recreate, parents first, with its target if it becomes a link."""
        for path in directory.iterdir():
            if path.is_symlink():
                target = Path(os.path.realpath(path))
                is_internal = target.is_relative_to(self._root)
                yield path, target.relative_to(directory, walk_up=True) if is_internal else target
            elif self._is_tool_directory(path):
                self._unprotected.add(path)
                yield path, path
            elif path in self._read_only or not os.access(path, os.R_OK):
                yield path, path
            elif path.is_dir():
                yield path, None
                yield from self._list_entries(path)
            else:
                yield path, None if path.is_file() else path

    def _is_tool_directory(self, path: Path) -> bool:
        is_environment = any(os.path.exists(path / marker) for marker in _ENVIRONMENT_MARKERS)
        is_temporary = path in (self._scratch, self._scratch.parent)
        return path.name in _TOOL_DIRECTORIES or is_environment or is_temporary

    def _create_workspace(self) -> Path:
        """Recreate the project's ancestors with links, so that `../data` still resolves."""
        original, mirror = Path(self._root.anchor), Path(tempfile.mkdtemp(dir=self._scratch))
        for name in self._root.parts[1:]:
            with contextlib.suppress(PermissionError):
                for sibling in set(os.listdir(original)) - {name}:
                    (mirror / sibling).symlink_to(original / sibling)
            original, mirror = original / name, mirror / name
            mirror.mkdir()
        return mirror

    @contextlib.contextmanager
    def _report_copy_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(
                f"Cannot copy the project to {self._scratch}: {error}. Set TMPDIR to another "
                "directory, lower --jobs, or name paths that no test writes to in --read-only."
            ) from None


def _synchronise_tree(source: Path, destination: Path) -> None:
    """Make `destination` equal to `source`, copying only the entries whose metadata differ."""
    expected, actual = _stat_entries(source), _stat_entries(destination)
    for name, metadata in actual.items():
        if metadata != expected.get(name):
            (shutil.rmtree if metadata == "directory" else os.remove)(destination / name)
    for name, metadata in expected.items():
        if metadata == "directory":
            (destination / name).mkdir(exist_ok=True)
            _synchronise_tree(source / name, destination / name)
        elif metadata != actual.get(name):
            shutil.copy2(source / name, destination / name, follow_symlinks=False)


def _stat_entries(directory: Path) -> dict[str, object]:
    entries: dict[str, object] = {}
    for entry in os.scandir(directory):
        status = entry.stat(follow_symlinks=False)
        metadata = status.st_mode, status.st_size, status.st_mtime_ns
        entries[entry.name] = "directory" if stat.S_ISDIR(status.st_mode) else metadata
    return entries
