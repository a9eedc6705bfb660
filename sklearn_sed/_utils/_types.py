"""Types of the parameters that many estimators share."""

from __future__ import annotations

from typing import Protocol, TypeAlias

import numpy as np

from ._paths import PathLike


class JoblibMemory(Protocol):
    """The part of ``joblib.Memory`` that this package uses."""

    @property
    def location(self) -> PathLike | None: ...


RandomStateLike: TypeAlias = int | np.integer | np.random.RandomState | np.random.Generator | None
MemoryLike: TypeAlias = PathLike | JoblibMemory | None
