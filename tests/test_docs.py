"""The examples in the docs and docstrings run."""

import doctest
import re
from pathlib import Path

import pytest

import statclaims as sc

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_code_runs_and_its_tests_pass(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    with sc.settings(profile="quick"):
        for block in blocks(page, "python"):
            exec(compile(block, page.name, "exec"), namespace)
        for name, test in namespace.items():
            if name.startswith("test_"):
                test()


def test_the_recipes_quote_the_examples():
    examples = "".join(path.read_text("utf-8") for path in (ROOT / "examples").glob("*.py"))
    quoted = blocks(ROOT / "docs" / "recipes.md", "py")
    assert quoted
    assert [block for block in quoted if block not in examples] == []


def test_the_readmes_claim_fails_as_shown(pytester):
    readme = ROOT / "README.md"
    pytester.makepyfile(test_variance=blocks(readme, "python")[0])
    outcome = pytester.runpytest("--claims-seed=1")
    outcome.assert_outcomes(failed=1)
    shown = [line for line in blocks(readme, "text")[0].splitlines() if "Replay" not in line]
    printed = [" ".join(line.removeprefix("E").split()) for line in outcome.outlines]
    assert [line for line in shown if " ".join(line.split()) not in printed] == []


@pytest.mark.parametrize(
    "name", [name for name in sc.__all__ if ">>>" in getattr(sc, name).__doc__]
)
def test_a_docstrings_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(sc, name).__doc__, {}, name, None, None)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
