"""Running torch on several blocks at once."""

from __future__ import annotations

from threading import Lock, Thread

import torch

from .._utils import Mapper, threaded_map

_SETTING = Lock()


def torch_map() -> Mapper:
    """Return a `map` over as many cores as torch may use."""
    return threaded_map(torch.get_num_threads(), _limit_this_thread)


def _limit_this_thread(own: int, default: int) -> None:
    with _SETTING:
        torch.get_num_threads()  # else a thread's first operation would set it back
        torch.set_num_threads(own)
        # That is now also the default of threads to come, which only another thread can undo.
        restore = Thread(target=torch.set_num_threads, args=(default,))
        restore.start()
        restore.join()
