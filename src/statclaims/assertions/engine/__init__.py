"""Runs a statistic: `sampling` draws, `stopping` and `settling` stop, `wording` explains."""
