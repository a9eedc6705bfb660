"""Running a model without torch: windows, decoding, streams and ONNX files."""

from ._blocks import Blocks as Blocks, Reach as Reach
from ._decoding import (
    Decoding as Decoding,
    decode as decode,
    smoothed as smoothed,
    to_frame_scores as to_frame_scores,
)
from ._windows import Outputs as Outputs, Windows as Windows, run_windows as run_windows
