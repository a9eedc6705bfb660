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
from ._stages import Chain, Extractor, Leveler, channels_of
from ._steps import Steps
from ._thresholding import Decoding
from ._windows import Windows

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT = 2
_GRAPH_FIELD, _METADATA_FIELD = 7, 14  # of ONNX's ModelProto


def describe_onnx(
    chain: Chain, detector: DecodingMixin, graphs: Sequence[PackedGraph]
) -> dict[str, str]:
    """Return the metadata. `graphs` are for features, each stream's levels, and the detector."""
    settings = [detector.decoding_[label] for label in chain.classes]
    streams = [
        {"n_channels": e.n_channels, "averages_samples": e.averages_samples}
        | {"bandwidth": e.bandwidth, "reach": e.reach, "level_reach": leveler.reach}
        | {"downmix_frames": e.downmix_frames}
        for e, leveler in zip(chain.extractors, chain.levelers, strict=True)
    ]
    entries = {
        "format": FORMAT,
        "sklearn_sed": __version__,
        "sample_rate": chain.extractors[0].sample_rate,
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
            "content_check": chain.content_check,
            "graphs": graphs,
        },
    }
    return {key: json.dumps(value, default=lambda v: v.tolist()) for key, value in entries.items()}


def _whole_reach(chain: Chain) -> dict[str, int]:
    """Return the context that a block of audio needs for its scores to equal the whole's."""
    hop = min(extractor.reach.hop for extractor in chain.extractors)
    windows = chain.windows or Windows(0, 1, 0)
    before, after, period = 0, 0, windows.hop * hop
    for extractor, leveler in zip(chain.extractors, chain.levelers, strict=True):
        audio, level = extractor.reach, leveler.reach
        is_slow = audio.hop != hop  # its nearest frame may lie ahead, and halves round to even
        before = max(before, (audio.before + level.before + level.period + is_slow) * audio.hop)
        after = max(after, (max(audio.start, audio.after + level.after) + is_slow) * audio.hop)
        period = math.lcm(period, math.lcm(audio.period, level.period, 1 + is_slow) * audio.hop)
    before = math.ceil(before / hop) + windows.length
    after = math.ceil(after / hop) + (0 if windows.causal else windows.length)
    if (steps := chain.steps) and steps.memory:
        before, after = before + steps.memory + steps.context, after + steps.delay + steps.size
        period = math.lcm(period, steps.period * hop)
    return {"hop": hop, "before": before, "after": after, "period": period // hop}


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
    extractors, levelers, streams = [], [], stages["streams"]
    check = stages.get("content_check")
    by_output = {name: graph for graph in graphs for name in graph.outputs}
    for column, (s, levels) in enumerate(zip(streams, graphs[-1 - len(streams) : -1], strict=True)):
        audio = s["n_channels"], s["averages_samples"], s["bandwidth"], Reach(*s["reach"])
        compute = partial(by_output[f"features_{column}"].features, f"features_{column}")
        extractor = Extractor(metadata("sample_rate"), *audio, compute)
        extractors.append(extractor._replace(downmix_frames=s.get("downmix_frames", 0)))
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


class _Session:
    def __init__(self, graph: bytes, n_threads: int | None) -> None:
        self._session = open_session(graph, n_threads)
        self._inputs = [item.name for item in self._session.get_inputs()]
        self.outputs = [item.name for item in self._session.get_outputs()]
        self._thread = threading.local()

    def run(self, array: np.ndarray) -> Outputs:
        return self._run({self._inputs[0]: array})

    def features(self, name: str, samples: np.ndarray) -> np.ndarray:
        """Return one stream. A graph's streams are asked for in turn, so keep its last result."""
        outputs: Outputs
        given, outputs = getattr(self._thread, "latest", (samples, {}))
        if len(outputs) < 2 or not np.array_equal(given, samples):
            outputs = self.run(samples)
            self._thread.latest = samples, outputs
        return outputs[name]

    def run_windows(
        self, streams: list[np.ndarray], rows: np.ndarray, *state: np.ndarray
    ) -> Outputs:
        inputs = dict(zip(["rows", "earlier_state"], [rows, *state], strict=False))
        return self._run(inputs | {f"stream_{k}": s for k, s in enumerate(streams)})

    def _run(self, arrays: Outputs) -> Outputs:
        # A graph has no input for a stream that its network ignores.
        results = self._session.run(None, {name: arrays[name] for name in self._inputs})
        return dict(zip(self.outputs, results, strict=True))
