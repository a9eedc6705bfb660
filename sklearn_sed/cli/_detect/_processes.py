"""Worker processes on this computer.

They are not multiprocessing's, which would run the caller's script again, and lose the tasks of
all workers when one dies.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from ._task import Model
from ._workers import WorkerDied, Workers

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Ctrl-C is for the parent. Standard output carries the answers, so prints go to standard error.
_PROGRAM = f"""
import os, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
from {__name__} import serve
serve(answers)
"""


class Processes(Workers):
    """Each process loads the model once, and computes on one thread."""

    def __init__(self, model: Model, count: int) -> None:
        super().__init__(model)
        self.width = count
        self._lock, self._is_closed = threading.Lock(), False
        self._started: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(count):
            self._idle.put(self._start())

    def call(self, task: Callable[..., Any], *arguments: Any) -> Any:
        process = self._idle.get()
        try:
            _send(process.stdin, (task, arguments))
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            process.kill()
            process = self._start()
            raise WorkerDied from None
        finally:
            self._idle.put(process)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._started:
            process.kill()
        for process in self._started:
            with suppress(OSError), process:  # closes its pipes, and waits
                pass

    def _start(self) -> subprocess.Popen[bytes]:
        settings = dict.fromkeys(_THREAD_SETTINGS, "1")
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        with self._lock:
            if self._is_closed:
                raise RuntimeError("The workers were stopped.")
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | settings,
            )
            self._started.append(process)
        _send(process.stdin, self.model)
        return process


def serve(answers: Any) -> None:
    """Run the tasks that arrive on standard input, until the parent closes it or dies."""
    with suppress(EOFError, BrokenPipeError):
        worker = Workers(pickle.load(sys.stdin.buffer), threads=1)
        with suppress(Exception):  # the first task meets the same error, and reports it
            worker.loaded  # noqa: B018 (loads while the parent is busy with another worker)
        while True:
            task, arguments = pickle.load(sys.stdin.buffer)
            try:
                answer = worker.call(task, *arguments)
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = error
            _send(answers, answer)


def _send(pipe: Any, message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
