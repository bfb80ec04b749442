"""Connecting joblib to a Dask cluster by its address."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import joblib

from statclaims.errors import UsageError

CONNECT_SECONDS = 3


@contextmanager
def connected(address: str) -> Iterator[None]:
    if find_spec("distributed") is None:
        raise UsageError("A scheduler address needs Dask. Install statclaims with its dask extra.")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, as in "
            "tcp://host:8786, and that `dask scheduler` is running there."
        ) from None
    with client, joblib.parallel_config(backend="dask"):
        yield
