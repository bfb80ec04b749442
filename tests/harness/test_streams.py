"""Stored studies depend on every character of a stream key, and on every bit of a stream."""

import hashlib

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import SFC64, SeedSequence

import statclaims as sc
from statclaims.simulation.streams import Streams, stream_key

CELLS = [st.floats(), st.integers(), st.text(max_size=2), st.booleans(), st.none()]
COLUMNS = st.one_of(st.lists(cell, min_size=3, max_size=3) for cell in [*CELLS, st.one_of(CELLS)])


@given(columns=st.lists(COLUMNS, min_size=1, max_size=4))
def test_a_tables_key_is_that_of_its_cells_row_by_row(columns):
    rows = (",".join(map(stream_key, row)) for row in zip(*columns, strict=True))
    assert stream_key(np.array(columns, object).T) == f"[{','.join(f'[{row}]' for row in rows)}]"


def test_a_frames_key_is_as_released():
    frame = pd.DataFrame({"x": [-0.0, 0.5, np.nan, 1e20], "t": list("ab'c"), "b": [True] * 4})
    expected = """['x','t','b'][[0,'a',1],[0.5,'b',1],[nan,"'",1],[100000000000000000000,'c',1]]"""
    assert stream_key(frame) == expected


@given(params=st.dictionaries(st.text("a_ '!&", max_size=3), st.one_of(CELLS)))
def test_a_calls_key_is_its_name_and_that_of_its_parameters(params):
    call = sc.simulator(lambda rng, reps, **params: None)(**params)._call
    assert call.stream_key == "<lambda>" + stream_key(params)


@given(seed=st.integers(0, 2**70), number=st.integers(0, 2**32 - 1))
def test_a_stream_and_its_children_are_numpys_for_that_spawn_key(seed, number):
    entropy = np.frombuffer(hashlib.sha256(f"{seed}:aé".encode()).digest()[:16], "<u4")
    streams = Streams(seed, "a", "é")
    for kind, ours in enumerate([streams.for_block(number), streams.spare(number)]):
        theirs = SFC64(SeedSequence(entropy.tolist(), spawn_key=(kind, number)))
        assert ours.random_raw() == theirs.random_raw()
        assert ours.spawn(2)[1].random_raw() == theirs.spawn(2)[1].random_raw()
