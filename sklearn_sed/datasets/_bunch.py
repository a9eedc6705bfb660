"""The form that every data set takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._core import Events, sorted_labels
from .._utils import object_array


def dataset(data: Sequence[Any], target: Sequence[Events], groups: Any, **extras: Any) -> Bunch:
    return Bunch(
        data=object_array(data),
        target=object_array(target),
        groups=np.array(groups),
        classes=sorted_labels(label for events in target for label in events.labels),
        **extras,
    )
