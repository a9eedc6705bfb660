"""From a fitted pipeline to a verified ONNX file."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

from .._core import Label
from .._utils import PathLike, atomic_path
from ..exceptions import InputError, ModelFileError
from ..runtime import Reach, channels_of, describe_onnx, pack_graph
from ._stages import TraceableModel
from ._tracing import Tensors, one_by_one, tensors_in, trace
from ._verify import differences, probe


def export_onnx(
    model: object, path: PathLike, *, min_scores: Mapping[Label, float] | None = None
) -> None:
    """Write a model as one ONNX file, from samples to frame scores.

    The file is compared with the model on a test signal, and replaces `path` only if they agree.
    Open it with :func:`~sklearn_sed.runtime.load_onnx`, or with onnxruntime in any language.

    Parameters
    ----------
    model : fitted pipeline, or a search or tuner of one
        This package's spectral features or YAMNet, at one sample rate, before a neural detector
        or a GMM. Anything else is refused by name.
    path : path
    min_scores : dict of float by label, optional
        The file leaves out the events that score lower, and all those of a class whose value is
        NaN, as in the ``threshold`` column of :func:`~sklearn_sed.metrics.choose_thresholds`.
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("Export needs onnx and onnxruntime: pip install 'sklearn-sed[onnx]'.")
    parts = TraceableModel(model)
    parts.detector.decoding_  # noqa: B018 (checks the values)
    with atomic_path(path) as temporary:
        problem = _write(parts, temporary, loops=False)
        if problem and parts.has_users_module:
            problem = _write(parts, temporary, loops=True) and problem
        if problem:
            raise _refusal(parts, problem)
        if min_scores is not None and len(min_scores):
            _append_min_scores(temporary, dict(min_scores), parts.chain.classes)


def _append_min_scores(
    path: Path, min_scores: dict[Label, float], classes: Sequence[Label]
) -> None:
    """Add an entry to the metadata. Protobuf messages are merged by joining their bytes."""
    import onnx

    if min_scores.keys().isdisjoint(classes):
        raise InputError(
            f"min_scores names {list(min_scores)}, but the classes are {list(classes)}."
        )
    values = [float(min_scores.get(label, 0)) for label in classes]
    text = json.dumps([value if math.isfinite(value) else None for value in values])
    with open(path, "ab") as file:
        entry = onnx.StringStringEntryProto(key="min_score", value=text)
        file.write(onnx.ModelProto(metadata_props=[entry]).SerializeToString())


def _write(model: TraceableModel, path: Path, *, loops: bool) -> str | None:
    """Return what is wrong with the file, if anything."""
    try:
        if loops:
            model.run_network = one_by_one(model.network, model.layout.shapes, model.length)
        path.write_bytes(_serialized(model))
        return next(differences(model, path), None)
    except OSError:
        raise
    except Exception as error:  # the exporter and the runtime have no common error class
        return f"{error!s:.300}"


def _serialized(model: TraceableModel) -> bytes:
    chain, network, length = model.chain, model.network, model.length
    samples = torch.from_numpy(probe(chain, 2 * length + 3, spare_channels=1))
    audio = {"samples": (samples, {1: "n"} if channels_of(chain) else {0: "channels", 1: "n"})}
    by_frame, by_window = {0: "frames"}, {0: "windows", 1: "length"}

    # Streams that cut the audio into the same blocks share a graph, and so their spectra.
    groups: dict[tuple[Reach, bool], list[int]] = {}
    for column, extractor in enumerate(chain.extractors):
        groups.setdefault((extractor.reach, extractor.averages_samples), []).append(column)
    graphs, streams = [], {}
    features: Tensors = {}
    for columns in groups.values():
        graph, outputs = trace(partial(model.features, columns), network, audio, by_frame)
        graphs.append(graph)
        features |= outputs
    for column in range(len(features)):
        inputs = {"features": (features[f"features_{column}"], by_frame)}
        graph, outputs = trace(partial(model.layout.leveled, column), network, inputs, by_frame)
        graphs.append(graph)
        streams[f"stream_{column}"] = outputs["values"], {0: f"frames_{column}"}
    fewest = min(len(values) for values, _ in streams.values())
    rows = torch.arange(2 * length).reshape(2, length) % fewest
    if model.stepping:
        graphs.append(model.stepping.trace_step(streams))
    else:
        inputs = {"rows": (rows, by_window), **streams}
        graphs.append(trace(model.window_outputs, network, inputs, by_window)[0])

    file, _ = trace(model.frame_scores, network, audio, by_frame)
    main = file.graph.SerializeToString()
    stages = [pack_graph(g.SerializeToString(), tensors_in(g.graph), main) for g in graphs]
    for key, value in describe_onnx(chain, model.detector, stages).items():
        file.metadata_props.add(key=key, value=value)
    return file.SerializeToString()


def _refusal(model: TraceableModel, cause: str) -> ModelFileError:
    name, advice = type(model.detector).__name__, ""
    if model.has_users_module:
        name = f"{name} with {type(model.detector.module_).__name__}"
        advice = " The module must use operations that ONNX has, and not branch on its input."
    return ModelFileError(f"This {name} can't be exported to ONNX: {cause.strip('. ')}.{advice}")
