"""What `introspection` finds in code with deferred annotations and lazy imports."""

import importlib
import sys
import textwrap

import pytest

from statclaims.introspection import find_names, find_references, get_members, get_signature


@pytest.fixture
def import_source(tmp_path, monkeypatch):
    """Write modules under `tmp_path`, and import the one named `probe_main`."""
    monkeypatch.syspath_prepend(tmp_path)

    def write_and_import(main, **others):
        for name, text in {"probe_main": main, **others}.items():
            path = tmp_path / f"{name.replace('_dot_', '/')}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        return importlib.import_module("probe_main")

    yield write_and_import
    for name in [name for name in sys.modules if name.startswith("probe_")]:
        del sys.modules[name]


def find_own_references(function):
    return find_references(function, lambda module: module.__name__.startswith("probe_"))


def test_attributes_locals_and_annotations_are_not_globals(import_source):
    module = import_source("""
        mean = size = Hint = scale = offset = x = 1
        def f(data: Hint):
            size = data.size
            def inner(y: Hint) -> Hint:
                return y * scale
            return data.mean() + size + [x for x in x], lambda: offset
    """)
    assert set(find_own_references(module.f)) == {"scale", "offset", "x"}


def test_lazy_imports_are_resolved_and_failing_ones_omitted(import_source):
    module = import_source(
        """
        lazy import probe_absent
        lazy import probe_package.inner
        lazy import probe_helpers
        lazy from probe_helpers import shift
        def f():
            return shift, probe_helpers.scale, probe_package.inner.offset, probe_absent
        """,
        probe_helpers="lazy from probe_deep import scale\nshift = 1",
        probe_deep="scale = 2",
        probe_package_dot___init__="",
        probe_package_dot_inner="offset = 3",
    )
    found = find_own_references(module.f)
    assert (found["shift"], found["probe_helpers.scale"]) == (1, 2)
    assert found["probe_package.inner.offset"] == 3
    assert "probe_absent" not in found
    assert get_members(module)["shift"] == 1


def test_imports_in_the_body_are_followed_except_into_libraries(import_source):
    module = import_source(
        """
        def f():
            import this
            from probe_helpers import shift
            from probe_package import inner
            return shift, inner.offset
        """,
        probe_helpers="shift = 1",
        probe_package_dot___init__="",
        probe_package_dot_inner="offset = 3",
    )
    assert find_names(module.f.__code__).imports == ("probe_helpers", "probe_package", "this")
    found = find_own_references(module.f)
    assert found["import probe_helpers.shift"] == 1
    assert found["import probe_package.inner.offset"] == 3
    assert "this" not in sys.modules


@pytest.mark.parametrize("new_text", ["", "def f():\n    return other.scale", "def f(:"])
def test_names_are_a_superset_when_the_source_was_edited(import_source, tmp_path, new_text):
    module = import_source("def f():\n    import json\n    return scale\nscale = 2")
    (tmp_path / "probe_main.py").write_text(new_text)
    assert find_own_references(module.f)["scale"] == 2
    assert "json" in find_names(module.f.__code__).imports


def test_rewritten_assertions_keep_exact_names():
    def check(data):
        assert data.textwrap == sys.maxsize

    assert find_names(check.__code__).globals == ("sys",)


@pytest.mark.parametrize("annotation", ["Undefined", "Undefined | None", "absent.Type", "int[3]"])
def test_no_annotation_is_required_to_evaluate(import_source, annotation):
    module = import_source(f"""
        lazy import probe_absent as absent
        def f(rng: {annotation}, *, n=1): ...
        class Model:
            rng: {annotation}
    """)
    assert list(get_signature(module.f).parameters) == ["rng", "n"]
    assert not [name for name in get_members(module.Model) if "annot" in name]
