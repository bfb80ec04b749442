"""Enough of GitHub Actions to run a workflow's own steps: its conditions, cache and artifacts."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import yaml

# `gh` answers from the folder of artifacts, which has a folder for each run.
GH = """case "$1 $2" in
  "api repos/owner/project/actions/artifacts?name="*)
    name=${2#*name=}; cat "$ARTIFACTS/${name%%&*}.json" ;;
  "run download") mkdir -p "$9" && cp -r "$ARTIFACTS/$3/$7/." "$9" ;;
  *) exit 1 ;;
esac"""
# `nox` runs the real session's pytest command, in this environment and on one process.
NOX = """import os, runpy, sys, types
from unittest import mock
sys.modules["nox"] = mock.Mock(session=lambda session=None, **_: session or (lambda s: s))
def run(*words):
    os.execv(sys.executable, [sys.executable, "-m", *(w for w in words if w not in ("-n", "auto"))])
runpy.run_path(sys.argv[1])[sys.argv[3]](mock.Mock(run=run, posargs=sys.argv[5:]))"""
NOXFILE = Path(__file__).parents[2] / "noxfile.py"


class GitHub:
    def __init__(self, folder, workflow):
        self.folder, self.workflow = folder, yaml.safe_load(workflow.read_text("utf-8"))
        self.project, self.cache, self.artifacts, self.programs, self.site = (
            folder / name for name in ("project", "cache", "artifacts", "bin", "site")
        )
        self.run_id, self.branch, self.variables, self.listed = 0, "main", {}, []
        for made in (self.project, self.cache, self.artifacts, self.programs):
            made.mkdir()
        python = f'exec "{sys.executable}"'
        for name, script in {
            "gh": GH,
            "nox": f"{python} -c '{NOX}' '{NOXFILE}' \"$@\"",
            "python": f'[ "$2" = pip ] || {python} "$@"',
            "statclaims": f'{python} -m statclaims "$@"',
        }.items():
            (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.programs / name).chmod(0o755)

    def night(self):
        """Run the scheduled jobs. Returns the steps that failed, the log and the job summary."""
        self.run_id += 1
        night = SimpleNamespace(failed=[], log="", summary="")
        context = {
            "github.run_id": self.run_id,
            "github.run_attempt": 1,
            "github.token": "",
            "github.event_name": "schedule" if self.branch == "main" else "workflow_dispatch",
            "github.ref_name": self.branch,
            "github.event.repository.default_branch": "main",
        } | {f"vars.{name}": value for name, value in self.variables.items()}
        for name, job in self.workflow["jobs"].items():
            self.work = self.folder / f"{name}-{self.run_id}"
            if self._evaluate(job.get("if", "True"), context):
                self.work.mkdir()
                self._job(job, context, night)
                for output, text in job.get("outputs", {}).items():
                    context[f"needs.{name}.outputs.{output}"] = self._filled(text, context)
        summary = self.folder / f"summary-{self.run_id}"
        night.summary = summary.read_text("utf-8") if summary.exists() else ""
        return night

    def _job(self, job, context, night):
        earlier = len(night.failed)
        for step in job["steps"]:
            condition = step.get("if", str(len(night.failed) == earlier))
            if not self._evaluate(condition, context):
                continue
            status = 0
            if "run" in step:
                done = self._shell(step["run"])
                status, night.log = done.returncode, night.log + done.stdout + done.stderr
            else:
                inputs = {n: self._filled(str(v), context) for n, v in step.get("with", {}).items()}
                self._action(step["uses"].partition("@")[0].removeprefix("actions/"), inputs)
            context[f"steps.{step.get('id')}.outcome"] = "failure" if status else "success"
            night.failed += [step.get("name", step.get("run"))] if status else []

    def _evaluate(self, expression, context):
        python = expression.removeprefix("${{").removesuffix("}}").replace("!cancelled()", "True")
        python = re.sub(
            r"\b(github|steps|needs|vars)\.[\w.]+", lambda m: repr(context.get(m[0], "")), python
        )
        names = {"hashFiles": lambda path: "hash" if (self.work / path).exists() else ""}
        return eval(python.replace("&&", "and").replace("||", "or"), names)

    def _filled(self, text, context):
        return re.sub(r"\$\{\{.*?}}", lambda found: str(self._evaluate(found[0], context)), text)

    def _shell(self, script):
        for name in ("nightly-history", "claims-history"):
            listing = {"artifacts": [each for each in self.listed if each["name"] == name]}
            (self.artifacts / f"{name}.json").write_text(json.dumps(listing))
        variables = os.environ | {
            "CI": "true",
            "GITHUB_REPOSITORY": "owner/project",
            "GITHUB_REF_NAME": self.branch,
            "GITHUB_STEP_SUMMARY": str(self.folder / f"summary-{self.run_id}"),
            "ARTIFACTS": str(self.artifacts),
            "PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}",
            # Only for speed.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p statclaims.plugin",
        }
        named = self.workflow.get("defaults", {}).get("run", {}).get("shell") == "bash"
        command = ["bash", "-e", *["-o", "pipefail"] * named, "-c", script]
        return subprocess.run(command, cwd=self.work, env=variables, capture_output=True, text=True)

    def _action(self, action, inputs):
        path, stored = self.work / inputs.get("path", ""), self.artifacts / str(self.run_id)
        match action:
            case "checkout":
                shutil.copytree(self.project, self.work, dirs_exist_ok=True)
            case "cache/restore":
                if saved := list(self.cache.glob(f"{inputs['restore-keys']}*")):
                    shutil.copytree(max(saved), path)
            case "cache/save":
                shutil.copytree(path, self.cache / inputs["key"])
            case "upload-artifact" | "upload-pages-artifact":
                if path.exists():
                    hidden = shutil.ignore_patterns(".*")
                    shutil.copytree(path, stored / inputs["name"], ignore=hidden)
                    self.list_artifact(inputs["name"], self.run_id, self.branch)
            case "download-artifact":
                shutil.copytree(stored / inputs["name"], path)
            case "deploy-pages":
                shutil.copytree(stored / inputs["artifact_name"], self.site, dirs_exist_ok=True)
            case _:
                assert action == "setup-python"

    def list_artifact(self, name, run, branch, *, fork=False, expired=False):
        origin = {"repository_id": 1, "head_repository_id": 2 if fork else 1}
        run = {"id": run, "head_branch": branch} | origin
        self.listed.append({"name": name, "expired": expired, "workflow_run": run})
