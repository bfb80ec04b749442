"""The case on which a claim last failed, kept in Hypothesis's example database.

Hypothesis would neither read nor write it in a seeded run, and would forget a refutation that
another seed or a coarser profile happens to miss. So the entry is ours, with its settings.
"""

import json
from typing import Any

from hypothesis.database import ExampleDatabase

from statclaims import config
from statclaims.claiming.domain import in_this_version
from statclaims.errors import UsageError


class Memory:
    """Without a database it remembers nothing."""

    def __init__(self, database: ExampleDatabase | None, test: str) -> None:
        self._database = database
        self._key = f"statclaims:{test}".encode(errors="backslashreplace")

    def recall(self) -> tuple[str, dict[str, Any]] | None:
        """The case's address, and the settings under which it failed."""
        for entry in sorted(self._database.fetch(self._key)) if self._database else []:
            try:
                address, settings = json.loads(entry)
                config.checked_settings(**{n: v for n, v in settings.items() if n != "closer"})
                return in_this_version(address), settings
            except AttributeError, TypeError, ValueError, UsageError:
                continue  # damaged
        return None

    def keep(self, address: str, settings: dict[str, Any]) -> None:
        self.forget()
        if self._database:
            self._database.save(self._key, json.dumps([address, settings]).encode())

    def forget(self) -> None:
        if self._database:
            for entry in list(self._database.fetch(self._key)):
                self._database.delete(self._key, entry)
