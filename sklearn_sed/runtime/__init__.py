"""Running a model without torch: windows, decoding, streams and ONNX files."""

from ._alignment import (
    Array as Array,
    common_length as common_length,
    nearest_rows as nearest_rows,
    strided as strided,
)
from ._array import (
    LocatedModel as LocatedModel,
    Recordings as Recordings,
    ScoresAudio as ScoresAudio,
    array_geometry as array_geometry,
    check_finds_no_directions as check_finds_no_directions,
)
from ._blocks import Blocks as Blocks, Reach as Reach
from ._buffer import Outputs as Outputs
from ._changes import Change
from ._content import (
    CHECKED_FRAMES as CHECKED_FRAMES,
    SILENCE as SILENCE,
    ContentCheck as ContentCheck,
)
from ._decoding import decode as decode, to_frame_scores as to_frame_scores
from ._min_scores import is_above as is_above
from ._mixin import DecodingMixin as DecodingMixin, Setting as Setting
from ._models import stages_of as stages_of
from ._onnx import OnnxModel, is_foreign_onnx as is_foreign_onnx, load_onnx
from ._onnx_file import (
    describe_onnx as describe_onnx,
    input_rate as input_rate,
    open_session as open_session,
)
from ._onnx_weights import pack_graph as pack_graph
from ._resampling import RESAMPLING_REACH as RESAMPLING_REACH, Resampler as Resampler
from ._runners import run_windows as run_windows
from ._scorers import score_recording as score_recording
from ._signals import moving_max as moving_max, runs as runs, smoothed as smoothed
from ._stages import (
    BANDWIDTH_SLACK as BANDWIDTH_SLACK,
    Chain as Chain,
    Deferred as Deferred,
    Downmix as Downmix,
    EnsembleStages as EnsembleStages,
    Extractor as Extractor,
    Leveler as Leveler,
    Stages as Stages,
    channels_of as channels_of,
    check_bandwidth as check_bandwidth,
)
from ._steps import StepRunner as StepRunner, Steps as Steps
from ._stream import Stream
from ._thresholding import (
    BOUT_SECONDS as BOUT_SECONDS,
    LOWEST_SCORE as LOWEST_SCORE,
    SETTINGS as SETTINGS,
    Decoding as Decoding,
)
from ._windows import Windows as Windows

# The other names are for this library's packages.
__all__ = ["Change", "OnnxModel", "Stream", "load_onnx"]
