"""Progress bars for long work."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def progress(
    items: Iterable[Any] | None, description: str, *, total: int | None = None, show: Any = True
) -> Any:
    """Return a bar on standard error that appears after a second, and only on a terminal."""
    from tqdm import tqdm

    return tqdm(items, description, total, leave=False, delay=1.0, disable=None if show else True)
