"""`badge.svg`: a run's outcome and date, for a README."""

from html import escape

from statclaims.reports.record import Results, cut_short, failed

LETTER = 6.6  # pixels, on average; `textLength` fits any font to that
MARGIN = 7
_GREY, _GREEN, _RED, _AMBER = "#444d56", "#14764f", "#b3261e", "#8a6100"


def render_badge(results: Results) -> bytes:
    """The date shows when a published badge has stopped being renewed."""
    label = f"claims {ascii(results['started'][:10])[1:-1]}"
    status, colour = _status(results)
    name, left, halves = escape(f"{label}: {status}"), 0, []
    for text, fill in [(label, _GREY), (status, colour)]:
        length = round(LETTER * len(text))
        halves.append(
            f'<rect x="{left}" width="{length + 2 * MARGIN}" height="20" fill="{fill}"/>'
            f'<text x="{left + MARGIN}" y="14" textLength="{length}">{escape(text)}</text>'
        )
        left += length + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left}" height="20" role="img" '
        f'aria-label="{name}"><title>{name}</title>'
        f'<clipPath id="round"><rect width="{left}" height="20" rx="3"/></clipPath>'
        '<g clip-path="url(#round)" fill="#fff" font-size="11" '
        f'font-family="Verdana,DejaVu Sans,sans-serif">{"".join(halves)}</g></svg>\n'
    ).encode()


def _status(results: Results) -> tuple[str, str]:
    claims = results["claims"]
    if wrong := sum(map(failed, claims)):
        return f"{wrong:,} of {len(claims):,} failed", _RED
    if unfinished := sum(map(cut_short, claims)):
        return f"{unfinished:,} of {len(claims):,} unfinished", _AMBER
    return (f"{len(claims):,} as expected", _GREEN) if claims else ("none run", _AMBER)
