"""Subtracting the background level, as a separate step for streaming and ONNX."""

from __future__ import annotations

from dataclasses import replace
from types import ModuleType

import numpy as np
import torch

from .._core import Features
from ..runtime import Array
from ._layout import FrameReader, Layout


def level(layout: Layout, column: int, values: Array) -> dict[str, Array]:
    """Return one stream's relative ``values`` and, for frequency bounds, its band ``levels``."""
    stream = layout.streams[column]
    if stream.leveling:
        xp: ModuleType = np if isinstance(values, np.ndarray) else torch
        rows = xp.arange(values.shape[0]) // stream.leveling.stride
        copy = values.copy() if isinstance(values, np.ndarray) else values.clone()
        values = stream.relative(copy, stream.background(values)[rows])
    if column != layout.level_stream:
        return {"values": values}
    return {"values": values, "levels": stream.band_levels(values)}


def read_leveled(layout: Layout, streams: list[np.ndarray]) -> FrameReader:
    """Open streams whose background is already subtracted, and that are on the layout's clock."""
    rate = layout.frame_rate
    plain = [replace(stream, frame_rate=rate, leveling=None) for stream in layout.streams]
    return Layout(rate, plain).open(tuple(Features(values, rate) for values in streams))
