"""Making levels relative apart from reading them, as a stream or an exported model must."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from .._core import Features
from ._layout import FrameReader, Layout


def level(layout: Layout, column: int, values: Any) -> dict[str, Any]:
    """Return one stream's relative ``values`` and, for frequency bounds, its band ``levels``."""
    own = layout.streams[column]
    if own.leveling:
        is_tensor = torch.is_tensor(values)
        frames: Any = (torch if is_tensor else np).arange(values.shape[0])
        background = own.background(values)[frames // own.leveling.stride]
        values = own.relative(values.clone() if is_tensor else values.copy(), background)
    if column != layout.level_stream:
        return {"values": values}
    return {"values": values, "levels": own.band_levels(values)}


def read_leveled(layout: Layout, streams: list[np.ndarray]) -> FrameReader:
    """Open streams that are relative already, and on the layout's clock."""
    rate = layout.frame_rate
    plain = [replace(own, frame_rate=rate, leveling=None) for own in layout.streams]
    return Layout(rate, plain).open(tuple(Features(values, rate) for values in streams))
