import pytest

from statclaims.parallel import runner


@pytest.fixture
def said(monkeypatch, caplog):
    """A function that gives the reasons for which work has stayed in this process."""
    monkeypatch.setattr(runner, "_said", set())
    monkeypatch.setattr(runner._log, "handlers", [])  # or they would fill this run's summary
    return lambda: [record.getMessage() for record in caplog.records if record.name == "statclaims"]
