"""A store's index: its seed, its simulator, its data files, and each condition's stream and labels.

It is a log of the folders `_index-0`, `_index-1`, ..., each with one JSON file that never changes.
An entry appears by a rename, which fails if another process has taken that number. So a writer has
always read every entry before its own. Unlike a lock or a hard link, that outlives a crash and
needs nothing special of the file system.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from statclaims.errors import UsageError
from statclaims.studies.checkpoints import Header, format_load_hint, header_of
from statclaims.studies.data_files import FileRecord
from statclaims.studies.labels import Labels

_DIGEST = re.compile(r"#[0-9a-f]{32}$")


class Place(NamedTuple):
    rows: str  # its key in the files of rows; a method's follows its condition's
    stream: str  # a digest of a condition's stream key, or a method's name
    variant: int

    def is_method(self) -> bool:
        return not _DIGEST.match(self.stream)


class Entry(NamedTuple):
    """What one entry changes. In format 2 it has only `conditions`."""

    conditions: dict[str, Place]  # by the fingerprints of conditions and methods
    portable: str  # the simulator's portable fingerprint
    versions: dict[str, str]
    retired: list[str]  # fingerprints that this entry's supersede, after an upgrade
    labels: dict[str, Labels]  # by the keys of rows
    methods: dict[str, str]  # by name, the key of the version that was run last
    files: dict[str, FileRecord | None]  # None removes a record
    unverified: dict[str, bool]  # by key, whether all its rows must be rerun before reuse

    def has_changes(self) -> bool:
        changes = self.conditions, self.retired, self.labels, self.methods, self.files
        return any(changes) or bool(self.unverified)


class Index:
    """The sum of the entries. A damaged one is an error, unless `on_damage` is given."""

    def __init__(self, folder: Path, on_damage: Callable[[str], None] | None = None) -> None:
        self.folder, self._on_damage = folder, on_damage
        self.headers: list[Header] = []
        self.simulators: dict[str, Entry] = {}  # those of format 3, by fingerprint
        self.places: dict[str, Place] = {}  # by the fingerprints of conditions and methods
        self.versions: dict[str, dict[str, str]] = {}  # by the same; empty for format 2
        self.labels: dict[str, Labels] = {}
        self.methods: dict[str, str] = {}
        self.files: dict[str, FileRecord] = {}
        self.unverified: set[str] = set()
        self.entries: list[Entry] = []
        self._read_on()

    def _next(self) -> Path:
        return self.folder / f"_index-{len(self.headers)}"

    def _read_on(self) -> None:
        while (path := self._next()).exists():
            try:
                about = json.loads((path / "entry.json").read_bytes())
                header, entry = header_of(about, self.folder), _decode_entry(about)
            except UsageError:
                raise
            except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
                description = f"{path} ({type(error).__name__}: {error})"
                if self._on_damage:
                    return self._on_damage(description)
                raise UsageError(
                    f"Cannot read {description}. If it is damaged, delete every _index folder "
                    "there, and the same call will write them again. "
                    + format_load_hint(self.folder)
                ) from None
            self._apply_entry(header, entry)

    def _apply_entry(self, header: Header, entry: Entry) -> None:
        self.headers.append(header)
        self.entries.append(entry)
        for key in entry.retired:
            for mapping in (self.simulators, self.places, self.versions):
                mapping.pop(key, None)
        if header.format > 2:
            self.simulators[header.simulator] = entry
        self.places |= entry.conditions
        self.versions |= dict.fromkeys(entry.conditions, entry.versions)
        self.labels = _append_items(self.labels, entry.labels)
        added = {p.stream: p.rows for p in entry.conditions.values() if p.is_method()}
        self.methods = _append_items(self.methods | added, entry.methods)
        self.files = {path: record for path, record in (self.files | entry.files).items() if record}
        self.unverified = {
            key for key in {*self.unverified, *entry.unverified} if entry.unverified.get(key, True)
        }

    def append(self, header: Header, changes: Entry) -> bool:
        """False if another process came first. Either way, the index is then up to date."""
        draft, entry = self.folder / f".index-{uuid.uuid4().hex}.tmp", self._next()
        about = header._asdict() | {n: _encode(value) for n, value in changes._asdict().items()}
        try:
            draft.mkdir()
            with (draft / "entry.json").open("w", encoding="utf-8") as file:
                json.dump(about, file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(entry)
        except OSError:
            if not entry.exists():
                raise
            return False
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            self._read_on()
        return True


def _append_items[V](mapping: dict[str, V], items: dict[str, V]) -> dict[str, V]:
    """Merge them, in the order of `items`, which is that of the latest grid."""
    return {key: value for key, value in mapping.items() if key not in items} | items


def _encode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: v._asdict() if hasattr(v, "_asdict") else v for key, v in value.items()}


def _decode_entry(about: dict[str, Any]) -> Entry:
    if about["format"] < 3:
        about = about | {"portable": "", "retired": []}
        about |= {name: {} for name in Entry._fields if name not in about}
    fields = {name: about[name] for name in Entry._fields}
    for name, kind in (("conditions", Place), ("labels", Labels), ("files", FileRecord)):
        fields[name] = {key: item and kind(**item) for key, item in about[name].items()}
    return Entry(**fields)
