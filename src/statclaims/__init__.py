"""Test statistical claims by simulation, with both error rates under control.

Names load on first use, because the pytest plugin imports this package in every test run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from statclaims.assertions.correlations import assert_correlation
    from statclaims.assertions.distributions import assert_distribution
    from statclaims.assertions.frequencies import assert_frequencies
    from statclaims.assertions.independence import assert_independent
    from statclaims.assertions.means import assert_mean
    from statclaims.assertions.probabilities import assert_always, assert_probability
    from statclaims.assertions.quantiles import assert_quantile
    from statclaims.assertions.ratios import assert_ratio
    from statclaims.assertions.trends import assert_decreasing, assert_increasing, assert_rate
    from statclaims.assertions.variances import assert_covariance, assert_variance
    from statclaims.claiming.bundled import course
    from statclaims.claiming.decorators import claim, false_claim, figure
    from statclaims.claiming.plotting import plot_claim
    from statclaims.claiming.trying import CheckedCase, check
    from statclaims.config import settings
    from statclaims.errors import Refuted, SimulatorError, Undecided, UsageError
    from statclaims.evidence import Evidence
    from statclaims.simulation.simulators import simulator
    from statclaims.simulation.views import Simulation
    from statclaims.studies.api import study
    from statclaims.studies.loading import load_study
    from statclaims.studies.measures import performance
    from statclaims.studies.plots.heatmap import plot_heatmap
    from statclaims.studies.plots.lollipop import plot_lollipop
    from statclaims.studies.plots.nested_loop import plot_nested_loop
    from statclaims.studies.plots.zips import plot_zip
    from statclaims.studies.sizes import sample_size
    from statclaims.studies.tables import table

__all__ = [
    "CheckedCase",
    "Evidence",
    "Refuted",
    "Simulation",
    "SimulatorError",
    "Undecided",
    "UsageError",
    "assert_always",
    "assert_correlation",
    "assert_covariance",
    "assert_decreasing",
    "assert_distribution",
    "assert_frequencies",
    "assert_increasing",
    "assert_independent",
    "assert_mean",
    "assert_probability",
    "assert_quantile",
    "assert_rate",
    "assert_ratio",
    "assert_variance",
    "check",
    "claim",
    "course",
    "false_claim",
    "figure",
    "load_study",
    "performance",
    "plot_claim",
    "plot_heatmap",
    "plot_lollipop",
    "plot_nested_loop",
    "plot_zip",
    "sample_size",
    "settings",
    "simulator",
    "study",
    "table",
]

_HOMES = {
    "assertions.correlations": ["assert_correlation"],
    "assertions.distributions": ["assert_distribution"],
    "assertions.frequencies": ["assert_frequencies"],
    "assertions.independence": ["assert_independent"],
    "assertions.means": ["assert_mean"],
    "assertions.probabilities": ["assert_always", "assert_probability"],
    "assertions.quantiles": ["assert_quantile"],
    "assertions.ratios": ["assert_ratio"],
    "assertions.trends": ["assert_decreasing", "assert_increasing", "assert_rate"],
    "assertions.variances": ["assert_covariance", "assert_variance"],
    "claiming.bundled": ["course"],
    "claiming.decorators": ["claim", "false_claim", "figure"],
    "claiming.plotting": ["plot_claim"],
    "claiming.trying": ["CheckedCase", "check"],
    "config": ["settings"],
    "errors": ["Refuted", "SimulatorError", "Undecided", "UsageError"],
    "evidence": ["Evidence"],
    "simulation.simulators": ["simulator"],
    "simulation.views": ["Simulation"],
    "studies.api": ["study"],
    "studies.loading": ["load_study"],
    "studies.measures": ["performance"],
    "studies.plots.heatmap": ["plot_heatmap"],
    "studies.plots.lollipop": ["plot_lollipop"],
    "studies.plots.nested_loop": ["plot_nested_loop"],
    "studies.plots.zips": ["plot_zip"],
    "studies.sizes": ["sample_size"],
    "studies.tables": ["table"],
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"statclaims.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'statclaims' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
