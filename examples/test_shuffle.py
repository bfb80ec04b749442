"""Is my shuffle fair?"""

import random
from itertools import permutations

import statclaims as sc


@sc.simulator(batched=False)
def shuffled(rng, *, naive=False):
    """It draws from Python's `random`, which is seeded for it."""
    cards = list("ABCD")
    if naive:
        for i in range(4):
            j = random.randrange(4)
            cards[i], cards[j] = cards[j], cards[i]
    else:
        random.shuffle(cards)
    return "".join(cards)


ORDERS = ["".join(order) for order in permutations("ABCD")]


@sc.claim("Python's shuffle makes all 24 orders of four cards equally likely.")
def test_shuffle():
    sc.assert_frequencies(shuffled(), ORDERS)


@sc.false_claim("So does swapping each card with any of the four.", twin_of=test_shuffle)
def test_naive_shuffle():
    sc.assert_frequencies(shuffled(naive=True), ORDERS)
