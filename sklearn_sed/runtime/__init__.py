"""Running a model without torch: windows, decoding, streams and ONNX files."""

from ._blocks import Blocks as Blocks, Reach as Reach
from ._decoder import DecodingMixin as DecodingMixin
from ._decoding import (
    Decoding as Decoding,
    decode as decode,
    smoothed as smoothed,
    to_frame_scores as to_frame_scores,
)
from ._models import detector_of as detector_of, stages_of as stages_of
from ._onnx import OnnxModel, load_onnx
from ._onnx_file import describe_onnx as describe_onnx, open_session as open_session
from ._signals import runs as runs
from ._stages import (
    BANDWIDTH_SLACK as BANDWIDTH_SLACK,
    Chain as Chain,
    Ensemble as Ensemble,
    Extractor as Extractor,
    Leveler as Leveler,
    channels_of as channels_of,
    check_bandwidth as check_bandwidth,
)
from ._stream import Stream
from ._windows import (
    NOT_AVERAGED as NOT_AVERAGED,
    Outputs as Outputs,
    Windows as Windows,
    run_windows as run_windows,
)

# The other names are for this library's own packages.
__all__ = ["OnnxModel", "Stream", "load_onnx"]
