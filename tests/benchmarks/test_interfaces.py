"""Whole processes: pytest, the command line, workers, memory and reports."""

import os
import subprocess
import sys
import timeit
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import statclaims as sc
from statclaims.reports.files import write_report
from statclaims.reports.reading import read_results
from tests.benchmarks.jobs import HEADLINE, JOBS, OTHERS

ROOT = Path(__file__).parents[2]
PYTEST = ["-m", "pytest", "-q", "-p", "no:cacheprovider"]


def python(*arguments, cwd):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, check=True, capture_output=True).stdout


@pytest.mark.parametrize("way", ["numpy", "statclaims"])
@pytest.mark.parametrize("share", [0.05, 0.005])
@pytest.mark.parametrize("jobs", ["headline", "other"])
def test_through_pytest(timed, tmp_path, jobs, share, way):
    names = list(HEADLINE if jobs == "headline" else OTHERS)[:5]
    lines = ["import statclaims as sc", "from tests.benchmarks.jobs import JOBS"]
    for i, name in enumerate(names):
        fixed = f"def test_{i}(): JOBS[{name!r}].fixed({share}, {JOBS[name].size(share)})"
        claim = f"@sc.claim({name!r})\ndef test_{i}(): JOBS[{name!r}].assertion({share})"
        lines.append(fixed if way == "numpy" else claim)
    (tmp_path / "test_jobs.py").write_text("\n".join(lines))
    timed(
        f"five {jobs} jobs through pytest, resolution {share} sd",
        lambda: python(*PYTEST, "--claims-jobs=1", cwd=tmp_path),
        baseline=way == "numpy",
        rounds=3 if share == 0.05 else 1,
        warm=False,
    )


@pytest.mark.parametrize("way", ["pytest", "command"])
@pytest.mark.parametrize("profile", ["quick", "nightly"])
def test_through_the_command_line(timed, tmp_path, profile, way):
    """The five headline claims: what the command's report and isolation add to pytest."""
    ids = [
        "sample-mean-unbiased",
        "map-bias-vanishes-with-n",
        "hoeffding-sample-complexity",
        "credible-interval-covers-under-prior",
        "training-error-is-optimistic",
    ][: 5 if profile == "quick" else 1]
    options = [f"profile={profile}", "jobs=1", "seed=1"]
    command = ["-m", "statclaims", "course", *ids, *(f"--{option}" for option in options)]
    if way == "pytest":
        options += [f"id={name}" for name in ids]
        command = [*PYTEST, ROOT / "claims", *(f"--claims-{option}" for option in options)]
    group = f"headline claims, {profile}"
    timed(
        group,
        lambda: python(*command, cwd=tmp_path),
        baseline=way == "pytest",
        rounds=1,
        warm=False,
    )


@pytest.mark.parametrize("report", [False, True])
@pytest.mark.parametrize("folder", ["claims", "examples"])
def test_what_a_report_adds(timed, tmp_path, folder, report):
    """Its pictures, figures and rendering: for the quick course, and for real libraries."""
    options = ["--claims-profile=quick", "--claims-seed=1", "--claims-jobs=1"]
    options += [f"--claims-report={tmp_path}"] * report
    timed(
        f"report of {folder}",
        lambda: python(*PYTEST, ROOT / folder, *options, cwd=tmp_path),
        baseline=not report,
        rounds=1,
        warm=False,
    )


@pytest.mark.parametrize("plugin", ["no:statclaims", "statclaims"])
def test_an_unrelated_pytest_run(timed, tmp_path, plugin):
    (tmp_path / "test_it.py").write_text("def test(): assert 1 + 1 == 2")
    without = plugin.startswith("no:")
    command = [*PYTEST, *(["-p", plugin] if without else [])]
    timed(
        "unrelated pytest run", lambda: python(*command, cwd=tmp_path), baseline=without, rounds=20
    )


def test_help(timed, tmp_path):
    assert b"course" in timed("--help", lambda: python("-m", "statclaims", "--help", cwd=tmp_path))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("share", [0.004, 0.02, 0.2])
def test_workers_on_one_check(timed, share, n_jobs):
    """The longest check comes first, so the pool is running."""
    job = JOBS["mean of 100 normals" if share < 0.2 else "credible interval covers"]
    with sc.settings(n_jobs=n_jobs):
        rounds = {0.004: 4, 0.02: 20, 0.2: 200}[share]
        timed(
            f"workers, resolution {share} sd",
            lambda: job.assertion(share),
            baseline=n_jobs == 1,
            rounds=rounds,
        )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_workers_on_the_default_course(timed, tmp_path, n_jobs):
    command = ["-m", "statclaims", "course", "--seed=1", f"--jobs={n_jobs}"]
    timed(
        "workers, default course",
        lambda: python(*command, cwd=tmp_path),
        baseline=n_jobs == 1,
        rounds=1,
        warm=False,
    )


MEMORY = """
import pathlib, sys, statclaims as sc
draws, resolution = int(sys.argv[1]), float(sys.argv[2])
positive = sc.simulator(lambda rng, reps: rng.standard_normal((reps, draws)).sum(axis=1) > 0)
with sc.settings(max_reps=10**9, n_jobs=1, seed=1):
    reps = sc.assert_probability(positive(), equals=0.5, resolution=resolution).reps
status = pathlib.Path("/proc/self/status").read_text()
print(reps, int(status.split("VmHWM:")[1].split()[0]) // 1024)
"""


@pytest.mark.parametrize(("draws", "resolution"), [(1, 0.01), (1, 0.0003), (2_000_000, 0.3)])
def test_memory(timed, benchmark, tmp_path, draws, resolution):
    """Peak memory of a whole process, as Linux counts it. Two million draws are 16 MB a row."""
    output = timed(
        "memory",
        lambda: python("-c", MEMORY, draws, resolution, cwd=tmp_path),
        rounds=1,
        warm=False,
    )
    benchmark.extra_info.update(zip(["reps", "MB"], map(int, output.split()), strict=True))


@pytest.mark.parametrize("copies", [20, 200])
def test_report(timed, benchmark, tmp_path, copies):
    results = read_results(ROOT / "tests/reports/format-1.json")

    def renamed(claim, copy):
        names = {key: f"{copy}-{claim[key]}" for key in ("id", "twin_of", "part_of") if claim[key]}
        return claim | names

    results["claims"] = [renamed(c, copy) for copy in range(copies) for c in results["claims"]]
    timed("report", lambda: write_report(results, tmp_path), baseline=copies == 20, rounds=3)
    tracemalloc.start()
    write_report(results, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    benchmark.extra_info.update(claims=len(results["claims"]), MB=round(peak / 2**20, 1))


def test_a_task_on_dask(timed):
    """The round trip of a wave of two tasks that do nothing."""
    dashboard = {"dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=dashboard
    )

    def wave(tasks):
        parallel = joblib.Parallel(-1, batch_size=1, pre_dispatch="all")
        return parallel(joblib.delayed(np.sign)(1) for _ in range(tasks))

    with cluster, Client(cluster), joblib.parallel_config("dask"):
        each = min(timeit.repeat(lambda: wave(200), number=1, repeat=3)) / 200
        assert timed("Dask", lambda: wave(2), ms_a_task=round(1e3 * each, 1)) == [1, 1]
