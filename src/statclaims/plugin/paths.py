"""Keeping this machine's folders out of a report, which may be published."""

import contextlib
import os
import re
import string
import sys
import tempfile
from pathlib import Path
from typing import Any

_SEPARATOR = r"(?:\\{1,2}|/)"  # a repr doubles the backslashes of Windows
_PART = r"""[^\s'"\\/:,;()\[\]<>]+"""


class PathHider:
    """Makes paths in the project relative to its `root`, and cuts others to their last part.

    Text counts as a path only if it starts in a drive or folder that this machine has.
    """

    def __init__(self, root: Path) -> None:
        # Named in full, since they may have spaces in them, or end in the user's name.
        named = {root, Path.cwd(), Path(sys.prefix), Path(sys.base_prefix)}
        named |= {Path(tempfile.gettempdir()), Path(os.path.expanduser("~"))}
        folders = sorted((f for f in named if f.is_absolute() and f.name), key=lambda f: f.parts)
        starts = [_SEPARATOR.join(map(re.escape, re.split(r"[\\/]", str(f)))) for f in folders]
        others = [f"{c}:" for c in string.ascii_letters if os.path.isdir(f"{c}:{os.sep}")]
        with contextlib.suppress(OSError):
            others += [f"/{re.escape(name)}" for name in os.listdir("/")]
        self._root = re.split(r"[\\/]", str(root))
        folder, top = "|".join(starts[::-1]), "|".join(others) or "(?!)"
        self._path = re.compile(
            rf"(?<![\w.+)\]])(?:(?P<folder>{folder})(?![\w-])|(?:{top})(?={_SEPARATOR}))"
            rf"(?P<rest>(?:{_SEPARATOR}{_PART})*)"
        )

    def hide(self, value: Any) -> Any:
        """`value` with paths hidden in all of its text, however deep in lists and dicts."""
        if isinstance(value, str):
            return self._path.sub(self._shorten, value) if {"/", "\\"} & set(value) else value
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        if isinstance(value, dict):
            return {key: self.hide(item) for key, item in value.items()}
        return value

    def _shorten(self, path: re.Match[str]) -> str:
        parts = re.split(_SEPARATOR, path["rest"])[1:]
        if re.split(_SEPARATOR, path["folder"] or "") == self._root:
            return "/".join(parts) or "."
        if parts:
            return parts[-1]
        return "..." if path["folder"] else path[0]
