import json
import re

import pytest

from statclaims.plugin.tracebacks import LONGEST, users_traceback


def traceback_of(function):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        function()
    return users_traceback(caught.value, __name__)


def outline(text):
    return re.findall(r"(?m)(?<=, in )\w+$|^\w+(?=:|$)", text)


def parse():
    json.loads("{")


def test_a_librarys_frames_are_left_out():
    assert outline(traceback_of(parse)) == ["traceback_of", "parse", "JSONDecodeError"]


@pytest.mark.parametrize("hidden", [False, True])
def test_a_cause_comes_first_unless_it_is_suppressed(hidden):
    def load():
        try:
            parse()
        except ValueError as error:
            raise KeyError("no data") from (None if hidden else error)

    cause = [] if hidden else ["load", "parse", "JSONDecodeError"]
    assert outline(traceback_of(load)) == [*cause, "traceback_of", "load", "KeyError"]


def test_a_group_shows_its_members():
    def several():
        try:
            parse()
        except ValueError as error:
            raise ExceptionGroup("several", [error]) from None

    assert "in parse" in traceback_of(several)


def test_endless_recursion_keeps_its_end():
    def ping():
        pong()

    def pong():
        ping()

    text = traceback_of(ping)
    assert len(text) <= LONGEST + 1
    assert text.splitlines()[-1].startswith("RecursionError")
