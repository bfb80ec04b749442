"""A store's rows: Parquet files, each of them complete or absent.

A file holds whole blocks, in the columns `_condition`, `_rep`, `_error` and the outputs, and for
a method `_warning` and `_seconds`. Its metadata has the format's version, the seed, and the
simulator's name and fingerprint.
"""

import json
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from statclaims.errors import UsageError
from statclaims.studies.chunks import Chunk, error_column

FORMAT = 3
_METADATA = b"statclaims"
_NOTES = {"_warning": "warning", "_seconds": "seconds"}


class Header(NamedTuple):
    format: int
    seed: int
    name: str
    simulator: str


def header_of(about: dict[str, Any], folder: Path) -> Header:
    if about["format"] > FORMAT:
        raise UsageError(
            f"The store {folder} has format {about['format']}, and this version of statclaims "
            f"reads up to format {FORMAT}. Upgrade statclaims to resume it or to read it with "
            "sc.load_study, or give another store=."
        )
    return Header(*(about[field] for field in Header._fields))


def format_load_hint(directory: Path) -> str:
    return f"sc.load_study({str(directory)!r}) returns the stored rows without running anything."


def read_checkpoints(
    folder: Path, on_damage: Callable[[str], None] | None = None
) -> Iterator[tuple[Header, list[tuple[str, Chunk]]]]:
    """Each file's header, and its chunks under their conditions' keys.

    A damaged file is an error, unless `on_damage` is given: it then receives a description.
    """
    for path in sorted(folder.glob("rows-*.parquet")):
        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                header = header_of(json.loads(file.metadata.metadata[_METADATA]), folder)
                chunks = list(_chunks(file.read(), _NOTES if header.format > 1 else {}))
        except UsageError:
            raise
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
            description = f"{path} ({type(error).__name__}: {error})"
            if on_damage:
                on_damage(description)
                continue
            raise UsageError(
                f"Cannot read {description}. If it is damaged, delete it, and its rows will be run "
                f"again. {format_load_hint(folder)}"
            ) from None
        yield header, chunks


def write_checkpoint(folder: Path, header: Header, chunks: list[tuple[str, Chunk]]) -> None:
    """One file for each set of columns and types, so that every chunk reads back as it was."""
    alike = defaultdict(list)
    for key, chunk in chunks:
        alike[tuple((name, v.dtype) for name, v in chunk.columns.items())].append((key, chunk))
    metadata = {_METADATA: json.dumps(header._asdict())}
    for group in alike.values():
        _write(folder, _table(group).replace_schema_metadata(metadata))


def _write(folder: Path, table: Any) -> None:
    path = folder / f"rows-{uuid.uuid4().hex}.parquet"
    draft = folder / f".{path.stem}.tmp"
    try:
        with draft.open("wb") as file:
            pq.write_table(
                table,
                file,
                use_dictionary=["_condition", "_error"],
                column_encoding={"_rep": "DELTA_BINARY_PACKED"},
                write_statistics=False,
                write_page_checksum=True,
            )
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _table(entries: list[tuple[str, Chunk]]) -> Any:
    chunks = [chunk for _, chunk in entries]
    keys, codes = np.unique([key for key, _ in entries], return_inverse=True)
    sizes = [chunk.size for chunk in chunks]
    errors = {
        offset + rep - chunk.start: text
        for offset, chunk in zip(np.cumsum([0, *sizes]), chunks, strict=False)
        for rep, text in chunk.errors.items()
    }
    columns = {
        "_condition": pa.DictionaryArray.from_arrays(codes.astype("i4").repeat(sizes), keys),
        "_rep": np.concatenate([np.arange(c.start, c.start + c.size) for c in chunks]),
        "_error": error_column(errors, sum(sizes)),
    }
    for name in chunks[0].columns:
        if name in columns or name in _NOTES:
            raise UsageError(f"A store keeps the name {name!r} for itself. Rename that output.")
        columns[name] = np.concatenate([chunk.columns[name] for chunk in chunks])
    for stored, name in _NOTES.items() if chunks[0].notes else ():
        columns[stored] = np.concatenate([chunk.notes[name] for chunk in chunks])
    return pa.table(columns)


def _chunks(table: Any, note_names: dict[str, str]) -> Iterator[tuple[str, Chunk]]:
    """The table's runs of consecutive replications, each with its condition's key."""
    keys, reps, errors = table["_condition"].combine_chunks(), table["_rep"].to_numpy(), table[2]
    outputs = {name: table[name].to_numpy() for name in table.column_names[3:]}
    notes = {name: outputs.pop(stored) for stored, name in note_names.items() if stored in outputs}
    failed = np.flatnonzero(pc.is_valid(errors).to_numpy())
    texts = errors.drop_null().to_pylist()
    breaks = np.flatnonzero((np.diff(reps) != 1) | (np.diff(keys.indices.to_numpy()) != 0)) + 1
    for first, end in pairwise([0, *breaks.tolist(), len(reps)]):
        own = slice(*np.searchsorted(failed, [first, end]))
        yield (
            keys[first].as_py(),
            Chunk(
                int(reps[first]),
                end - first,
                {name: values[first:end] for name, values in outputs.items()},
                dict(zip(reps[failed[own]].tolist(), texts[own], strict=True)),
                {name: values[first:end] for name, values in notes.items()},
            ),
        )
