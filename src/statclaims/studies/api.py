"""`study`: every replication of a simulator over a grid, as a DataFrame."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from statclaims.config import current, seed_in_force, whole_number
from statclaims.errors import UsageError
from statclaims.simulation import global_generators
from statclaims.simulation.blocks import Block
from statclaims.simulation.calls import Call, one_thread
from statclaims.simulation.simulators import Simulator
from statclaims.studies.attempts import Attempt, repeat_call
from statclaims.studies.chunks import Chunk, Gathering, chunk_of, covered, frame_of
from statclaims.studies.conditions import Condition, guard_generator
from statclaims.studies.data_files import record_accesses
from statclaims.studies.grids import (
    calls_of,
    conditions_to_guard,
    free_variants,
    get_row_key,
    parameter_table,
    with_variants,
)
from statclaims.studies.methods import MethodCall, read_methods, repeat_method, with_methods
from statclaims.studies.running import run_conditions
from statclaims.studies.store import Overtaken, Store

MAX_ROW_COUNT = 10**9  # in a frame: at least 16 GB


def study(
    simulator: Simulator | Callable[..., Any],
    grid: Mapping[str, Any] | Iterable[Mapping[str, Any]],
    *,
    reps: int,
    methods: Mapping[str, Callable[..., Any]] | None = None,
    store: str | os.PathLike[str] | None = None,
    replay: pd.Series | None = None,
) -> pd.DataFrame:
    """Run `simulator` `reps` times in each condition of `grid`, and return every replication.

    A condition's rows are those that an assertion with the same seed sees. They depend neither
    on the workers, nor on the other conditions, nor on `reps`. Only where two conditions would
    share a random stream, as two lambdas would, does the later get another. A replication that
    raises is kept as a row with its error, and is never redrawn; a batched simulator fails a
    batch at a time.

    Parameters
    ----------
    simulator : function made by `statclaims.simulator`
        With `methods`, it returns a data set, and may be a plain function ``f(rng, *, params)``.
    grid : dict of lists, or list of dicts
        A dict's lists are crossed, and a lone value is held fixed.
    reps : int
        Replications in each condition. A study has at most 10⁶ conditions and 10⁹ rows.
    methods : dict of functions, optional
        Each is called on its own copy of every data set, with ``rng=`` if it has that parameter,
        and returns outputs. It fails, warns and draws on its own, so its rows do not depend on
        the other methods.
    store : path, optional
        A folder for checkpoints. The same call resumes from it, and a larger `grid` or `reps`
        runs only what is new. Unless `settings` gives a seed, the store's is used. Some stored
        rows of each condition are run again. The store is refused if they differ, or if it is
        from another seed or from before a change to the simulator's code or data files. A new or
        edited method is run on its own. `load_study` reads a store without the simulator.
    replay : row of this study's frame, optional
        Run only that replication (its batch, if batched) in this process, and let its exception
        through to a debugger. If it raises none, return it.

    Returns
    -------
    pandas.DataFrame
        The parameters, `rep` (from 0), the outputs and `error`. A lone output is called `value`,
        and a vector `w` becomes `w[0]`, `w[1]`, ... With `methods`, there is a row for each method
        too, and the columns `method`, `warning` and `seconds`. `attrs` has the "seed", and the
        names of the "parameters", `method` among them.

    Raises
    ------
    SimulatorError
        The simulator's rows are malformed, dependent or not reproducible.

    Examples
    --------
    >>> import statclaims as sc
    >>> @sc.simulator
    ... def estimates(rng, reps, *, n):
    ...     x = rng.normal(size=(reps, n))
    ...     return {"mean": x.mean(axis=1), "se": x.std(axis=1, ddof=1) / n**0.5}
    >>> frame = sc.study(estimates, {"n": [5, 20]}, reps=1000)
    >>> list(frame), len(frame)
    (['n', 'rep', 'mean', 'se', 'error'], 2000)
    >>> def data(rng, *, n):
    ...     return rng.normal(size=n)
    >>> list(sc.study(data, {"n": [5, 20]}, methods={"least": min, "most": max}, reps=100))
    ['n', 'method', 'rep', 'value', 'error', 'warning', 'seconds']
    """
    design = _Design(simulator, grid, methods)
    reps, first = whole_number("reps", reps), design.conditions[0]
    if reps * len(design.groups) > MAX_ROW_COUNT:
        raise UsageError(
            f"reps={reps:,} gives {reps * len(design.groups):,} rows over all conditions and "
            f"methods, and a study's limit is {MAX_ROW_COUNT:,}. Lower reps=, or split the grid."
        )
    if not first.seeded and (store is not None or replay is not None):
        raise UsageError(
            f"{first.name} has seeded=False, so its rows cannot be run again, as store= and "
            "replay= need. Save the frame with .to_parquet instead."
        )
    if replay is not None:
        return _replay(design, replay, store)
    if store is None:
        conditions, seed = _on_own_streams(design.conditions), seed_in_force()
        calls = with_methods(conditions, design.methods)
        gathered = Gathering(len(calls), reps)
        work = _work(design, calls, seed, reps, None)
        run_conditions(calls, seed, work, keep=gathered.keep, pause=lambda: None)
        chunks, whole = gathered.chunks, gathered.whole
    else:
        saved = _resume(design, Store(store, design.conditions, design.methods), reps)
        conditions, seed, chunks, whole = saved.conditions, saved.seed, saved.chunks, {}
    frame = design.labelled(frame_of(design.groups, chunks, range(reps), whole), conditions, seed)
    if any(chunk.errors for own in chunks for chunk in own):
        _warn_if_all_failed(design, frame, reps)
    return frame


class _Design:
    """`table` has a row for each condition, and `groups` for each method in each condition."""

    def __init__(self, simulator: Any, grid: Any, methods: Any) -> None:
        self.methods = read_methods(methods)
        self.conditions = calls_of(simulator, grid, with_methods=bool(self.methods))
        self.table = self.groups = parameter_table(self.conditions)
        self.width = len(self.methods) or 1
        if self.methods:
            if "method" in self.table:
                raise UsageError(
                    "The column 'method' holds the names in methods=. Rename that parameter."
                )
            self.groups = self.table.iloc[self.table.index.repeat(self.width)].assign(
                method=[method.name for method in self.methods] * len(self.table)
            )

    def name(self, number: int) -> str:
        return get_row_key(self.table, number)

    def labelled(self, frame: pd.DataFrame, conditions: list[Call], seed: int) -> pd.DataFrame:
        frame.attrs = {"seed": seed, "parameters": list(self.groups)}
        if variants := {self.name(i): c.variant for i, c in enumerate(conditions) if c.variant}:
            frame.attrs["variants"] = variants
        return frame


def _on_own_streams(calls: list[Call]) -> list[Call]:
    return with_variants(calls, free_variants([call.key_parts for call in calls]))


def _work(
    design: _Design, calls: list[Call], seed: int, reps: int, stored: list[list[Chunk]] | None
) -> dict[int, tuple[Condition, list[Block]]]:
    """The blocks to run: those that a store lacks, if there is one."""
    guarded, work = conditions_to_guard(design.table), {}
    with global_generators.preserving():
        for call in (calls[number * design.width] for number in guarded):
            if isinstance(call, MethodCall) and call.generator.batched:
                guard_generator(call.generator, seed)
        for number, call in enumerate(calls):
            held = None if stored is None else covered(stored[number], reps)
            if held is None or not held.all():
                condition = Condition(call, seed, guarded=number // design.width in guarded)
                if held is None:
                    work[number] = condition, condition.blocks_needed(reps)
                else:
                    blocks = [block for block in condition.blocks(reps) if not held[block.start]]
                    work[number] = condition, blocks
    return work


def _resume(design: _Design, store: Store, reps: int) -> Store:
    while True:
        with record_accesses(), contextlib.suppress(Overtaken):
            store.open(reps)
            with store.checkpoints():
                store.verify(reps)
                work = _work(design, store.calls, store.seed, reps, store.chunks)
                run_conditions(
                    store.calls, store.seed, work, keep=store.add, pause=store.save_if_due
                )
            return store


def _warn_if_all_failed(design: _Design, frame: pd.DataFrame, reps: int) -> None:
    errors = frame.iloc[:, -3 if design.methods else -1]
    failed = errors.notna().to_numpy().reshape(-1, design.width, reps)
    names = [f"the method {m.name!r}" for m in design.methods] or [design.conditions[0].name]
    for i, name in enumerate(names):
        if failed[:, i].all():
            warnings.warn(
                f"Every replication of {name} failed, the first with {errors.iloc[i * reps]}. For "
                f"its traceback, add replay=frame.iloc[{i * reps}] to the call.",
                stacklevel=3,
            )


def _replay(design: _Design, row: Any, store: Any) -> pd.DataFrame:
    groups, conditions = design.groups, design.conditions
    if not isinstance(row, pd.Series) or not {*groups, "rep"} <= set(row.index):
        raise UsageError("replay= needs one row of this study's frame, such as frame.loc[17].")
    seed: int | None
    if "seed" in row.attrs:
        seed, variants = row.attrs["seed"], row.attrs.get("variants", {})
        own = [variants.get(design.name(i), 0) for i in design.table.index]
        conditions = with_variants(conditions, own)
    elif store is not None:
        saved = Store(store, conditions, design.methods)
        saved.open(None)
        seed, conditions = saved.seed if any(saved.chunks) else current().seed, saved.conditions
    else:
        seed, conditions = current().seed, _on_own_streams(conditions)
    if seed is None:
        raise UsageError("This row has lost its seed. Replay it under sc.settings(seed=...).")
    matches = np.ones(len(groups), bool)
    for name, column in groups.items():
        matches &= column.isna() if pd.isna(row[name]) else column == row[name]
    if not matches.any():
        raise UsageError(f"The study has no condition {row[list(groups)].to_dict()} to replay.")
    number = int(np.argmax(matches))
    rep = whole_number("rep", row.get("rep_", row["rep"]), at_least=0)
    chunk, rows = _repeat(with_methods(conditions, design.methods)[number], seed, rep)
    return design.labelled(frame_of(groups.iloc[[number]], [[chunk]], rows), conditions, seed)


def _repeat(call: Call, seed: int, rep: int) -> tuple[Chunk, range]:
    """Replication `rep`, or its batch, and which rows those are. It may raise."""
    condition = Condition(call, seed, guarded=False)
    block = condition.blocks(rep + 1)[-1]
    rng = Generator(condition.streams.for_block(block.number))
    with one_thread():
        if isinstance(call, MethodCall):
            block = block._replace(size=rep + 1 - block.start)
            return chunk_of(block, repeat_method(call, rng, block.size), call), range(rep, rep + 1)
        block, outputs = repeat_call(call, rng, block, condition.batch, rep)
    rows = range(block.start, block.start + block.size)
    return chunk_of(block, Attempt(outputs, {}, {}), call), rows
