import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statclaims.reports.notation import formula, inline, prose


def formulas(text):
    return list(map(unescape, re.findall('(?s)<span class="f">(.*?)</span>', formula(text))))


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("x_i, ε_A and x_{ij}", "x<sub>i</sub>, ε<sub>A</sub> and x<sub>ij</sub>"),
        ("2^d r^{d−1} 2^−1075", "2<sup>d</sup> r<sup>d−1</sup> 2<sup>−1075</sup>"),
        ("e^(−(x − μ)²)", "e<sup>−(x − μ)²</sup>"),
        ("2^−(d−1) ρ^(2t)x", "2<sup>−(d−1)</sup> ρ<sup>2t</sup>x"),
        ("Σπ_kμ_k", "Σπ<sub>k</sub>μ<sub>k</sub>"),
        ("λw_k xᵀt_k x̄_n 2x_1", "λw<sub>k</sub> xᵀt<sub>k</sub> x̄<sub>n</sub> 2x<sub>1</sub>"),
        ("x_i^2 min_{y}", "x<sub>i</sub><sup>2</sup> min<sub>y</sub>"),
        ("e^{−x_{ij}}", "e<sup>−x<sub>ij</sub></sup>"),
        ("`x_i < 2^d` or ``a`b``", "<code>x_i &lt; 2^d</code> or <code>a`b</code>"),
        ("x_{<b>}", "x<sub>&lt;b&gt;</sub>"),
    ],
)
def test_scripts_and_code_are_set(text, html):
    assert inline(text) == html


@pytest.mark.parametrize(
    "text",
    [
        "snake_case n_samples max_n a_b_c x_train_1 größe_n имя_x log2x_n __init__ _z_ x_",
        "a*b*c **bold** $5 and $6 [x](y) ![x](http://y) <http://y> &amp; \\* a ^ b [^a] x^top",
        "<script>alert(1)</script>",
        "# title",
        "> quoted",
        "[x]: y",
        "one ` tick",
    ],
)
def test_other_text_stays_exactly_text(text):
    for html in (formula(text), prose(text)):
        assert unescape(re.sub(r'</?p>|<span class="f">|</span>', "", html)).strip() == text


@given(st.text("ax1 \n_^{}()`<>&=−|-"))
def test_any_text_gives_balanced_tags_and_keeps_its_letters(text):
    html, opened = str(formula(text)), []
    for closing, name in re.findall(r"<(/?)(\w*)", html):
        assert name in ("span", "sub", "sup", "code")
        if closing:
            assert opened.pop() == name
        else:
            opened.append(name)
    assert not opened
    shown = unescape(re.sub("<.*?>", "", html))
    assert re.sub(r"[_^{}()`]", "", shown) == re.sub(r"[_^{}()`]", "", text)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("It has mean aμ₁ + bμ₂ and variance σ²/n.", ["aμ₁ + bμ₂", "σ²/n."]),
        ("Draw from N(0, σ²) on [0, 1) (the usual case).", ["N(0, σ²)", "[0, 1)"]),
        ("The median is ln 2, and the log of it is less.", ["ln 2,"]),
        ("So F = P(Bin(k, p) <\nk/2) here", ["F = P(Bin(k, p) <\nk/2)"]),
        ("For a, b > 1, and for n, it holds.", ["a, b > 1,"]),
        ("It is e^{a or b} now", ["e<sup>a or b</sup>"]),
    ],
)
def test_a_formula_is_kept_together_and_words_are_not(text, found):
    assert formulas(text) == found


def test_a_docstring_keeps_its_paragraphs_lists_and_code():
    text = "One\nline.\n\nSteps:\n- draw x_i\n- fit\n\n3. third\n\nCode:\n\n    a_i = 1\n    b\n"
    html = prose(text + "\n```\nx < 1\n```\n>>> f(x_i)\n2")
    assert re.sub(r'<span class="f">|</span>|(?<=>)\n', "", html) == (
        "<p>One\nline.</p><p>Steps:</p><ul><li>draw x<sub>i</sub></li><li>fit</li></ul>"
        '<ol start="3"><li>third</li></ol><p>Code:</p><pre><code>a_i = 1\nb\n</code></pre>'
        "<pre><code>x &lt; 1\n</code></pre><pre><code>&gt;&gt;&gt; f(x_i)\n2</code></pre>"
    )


@pytest.mark.parametrize("sign", "+-*")
def test_a_wrapped_formula_does_not_become_a_list(sign):
    assert f"a\n{sign} b" in prose(f"The error is a\n{sign} b in all.")
