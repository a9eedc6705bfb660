"""Torch modules and their training. This layer knows frames and targets, not events."""

from ._crnn import CRNN
from ._lstm import MultiLabelLSTM

__all__ = ["CRNN", "MultiLabelLSTM"]
