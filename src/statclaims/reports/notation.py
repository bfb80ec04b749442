"""Authors' text as HTML: subscripts, superscripts, code, paragraphs and lists, and nothing else.

docs/page.md gives the rules.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, list_block
from markupsafe import Markup, escape

_GREEK = "Α-Ωα-ωϑϕϵℓ"
_RAISED = "²³¹ʰ-˿ᴬ-ᶿ⁰-ₜⱼ"  # Unicode's own superscripts and subscripts
_ACCENTS = "\u0300-\u036f"
_LETTER = rf"[^\W\d_{_GREEK}{_RAISED}]"  # of a word, as opposed to a symbol
_BRACED = r"\{(?P<braced>(?:[^{}]|\{[^{}]*\})+)\}"
_BRACKETED = r"\((?:[^()]|\([^()]*\))+\)"
_ONE = rf"(?:\d+|[A-Za-z{_GREEK}][{_ACCENTS}]*)"
_AFTER_SYMBOL = (
    rf"(?:(?<=[{_GREEK}{_RAISED}{_ACCENTS})\]‖])|(?<=[A-Za-zŷŵ])(?<!{_LETTER}.)(?<!_.)(?<!\w\d.))"
)
_SCRIPT = re.compile(
    rf"(?=[_^])(?<=[^\W_]|[{_ACCENTS})\]}}|‖])(?:[_^]{_BRACED}"
    rf"|{_AFTER_SYMBOL}_(?P<low>{_ONE})(?!{_LETTER}|[\d_])"
    rf"|\^(?P<high>[−-]?(?:{_BRACKETED}|\|[^|]+\||\d+(?:\.\d+)?|{_ONE}(?!{_LETTER}))))"
)
_CODE = re.compile(r"(?<!`)(`+)(?!`)(?P<code>.+?)(?<!`)\1(?!`)", re.DOTALL)

_SIGNS = "=≠≈≡<>≤≥≪≫+−±×·/|~∼∝∈→←⊥"
_MATHS = re.compile(rf"[{_SIGNS}√‖^_]|[)\]][(\[\w]")
_OPERATOR = re.compile(rf"[{_SIGNS}*-]|[<>=!]=")
_FUNCTION = re.compile(rf"(?<!{_LETTER})(?:ln|log|exp|sin|cos|tanh?|det|tr|max|min)[{_RAISED}]*$")
_SYMBOL = re.compile(rf"[A-Za-z{_GREEK}][{_RAISED}{_ACCENTS}^]*,?")
_WORD = re.compile(rf"{_LETTER}{{2,}}[,.;:]?")


@lru_cache(maxsize=4096)
def formula(text: str) -> Markup:
    """A line of text, with each formula in a box that stays on one line if it can."""
    return Markup(
        "".join(
            f'<span class="f">{inline(piece)}</span>' if is_formula else inline(piece)
            for piece, is_formula in _pieces(text)
        )
    )


def inline(text: str, quote: Callable[[str], str] = escape) -> str:
    """`text` with its code and scripts in tags, and all else made safe by `quote`."""
    parts, done = [], 0
    for code in _CODE.finditer(text):
        parts += [_scripts(text[done : code.start()], quote), f"<code>{quote(code['code'])}</code>"]
        done = code.end()
    return "".join([*parts, _scripts(text[done:], quote)])


def _scripts(text: str, quote: Callable[[str], str]) -> str:
    parts, done = [], 0
    for found in _SCRIPT.finditer(text) if "_" in text or "^" in text else ():
        tag = "sub" if found[0][0] == "_" else "sup"
        script = found["braced"] or found["low"] or found["high"]
        if found["high"] and script[0] == "(":
            script = script[1:-1]
        parts += [quote(text[done : found.start()]), f"<{tag}>{_scripts(script, quote)}</{tag}>"]
        done = found.end()
    return "".join([*parts, quote(text[done:])])


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """`text` cut at the edges of its formulas, with whether each piece is one."""
    # Code and scripts are never cut, so each stands here as a symbol of its own length.
    masked = _CODE.sub(lambda code: "0" * len(code[0]), text)
    masked = _SCRIPT.sub(lambda script: "^" * len(script[0]), masked)
    words = list(re.finditer(r"\S+", masked))
    bracketed = _spaces_in_brackets(masked)
    joins = [a.end() in bracketed or _are_joined(a[0], b[0]) for a, b in pairwise(words)]
    done, start = 0, None
    for word, joined in zip(words, [*joins, False], strict=False):
        if joined:
            start = word.start() if start is None else start
        elif start is not None or _MATHS.search(word[0]):
            start = word.start() if start is None else start
            yield text[done:start], False
            yield text[start : word.end()], True
            done, start = word.end(), None
    yield text[done:], False


def _are_joined(left: str, right: str) -> bool:
    if _OPERATOR.fullmatch(left) or _OPERATOR.fullmatch(right):
        return True
    if left.endswith(",") and _SYMBOL.fullmatch(left) and _SYMBOL.fullmatch(right):
        return True  # as in "a, b > 1"
    return bool(_FUNCTION.search(left)) and not _WORD.fullmatch(right)


def _spaces_in_brackets(text: str) -> set[int]:
    """The places inside brackets that hold symbols, as N(0, σ²) does, and no words."""
    places: set[int] = set()
    opened = []
    for bracket in re.finditer(r"[(\[{}\])]", text):
        if bracket[0] in "([{":
            opened.append(bracket.end())
        elif opened:
            start = opened.pop()
            if not any(map(_WORD.fullmatch, text[start : bracket.start()].split())):
                places.update(range(start, bracket.start()))
    return places


@lru_cache(maxsize=1024)
def prose(text: str) -> Markup:
    """A docstring, with its paragraphs, lists and blocks of code."""
    return Markup(_blocks().render(text))


@cache
def _blocks() -> MarkdownIt:
    def text(_: Any, tokens: Any, index: int, *__: Any) -> str:
        return str(formula(tokens[index].content))

    blocks = MarkdownIt("zero").enable(["code", "fence", "list"])
    blocks.block.ruler.at("list", _list, {"alt": ["paragraph"]})
    blocks.block.ruler.before("list", "doctest", _doctest, {"alt": ["paragraph"]})
    blocks.add_render_rule("text", text)
    return blocks


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] : state.eMarks[number]].strip()


def _list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A wrapped formula may start a line with + or -, so a list cannot begin in mid-sentence."""
    interrupts = silent and state.listIndent < 0
    if interrupts and not _line(state, start - 1).endswith((":", ".")):
        return False
    return list_block(state, start, end, silent)


def _doctest(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not _line(state, start).startswith(">>> "):
        return False
    if not silent:
        state.line = next((line for line in range(start, end) if state.isEmpty(line)), end)
        code = state.push("code_block", "code", 0)
        code.content = state.getLines(start, state.line, state.blkIndent, True)
    return True
