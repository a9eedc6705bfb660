"""Sharing blocks of work among threads.

Each operation is small, so one core for each block is far faster than all cores on every block.
"""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from threading import Barrier
from typing import Protocol, TypeVar

MOST_THREADS = 8  # each holds a block in memory, and one thread has to feed them all
Item = TypeVar("Item")
Result = TypeVar("Result")
Prepare = Callable[[int, int], None]


class Mapper(Protocol):
    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> Iterator[Result]: ...


def threaded_map(cores: int, prepare: Prepare | None = None) -> Mapper:
    """Return a lazy, ordered `map` that uses so many cores.

    Each thread first calls ``prepare(its share of the cores, cores)``.
    """
    if cores < 2:
        return map

    def apply(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        pool = _pool(os.getpid(), cores, prepare)  # a forked process inherits no threads
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > min(cores, MOST_THREADS) + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    return apply


def count_cores() -> int:
    """The cores that this process may use, which in a container are fewer than there are."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores or 1, math.ceil(quota / period))
    return cores or 1


def cores_per_thread(cores: int) -> int:
    return max(1, cores // MOST_THREADS)


@cache
def _pool(process: int, cores: int, prepare: Prepare | None) -> ThreadPoolExecutor:
    count = min(cores, MOST_THREADS)
    start = partial(prepare, cores_per_thread(cores), cores) if prepare else None
    pool = ThreadPoolExecutor(count, "sklearn_sed", start)
    # Start every thread now, so that no `prepare` is still running after this returns.
    barrier = Barrier(count)
    list(pool.map(lambda _: barrier.wait(), range(count)))
    return pool
