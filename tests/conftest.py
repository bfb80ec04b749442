import hypothesis
import pytest

# Loaded now, so that an in-process pytester run does not import them and then unload them.
import statclaims.assertions.correlations
import statclaims.assertions.distributions
import statclaims.assertions.frequencies
import statclaims.assertions.independence
import statclaims.assertions.means
import statclaims.assertions.quantiles
import statclaims.assertions.trends
import statclaims.claiming.records  # noqa: F401
from statclaims import config, ledger, terminal
from statclaims.parallel import runner

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seeded_and_apart(monkeypatch):
    """The harness's own tests are seeded, and stay out of the run's false-alarm bound."""
    monkeypatch.setattr(ledger, "_open", [])
    monkeypatch.setattr(terminal, "uncaptured", [])
    config.run_defaults.append(config.Settings(seed=1, n_jobs=1))
    yield
    config.run_defaults.pop()


@pytest.fixture
def eager_workers(monkeypatch):
    """Hand even the smallest job to the workers."""
    for name in ("TIMING", "WARM_START", "REMOTE_START", "COLD_START"):
        monkeypatch.setattr(runner, name, 0)
