"""The Bunch that every loader returns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from .._core import Events, Recording, sorted_labels
from .._utils import object_array


def dataset(
    data: Sequence[str | Recording], target: Sequence[Events], groups: ArrayLike, **extras: object
) -> Bunch:
    return Bunch(
        data=object_array(data),
        target=object_array(target),
        groups=np.array(groups),
        classes=sorted_labels(label for events in target for label in events.labels),
        **extras,
    )
