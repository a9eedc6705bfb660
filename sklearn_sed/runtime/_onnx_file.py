"""An exported file's metadata, and running the graphs in it.

Besides the main graph, which takes a whole recording, the file's metadata has a graph for each
stage. Run one by one, these never go over the same audio twice.
"""

from __future__ import annotations

import json
import math
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict
from fractions import Fraction
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import cores_per_thread, count_cores, threaded_map
from .._version import __version__
from ..exceptions import InputError
from ._blocks import Reach
from ._buffer import Outputs
from ._content import ContentCheck
from ._mixin import DecodingMixin
from ._onnx_weights import PackedGraph, unpack_graph
from ._resampling import RESAMPLING_REACH
from ._stages import Chain, Deferred, Downmix, Extractor, Leveler, channels_of
from ._steps import Steps
from ._thresholding import Decoding
from ._windows import Windows

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT = 3
_GRAPH_FIELD, _METADATA_FIELD = 7, 14  # of ONNX's ModelProto


def describe_onnx(
    chain: Chain, detector: DecodingMixin, graphs: Sequence[PackedGraph]
) -> dict[str, str]:
    """Return the metadata. `graphs` are for features, each stream's levels, and the detector.

    A detector with deferred streams has two.
    """
    settings = [detector.decoding_[label] for label in chain.classes]
    streams = [
        {"n_channels": e.n_channels, "averages_samples": e.averages_samples}
        | {"bandwidth": e.bandwidth, "reach": e.reach, "level_reach": leveler.reach}
        | {
            "downmix_frames": e.downmix_frames,
            "downmix_width": e.downmix and e.downmix.width,
            "sample_rate": e.sample_rate,
        }
        for e, leveler in zip(chain.extractors, chain.levelers, strict=True)
    ]
    entries = {
        "format": FORMAT,
        "sklearn_sed": __version__,
        "sample_rate": input_rate(chain),
        "channels": channels_of(chain),
        "frame_rate": chain.frame_rate,
        "classes": chain.classes,
        **{name: [getattr(each, name) for each in settings] for name in Decoding._fields},
        "smooths_log_odds": detector.smooths_log_odds,
        "localizes": detector.localizes,
        "band_edges": chain.band_edges,
        "reach": _whole_reach(chain),
        "stages": {
            "streams": streams,
            "windows": chain.windows and asdict(chain.windows),
            "steps": chain.steps,
            "deferred": chain.deferred and chain.deferred.columns,
            "content_check": chain.content_check,
            "graphs": graphs,
        },
    }
    return {key: json.dumps(value, default=lambda v: v.tolist()) for key, value in entries.items()}


def input_rate(chain: Chain) -> int:
    """Return the rate of the main graph's input, which it lowers for the streams that need that."""
    return max(extractor.sample_rate for extractor in chain.extractors)


def _whole_reach(chain: Chain) -> dict[str, float]:
    """Return the context that a block of audio needs for its scores to equal the whole's."""
    rate, windows = input_rate(chain), chain.windows or Windows(0, 1, 0)
    hop = min(Fraction(e.reach.hop * rate, e.sample_rate) for e in chain.extractors)
    before, after, period = 0, 0, math.lcm(windows.hop, hop.denominator)
    for extractor, leveler in zip(chain.extractors, chain.levelers, strict=True):
        audio, level = extractor.reach, leveler.reach
        sample = Fraction(rate, extractor.sample_rate) / hop  # these count the clock's frames
        frame, blur = audio.hop * sample, RESAMPLING_REACH * sample * (extractor.sample_rate < rate)
        is_slow = frame != 1  # its nearest frame may lie ahead, and halves round to even
        earlier = audio.before + level.before + level.period + is_slow
        later = max(audio.start, audio.after + level.after) + is_slow
        before = max(before, math.ceil(earlier * frame + blur))
        after = max(after, math.ceil(later * frame + blur))
        cycle = math.lcm(audio.period, level.period, 1 + is_slow) * frame
        period = math.lcm(period, cycle.numerator)
    before, after = before + windows.length, after + (0 if windows.causal else windows.length)
    if (steps := chain.steps) and steps.memory:
        before, after = before + steps.memory + steps.context, after + steps.delay + steps.size
        period = math.lcm(period, steps.period)
    samples = hop.numerator if hop.denominator == 1 else float(hop)
    return {"hop": samples, "before": before, "after": after, "period": period}


def split_file(content: bytes) -> tuple[bytes, dict[str, str]]:
    """Return an ONNX file's serialized main graph, and its metadata."""
    if find_spec("onnxruntime") is None:
        raise InputError("An ONNX file needs onnxruntime: pip install onnxruntime.")
    # protobuf comes with onnxruntime, and lists a message's fields without its schema.
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    def fields(message: bytes, number: int) -> list[bytes]:
        found = UnknownFieldSet(Empty.FromString(message))
        return [field.data for field in found if field.field_number == number]

    if not (graphs := fields(content, _GRAPH_FIELD)):
        raise ValueError("it has no graph")
    entries = [(fields(entry, 1), fields(entry, 2)) for entry in fields(content, _METADATA_FIELD)]
    return graphs[0], {b"".join(key).decode(): b"".join(value).decode() for key, value in entries}


def read_chain(metadata: Callable[[str], Any], main: bytes, n_threads: int | None) -> Chain:
    stages, edges = metadata("stages"), metadata("band_edges")
    cores = n_threads or _default_cores()
    graphs = [_Session(unpack_graph(g, main), cores_per_thread(cores)) for g in stages["graphs"]]
    columns = stages.get("deferred")
    deferred = columns and Deferred(columns, graphs.pop().run_deferred)
    extractors, levelers, streams = [], [], stages["streams"]
    check = stages.get("content_check")
    by_output = {name: graph for graph in graphs for name in graph.outputs}
    for column, (s, levels) in enumerate(zip(streams, graphs[-1 - len(streams) : -1], strict=True)):
        audio = s["n_channels"], s["averages_samples"], s["bandwidth"], Reach(*s["reach"])
        rate, graph = s.get("sample_rate", metadata("sample_rate")), by_output[f"features_{column}"]
        compute, some = partial(graph.features, f"features_{column}"), None
        if "keep" in graph.inputs:
            compute, some = partial(graph.all_frames, audio[3].hop), graph.some_frames
        extractor = Extractor(rate, *audio, compute, None, some, s.get("downmix_frames", 0))
        if width := s.get("downmix_width"):
            energy = partial(by_output[f"energy_{column}"].features, f"energy_{column}")
            downmix = Downmix(energy, by_output[f"merged_{column}"].merge, width)
            extractor = extractor._replace(downmix=downmix)
        extractors.append(extractor)
        levelers.append(Leveler(Reach(*s["level_reach"]), levels.run))
    return Chain(
        extractors,
        levelers,
        graphs[-1].run_windows,
        stages["windows"] and Windows(**stages["windows"]),
        0,
        metadata("frame_rate"),
        tuple(metadata("classes")),
        edges and np.array(edges),
        check and ContentCheck(np.array(check[0]), np.array(check[1]), check[2]),
        apply=threaded_map(cores),
        steps=stages.get("steps") and Steps(*stages["steps"]),
        deferred=deferred,
    )


def _default_cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() else count_cores()


def open_session(graph: bytes, n_threads: int | None = None) -> InferenceSession:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads or _default_cores()
    options.log_severity_level = 4  # errors are raised anyway
    # Stages take turns, and a stream mostly waits, so idle threads must sleep.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _named(streams: list[np.ndarray]) -> Outputs:
    return {f"stream_{k}": stream for k, stream in enumerate(streams)}


class _Session:
    def __init__(self, graph: bytes, n_threads: int | None) -> None:
        self._session = open_session(graph, n_threads)
        self.inputs = [item.name for item in self._session.get_inputs()]
        self.outputs = [item.name for item in self._session.get_outputs()]
        self._thread = threading.local()

    def run(self, array: np.ndarray) -> Outputs:
        return self._run({self.inputs[0]: array})

    def features(self, name: str, samples: np.ndarray) -> np.ndarray:
        """Return one stream. A graph's streams are asked for in turn, so keep its last result."""
        outputs: Outputs
        given, outputs = getattr(self._thread, "latest", (samples, {}))
        if len(outputs) < 2 or not np.array_equal(given, samples):
            outputs = self.run(samples)
            self._thread.latest = samples, outputs
        return outputs[name]

    def some_frames(self, samples: np.ndarray, keep: slice) -> np.ndarray:
        """Return part of a costly stream, whose graph has no other."""
        (values,) = self._run(
            {"samples": samples, "keep": np.array([keep.start, keep.stop], np.int64)}
        ).values()
        return values

    def all_frames(self, hop: int, samples: np.ndarray) -> np.ndarray:
        return self.some_frames(samples, slice(0, 1 + samples.shape[1] // hop))

    def merge(self, energy: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features, state = self._run({"energy": energy, "earlier_state": state}).values()
        return features, state

    def run_deferred(
        self, logits: np.ndarray, rows: np.ndarray, streams: list[np.ndarray]
    ) -> np.ndarray:
        return self._run({"logits": logits, "rows": rows} | _named(streams))["values"]

    def run_windows(
        self, streams: list[np.ndarray], rows: np.ndarray, *state: np.ndarray
    ) -> Outputs:
        inputs = dict(zip(["rows", "earlier_state"], [rows, *state], strict=False))
        return self._run(inputs | _named(streams))

    def _run(self, arrays: Outputs) -> Outputs:
        # A graph has no input for a stream that its network ignores.
        results = self._session.run(None, {name: arrays[name] for name in self.inputs})
        return dict(zip(self.outputs, results, strict=True))
