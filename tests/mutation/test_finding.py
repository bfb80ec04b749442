"""Which mutants a file has, and how its list of equivalents is read."""

import ast
import colorsys
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statclaims.errors import UsageError
from statclaims.mutation.equivalents import blank_entry, read_reasons
from statclaims.mutation.mutants import Key, mutants_of, python_files


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def found_in(source, encoding="utf-8"):
    Path("code.py").write_bytes(source.encode(encoding))
    return mutants_of("code.py")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("y = q / 2", ["y = q * 2"]),
        ("w = w - eta * g", ["w = w + eta * g", "w = w - eta / g"]),
        ("y = x**2 % n", ["y = x*2 % n", "y = x**2 // n"]),
        ("y = a < b <= c", ["y = a > b <= c", "y = a < b >= c"]),
        ("y = a is not None", ["y = a is None"]),
        ("y = not a or b", ["y = a or b", "y = not a and b"]),
        ("y = ~a & b", ["y = a & b", "y = ~a | b"]),
        ("y = 1 if a else-1", ["y = 1 if a else 1"]),
        ("x[i + 1] *= 2", ["x[i - 1] *= 2", "x[i + 1] /= 2"]),
        ("σ = 'é'; y = μ + σ  # a + b", ["σ = 'é'; y = μ - σ  # a + b"]),
        ("y = (a\n     < b)", ["> b)"]),
        ("match x:\n    case [a] if a > 0: pass", ["case [a] if a < 0: pass"]),
        ("def f(a: A | B, /, *, b: C[A | B], **c) -> A | B:\n    d: A | B = g(*a, **c)", []),
        ("y = x[a, *index] - 1", ["y = x[a, *index] + 1"]),
        ("y = sum(*r for r in rows) / n", ["y = sum(*r for r in rows) * n"]),
        ("y = {**d for d in a + b}", ["y = {**d for d in a - b}"]),
        (
            'y = t"{a + b:{-n}} - {c!r}"',
            ['y = t"{a - b:{-n}} - {c!r}"', 'y = t"{a + b:{n}} - {c!r}"'],
        ),
        ("y = ((a)  # a - b\n     - (b))", ["+ (b))"]),
        ("(x) //= \\\n    2", ["(x) *= \\"]),
        ("y = a @ b in c", []),
        ("type T = A | B", []),
        ("f = lambda a, *, b: {**a, **b}", []),
        ('if __name__ == "__main__":\n    print(1 + 1)', []),
    ],
)
def test_each_operator_gets_one_swap(source, expected):
    assert [mutant.key.mutated for mutant in found_in(source)] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_key_outlasts_other_edits_and_line_endings(encoding):
    source = "class A:\n    @cached\n    def f(x):\n        x = x + 1\n        x = x + 1\n"
    keys = [mutant.key for mutant in found_in(source)]
    assert keys == [Key("code.py", "A.f", "x = x + 1", "x = x - 1", n) for n in (1, 2)]
    edited = f"import os\n\n{source}".replace("\n", "\r\n")
    assert [mutant.key for mutant in found_in(edited, encoding)] == keys


SIGNS = ["+", "-", "*", "/", "**", "//", "%", "&", "|", "^", "<<", "<", ">=", "==", "and", "or"]
expressions = st.recursive(
    st.sampled_from([("x", 0), ("é", 0), ("f(*a)", 0), ("-2", 1), ("(not x)", 1)]),
    lambda inner: st.builds(
        lambda a, gap, sign, b: (f"({a[0]}{gap}{sign} {b[0]})", a[1] + b[1] + 1),
        *(inner, st.sampled_from([" ", "\n  "]), st.sampled_from(SIGNS), inner),
    ),
    max_leaves=6,
)


@settings(max_examples=40)
@given(expressions)
def test_there_are_as_many_programs_as_operators(expression):
    text, operators = expression
    sources = [mutant.source for mutant in found_in(f"y = {text}")]
    assert len(sources) == operators
    assert ast.dump(ast.parse(f"y = {text}")) not in [ast.dump(ast.parse(s)) for s in sources]
    assert all(source.count("\n") == text.count("\n") for source in sources)


@pytest.mark.parametrize("module", [colorsys, textwrap])
def test_every_mutant_of_a_real_module_compiles(module):
    mutants = mutants_of(module.__file__)
    assert len({mutant.source for mutant in mutants}) == len(mutants) > 50
    for mutant in mutants:
        compile(mutant.source, module.__file__, "exec")


def test_a_folder_gives_each_file_once_and_no_hidden_one():
    Path("lib/.venv").mkdir(parents=True)
    for name in ("lib/a.py", "lib/.venv/b.py"):
        Path(name).touch()
    assert python_files([Path("lib"), Path("lib/a.py").resolve()]) == ["lib/a.py"]


KEY = Key("code.py", "f", 'x = "\\d σ" + y', 'x = "\\d σ" - y', 2)
ENTRY = blank_entry(KEY).replace('= ""', '= "Why."')


def reasons_in(text):
    Path("code.toml").write_text(text, "utf-8-sig")
    return read_reasons(Path(), ["code.py"])


def test_a_printed_entry_reads_back():
    assert reasons_in(ENTRY) == {KEY: "Why."}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (blank_entry(KEY), "has no reason"),
        (f"{ENTRY}\n{ENTRY}", "Entry 2 of code.toml repeats"),
        (ENTRY.replace("reason", "raeson"), "must have the texts"),
        (ENTRY.replace("[[equivalent]]", "[equivalent]"), "must hold only"),
        ("[[equivalent", "as TOML"),
    ],
)
def test_a_faulty_list_is_refused(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        reasons_in(text)
