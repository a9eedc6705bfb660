"""Dividing recordings into batches, and running them on whatever does the work."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..._utils import count_cores
from ._task import Model, Outcome, detect

_BATCH_FILES = 64
_BATCH_SECONDS = 600
_SECONDS_FOR_A_WORKER = 900  # with less audio, loading the model takes longer than running it
_WORKERS_ON_A_GPU = 4  # each takes its own share of the GPU's memory
_PLAIN_SUFFIXES = (".wav", ".w64", ".rf64", ".bwf", ".aif", ".aiff")


class WorkerDied(Exception):
    """The process that ran a task ended without an answer."""


class Workers:
    """Runs tasks in this process. Subclasses run `width` of them at a time elsewhere."""

    width = 0

    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.model, self.threads = model, threads

    @cached_property
    def loaded(self) -> Any:
        return self.model.load(self.threads)

    def call(self, task: Callable[..., Any], *arguments: Any) -> Any:
        """Return ``task(model, *arguments)``."""
        return task(self.loaded, *arguments)

    def close(self) -> None:
        """Stop, without waiting for running tasks."""

    def detect(self, batches: list[list[Path]]) -> Iterator[tuple[list[Path], Outcome]]:
        """Yield each batch with its outcome, as they finish."""
        if not self.width:
            yield from ((batch, self.call(detect, batch)) for batch in batches)
            return
        threads, waiting = ThreadPoolExecutor(self.width), batches[::-1]
        running: dict[Any, list[Path]] = {}
        try:
            while waiting or running:
                while waiting and len(running) < 2 * self.width:
                    batch = waiting.pop()
                    running[threads.submit(self._survive, batch)] = batch
                # With a timeout, because Ctrl-C doesn't end an endless wait on Windows.
                for future in wait(running, 1, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _survive(self, batch: list[Path]) -> Outcome:
        """Repeat a batch whose worker died; if it happens again, look for the file at fault."""
        for _ in range(2):
            with suppress(WorkerDied):
                return self.call(detect, batch)
        if len(batch) == 1:
            cause = f"{batch[0]} ended its worker twice. If memory ran out, lower --jobs."
            return Outcome([cause], [])
        parts = [self._survive([path]) for path in batch]
        return Outcome([p.results[0] for p in parts], [w for p in parts for w in p.warnings])


def guess_seconds(path: Path) -> float:
    """Judge a length by the file's size, which takes no reading."""
    bytes_per_second = 32_000 if path.suffix.lower() in _PLAIN_SUFFIXES else 16_000
    try:
        return path.stat().st_size / bytes_per_second
    except OSError:
        return 0.0


def make_batches(seconds: Mapping[Path, float]) -> list[list[Path]]:
    """Long files come first, so that no worker is left alone with one at the end."""
    batches: list[list[Path]] = []
    room, most = 0.0, 0
    for path in sorted(seconds, key=lambda path: -max(seconds[path], _BATCH_SECONDS)):
        if not batches or seconds[path] > room or len(batches[-1]) == most:
            # The first batches are small, so that progress shows and is kept at once.
            room, most = _BATCH_SECONDS, min(_BATCH_FILES, max(1, len(batches) - 1) ** 2)
            batches.append([])
        batches[-1].append(path)
        room -= seconds[path]
    return batches


def count_workers(jobs: int | None, n_batches: int, seconds: float) -> int:
    if find_spec("joblib") is None:  # an installation without torch; ONNX then uses threads
        return 1
    if jobs is None:
        jobs = min(count_cores(), int(seconds / _SECONDS_FOR_A_WORKER))
        if shutil.which("nvidia-smi"):
            jobs = min(jobs, _WORKERS_ON_A_GPU)
    return max(1, min(jobs, n_batches))
