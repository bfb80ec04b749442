"""Parameters as messages and reports show them."""

import re
import sys
from typing import Any

import numpy as np


def is_frozen_distribution(value: Any) -> bool:
    """Whether it is one of SciPy's own families, which its name and arguments determine."""
    # Families with state of their own, such as `levy_stable`, freeze to other classes.
    if type(value).__name__ not in ("rv_continuous_frozen", "rv_discrete_frozen", "rv_frozen"):
        return False
    family = getattr(value, "dist", None)
    published = getattr(sys.modules.get("scipy.stats"), str(getattr(family, "name", "")), None)
    return published is not None and type(published) is type(family)


def describe(value: Any) -> str:
    """A parameter as it would be typed, on one short line and without memory addresses."""
    if isinstance(value, np.generic):
        value = value.item()
    if is_frozen_distribution(value):
        arguments = [*map(describe, value.args)]
        arguments += [f"{name}={describe(item)}" for name, item in value.kwds.items()]
        return f"{value.dist.name}({', '.join(arguments)})"
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    text = repr(value) if isinstance(value, str) else " ".join(repr(value).split())
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)
    return text if len(text) <= 120 else f"{text[:116]} ..."
