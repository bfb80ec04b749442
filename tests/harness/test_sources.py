import importlib
import sys
import textwrap

import pytest

from statclaims.claiming.sources import sources

FILES = {
    "toy_methods": """
        import functools
        from numpy import median
        lazy from toy_lazy import shift
        lazy from not_installed import optional

        def step(x): return step(x - 1) if x else median([x])
        @functools.cache
        def fit(x: Undefined): return [step(v) for v in x]
        def mean(x): return "an attribute has the same name"
        def scaled(x, by): return x * by
        def late(x: Annotated) -> Undefined: return shift(x) if x else optional(x)
        class Annotated: pass
        def ridge(x): return x
        def centre(x): return "of the methods"
        def spread(x): return centre(x)
        class Base:
            size: Undefined
            def score(self): return spread(1)
        class Model(Base):
            def predict(self, x): return x.mean()
        RULES = {"twice": functools.partial(scaled, by=2), "own": lambda x: Model()}
    """,
    "toy_lazy": "def shift(x): return x",
    "toy_claims": """
        from hypothesis import given, strategies as st
        import statclaims as sc
        import toy_methods
        from toy_methods import RULES, ridge

        def centre(x): return "of the claims"
        def theory(n): return centre(n)
        def unused(): pass

        @sc.simulator
        def errors(rng, reps, *, method):
            from toy_methods import late
            unused = toy_methods.fit(late(RULES))
            return unused

        @sc.claim("The parent.")
        def test_parent(): unused()

        methods = st.sampled_from([ridge]).map(lambda method: method)

        @sc.claim("It fits.", part_of=test_parent)
        @given(method=methods)
        def test_it(method):
            sc.assert_mean(errors(method=method), equals=theory(1))
    """,
}


@pytest.fixture
def found(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("toy_claims")
    yield sources(module.test_it.statclaim.test, [module.errors.__wrapped__])
    for name in FILES:
        del sys.modules[name]


def test_it_finds_the_projects_code_however_it_is_reached_and_nothing_else(found):
    by_simulator = {"errors", "fit", "step", "late", "scaled", "Model", "Base", "spread", "centre"}
    by_simulator.add("shift")
    assert next(iter(found)) == "errors"
    assert set(list(found)[:10]) == by_simulator
    assert list(found)[10:] == ["theory", "toy_claims.centre", "ridge"]


def test_two_functions_of_one_name_are_both_kept(found):
    assert "of the methods" in found["centre"]
    assert "of the claims" in found["toy_claims.centre"]


def test_code_without_a_file_is_left_out():
    assert sources(eval("lambda: 0"), [eval("lambda rng, reps: 0"), print]) == {}
