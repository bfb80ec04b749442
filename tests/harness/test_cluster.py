"""A real Dask cluster on the loopback address, whose workers cannot import the user's files."""

import collections
import json
import math
import os
import socket
import subprocess
import sys

import joblib
import pandas as pd
import pytest

import statclaims as sc
from tests.harness.deferred_project import EXPECTED_ANSWERS, import_project
from tests.harness.rare_jobs import ask

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("eager_workers")
needs_sigkill = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")

HELPERS = """
import dataclasses, functools, threading

LOCK = threading.Lock()

@dataclasses.dataclass(frozen=True)
class Law:
    sd: float

@functools.cache
def size():
    with LOCK:
        return 30
"""
MODELS = """
import os, pathlib, signal
import statclaims as sc
import remote_helpers

@sc.simulator
def mean(rng, reps, *, law, folder, parent):
    if os.getpid() != parent:
        pathlib.Path(folder, f"ran-{os.getpid()}").touch()
        if (order := pathlib.Path(folder, "die")).exists():
            order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
    return rng.normal(0, law.sd, (reps, remote_helpers.size())).mean(axis=1)
"""


@pytest.fixture(scope="module")
def client():
    dashboard = {"dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=dashboard
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def project(client, tmp_path, monkeypatch):
    """The user's simulator and its parameters, importable here only."""
    (tmp_path / "remote_helpers.py").write_text(HELPERS)
    (tmp_path / "remote_models.py").write_text(MODELS)
    with monkeypatch.context() as patch:  # a restarted worker would inherit the path
        patch.syspath_prepend(tmp_path)
        models = __import__("remote_models")
    found = client.run(lambda: __import__("importlib").util.find_spec("remote_models") is not None)
    assert not any(found.values())
    law = models.remote_helpers.Law(2.0)
    yield models.mean, {"law": law, "folder": str(tmp_path), "parent": os.getpid()}
    del sys.modules["remote_models"], sys.modules["remote_helpers"]


@pytest.mark.parametrize("kill", [False, pytest.param(True, marks=needs_sigkill)])
def test_evidence_is_that_of_one_process(project, tmp_path, kill, said):
    mean, params = project
    alone = sc.assert_mean(mean(**params), equals=0)
    if kill:
        (tmp_path / "die").touch()
    with joblib.parallel_config("dask"), sc.settings(n_jobs=-1):
        assert sc.assert_mean(mean(**params), equals=0) == alone
    assert list(tmp_path.glob("ran-*"))
    assert not (tmp_path / "die").exists()
    assert not said()


def test_a_study_is_that_of_one_process(project, tmp_path, said):
    mean, params = project
    alone = sc.study(mean, [params], reps=200_000)
    with joblib.parallel_config("dask"), sc.settings(n_jobs=-1):
        pd.testing.assert_frame_equal(sc.study(mean, [params], reps=200_000), alone)
    assert list(tmp_path.glob("ran-*"))
    assert not said()


def test_only_the_variables_that_a_job_reads_are_sent(client, monkeypatch):
    monkeypatch.setenv("STATCLAIMS_SECRET", "1")
    for value in ("1", "2"):
        monkeypatch.setenv("STATCLAIMS_READ", value)
        assert ask(lambda: os.getenv("STATCLAIMS_READ"), "dask") == (repr(value), True)
    monkeypatch.delenv("STATCLAIMS_READ")
    assert ask(lambda: os.getenv("STATCLAIMS_READ"), "dask") == ("None", True)
    assert ask(lambda: "STATCLAIMS_SECRET" in list(os.environ), "dask") == ("False", True)


def test_a_patched_library_keeps_the_work_here(client, monkeypatch, said):
    monkeypatch.setattr(math, "tau", 6)
    assert ask(lambda: math.tau, "dask") == ("6", False)
    assert "math.tau" in said()[0]


def test_deferred_annotations_and_lazy_imports(client, tmp_path, said):
    with import_project(tmp_path) as module:
        assert ask(module.get_answers, "dask") == (EXPECTED_ANSWERS, True), said()


def test_users_module_imported_in_a_rare_branch_is_an_error(client, tmp_path, monkeypatch):
    (tmp_path / "rare_helpers.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(sc.SimulatorError, match="imports rare_helpers inside a function"):
        ask(lambda: __import__("rare_helpers"), "dask")
    assert ask(lambda: __import__("not_installed"), "dask") == ("ModuleNotFoundError", True)


def test_a_file_that_only_workers_lack_does_not_become_failed_rows(client, tmp_path):
    main_process, missing_path = os.getpid(), tmp_path / "missing.txt"

    @sc.simulator(batched=False)
    def read_rarely(rng):
        if (x := rng.random()) < 1e-3 and os.getpid() != main_process:
            missing_path.read_text()
        return x

    with (
        joblib.parallel_config("dask"),
        sc.settings(n_jobs=2),
        pytest.raises(sc.SimulatorError, match="FileNotFoundError"),
    ):
        sc.study(read_rarely, {}, reps=20_000)


def test_lazy_import_used_only_on_workers_is_not_a_patch(client, said):
    client.run(lambda: collections.Counter("aab").most_common(2))
    assert ask(int, "dask") == ("0", True), said()


def test_a_large_parameter_waits_on_the_scheduler_for_the_length_of_the_job(client):
    table = list(range(10**5))
    answer = ask(lambda: (table[-1], len(distributed.get_client().list_datasets())), "dask")
    assert answer == ("(99999, 1)", True)
    assert not client.list_datasets()


def test_a_cluster_never_falls_back_in_silence(client):
    with socket.socket() as unpicklable:
        sim = sc.simulator(lambda rng, reps: unpicklable and rng.normal(size=reps))()
        cluster, error = joblib.parallel_config("dask"), "cannot run on the cluster"
        with cluster, sc.settings(n_jobs=-1), pytest.raises(sc.SimulatorError, match=error):
            sc.assert_mean(sim, equals=0)


def course(*options, cwd):
    command = [sys.executable, "-m", "statclaims", "course", *options]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)


def test_the_course_runs_on_a_scheduler_address(client, tmp_path):
    def tasks_run():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    before, found = tasks_run(), []
    for where in ("--jobs=1", f"--scheduler={client.scheduler.address}"):
        done = course(
            "benign-overfitting-on-average", "--profile=quick", "--seed=5", where, cwd=tmp_path
        )
        assert done.returncode == 0, done.stdout + done.stderr
        results = json.loads((tmp_path / "reports/latest/results.json").read_text())
        found.append([claim["cases"] for claim in results["claims"]])
    assert found[0] == found[1]
    assert tasks_run() > before


def test_an_unreachable_scheduler(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = course(f"--scheduler={address}", cwd=tmp_path)
    assert done.returncode != 0
    assert f"Cannot reach a Dask scheduler at {address}" in done.stderr
    assert "Traceback" not in done.stderr
