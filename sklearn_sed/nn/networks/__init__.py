"""Torch modules, from ``(batch, channels, frames, bins)`` streams to ``(batch, steps, ...)``."""

from ._committee import Committee
from ._crnn import CRNN
from ._foreign import build_module, probe, seeded_torch
from ._lstm import MultiLabelLSTM
from ._network import Dropout, Network, load_weights, move, strides_of, to_frames, weights_of

__all__ = [
    "CRNN",
    "Committee",
    "Dropout",
    "MultiLabelLSTM",
    "Network",
    "build_module",
    "load_weights",
    "move",
    "probe",
    "seeded_torch",
    "strides_of",
    "to_frames",
    "weights_of",
]
