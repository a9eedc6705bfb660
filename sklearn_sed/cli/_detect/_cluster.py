"""The workers of a Dask cluster, which must see the recordings under the same paths."""

from __future__ import annotations

import os
import tempfile
import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from ...exceptions import InputError
from .._console import note
from .._loading import Runnable
from ._task import Answer, ModelFile, Task
from ._workers import WorkerDied, Workers

_LOADING = threading.Lock()
_MIN_SLOTS = 64  # tasks submitted at a time, so that workers that join later have work


class Cluster(Workers):
    def __init__(self, model: ModelFile, address: str) -> None:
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
        self.n_slots = max(_MIN_SLOTS, 2 * threads)
        # Send the model as a task's result, which Dask recomputes if its worker dies.
        # They open a Hugging Face model's folder by its path.
        content = b"" if model.path.is_dir() else model.path.read_bytes()
        self._content = self._client.submit(bytes, content)

    def call(self, task: Task[Answer]) -> Answer:
        from distributed import KilledWorker

        weights = tuple(os.path.abspath(w) if os.path.exists(w) else w for w in self.model.weights)
        model = self.model._replace(path=self.model.path.absolute(), weights=weights)
        try:
            return self._client.submit(_run, self._content, model, task, pure=False).result()
        except KilledWorker:
            raise WorkerDied from None

    def close(self) -> None:
        self._client.close()


def _run(content: bytes, model: ModelFile, task: Task[Answer]) -> Answer:
    with _LOADING:
        loaded = _load(content, model)
    return task(loaded)


@lru_cache(maxsize=1)
def _load(content: bytes, model: ModelFile) -> Runnable:
    if not content:
        return model.load(threads=1)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, model.path.name)).write_bytes(content)
        return model._replace(path=path).load(threads=1)
