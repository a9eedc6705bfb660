"""Dividing recordings into batches, and running the batches on workers."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path

from ..._utils import count_cores
from .._loading import Runnable
from ._task import Answer, BatchOutcome, ModelFile, Task, detect

_BATCH_FILES = 64
_BATCH_SECONDS = 600
_MIN_SECONDS_PER_WORKER = 900  # with less audio, loading the model takes longer than running it
_MAX_GPU_WORKERS = 4  # each holds a copy of the model in the GPU's memory
_UNCOMPRESSED = (".wav", ".w64", ".rf64", ".bwf", ".aif", ".aiff")


class WorkerDied(Exception):
    """The process that ran a task ended without an answer."""


class Workers:
    """Runs tasks in this process. Subclasses run `n_slots` of them at a time elsewhere."""

    n_slots = 0

    def __init__(self, model: ModelFile, threads: int | None = None) -> None:
        self.model, self.threads = model, threads

    @cached_property
    def loaded(self) -> Runnable:
        return self.model.load(self.threads)

    def call(self, task: Task[Answer]) -> Answer:
        """Return ``task(model)``."""
        return task(self.loaded)

    def close(self) -> None:
        """Stop, without waiting for running tasks."""

    def detect(self, batches: list[list[Path]]) -> Iterator[tuple[list[Path], BatchOutcome]]:
        """Yield each batch with its outcome, as they finish."""
        if not self.n_slots:
            yield from ((batch, self._detect(batch)) for batch in batches)
            return
        threads, waiting = ThreadPoolExecutor(self.n_slots), batches[::-1]
        running: dict[Future[BatchOutcome], list[Path]] = {}
        try:
            while waiting or running:
                while waiting and len(running) < 2 * self.n_slots:
                    batch = waiting.pop()
                    running[threads.submit(self._detect_with_retries, batch)] = batch
                # With a timeout, because Ctrl-C doesn't end an endless wait on Windows.
                for future in wait(running, 1, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _detect(self, batch: list[Path]) -> BatchOutcome:
        channel, kinds = self.model.channel, self.model.score_kinds
        return self.call(partial(detect, paths=batch, channel=channel, score_kinds=kinds))

    def _detect_with_retries(self, batch: list[Path]) -> BatchOutcome:
        """Repeat a batch whose worker died; if it happens again, look for the file at fault."""
        for _ in range(2):
            with suppress(WorkerDied):
                return self._detect(batch)
        if len(batch) == 1:
            cause = f"{batch[0]} ended its worker twice. If memory ran out, lower --jobs."
            return BatchOutcome([cause], [])
        parts = [self._detect_with_retries([path]) for path in batch]
        return BatchOutcome([p.results[0] for p in parts], [w for p in parts for w in p.warnings])


def guess_seconds(path: Path) -> float:
    """Estimate a recording's length from its size, without opening it."""
    bytes_per_second = 32_000 if path.suffix.lower() in _UNCOMPRESSED else 16_000
    try:
        return path.stat().st_size / bytes_per_second
    except OSError:
        return 0.0


def make_batches(seconds: Mapping[Path, float]) -> list[list[Path]]:
    """Long files come first, so that the workers finish at about the same time."""
    batches: list[list[Path]] = []
    seconds_left, max_files = 0.0, 0
    for path in sorted(seconds, key=lambda path: -max(seconds[path], _BATCH_SECONDS)):
        if not batches or seconds[path] > seconds_left or len(batches[-1]) == max_files:
            # The first batches are small, so that progress is shown and saved early.
            seconds_left, max_files = (
                _BATCH_SECONDS,
                min(_BATCH_FILES, max(1, len(batches) - 1) ** 2),
            )
            batches.append([])
        batches[-1].append(path)
        seconds_left -= seconds[path]
    return batches


def count_workers(jobs: int | None, n_batches: int, seconds: float) -> int:
    if find_spec("joblib") is None:  # an installation without torch; ONNX then uses threads
        return 1
    if jobs is None:
        jobs = min(count_cores(), int(seconds / _MIN_SECONDS_PER_WORKER))
        if shutil.which("nvidia-smi"):
            jobs = min(jobs, _MAX_GPU_WORKERS)
    return max(1, min(jobs, n_batches))
