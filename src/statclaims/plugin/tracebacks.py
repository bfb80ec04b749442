"""An error's traceback as a report shows it: the user's frames, without the harness's."""

import traceback
from types import FrameType

from statclaims.simulation.modules import is_users_file

LONGEST = 8000  # characters; the end is kept, since it has the place of the error


def users_traceback(error: BaseException, test_module: str) -> str:
    """The errors that led to `error` come first. It is empty if none passed through user code."""
    chain: list[BaseException] = []
    _gather(error, chain)
    parts = []
    for link in chain:
        frames = [f for f in traceback.walk_tb(link.__traceback__) if _is_users(f[0], test_module)]
        if frames:
            headline = str(link).partition("\n")[0]
            lines = traceback.StackSummary.extract(frames).format()
            parts.append("".join([*lines, f"{type(link).__name__}: {headline}".rstrip(": ")]))
    text = "\n\n".join(parts)
    return text if len(text) <= LONGEST else f"…{text[-LONGEST:]}"


def _gather(error: BaseException, chain: list[BaseException]) -> None:
    """Put `error` at the front of `chain`, after its causes and, for a group, its members."""
    if any(error is link for link in chain):
        return
    chain.insert(0, error)
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for earlier in [*members[::-1], *([] if cause is None else [cause])]:
        _gather(earlier, chain)


def _is_users(frame: FrameType, test_module: str) -> bool:
    """The test's own package counts even when it is installed."""
    module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
    return module.partition(".")[0] == test_module.partition(".")[0] or is_users_file(module, file)
