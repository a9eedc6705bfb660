"""The workers of a Dask cluster, which must see the recordings under the same paths."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...exceptions import InputError
from .._console import note
from ._task import Model
from ._workers import WorkerDied, Workers

_LOADING = threading.Lock()
_LEAST_WIDTH = 64  # tasks on offer, so that a cluster that is still growing finds work


class Cluster(Workers):
    def __init__(self, model: Model, address: str) -> None:
        if find_spec("distributed") is None:
            raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'.")
        from distributed import Client

        super().__init__(model)
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address} can't be reached: {error}") from None
        threads = sum(self._client.nthreads().values())
        if not threads:
            note("Waiting for a worker to join the cluster.")
        self.width = max(_LEAST_WIDTH, 2 * threads)
        # A task and not scattered data, which would be lost with the worker that holds it.
        self._content = self._client.submit(bytes, model.path.read_bytes())

    def call(self, task: Callable[..., Any], *arguments: Any) -> Any:
        from distributed import KilledWorker

        weights = tuple(os.path.abspath(w) if os.path.exists(w) else w for w in self.model.weights)
        model = self.model._replace(weights=weights)
        try:
            return self._client.submit(
                _run, self._content, model, task, *arguments, pure=False
            ).result()
        except KilledWorker:
            raise WorkerDied from None

    def close(self) -> None:
        self._client.close()


def _run(content: bytes, model: Model, task: Callable[..., Any], *rest: Any) -> Any:
    with _LOADING:
        loaded = _load(content, model)
    return task(loaded, *rest)


@lru_cache(maxsize=1)
def _load(content: bytes, model: Model) -> Any:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, model.path.name)).write_bytes(content)
        return model._replace(path=path).load(threads=1)
