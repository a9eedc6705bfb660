"""Worker processes on this computer. Unlike multiprocessing's, loky's don't rerun the script."""

from __future__ import annotations

import os
import signal
import threading
import time
import warnings
from concurrent.futures import BrokenExecutor
from functools import cache
from queue import SimpleQueue

from joblib.externals.loky import ProcessPoolExecutor
from tqdm import tqdm

from .._loading import Runnable
from ._task import Answer, ModelFile, Task, classes_of
from ._workers import WorkerDied, Workers

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
_IDLE_SECONDS = 300  # on Windows, this is what ends the workers of a killed parent


class Processes(Workers):
    """One executor for each process, since a death fails all the tasks of an executor."""

    def __init__(self, model: ModelFile, count: int) -> None:
        super().__init__(model)
        # loky replaces a process whose memory has grown, or that was idle. No work is lost by that.
        warnings.filterwarnings("ignore", "A worker stopped while")
        self.n_slots, self._is_closed = count, False
        self._started: list[ProcessPoolExecutor] = []
        self._idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()
        for _ in range(count):
            self._idle.put(self._start())

    def call(self, task: Task[Answer]) -> Answer:
        executor = self._idle.get()
        try:
            return executor.submit(_run, self.model, task).result()
        except BrokenExecutor:
            executor = executor if self._is_closed else self._start()
            raise WorkerDied from None
        finally:
            self._idle.put(executor)

    def close(self) -> None:
        self._is_closed = True
        for executor in self._started:
            executor.shutdown(kill_workers=True)

    def _start(self) -> ProcessPoolExecutor:
        executor = ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_prepare, initargs=[os.getpid()], env=_ONE_THREAD
        )
        self._started.append(executor)
        executor.submit(_run, self.model, classes_of)  # so that all load the model at once
        return executor


def _prepare(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # its usual lock is reported as leaked when we are killed
    if os.name == "posix":
        threading.Thread(target=_exit_after, args=[parent], daemon=True).start()


def _exit_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _run(model: ModelFile, task: Task[Answer]) -> Answer:
    return task(_load(model))


@cache
def _load(model: ModelFile) -> Runnable:
    return model.load(threads=1)
