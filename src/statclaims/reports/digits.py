"""Numbers with no more digits than their uncertainty supports."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

NEGLIGIBLE = 1e-100  # only the edge cases of floating point are smaller
PLAIN_POWERS = range(-5, 10)  # beyond these, a number gets an exponent
_EXACT = Context(prec=800)


def at_step(value: float, step: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """Rounded to the place of `step`'s first digit, or of its second if the first is 1 or 2."""
    if math.isnan(value):
        return "none"
    if not math.isfinite(value):
        return "∞" if value > 0 else "−∞"
    number = Decimal(f"{value:.15g}")
    if 0 < step < math.inf:
        place = max(math.floor(math.log10(step) - math.log10(3)), number.adjusted() - 14)
        number = number.quantize(Decimal(1).scaleb(place), rounding, _EXACT)
    else:
        number = Decimal(f"{value:.{3 if step else 6}g}")
    if not number:
        return "0"
    return format(number, "f" if number.adjusted() in PLAIN_POWERS else "e").replace("-", "−")


def estimate(
    value: float, low: float, high: float, *, apart_from: Sequence[float] = ()
) -> tuple[str, str, str]:
    """A value and its interval, whose ends are rounded outwards, but never onto a target."""
    step = min((gap for gap in (value - low, high - value) if gap > NEGLIGIBLE), default=0.0)
    step = (high - low) / 2 if math.isfinite(high - low) and step else step
    below = min((low - target for target in apart_from if target < low), default=math.inf)
    above = min((target - high for target in apart_from if target > high), default=math.inf)
    return (
        _end(value, step, ROUND_HALF_EVEN),
        _end(low, min(step, below), ROUND_FLOOR),
        _end(high, min(step, above), ROUND_CEILING),
    )


def _end(value: float, step: float, rounding: str) -> str:
    if abs(value) == math.ulp(0):  # it leaves out 0, and no more
        return ">0" if value > 0 else "<0"
    return "≈0" if 0 < abs(value) < NEGLIGIBLE > step else at_step(value, step, rounding)
