"""What an exported file says about itself, and running the graphs in it.

Besides its own graph, which takes a whole recording, the file has each stage as a graph in its
metadata. Run one by one, they never go over the same audio twice.
"""

from __future__ import annotations

import base64
import json
import os
import threading
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from .._utils import cores_per_thread, count_cores, threaded_map
from .._version import __version__
from ..exceptions import InputError
from ._blocks import Reach
from ._buffer import Outputs
from ._mixin import DecodingMixin
from ._stages import Chain, Extractor, Leveler, channels_of
from ._thresholding import Decoding
from ._windows import Windows

FORMAT = 1


def describe_onnx(
    chain: Chain, detector: DecodingMixin, reach: Reach, graphs: Sequence[bytes]
) -> dict[str, str]:
    """Return the metadata. `graphs` are for features, each stream's levels, and the detector."""
    settings = [detector.decoding_[label] for label in chain.classes]
    streams = [
        {"n_channels": e.n_channels, "averages_samples": e.averages_samples}
        | {"bandwidth": e.bandwidth, "reach": e.reach, "level_reach": leveler.reach}
        for e, leveler in zip(chain.extractors, chain.levelers, strict=True)
    ]
    entries = {
        "format": FORMAT,
        "sklearn_sed": __version__,
        "sample_rate": chain.extractors[0].sample_rate,
        "channels": channels_of(chain),
        "frame_rate": chain.frame_rate,
        "classes": chain.classes,
        **{name: [getattr(own, name) for own in settings] for name in Decoding._fields},
        "smooths_log_odds": detector.smooths_log_odds,
        "localizes": detector.localizes,
        "band_edges": chain.band_edges,
        "reach": {name: getattr(reach, name) for name in ("hop", "before", "after", "period")},
        "stages": {
            "streams": streams,
            "windows": chain.windows and asdict(chain.windows),
            # zlib has a checksum, so damage shows.
            "graphs": [base64.b64encode(zlib.compress(graph)).decode() for graph in graphs],
        },
    }
    return {key: json.dumps(value, default=lambda v: v.tolist()) for key, value in entries.items()}


def read_chain(metadata: Mapping[str, Any], n_threads: int | None) -> Chain:
    stages, edges = metadata["stages"], metadata["band_edges"]
    cores = n_threads or _default_cores()
    each = cores_per_thread(cores)
    graphs = [_Graph(zlib.decompress(base64.b64decode(g)), each) for g in stages["graphs"]]
    extractors, levelers, streams = [], [], stages["streams"]
    makers = {name: graph for graph in graphs for name in graph.outputs}
    for column, (own, levels) in enumerate(zip(streams, graphs[-1 - len(streams) :], strict=False)):
        audio = own["n_channels"], own["averages_samples"], own["bandwidth"], Reach(*own["reach"])
        compute = partial(makers[f"features_{column}"].features, f"features_{column}")
        extractors.append(Extractor(metadata["sample_rate"], *audio, compute))
        levelers.append(Leveler(Reach(*own["level_reach"]), levels.run))
    return Chain(
        extractors,
        levelers,
        graphs[-1].run_windows,
        stages["windows"] and Windows(**stages["windows"]),
        0,
        metadata["frame_rate"],
        tuple(metadata["classes"]),
        edges and np.array(edges),
        apply=threaded_map(cores),
    )


def _default_cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() else count_cores()


def open_session(graph: Any, n_threads: int | None = None, *, optimize: bool = True) -> Any:
    """Return onnxruntime's session for a path or for bytes."""
    if find_spec("onnxruntime") is None:
        raise InputError("An ONNX file needs onnxruntime: pip install onnxruntime.")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads or _default_cores()
    options.log_severity_level = 4  # errors are raised anyway
    # Stages take turns, and a stream mostly waits, so idle threads must sleep.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class _Graph:
    def __init__(self, graph: bytes, n_threads: int | None) -> None:
        self._session = open_session(graph, n_threads)
        self._inputs = [item.name for item in self._session.get_inputs()]
        self.outputs = [item.name for item in self._session.get_outputs()]
        self._thread = threading.local()

    def run(self, array: np.ndarray) -> Outputs:
        return self._run({self._inputs[0]: array})

    def features(self, name: str, samples: np.ndarray) -> np.ndarray:
        """Return one stream. Those of one graph ask in turn, with equal samples."""
        latest: Any = getattr(self._thread, "latest", (None, {}))
        given, outputs = latest
        if len(outputs) < 2 or not np.array_equal(given, samples):
            outputs = self.run(samples)
            self._thread.latest = samples, outputs
        return outputs[name]

    def run_windows(self, streams: list[np.ndarray], rows: np.ndarray) -> Outputs:
        return self._run({"rows": rows} | {f"stream_{k}": own for k, own in enumerate(streams)})

    def _run(self, arrays: Outputs) -> Outputs:
        # A graph has no input for a stream that its network ignores.
        results = self._session.run(None, {name: arrays[name] for name in self._inputs})
        return dict(zip(self.outputs, results, strict=True))
