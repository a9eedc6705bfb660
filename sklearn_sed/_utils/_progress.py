"""Progress bars for long work."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm


def progress(
    items: Iterable[object] | None,
    description: str,
    *,
    total: int | None = None,
    show: bool | int = True,
) -> tqdm:
    """Return a bar on standard error that appears after a second, and only on a terminal."""
    from tqdm import tqdm

    return tqdm(items, description, total, leave=False, delay=1.0, disable=None if show else True)
