"""`load_study`: a store's rows as a DataFrame, without the simulator."""

import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.simulation.calls import Call
from statclaims.simulation.identity import identify
from statclaims.studies import format1
from statclaims.studies.checkpoints import read_checkpoints
from statclaims.studies.chunks import Chunk, frame_of, own_column
from statclaims.studies.fingerprints import fingerprints
from statclaims.studies.format2 import compute_old_fingerprints
from statclaims.studies.grids import expand_grid, get_row_key
from statclaims.studies.index import Index
from statclaims.studies.labels import Labels, create_labels, tabulate_labels

_KEY = re.compile(r"#?[0-9a-f]{32}")


def load_study(
    directory: str | os.PathLike[str],
    *,
    grid: Mapping[str, Any] | Iterable[Mapping[str, Any]] | None = None,
) -> pd.DataFrame:
    """Return the rows in a study's store. It needs no simulator, and runs and writes nothing.

    It reads a store of any format, whatever has changed since in the code or the libraries, and
    whether or not the study has finished.

    Parameters
    ----------
    directory : path
        The `store` that was given to `study`.
    grid : dict of lists, or list of dicts, optional
        Only for a store that statclaims 0.2 or earlier wrote, and that has not been resumed since.
        It holds digests of its parameters, and not their values. Give the study's grid, with any
        defaults of the simulator, to have their columns.

    Returns
    -------
    pandas.DataFrame
        As `study` returns it, with every stored condition and the last version of each method.
        A parameter that was an object has its stored label. If a condition's parameters are
        unknown, the column `condition` has its digest.

    Raises
    ------
    UsageError
        The directory has no stored rows, or a later release of statclaims wrote them.

    Examples
    --------
    >>> import tempfile
    >>> import statclaims as sc
    >>> @sc.simulator
    ... def sample_mean(rng, reps, *, n):
    ...     return rng.normal(size=(reps, n)).mean(axis=1)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     fresh = sc.study(sample_mean, {"n": [5, 20]}, reps=100, store=directory)
    ...     loaded = sc.load_study(directory)
    >>> list(loaded), loaded.equals(fresh)
    (['n', 'rep', 'value', 'error'], True)
    """
    if not isinstance(directory, str | os.PathLike):
        raise UsageError(f"directory={directory!r} must be the path that was given as store=.")
    path = Path(directory).expanduser().absolute()
    damaged: list[str] = []
    checkpoints = list(read_checkpoints(path, damaged.append))
    index = Index(path, damaged.append)
    if damaged:
        warnings.warn(f"Skipped what is damaged: {'; '.join(damaged)}.", stacklevel=2)
    if not checkpoints:
        raise UsageError(
            f"{path} has no stored rows. Give the directory that was a study's store=."
        )
    stored: dict[tuple[int, str, str], list[Chunk]] = defaultdict(list)
    for header, chunks in checkpoints:
        for key, chunk in chunks:
            stored[header.seed, *_split_key(key)].append(chunk)
    seeds, conditions, method_keys = (sorted(set(column)) for column in zip(*stored, strict=True))
    labels = index.labels
    if grid is not None:
        name = checkpoints[0][0].name.removesuffix(" with methods=")
        labels = _match_grid(grid, name, index, set(conditions)) | labels
    order = dict.fromkeys([*labels, *(place.rows for place in index.places.values()), *conditions])
    known_methods = {place.rows for place in index.places.values()}
    methods = index.methods | {key: key for key in method_keys if key not in known_methods}
    groups = [
        (seed, key, name)
        for seed in seeds
        for key in order
        for name, method_key in methods.items()
        if (seed, key, method_key) in stored
    ]
    keys = list(dict.fromkeys(key for _, key, _ in groups))
    table = tabulate_labels([labels.get(key) for key in keys]).set_axis(keys)
    variants = {place.rows: place.variant for place in index.places.values()}
    variants = {get_row_key(table, i): variants[k] for i, k in enumerate(keys) if variants.get(k)}
    outputs = {name for chunks in stored.values() for chunk in chunks for name in chunk.columns}
    if any(key not in labels for key in keys):
        digests = [None if key in labels else key.removeprefix("#") for key in keys]
        table[own_column("condition", {*table, *outputs})] = digests
    table = table.loc[[key for _, key, _ in groups]]
    if len(seeds) > 1:  # two writers could leave two in format 1
        table[own_column("seed", {*table, *outputs})] = [seed for seed, _, _ in groups]
    if any(method_keys):
        table["method"] = [name for _, _, name in groups]
    frame = _assemble_frame(
        table,
        [stored[seed, key, methods[name]] for seed, key, name in groups],
        [labels[key].reps if key in labels else None for _, key, _ in groups],
    )
    frame.attrs = ({"seed": seeds[0]} if len(seeds) == 1 else {}) | {"parameters": list(table)}
    if variants:
        frame.attrs["variants"] = variants
    return frame


def _split_key(key: str) -> tuple[str, str]:
    """Return the condition's part of a key, and the method's, which is empty without methods."""
    end = match.end() if (match := _KEY.match(key)) else len(key)
    return key[:end], key[end:]


def _match_grid(grid: Any, name: str, index: Index, stored: set[str]) -> dict[str, Labels]:
    """Label the stored conditions whose fingerprint, or whose own stream, is one of the grid's."""
    calls = [Call(object, name, False, None, dict(params), {}) for params in expand_grid(grid)]
    streams = [identify([call.stream_key]).digest for call in calls]
    stream_keys = defaultdict(set)
    for place in index.places.values():
        stream_keys[place.stream].add(place.rows)
    stream_counts, labels, unmatched = Counter(streams), {}, []
    records = create_labels(calls, fingerprints(calls, []).parameters, None)
    old = compute_old_fingerprints(calls, []).conditions
    for call, stream, record, candidates in zip(calls, streams, records, old, strict=True):
        keys = [index.places[d].rows if d in index.places else d for d in candidates.digests]
        keys.append(format1.plain_key(call) or "")
        if len(stream_keys[stream]) == stream_counts[stream] == 1:
            keys += stream_keys[stream]
        if key := next(filter(stored.__contains__, keys), None):
            labels[key] = record
        else:
            unmatched.append(call)
    if unmatched:
        warnings.warn(
            f"{len(unmatched)} of the {len(calls)} conditions in grid= were not identified in the "
            f"store, such as {unmatched[0]}. The grid must also give the simulator's defaults.",
            stacklevel=3,
        )
    return labels


def _assemble_frame(
    table: pd.DataFrame, chunks: list[list[Chunk]], limits: list[int | None]
) -> pd.DataFrame:
    """Concatenate each group's stored replications below its limit, once each and without gaps."""
    shifted, reps, row_counts, total = [], [], [], 0
    for own, limit in zip(chunks, limits, strict=True):
        end, group_start = 0, total
        for chunk in sorted(own, key=lambda chunk: chunk.start):
            stop = chunk.start + chunk.size
            first, stop = max(chunk.start, end), min(stop, limit or stop)
            if first < stop:
                rows, offset = slice(first - chunk.start, stop - chunk.start), total - first
                columns = {name: values[rows] for name, values in chunk.columns.items()}
                notes = {name: values[rows] for name, values in chunk.notes.items()}
                errors = {r + offset: text for r, text in chunk.errors.items() if first <= r < stop}
                shifted.append(Chunk(total, stop - first, columns, errors, notes))
                reps.append(np.arange(first, stop))
                end, total = stop, total + stop - first
        row_counts.append(total - group_start)
    frame = frame_of(table.iloc[:1], [shifted], range(total))
    for name, column in table.items():
        frame[name] = column.array.repeat(row_counts)
    frame[frame.columns[len(table.columns)]] = np.concatenate(reps)
    return frame
