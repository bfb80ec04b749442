"""Getting a pickled job to each worker once, however many tasks the worker runs."""

import functools
import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

SMALL = 2**16  # bytes; up to here, sending it with every task is quicker than fetching it
_lock = threading.Lock()


class Payload(NamedTuple):
    """Bytes, or where to get them."""

    key: str
    source: bytes | Callable[[str], bytes]

    def fetch(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        with _lock:
            return _fetched(self.source, self.key)


@contextmanager
def shared(data: bytes, backend: Any, *, remote: bool) -> Iterator[Payload]:
    """Large data wait in a temporary file, or on a Dask cluster's scheduler."""
    key = f"statclaims-{uuid.uuid4()}"
    client = getattr(backend, "client", None)
    if len(data) <= SMALL or (remote and not hasattr(client, "publish_dataset")):
        yield Payload(key, data)
    elif remote and client:
        # Scattered data would be lost with the workers that hold them.
        client.publish_dataset(data, name=key)
        try:
            yield Payload(key, _from_scheduler)
        finally:
            if client.status == "running":
                client.unpublish_dataset(key)
    else:
        with tempfile.TemporaryDirectory(prefix="statclaims-") as folder:
            path = os.path.join(folder, key)
            Path(path).write_bytes(data)
            yield Payload(path, _from_file)


@functools.lru_cache(maxsize=2)  # a cluster may serve two users at once
def _fetched(source: Callable[[str], bytes], key: str) -> bytes:
    return source(key)


def _from_file(path: str) -> bytes:
    return Path(path).read_bytes()


def _from_scheduler(key: str) -> bytes:
    from distributed import get_client

    return bytes(get_client().get_dataset(key))
