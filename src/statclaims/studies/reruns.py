"""Running stored blocks again, to see whether the simulator still gives their rows."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statclaims import terminal
from statclaims.simulation.blocks import Block
from statclaims.simulation.calls import Call
from statclaims.studies.attempts import Attempt
from statclaims.studies.chunks import Chunk, chunk_of, covered, frame_of
from statclaims.studies.conditions import Condition
from statclaims.studies.running import run_conditions

# The share of stored rows to rerun. Most changes move every value of a continuous output, but
# only a few of a discrete one.
CONTINUOUS_SHARE, DISCRETE_SHARE = 1 / 10, 1 / 4
MOST_ROWS = 256  # or the largest block, so that a long study opens in the time of about a block
# Outputs agree if they differ by this fraction of the larger value, or of the column's median size.
TOLERANCE, FLOAT32_TOLERANCE = 1e-9, 1e-6
ANNOUNCED_ROWS = 10_000  # a rerun of so many is announced


class Rows:
    """A condition's first `reps` replications, as far as `chunks` hold them."""

    def __init__(self, chunks: list[Chunk], reps: int) -> None:
        self.held = covered(chunks, reps)
        chunks = [chunk._replace(notes={}) for chunk in chunks]
        frame = frame_of(pd.DataFrame(index=range(1)), [chunks], range(reps))
        self.outputs = {name: frame[name].array for name in frame.columns[1:-1]}
        self.errors = frame.iloc[:, -1].array

    def difference(
        self, other: Rows, blocks: list[Block], skip: Container[str] = (), *, exact: bool = False
    ) -> str | None:
        """The first way in which `other` differs in these blocks, but for the columns `skip`."""
        reps = _list_reps(blocks)
        ours, theirs = self._values(reps, skip), other._values(reps, skip)
        columns = {repr(name): values for name, values in self.outputs.items()}
        for name in ours | theirs:
            old, new = (side.get(name, np.full(len(reps), None)) for side in (ours, theirs))
            unequal = np.flatnonzero(old != new)
            if len(unequal) and not exact and name in columns and columns[name].dtype.kind == "f":
                unequal = unequal[~_are_close(old[unequal], new[unequal], columns[name])]
            for i in unequal[:1]:
                return f"{name} in replication {reps[i]} was {old[i]!r}, and is now {new[i]!r}"
        return None

    def pair_errors(self, other: Rows, blocks: list[Block]) -> set[tuple[str, str]]:
        """Return each stored error text in these blocks, with the text that `other` has for it."""
        reps = _list_reps(blocks)
        pairs = zip(_objects(self.errors[reps]), _objects(other.errors[reps]), strict=True)
        return {(old, new) for old, new in pairs if old}

    def _values(self, reps: np.ndarray, skip: Container[str]) -> dict[str, np.ndarray]:
        """An error counts by its type, since its text may hold a path or change with Python."""
        types = [error and error.partition(":")[0] for error in _objects(self.errors[reps])]
        outputs = {repr(n): _objects(x[reps]) for n, x in self.outputs.items() if n not in skip}
        return {"the error": np.array(types, object)} | outputs

    def is_continuous(self) -> bool:
        """Whether some output varies, and each that does has a new real number in most rows."""
        samples = [values[:MOST_ROWS].dropna() for values in self.outputs.values()]
        varying = [(x, count) for x in samples if (count := len(x.unique())) > 1]
        return bool(varying) and all(x.dtype.kind == "f" and 2 * n > len(x) for x, n in varying)

    def telling(self, blocks: list[Block]) -> list[Block]:
        """The blocks most likely to show a change: those with rare values, failures or extremes."""
        scores = np.zeros(len(self.held))
        for values in (self.errors.isna(), *self.outputs.values()):
            column = pd.Series(values, copy=False)
            if column.dtype.kind == "f" and column.notna().any():
                scores[[column.idxmin(), column.idxmax()]] += 1 / len(blocks)
                rare = column.isna().to_numpy() & self.held
            else:
                codes = pd.factorize(column, use_na_sentinel=False)[0]
                rare = (codes != np.bincount(codes[self.held]).argmax()) & self.held
            scores[rare] += 1 / max(rare.sum(), 1)
        sizes = [block.size for block in blocks]
        share = CONTINUOUS_SHARE if self.is_continuous() else DISCRETE_SHARE
        room = max(min(share * sum(sizes), max(MOST_ROWS, *sizes)), min(sizes))
        chosen = []
        for block in sorted(blocks, key=lambda b: -scores[b.start : b.start + b.size].mean()):
            if block.size <= room:
                chosen.append(block)
                room -= block.size
        return sorted(chosen)


def _list_reps(blocks: list[Block]) -> np.ndarray:
    return np.concatenate([np.arange(block.start, block.start + block.size) for block in blocks])


def _are_close(old: np.ndarray, new: np.ndarray, column: Any) -> np.ndarray:
    """The median size allows for a value near 0, which keeps the rounding error of its terms."""
    stored = np.abs(np.asarray(column))
    scale = np.median(finite) if (finite := stored[np.isfinite(stored)]).size else 0.0
    tolerance = FLOAT32_TOLERANCE if stored.dtype == np.float32 else TOLERANCE
    first, second = (np.array([x if type(x) is float else np.nan for x in v]) for v in (old, new))
    with np.errstate(all="ignore"):
        return np.isclose(first, second, rtol=tolerance, atol=tolerance * scale)


def _objects(values: Any) -> np.ndarray:
    return np.where(values.isna(), np.array(None), values.to_numpy(object))


def stored_blocks(
    condition: Condition, chunks: list[Chunk], reps: int
) -> tuple[Rows, list[Block] | None]:
    """The stored rows and their blocks, or None if they were cut into blocks of other sizes."""
    blocks = condition.blocks(reps)
    rows = Rows(chunks, blocks[-1].start + blocks[-1].size)
    held = {block: rows.held[block.start : block.start + block.size] for block in blocks}
    begun = [block for block in blocks if held[block].any()]
    return rows, begun if all(held[block].all() for block in begun) else None


def rerun(
    calls: list[Call], seed: int, work: dict[int, tuple[Condition, list[Block]]]
) -> dict[int, Rows]:
    chunks: dict[int, list[Chunk]] = defaultdict(list)
    run_conditions(calls, seed, work, keep=lambda i, c: chunks[i].append(c), pause=lambda: None)
    return {i: Rows(own, max(c.start + c.size for c in own)) for i, own in chunks.items()}


class Comparison(NamedTuple):
    change: tuple[Call, str] | None  # a condition that no longer gives its rows, and how
    rounding: tuple[Call, str] | None = None  # one whose rows differ within the tolerance
    error_texts: Mapping[str, str] = {}  # stored texts that are now worded differently


def compare_rows(
    calls: list[Call],
    seed: int,
    chunks: list[list[Chunk]],
    reps: int,
    *,
    exhaustive: Container[int] = (),
) -> Comparison:
    """Rerun some of each call's first `reps` stored rows, and then all of those in `exhaustive`."""
    stored, sample, remainder = {}, {}, {}
    for i, call in enumerate(calls):
        end = max((c.start + c.size for c in chunks[i]), default=0) if i in exhaustive else reps
        if covered(chunks[i], end).any():
            condition = Condition(call, seed, guarded=False)
            stored[i], blocks = stored_blocks(condition, chunks[i], end)
            if blocks is None:
                return Comparison((call, "it now draws in blocks of other sizes"))
            sample[i] = condition, stored[i].telling(blocks)
            if i in exhaustive and (others := sorted(set(blocks) - set(sample[i][1]))):
                remainder[i] = condition, others
    rounding, error_pairs = None, set()
    for work in (sample, remainder):
        row_count = sum(block.size for _, blocks in work.values() for block in blocks)
        if work is remainder and row_count >= ANNOUNCED_ROWS:
            terminal.say(
                f"The store's fingerprints cannot show that {calls[0].name} is unchanged, so "
                f"{row_count:,} stored rows are rerun, once. sc.load_study reads them without that."
            )
        for i, rows in rerun(calls, seed, work).items() if work else ():
            condition, blocks = work[i]
            while difference := stored[i].difference(rows, blocks, _time_columns(condition)):
                if not condition.find_running_time():
                    return Comparison((calls[i], difference))
            if inexact := stored[i].difference(rows, blocks, _time_columns(condition), exact=True):
                rounding = rounding or (calls[i], inexact)
            error_pairs |= stored[i].pair_errors(rows, blocks)
    counts = Counter(old for old, _ in error_pairs)
    texts = {old: new for old, new in error_pairs if old != new and counts[old] == 1}
    return Comparison(None, rounding, texts)


def _time_columns(condition: Condition) -> list[str]:
    marks = Attempt({name: mask[None] for name, mask in condition.times.items()}, {}, {})
    columns = chunk_of(Block(0, 0, 1), marks, condition.call).columns
    return [name for name, [is_time] in columns.items() if is_time]
