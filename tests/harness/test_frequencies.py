"""`assert_frequencies`, on labels of every kind."""

import enum
import itertools
import random
import re
from datetime import date
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from statclaims.assertions.labelling import UNKNOWN, Labelling
from statclaims.rules import multinomial
from tests.harness.support import evidence_of, rows, verdict_of

WEIGHTS = {"a": 0.6, "b": 0.2, "c": 0.1, "d": 0.07, "e": 0.03}


def is_odd(orders):
    pairs = itertools.combinations(orders.T, 2)
    return sum(a > b for a, b in pairs) % 2 == 1


@sc.simulator
def shuffle(rng, reps, *, n, even_only=False):
    orders = rng.permuted(np.tile(np.arange(n), (reps, 1)), axis=1)
    if even_only:
        odd = is_odd(orders)
        orders[odd, :2] = orders[odd, 1::-1]
    return orders


@sc.simulator
def choice(rng, reps, *, weighted=True):
    return rng.choice(list(WEIGHTS), reps, p=list(WEIGHTS.values()) if weighted else None)


@sc.simulator
def bucket(rng, reps, *, size, stride=1):
    return stride * rng.integers(size // stride, size=reps)


def test_a_shuffle_of_8_items_is_uniform():
    orders = list(itertools.permutations(range(8)))
    assert sc.assert_frequencies(shuffle(n=8), orders).resolution == 0.091
    with pytest.raises(sc.Refuted, match=r"departs at P\(X = \(\d, .*never came up") as failure:
        sc.assert_frequencies(shuffle(n=8, even_only=True), orders)
    assert failure.value.evidence.reps <= 4096


def test_strings_are_drawn_by_their_weights():
    held = sc.assert_frequencies(choice(), WEIGHTS)
    assert (held.exact, held.resolution, held.interval[0]) == (True, 0.01, 0)
    assert held.quantity == f"total variation distance between choice() and {WEIGHTS}"
    with pytest.raises(sc.Refuted, match=r"P\(X = '[ae]'\), which is 0\.[12]") as failure:
        sc.assert_frequencies(choice(weighted=False), WEIGHTS)
    low, high = failure.value.evidence.interval
    assert 0 < low < 0.4 < high


@pytest.mark.parametrize(("naive", "verdict"), [(False, "holds"), (True, "refuted")])
def test_a_shuffle_that_swaps_with_any_position(naive, verdict):
    @sc.simulator(batched=False)
    def swapped(rng):
        items = list("abcd")
        for i in range(4):
            j = random.randrange(0 if naive else i, 4)
            items[i], items[j] = items[j], items[i]
        return items

    assert verdict_of(sc.assert_frequencies, swapped(), itertools.permutations("abcd")) == verdict


def test_a_hash_that_leaves_every_other_bucket_empty():
    sc.assert_frequencies(bucket(size=4096), range(4096))
    found = evidence_of(sc.assert_frequencies, bucket(size=4096, stride=2), range(4096))
    assert found.verdict == "refuted"
    assert found.reps <= 2048


def test_one_empty_bucket_among_thousands_is_named():
    never_7 = rows(lambda rng, reps: (8 + rng.integers(4095, size=reps)) % 4096)
    with pytest.raises(sc.Refuted, match=r"P\(X = 7\), which is 0 "):
        sc.assert_frequencies(never_7, range(4096))


class Suit(str, enum.Enum):  # noqa: UP042
    HEARTS, SPADES, CLUBS = "hearts", "spades", "clubs"


Colour = enum.Enum("Colour", "RED GREEN BLUE")
LABELS = {
    "text": ["", "a", "é <b>"],
    "integers": [-5, 0, 10**12],
    "huge integers": [2**63, 2**63 + 1, 2**64 - 1],
    "floats": [0.1, 0.25, np.inf],
    "text and numbers": ["fizz", 1, 2.5],
    "text and None": ["a", None, "b"],
    "numbers and NaN": [1, np.nan, 2],
    "mixed tuples": [("a", 1), ("a", 2.5), ("b", True)],
    "lists": [[0, 1], [1, 0], [1, 1]],
    "matrices": [np.eye(2, dtype=int), 1 - np.eye(2, dtype=int), np.ones((2, 2), int)],
    "bytes": [b"\0", b"a", b"a\0b"],
    "text enumeration": list(Suit),
    "enumeration": list(Colour),
    "sets": [frozenset(), frozenset({1}), frozenset({1, 2})],
    "dates": [date(2020, 1, day) for day in (1, 2, 3)],
    "NumPy dates": list(np.array([1, 2, 3], "M8[ns]")),
    "fractions": [Fraction(1, 3), Fraction(1, 2), Fraction(2)],
    "complex": [1j, -1j, 1],
}


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("kind", LABELS)
def test_labels_of_any_kind(kind, batched):
    labels = LABELS[kind]
    sim = sc.simulator(lambda rng: {"x": labels[rng.integers(3)]}, batched=False)()["x"]
    if batched:
        sim = rows(lambda rng, reps: [labels[i] for i in rng.integers(3, size=reps)])
    sc.assert_frequencies(sim, labels, resolution=0.1)
    uneven = evidence_of(sc.assert_frequencies, sim, [*labels, labels[0]], resolution=0.1)
    assert uneven.note.startswith("It departs at")
    assert "gives no chance" in evidence_of(sc.assert_frequencies, sim, labels[:2]).note


@pytest.mark.parametrize(
    "convert",
    [
        pd.Categorical,
        lambda x: pd.Series(x, dtype="category"),
        lambda x: pd.Series(x, dtype="string[pyarrow]"),
        lambda x: x.astype(np.dtypes.StringDType()),
        lambda x: x[:, None],
    ],
)
def test_containers_of_labels(convert):
    sc.assert_frequencies(choice().map(convert), pd.Series(WEIGHTS), resolution=0.05)


def test_intervals_and_a_multi_index_are_labels():
    bins = rows(lambda rng, reps: pd.cut(rng.random(reps), [0, 0.3, 1]))
    cuts = pd.Series([0.3, 0.7], pd.IntervalIndex.from_breaks([0, 0.3, 1]))
    sc.assert_frequencies(bins, cuts, resolution=0.05)
    pairs = rows(lambda rng, reps: rng.random((reps, 2)) < 0.5)
    table = pd.Series(0.25, pd.MultiIndex.from_product([[0, 1], [False, True]]))
    sc.assert_frequencies(pairs, table, resolution=0.05)


@given(st.data(), st.integers(1, 5), st.sampled_from([2, 50, 2**40]))
def test_a_vector_gets_its_labels_number(data, width, most):
    vectors = st.tuples(*[st.integers(-most, most)] * width)
    labels = data.draw(st.lists(vectors, min_size=1, max_size=30, unique=True))
    entries = st.sampled_from(sorted({entry for label in labels for entry in label}))
    seen = data.draw(st.lists(vectors | st.tuples(*[entries] * width), max_size=20)) + labels
    expected = [labels.index(row) if row in labels else UNKNOWN for row in seen]
    assert Labelling(labels)(np.array(seen), "it").tolist() == expected


def test_rounding_in_labels():
    tenths = [k / 10 for k in range(1, 11)]
    inexact = rows(lambda rng, reps: rng.integers(1, 11, reps) * 0.1)
    with sc.settings(profile="quick"):
        sc.assert_frequencies(inexact, tenths)
        sc.assert_frequencies(inexact.map(np.float32), tenths)
        roots = rows(lambda rng, reps: np.exp(0.5j * np.pi * rng.integers(4, size=reps)))
        sc.assert_frequencies(roots, [1, 1j, -1, -1j])
        nudged = inexact.map(lambda x: np.nextafter(np.float32(x), np.float32(2)))
        assert verdict_of(sc.assert_frequencies, nudged, tenths) == "undecided"
        assert verdict_of(sc.assert_frequencies, nudged, tenths, resolution=0.1) == "refuted"
        assert (
            verdict_of(sc.assert_frequencies, inexact.map(lambda x: x + 1e-9), tenths) == "refuted"
        )


@pytest.mark.parametrize("reference", [{"a": 0.6, "b": 0.4, "c": 0}, {"a", "b"}])
def test_an_impossible_label_refutes_at_once(reference):
    with pytest.raises(sc.Refuted, match=r"gives no chance: row='[cde]'") as failure:
        sc.assert_frequencies(choice(), reference)
    assert failure.value.evidence.reps <= 64
    assert failure.value.evidence.interval[0] > 0


def test_a_rare_label_that_is_far_too_common_or_never_comes():
    for actual, claimed in [(1e-3, 1e-9), (0, 1e-3)]:
        sim = rows(lambda rng, reps, p=actual: np.where(rng.random(reps) < p, "rare", "usual"))
        reference = {"rare": claimed, "usual": 1 - claimed}
        assert verdict_of(sc.assert_frequencies, sim, reference) == "refuted"
    held = sc.assert_frequencies(sim, {"rare": 1e-9, "usual": 1 - 1e-9})
    assert "1 of the labels never came up" in held.note


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (itertools.permutations(range(20)), "more than 500,000 labels"),
        (range(2**64), "more than 500,000 labels"),
        (iter([]), "no labels"),
        ("abcde", "must be a mapping"),
        (stats.randint(0, 5), "use assert_distribution"),
        (choice(), "use assert_distribution"),
        ([0.2, 0.3, 0.5], "could be probabilities or labels"),
        ({"a": 6, "b": 4}, "sum to 10"),
        ({"a": 1.5, "b": -0.5}, "from 0 to 1"),
        (pd.Series(list("abcde")), "give a list"),
        ([{"a": 1}], "hashable"),
        ([1, "1"], "cannot tell apart"),
        ([("a", "b"), ("b", "a")], "A whole row is one label"),
    ],
)
def test_a_bad_reference(reference, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.assert_frequencies(choice(), reference)


def test_a_missing_value_is_a_fault_of_the_simulator():
    bins = rows(lambda rng, reps: pd.cut(rng.normal(size=reps), [-1, 0, 1], labels=["a", "b"]))
    with pytest.raises(sc.SimulatorError, match="missing value"):
        sc.assert_frequencies(bins, ["a", "b"])


SIDES = np.array(["heads", "tails"])
DEPENDENT = {
    "a chain": lambda rng, reps: SIDES[(rng.integers(2) + (rng.random(reps) < 0.02).cumsum()) % 2],
    "a shared bias": lambda rng, reps: SIDES[1 * (rng.random(reps) < rng.uniform(0.3, 0.7))],
    "sorted": lambda rng, reps: np.sort(rng.choice(SIDES, reps)),
    "a fixed seed": lambda rng, reps: np.random.default_rng(0).choice(SIDES, reps),
}


@pytest.mark.parametrize("fault", DEPENDENT)
def test_the_guards_see_labels(fault):
    with pytest.raises(sc.SimulatorError, match=r"not independent|fixed inner seed"):
        sc.assert_frequencies(rows(DEPENDENT[fault]), SIDES)


def test_under_a_budget():
    with sc.settings(budget=2000):
        held = sc.assert_frequencies(choice(), WEIGHTS)
        assert held.reps <= 2000
        assert 0.05 < held.resolution < 0.11
        assert verdict_of(sc.assert_frequencies, choice(weighted=False), WEIGHTS) == "refuted"
        halved = bucket(size=4096, stride=2)
        assert verdict_of(sc.assert_frequencies, halved, range(4096)) == "refuted"


@pytest.mark.parametrize(
    ("setting", "size"), [("budget", 4096), ("max_reps", 4096), ("max_reps", 6)]
)
def test_the_advice_for_too_few_rows_is_right(setting, size):
    with sc.settings(**{setting: 2000}), pytest.raises(sc.Undecided) as failure:
        sc.assert_frequencies(bucket(size=size), range(size))
    advised = re.findall(rf"{setting}=(\d+) [\w .]*would", failure.value.evidence.note)
    with sc.settings(**{setting: int(advised[0])}):
        assert sc.assert_frequencies(bucket(size=size), range(size)).reps > int(advised[0]) / 10


def test_workers_give_the_same_evidence(eager_workers, said):
    orders = list(itertools.permutations(range(4)))
    alone = sc.assert_frequencies(shuffle(n=4), orders)
    with sc.settings(n_jobs=2):
        assert sc.assert_frequencies(shuffle(n=4), orders) == alone
    assert not said()


@pytest.mark.parametrize("chances", [[1 / 3] * 3, [0.9, 0.099, 0.001]])
def test_the_evidence_has_a_mean_of_at_most_one(chances, monkeypatch):
    monkeypatch.setattr(multinomial, "WORTH_Z", 0)
    n = 7
    tables = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)])
    likelihood = stats.multinomial.pmf(tables, n, chances)
    log_e = multinomial.against_chances(tables, np.tile(chances, (len(tables), 1)))
    assert 0.01 < likelihood @ np.exp(log_e) <= 1
    i, j = np.indices((len(tables),) * 2).reshape(2, -1)
    log_e = multinomial.against_each_other(tables[i], tables[j])
    assert 0.005 < (likelihood[i] * likelihood[j]) @ np.exp(log_e) <= 1
