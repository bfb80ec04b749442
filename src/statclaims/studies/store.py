"""A study's store: which stored rows belong to a grid, and when new ones are saved."""

import json
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from statclaims.config import current, is_overridden, seed_in_force
from statclaims.errors import SimulatorError, UsageError
from statclaims.simulation.calls import Call
from statclaims.simulation.identity import identify
from statclaims.studies import format1
from statclaims.studies.checkpoints import (
    FORMAT,
    Header,
    format_load_hint,
    read_checkpoints,
    write_checkpoint,
)
from statclaims.studies.chunks import Chunk
from statclaims.studies.data_files import DataFiles, FileRecord
from statclaims.studies.fingerprints import Fingerprints, fingerprints
from statclaims.studies.format2 import OldFingerprints, compute_old_fingerprints
from statclaims.studies.grids import free_variants, with_variants
from statclaims.studies.index import Entry, Index, Place
from statclaims.studies.labels import Labels, create_labels
from statclaims.studies.matching import Matcher, is_upgraded
from statclaims.studies.methods import Method, with_methods
from statclaims.studies.reruns import Comparison, compare_rows

# Seconds between checkpoints: a twentieth of the run so far, within these limits.
SHORTEST_INTERVAL, LONGEST_INTERVAL = 1.0, 60.0
_CODE_CHANGE = "before a change to its code, or to a helper or value it uses"
_CALLER = 5  # frames from a warning here up to the call of `study`


class Overtaken(Exception):
    """Another process has just given the store another seed, or taken a stream. Open it again."""


class Store:
    """Once it is open, it has a `seed` and the `conditions` on their own streams.

    `calls` has those once for each method, if there are any, and `chunks` their stored rows.
    """

    def __init__(self, folder: Any, calls: list[Call], methods: list[Method]) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise UsageError(f"store={folder!r} must be the path of a folder.")
        self.folder, self._given = Path(folder).expanduser().absolute(), calls
        self._methods, self._name = methods, calls[0].name + " with methods=" * bool(methods)
        self._prints = fingerprints(calls, methods)
        self._labels = create_labels(calls, self._prints.parameters, None)
        self._files = DataFiles(self.folder, self._prints.strings)
        self._streams = [identify([call.stream_key]).digest for call in calls]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"store= needs a folder that it can write to: {error}") from None

    def open(self, reps: int | None) -> None:
        files = list(read_checkpoints(self.folder))
        self._index = index = Index(self.folder)  # read last, as it is written first
        headers = index.headers or [header for header, _ in files]
        self._reps, self._opened_count = reps, len(index.headers)
        old_prints = None
        if any(header.format == 2 for header in headers) and not self._is_grid_migrated():
            old_prints = compute_old_fingerprints(self._given, self._methods)
        self._is_uncertain = self._check_simulator(headers, old_prints)
        self.seed = self._seed({header.seed for header in headers})
        stored: dict[str, list[Chunk]] = defaultdict(list)
        old = set()
        for header, chunks in files:
            for key, chunk in chunks if header.seed == self.seed else ():
                stored[key].append(chunk)
                if header.format == 1:
                    old.add(key)
        self._stored_keys = set(stored)
        old -= {place.rows for place in index.places.values()}
        self._adopt({key: stored[key] for key in sorted(old)})
        self._matcher = matcher = Matcher(
            self._given, self._methods, self._prints, self._streams, index, stored, self.seed
        )
        matcher.match(old_prints)
        # By the keys of rows, whether all must be rerun before they are reused.
        self._unverified = dict.fromkeys(stored if self._is_uncertain else matcher.unverified, True)
        self._unverified |= dict.fromkeys(matcher.verified, False)
        self._retired = list(index.simulators) if self._is_uncertain else []
        matched = {place.rows for place in matcher.matches.values()}
        self._retired += [key for key, place in index.places.items() if place.rows in matched]
        self._places = self._plan()
        conditions, methods = self._places[: len(self._given)], self._places[len(self._given) :]
        self.conditions = with_variants(self._given, [place.variant for place in conditions])
        self.calls = with_methods(self.conditions, self._methods)
        self._keys = [c.rows + end for c in conditions for end in [m.rows for m in methods] or [""]]
        self.chunks = [list(stored.get(key, ())) for key in self._keys]
        if self._is_uncertain and stored and not any(self.chunks):
            raise self._create_refusal(
                f"may have been written by {self._name} {_CODE_CHANGE}. Only a rerun can show "
                "that it was not, so include a stored condition in the grid."
            )
        self._warn_of_shared_streams()
        self._unsaved: list[tuple[str, Chunk]] = []
        self._opened = self._saved = time.monotonic()

    def _is_grid_migrated(self) -> bool:
        keys = self._prints.conditions + self._prints.methods
        return all(self._index.versions.get(key) for key in keys)

    def _create_refusal(self, reason: str) -> UsageError:
        return UsageError(
            f"The store {self.folder} {reason} {format_load_hint(self.folder)} To run the study "
            "afresh, give another store=."
        )

    def _check_simulator(self, headers: list[Header], old: OldFingerprints | None) -> bool:
        """Refuse another simulator. Return True if only a rerun of all rows can tell."""
        name, prints = self._name, self._prints
        if others := {header.name for header in headers} - {name}:
            raise self._create_refusal(
                f"was written by a different simulator: {min(others)}, not {name}."
            )
        known = {header.simulator for header in headers if header.format == FORMAT}
        known_old = {header.simulator for header in headers if header.format == 2}
        if simulators := self._index.simulators:
            if prints.simulator in simulators:
                return False
            entries = [entry for entry in simulators.values() if entry.portable == prints.portable]
            if entries and all(is_upgraded(prints, prints.simulator, e.versions) for e in entries):
                return True
        elif prints.simulator in known or not headers:
            return False
        elif not (known or known_old):
            return format1.compute_simulator_key(self._given[0]) not in {
                h.simulator for h in headers
            }
        elif old and not known_old.isdisjoint(old.simulator.digests):
            return not old.simulator.is_complete
        elif old and not old.simulator.is_exhaustive:
            return True
        raise self._create_refusal(f"was written by a different simulator: {name} {_CODE_CHANGE}.")

    def _find_changed_file(self) -> str | None:
        for path, record in self._index.files.items():
            if record.is_opened and self._files.compute_digest(path) not in (None, record.digest):
                return os.path.normpath(self.folder / path)
        return None

    def _has_unknown_files(self) -> bool:
        """Whether the rerun opened unrecorded contents, or a recorded file is gone or differs.

        A file that is only named may be a new condition's, unless the store has no records at all.
        """
        recorded, is_old = self._index.files, not self._index.simulators
        records = list(filter(None, self._files.list_records().values()))
        required = {record.digest for record in records if record.is_opened or is_old}
        current = {record.digest for record in records}
        return bool(required - {record.digest for record in recorded.values()}) or any(
            record.digest not in current and self._files.compute_digest(path) != record.digest
            for path, record in recorded.items()
        )

    def _seed(self, stored: set[int]) -> int:
        # A pytest run always has a seed, but only one from `settings` can conflict with a store.
        chosen = current().seed if is_overridden("seed") else None
        if not stored or chosen in stored:
            return seed_in_force()
        if chosen is None and len(stored) == 1:  # two writers could leave two in format 1
            return min(stored)
        raise UsageError(
            f"The store {self.folder} was written with seed "
            f"{' and '.join(map(str, sorted(stored)))}{'' if chosen is None else f', not {chosen}'}"
            f". Resume it under sc.settings(seed={min(stored)}), or give another store=. "
            + format_load_hint(self.folder)
        )

    def _adopt(self, old: dict[str, list[Chunk]]) -> None:
        """Look for the conditions that the index lacks among the rows of format 1."""
        new = [i for i, key in enumerate(self._prints.conditions) if key not in self._index.places]
        self._adopted = format1.find_conditions(self._given, new, self.seed, old) if old else {}
        # Rows that were not found may be another lambda's, say, and so on a new condition's stream.
        doubtful = new if len(self._adopted) < len(old) else []
        self._avoided = {
            (self._streams[i], 0) for i in doubtful if format1.plain_key(self._given[i]) is None
        }
        if old and not self._adopted and not self._index.headers:
            warnings.warn(
                f"No condition of this grid gives the rows in {self.folder}, so none are reused. "
                "Either the conditions are all new, or the simulator has changed. "
                + format_load_hint(self.folder),
                stacklevel=_CALLER,
            )

    def _plan(self) -> list[Place]:
        """Stored conditions keep their streams, and new ones take the next that are free.

        The methods' places follow. An edited method has another, and so is run afresh.
        """
        keys, streams = self._prints.conditions, self._streams
        places = {keys[i]: Place(rows, streams[i], 0) for i, rows in self._adopted.items()}
        places |= self._matcher.matches | self._index.places
        taken = {(place.stream, place.variant) for place in places.values()} | self._avoided
        new = [i for i, key in enumerate(keys) if key not in places]
        for i, variant in zip(new, free_variants([streams[i] for i in new], taken), strict=True):
            places[keys[i]] = Place(keys[i], streams[i], variant)
        for key, method in zip(self._prints.methods, self._methods, strict=True):
            places.setdefault(key, Place(key, method.name, 0))
        return [places[key] for key in keys + self._prints.methods]

    def _warn_of_shared_streams(self) -> None:
        users: dict[tuple[str, ...], Call] = {}
        for call in self.conditions:
            if (other := users.setdefault(call.key_parts, call)) is not call:
                warnings.warn(
                    f"In {self.folder}, {other} and {call} were run on the same random numbers, so "
                    "their rows are correlated. A new store would make them independent.",
                    stacklevel=_CALLER,
                )
                return

    def _warn_of_similar_conditions(self) -> None:
        """Warn if a new condition has the labels or the stream of a stored one outside the grid."""
        index, used = self._index, {place.rows for place in self._places}
        unused = [place for place in index.places.values() if place.rows not in used]
        streams = {place.stream for place in unused}
        labels = {repr(index.labels[p.rows].values) for p in unused if p.rows in index.labels}
        # Format 2 has no labels, and an upgrade may change the stream of a table of dates or text.
        has_unlabelled = any(p.rows not in index.labels for p in unused if not p.is_method())
        stored = {place.rows for place in index.places.values()}
        for call, place, own in zip(self.conditions, self._places, self._labels, strict=False):
            is_table = any(isinstance(v, pd.DataFrame | pd.Series) for v in call.params.values())
            is_similar = place.stream in streams or repr(own.values) in labels
            if place.rows not in stored and (is_similar or (has_unlabelled and is_table)):
                warnings.warn(
                    f"{call} looks like a condition in {self.folder}, but a parameter differs in "
                    "its type, code or contents, so it is run as a new condition. "
                    + format_load_hint(self.folder),
                    stacklevel=_CALLER,
                )
                return

    def _warn_of_similar_methods(self) -> None:
        """Warn if a method is run afresh though the cause may be an upgrade, and not an edit."""
        for method in self._matcher.rejected_methods:
            warnings.warn(
                f"The method {method.name!r} no longer gives its rows in {self.folder}, so it is "
                "run afresh. Either it or a library that it uses has changed.",
                stacklevel=_CALLER,
            )

    def verify(self, reps: int) -> None:
        """Refuse the store unless the simulator still gives its rows."""
        comparison = self._compare_rows(reps)
        if path := self._find_changed_file():
            raise self._create_refusal(f"was written before a change to the data file {path}.")
        if self._has_unknown_files():
            self._unverified = dict.fromkeys(self._stored_keys, True) | self._unverified
            comparison = self._compare_rows(reps)
        if rounding := comparison.rounding:
            warnings.warn(
                f"The rows in {self.folder} are reused, though {rounding[0]} now differs from them "
                f"in the last digits ({rounding[1]}), as after an upgrade or on another machine.",
                stacklevel=_CALLER - 1,
            )
        self._warn_of_similar_conditions()
        self._warn_of_similar_methods()
        versions = [entry.versions for entry in self._index.entries] or [{}]
        if (texts := comparison.error_texts) and any(v != self._prints.versions for v in versions):
            for chunk in (chunk for own in self.chunks for chunk in own):
                chunk.errors.update({r: texts[t] for r, t in chunk.errors.items() if t in texts})
        self._verified = True

    def _compare_rows(self, reps: int) -> Comparison:
        exhaustive = {
            i
            for i, key in enumerate(self._keys)
            if self._unverified.get(key, key in self._index.unverified)
        }
        comparison = compare_rows(self.calls, self.seed, self.chunks, reps, exhaustive=exhaustive)
        if change := comparison.change:
            cause = "Its code, a library, a data file or the machine has changed."
            if path := self._find_changed_file():
                cause = f"The data file {path} has changed."
            elif self._methods:
                cause += " If only that method has changed, a new name runs it afresh."
            raise self._create_refusal(
                f"was written by a different simulator: {change[0]} no longer gives its rows "
                f"({change[1]}). {cause}"
            )
        self._unverified |= {self._keys[i]: False for i in exhaustive}
        return comparison

    @contextmanager
    def checkpoints(self) -> Iterator[None]:
        """Save what was added within the block, even on Ctrl-C, unless the simulator is faulty."""
        self._verified = False
        try:
            yield
        except SimulatorError, Overtaken:
            raise
        except BaseException:
            with suppress(Overtaken):
                self._close()
            raise
        self._close()

    def _close(self) -> None:
        self._save()
        if self._verified and any(self.chunks):
            # A run may fit a model or fill a cache. As they are now, they give the same rows.
            with suppress(OSError, UsageError, Overtaken):
                self._register(self._prints)
                self._register(fingerprints(self._given, self._methods))

    def add(self, condition: int, chunk: Chunk) -> None:
        self.chunks[condition].append(chunk)
        self._unsaved.append((self._keys[condition], chunk))

    def save_if_due(self) -> None:
        now = time.monotonic()
        interval = min(max((now - self._opened) / 20, SHORTEST_INTERVAL), LONGEST_INTERVAL)
        if now - self._saved >= interval:
            self._save()

    def _save(self) -> None:
        chunks, self._unsaved = self._unsaved, []
        if not chunks:
            return
        try:
            self._register(self._prints)
            write_checkpoint(self.folder, self._header(self._prints), chunks)
        except OSError as error:
            error.add_note(
                f"The earlier checkpoints in {self.folder} are intact. Once it can be written to, "
                "the same call resumes from them."
            )
            raise
        self._saved = time.monotonic()

    def _header(self, prints: Fingerprints) -> Header:
        return Header(FORMAT, self.seed, self._name, prints.simulator)

    def _register(self, prints: Fingerprints) -> None:
        """Bring the index up to date, unless another process has put another seed or stream."""
        index, header = self._index, self._header(prints)
        while True:
            is_unchanged = len(index.headers) == self._opened_count
            agrees = is_unchanged or self._header(self._prints) in index.headers
            if not agrees or self._plan() != self._places:
                raise Overtaken
            entry = self._create_entry(prints)
            is_current = prints.simulator in index.simulators and not entry.has_changes()
            if is_current or index.append(header, entry):
                self._retired, self._unverified = [], {}
                return

    def _create_entry(self, prints: Fingerprints) -> Entry:
        """Return what the index lacks."""
        index, count = self._index, len(self._given)
        places = zip(prints.conditions + prints.methods, self._places, strict=True)
        labels: dict[str, Labels] = {}
        for place, own in zip(self._places[:count], self._labels, strict=True):
            known = index.labels.get(place.rows)
            labels[place.rows] = own._replace(
                reps=max(self._reps or 0, (known and known.reps) or 0)
            )
        # As text, since NaN is not equal to itself.
        has_labels = all(
            json.dumps(index.labels.get(k)) == json.dumps(v) for k, v in labels.items()
        )
        methods = {place.stream: place.rows for place in self._places[count:]}
        files: dict[str, FileRecord | None] = {
            path: None for path in index.files if self._files.compute_digest(path) is None
        }
        for path, record in self._files.list_records().items():
            known_record = index.files.get(path)
            if record != known_record and not (record and known_record and known_record.is_opened):
                files[path] = record
        return Entry(
            {key: p for key, p in places if not index.versions.get(key) or key in self._retired},
            prints.portable,
            prints.versions,
            self._retired,
            {} if has_labels else labels,
            {} if methods.items() <= index.methods.items() else methods,
            files,
            {
                key: flag
                for key, flag in self._unverified.items()
                if flag != (key in index.unverified)
            },
        )
