"""Deferred annotations and lazy imports on worker processes."""

import importlib
import sys

import pytest

import statclaims as sc
from statclaims.parallel import patches
from tests.harness.deferred_project import EXPECTED_ANSWERS, import_project
from tests.harness.rare_jobs import ask

pytestmark = pytest.mark.usefixtures("eager_workers", "said")


def test_workers_run_code_that_was_never_called_here(tmp_path, said):
    with import_project(tmp_path) as module:
        assert ask(module.get_answers) == (EXPECTED_ANSWERS, True), said()


def test_evidence_is_independent_of_n_jobs(tmp_path, said):
    with import_project(tmp_path) as module:
        with sc.settings(n_jobs=2):
            evidence = sc.assert_mean(module.draw(law=module.Law(1)), equals=1)
        assert sc.assert_mean(module.draw(law=module.Law(1)), equals=1) == evidence
    assert not said()


def test_failing_lazy_import_fails_as_in_one_process(tmp_path):
    with import_project(tmp_path) as module:
        assert ask(lambda: module.generic(0))[0] == "ModuleNotFoundError"


@pytest.fixture
def library(tmp_path, monkeypatch, request):
    """An installed module, with a new name for each test, whose lazy import is unresolved."""
    name, directory = f"lazy_library_{request.node.name}", tmp_path / "site-packages"
    directory.mkdir()
    (directory / f"{name}_base.py").write_text("tau = 6")
    (directory / f"{name}.py").write_text(
        f"lazy from {name}_base import tau\nimport {name}_base\ndef get_tau(): return tau"
    )
    monkeypatch.syspath_prepend(directory)
    yield importlib.import_module(name)
    del sys.modules[name], sys.modules[f"{name}_base"]


def test_only_a_replaced_lazy_import_is_a_patch(library, said):
    assert ask(lambda: int(library.get_tau())) == ("6", True), said()
    library.tau = 7
    assert ask(lambda: int(library.get_tau())) == ("7", False)


def test_inventory_is_retaken_when_a_later_task_resolves_an_import(library):
    patches.inventory("job", False, frozenset())  # the first may itself import modules
    before = patches.inventory("job", False, frozenset()).digests
    library.get_tau()
    assert patches.inventory("job", False, frozenset()).digests != before
