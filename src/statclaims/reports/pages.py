"""`index.html` and `summary.md`, from their templates."""

import base64
import re
from functools import cache
from typing import Any

import jinja2

from statclaims.reports import (
    captions,
    charts,
    coverage,
    history,
    notation,
    outline,
    record,
    wording,
)
from statclaims.reports.record import Results

SUMMARY_BYTES = 1_000_000  # GitHub refuses a job summary above 1 MiB
_CUT = "\n\nThis summary is cut short here. `index.html` has the rest.\n"
_COORDINATES = re.compile(
    r"<(?:path|use) [^>]*?(?= style=| transform=|>)"
)  # to a hundredth of a point
_MARKDOWN = str.maketrans(
    {"<": "&lt;", ">": "&gt;", "&": "&amp;"} | {sign: f"\\{sign}" for sign in "\\`*_[]|$~#"}
)


def render_page(results: Results) -> bytes:
    return _render("index.html", results)


def render_summary(results: Results) -> bytes:
    text = _render("summary.md", results)
    if len(text) <= SUMMARY_BYTES:
        return text
    return text[:SUMMARY_BYTES].rpartition(b"\n")[0] + _CUT.encode()


def _render(name: str, results: Results) -> bytes:
    order = outline.Outline(results["claims"])
    text = (
        _templates()
        .get_template(name)
        .render(
            run=results,
            order=order,
            failures=list(filter(record.failed, order.claims)),
            unrun=list(filter(record.cut_short, order.claims)),
            suspicious=list(filter(wording.list_suspicious_notes, order.claims)),
            errata=order.errata(),
            code=outline.code_numbers(order.claims),
            intervals=coverage.interval_coverage(order.claims),
            courses=coverage.syllabus_coverage(results["syllabus"], order),
            packages=coverage.code_coverage(results.get("code_coverage", [])),
        )
    )
    return text.encode(errors="backslashreplace")


def _markdown(value: Any) -> str:
    """Any text as one line of Markdown that reads as that text."""
    return _escape_markdown(" ".join(str(value).split()))


def _escape_markdown(text: str) -> str:
    return text.translate(_MARKDOWN)


def _image(svg: str) -> str:
    """A data URI. In an `img`, an SVG can neither run script nor fetch anything."""
    compact = re.sub(r"\s*\n\s*", " ", svg)
    compact = _COORDINATES.sub(lambda found: re.sub(r"(\.\d\d)\d+", r"\1", found[0]), compact)
    encoded = base64.b64encode(compact.encode(errors="replace")).decode()
    return f"data:image/svg+xml;base64,{encoded}"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(
        say=wording,
        captions=captions,
        charts=charts,
        history=history,
        tallies=outline.tallies,
        is_erratum=outline.is_erratum,
    )
    templates.filters.update(
        md=_markdown,
        formula=notation.formula,
        prose=notation.prose,
        md_formula=lambda text: notation.inline(" ".join(text.split()), _escape_markdown),
        image=_image,
        status=wording.status,
        thousands="{:,}".format,
        percent="{:.1%}".format,
    )
    return templates
