"""Where to tell a waiting user something at once, even while pytest captures output."""

import sys
from typing import TextIO

uncaptured: list[TextIO] = []  # the pytest plugin puts the real stderr here


def stream() -> TextIO:
    return uncaptured[-1] if uncaptured else sys.stderr


def say(text: str) -> None:
    encoding = stream().encoding or "ascii"
    print(
        "\n" + text.encode(encoding, "backslashreplace").decode(encoding), file=stream(), flush=True
    )
