"""Observation of running test code through `sys.monitoring`: its assertions and its lines.

Only test code is instrumented, and each event is disabled once it has fired, until the next
observation starts. So loops and libraries run at full speed.
"""

import atexit
import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from sys import monitoring
from types import CodeType, FrameType

from statclaims.assertions.plain import find_assertion_offsets
from statclaims.errors import UsageError
from statclaims.simulation.modules import is_users_file

type Line = tuple[str, int]  # file name and line number

_TOOL_NAME = "statclaims"
_TOOL_IDS = (4, 5, 2, 0)  # coverage.py takes 1, and Hypothesis 3
_ASSERTING_CONTEXTS = {
    ("_pytest.raises", "RaisesExc.__exit__"),
    ("_pytest.raises", "RaisesGroup.__exit__"),
    ("_pytest.recwarn", "WarningsChecker.__exit__"),
}
# An assertion in a simulator, a `map` or a strategy validates inputs, and does not test a claim.
_INPUT_PRODUCERS = ("statclaims.simulation.", "hypothesis.strategies.")


@dataclass(eq=False)
class AssertionDetector:
    has_asserted: bool = False


class UnreachedLine(BaseException):
    """Raised instead of running a line that `restrict_to_lines` does not allow."""


_detectors: list[AssertionDetector] = []  # those that have not seen an assertion yet
_recordings: list[set[Line]] = []
_restrictions: list[tuple[set[Line], FrameType]] = []
# Both are keyed by id, since code objects of different files can compare equal.
_assertion_offsets: dict[int, tuple[CodeType, frozenset[int]]] = {}
_disabled_codes: dict[int, CodeType] = {}


@contextmanager
def detect_assertions() -> Iterator[AssertionDetector]:
    """Detect whether the block runs an assertion, in any thread of this process.

    That is an `assert` in test code, `pytest.raises` or `pytest.warns`, or a library's function
    whose name starts with "assert", which includes those of statclaims.
    """
    _enable_events()
    _detectors.append(detector := AssertionDetector())
    try:
        yield detector
    finally:
        _detectors[:] = [other for other in _detectors if other is not detector]


@contextmanager
def record_lines() -> Iterator[set[Line]]:
    """Collect the lines of test code that the block runs."""
    _enable_events()
    lines: set[Line] = set()
    _recordings.append(lines)
    try:
        yield lines
    finally:
        _recordings[:] = [other for other in _recordings if other is not lines]


@contextmanager
def restrict_to_lines(lines: set[Line], caller: FrameType) -> Iterator[None]:
    """Raise `UnreachedLine` in test code that `caller` calls, before any line not in `lines`.

    Code that statclaims calls in turn, such as a simulator, is not restricted.
    """
    _enable_events()
    _restrictions.append((lines, caller))
    try:
        yield
    finally:
        _restrictions.pop()


@functools.cache
def _register_tool() -> int:
    free_ids = (each for each in _TOOL_IDS if monitoring.get_tool(each) in (None, _TOOL_NAME))
    if (tool_id := next(free_ids, None)) is None:
        names = ", ".join(str(monitoring.get_tool(each)) for each in _TOOL_IDS)
        raise UsageError(
            f"statclaims needs a sys.monitoring tool id to detect assertions, but {names} hold "
            "them all. Turn one of those tools off."
        )
    if monitoring.get_tool(tool_id):  # this module was imported before, and then unloaded
        monitoring.free_tool_id(tool_id)
        monitoring.restart_events()
    monitoring.use_tool_id(tool_id, _TOOL_NAME)
    monitoring.register_callback(tool_id, monitoring.events.PY_START, _handle_start)
    monitoring.register_callback(tool_id, monitoring.events.LINE, _handle_line)
    monitoring.register_callback(tool_id, monitoring.events.INSTRUCTION, _handle_instruction)
    monitoring.set_events(tool_id, monitoring.events.PY_START)
    atexit.register(monitoring.clear_tool_id, tool_id)
    return tool_id


def _enable_events() -> None:
    """Unlike `monitoring.restart_events`, this leaves libraries and other tools untouched."""
    tool_id = _register_tool()
    while _disabled_codes:
        _, code = _disabled_codes.popitem()
        events = monitoring.get_local_events(tool_id, code)
        monitoring.set_local_events(tool_id, code, 0)
        monitoring.set_local_events(tool_id, code, events)


def _handle_start(code: CodeType, offset: int) -> object:
    frame = sys._getframe(1)
    module = _get_module_name(frame)
    if _is_test_code(frame):
        events = monitoring.events.LINE
        if offsets := find_assertion_offsets(code):
            _assertion_offsets[id(code)] = code, offsets
            events |= monitoring.events.INSTRUCTION
        monitoring.set_local_events(_register_tool(), code, events)
    is_context = (module, code.co_qualname) in _ASSERTING_CONTEXTS
    if not (is_context or (code.co_name.startswith("assert") and not _is_users_code(frame))):
        return monitoring.DISABLE
    # Libraries also validate their own arguments with such functions: sklearn's assert_all_finite.
    is_helper = is_context or _is_test_module(module) or module.startswith("statclaims.")
    if _detectors and (is_helper or (frame.f_back and _is_test_code(frame.f_back))):
        _report_assertion(frame)
    return None


def _handle_instruction(code: CodeType, offset: int) -> object:
    if id(code) in _assertion_offsets and offset in _assertion_offsets[id(code)][1]:
        if _detectors and not _report_assertion(sys._getframe(1)):
            return None  # the test may yet call this function directly
        _disabled_codes[id(code)] = code
    return monitoring.DISABLE


def _handle_line(code: CodeType, line_number: int) -> object:
    line = code.co_filename, line_number
    for lines, caller in _restrictions[-1:]:
        is_generated = code.co_filename.startswith("<")
        if line not in lines and not is_generated and _is_called_by(sys._getframe(1), caller):
            raise UnreachedLine(f"{code.co_filename}:{line_number}")
    for lines in _recordings:
        lines.add(line)
    _disabled_codes[id(code)] = code
    return monitoring.DISABLE


def _report_assertion(frame: FrameType) -> bool:
    """Notify the detectors of the assertion in `frame`, and return whether it counts."""
    if any(_get_module_name(each).startswith(_INPUT_PRODUCERS) for each in _walk_stack(frame)):
        return False
    while _detectors:
        _detectors.pop().has_asserted = True
    return True


def _is_called_by(frame: FrameType, caller: FrameType) -> bool:
    """Return whether `caller` is the innermost frame of statclaims on the stack of `frame`."""
    own_frames = (f for f in _walk_stack(frame) if _get_module_name(f).startswith("statclaims."))
    return next(own_frames, None) is caller


def _walk_stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _get_module_name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _is_test_code(frame: FrameType) -> bool:
    """Return whether `frame` runs a function of the user's, or of an installed test module."""
    if frame.f_code.co_name == "<module>":
        return False
    parts = _get_module_name(frame).split(".")
    return parts[-1].startswith("test_") or "tests" in parts or _is_users_code(frame)


def _is_test_module(module: str) -> bool:
    parts = {part.lstrip("_") for part in module.split(".")}
    return not parts.isdisjoint({"testing", "unittest"})


def _is_users_code(frame: FrameType) -> bool:
    module, filename = _get_module_name(frame), frame.f_code.co_filename
    package = module.partition(".")[0]
    if package == "__main__":
        return True
    if package_file := getattr(sys.modules.get(package), "__dict__", {}).get("__file__"):
        return is_users_file(package, package_file)  # cached, so once for each package
    if filename.startswith("<"):
        return not filename.startswith("<frozen")
    return is_users_file(module, filename)
