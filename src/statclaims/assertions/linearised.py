"""What ratios, rates and correlations share: each is a smooth function of several means.

Near its estimate such a quantity is the mean of a weighted sum of terms (the delta method), so the
rules for a mean's rounding, tails and budget apply to that sum.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from statclaims.assertions.averages import Average
from statclaims.assertions.statistic import Estimate, Obstacle, Rows, State
from statclaims.evidence import Verdict
from statclaims.rules.comoments import CoMoments
from statclaims.rules.summaries import Moments


class Linearised(Average):
    @abstractmethod
    def terms(self, rows: Rows) -> np.ndarray:
        """Independent values of each term, in the shape (terms, components, count)."""

    @abstractmethod
    def tangent(self, summary: CoMoments) -> tuple[np.ndarray, np.ndarray]:
        """The estimate, and the weights that put the terms in the quantity's units."""

    def comoments(self, terms: np.ndarray, ulp: np.ndarray) -> CoMoments:
        return CoMoments.of(terms, self.moments(terms.reshape(-1, terms.shape[2]), ulp.ravel()))

    def linear(self, summary: CoMoments) -> Moments:
        """Those of rows whose mean is the estimate."""
        estimate, weights = self.tangent(summary)
        m = summary.combined(weights, np.arange(self.size))
        low, high = estimate + (m.low - m.mean), estimate + (m.high - m.mean)
        return replace(m, mean=estimate, low=low, high=high)

    def _as_mean(self, state: State) -> State:
        summary = state.summary
        if isinstance(summary, Moments):
            return state

        def first_rows() -> list[Rows]:
            estimate, weights = self.tangent(summary)
            centred = (self.terms(x) - summary.each.mean[..., None] for x in state.first_rows())
            return [[estimate[:, None] + np.einsum("tk,tkn->kn", weights, x)] for x in centred]

        return state._replace(summary=self.linear(summary), first_rows=first_rows)

    def rounding_doubt(self, state: State, counterexample: Any) -> str | None:
        return super().rounding_doubt(self._as_mean(state), counterexample)

    def obstacle(self, state: State) -> Obstacle | None:
        return super().obstacle(self._as_mean(state))

    def compute_miss(self, state: State) -> float:
        return super().compute_miss(self._as_mean(state))

    def find_extreme(self, state: State) -> np.ndarray:
        return super().find_extreme(self._as_mean(state))

    def explain_cost(self, state: State, advice: str) -> str:
        return super().explain_cost(self._as_mean(state), advice)

    def estimate_tails(self, state: State) -> None:
        super().estimate_tails(self._as_mean(state))

    def reached(self, state: State, planned: float) -> np.ndarray:
        return super().reached(self._as_mean(state), planned)

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        return super().estimate(self._as_mean(state), verdict)
