"""The report folder."""

import json
import os
import shutil
import tempfile
from html import escape
from pathlib import Path

from statclaims.errors import UsageError
from statclaims.reports.record import Results

_NAMES = ("results.json", "index.html", "summary.md", "badge.svg")


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error.strerror) from None
    for name in _NAMES:
        if (folder / name).is_dir():
            raise _unwritable(folder, f"{name} is a folder")


def write_report(results: Results, folder: Path) -> None:
    """Replace all four files, or none.

    A page that cannot be rendered is replaced by a notice, so that the results are still saved
    and no page shows another run's verdicts.
    """
    from statclaims.reports.badge import render_badge
    from statclaims.reports.pages import render_page, render_summary

    check_writable(folder)
    record = json.dumps(results, allow_nan=False, separators=(",", ":"))
    contents = {"results.json": f"{record}\n".encode(), "badge.svg": render_badge(results)}
    notice = None
    for name, render in [("index.html", render_page), ("summary.md", render_summary)]:
        try:
            contents[name] = render(results)
        except Exception as error:
            notice = (
                f"{name} could not be rendered ({error!a}), which is a fault in statclaims. "
                "The results are saved in results.json, which `statclaims report` renders."
            )
            contents[name] = escape(notice).encode()
    try:
        _replace_all(folder, contents)
    except OSError as error:
        raise _unwritable(folder, error.strerror) from None
    if notice:
        raise UsageError(notice)


def _replace_all(folder: Path, contents: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as temporary:
        staging = Path(temporary)
        for name, content in contents.items():
            with (staging / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if (folder / name).exists():
                shutil.copy2(folder / name, staging / f"earlier-{name}")
        try:
            for name in contents:
                os.replace(staging / name, folder / name)
        except BaseException:
            for name in contents:
                if (staging / name).exists():  # it was never moved
                    continue
                if (earlier := staging / f"earlier-{name}").exists():
                    os.replace(earlier, folder / name)
                else:
                    (folder / name).unlink()
            raise


def _unwritable(folder: Path, reason: str | None) -> UsageError:
    return UsageError(f"Cannot write a report in {folder}: {reason}. Choose another folder.")
