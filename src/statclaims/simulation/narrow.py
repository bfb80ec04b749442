"""Rows in float types that NumPy lacks, such as bfloat16.

They become float32, which holds every value of theirs. Their own precision stays with them in the
dtype's metadata, where `rules.rounding` finds it.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from statclaims.rules.rounding import narrow_float32


def is_foreign(value: Any) -> bool:
    """Whether it is a PyTorch tensor, or has a dtype from `ml_dtypes`."""
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return True
    return isinstance(value, np.ndarray | np.generic) and value.dtype.type.__module__ == "ml_dtypes"


def as_numpy(value: Any) -> Any:
    """A foreign value as a new array of one of NumPy's own types; any other as it is."""
    if not is_foreign(value):
        return value
    if isinstance(value, np.ndarray | np.generic):
        if "float" not in value.dtype.name:
            return np.array(value, complex if "complex" in value.dtype.name else int)
        eps = sys.modules["ml_dtypes"].finfo(value.dtype).eps
    else:
        torch = sys.modules["torch"]
        known = (torch.float16, torch.float32, torch.float64)
        if value.dtype in known or not value.is_floating_point():
            return value.numpy(force=True).copy()
        eps, value = torch.finfo(value.dtype).eps, value.float().numpy(force=True)
    return np.array(value, np.float32).view(narrow_float32(float(eps)))


def keeping_precision(joined: np.ndarray, parts: Sequence[Any]) -> np.ndarray:
    """NumPy drops a dtype's metadata when it joins `parts` into one array. This puts it back."""
    first = getattr(parts[0], "dtype", joined.dtype)
    return joined.view(first) if first.metadata and first == joined.dtype else joined
