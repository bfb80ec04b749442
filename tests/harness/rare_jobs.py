"""A job that shows where one late block ran, and what it saw there."""

import os
import threading

import joblib

import statclaims as sc
from statclaims.parallel import runner
from statclaims.simulation.blocks import Block


class Rarely:
    """A job that asks `question` in one late block, so that repeating a block shows nothing."""

    def __init__(self, question):
        self.question = question

    def warm_up(self):
        pass

    def __call__(self, block):
        if block.number != 7:
            return None
        try:
            return repr(self.question()), os.getpid(), threading.get_ident()
        except Exception as error:  # as a study does
            return type(error).__name__, os.getpid(), threading.get_ident()


def ask(question, backend="loky"):
    """The answer with two workers, and whether a worker gave it."""
    blocks = (Block(i, 1000 * (i + 1), 1000) for i in range(10))
    with joblib.parallel_config(backend), sc.settings(n_jobs=2):
        results = [result for _, result in runner.run_blocks(Rarely(question), blocks, lambda: 1e9)]
    answer, *place = results[7]
    return answer, place != [os.getpid(), threading.get_ident()]
