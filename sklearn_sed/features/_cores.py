"""Running torch on several blocks at once."""

from __future__ import annotations

from threading import Lock, Thread

import torch

from .._utils import Mapper, threaded_map

_SETTING = Lock()


def torch_map() -> Mapper:
    """Return a `map` over as many cores as torch may use."""
    return threaded_map(torch.get_num_threads(), _limit_this_thread)


def _limit_this_thread(n_threads: int, default: int) -> None:
    with _SETTING:
        torch.get_num_threads()  # initializes this thread, which would otherwise reset the count
        torch.set_num_threads(n_threads)
        # That also changed the default for new threads. Restore it from a temporary thread.
        restore = Thread(target=torch.set_num_threads, args=(default,))
        restore.start()
        restore.join()
