"""From a fitted pipeline to a verified ONNX file."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, cast

import torch

from .._core import Label
from .._utils import PathLike, atomic_path
from ..exceptions import InputError, ModelFileError
from ..features import Featurizer
from ..runtime import channels_of, describe_onnx, pack_graph
from ._stages import TraceableModel
from ._steps import trace_downmix
from ._tracing import Inputs, Tensors, one_by_one, tensors_in, trace
from ._verify import differences, probe

if TYPE_CHECKING:
    from onnx import ModelProto

_BY_FRAME, _BY_WINDOW = {0: "frames"}, {0: "windows", 1: "length"}


def export_onnx(
    model: object, path: PathLike, *, min_scores: Mapping[Label, float] | None = None
) -> None:
    """Write a model as one ONNX file, from samples to frame scores.

    The file is compared with the model on a test signal, and replaces `path` only if they agree.
    Open it with :func:`~sklearn_sed.runtime.load_onnx`, or with onnxruntime in any language.

    Parameters
    ----------
    model : fitted pipeline, or a search or tuner of one
        This package's spectral features or YAMNet before a neural detector or a GMM; or YAMNet as
        a :class:`~sklearn_sed.PretrainedDetector`. Anything else is refused by name.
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
    chain = model.chain
    samples = torch.from_numpy(probe(chain, 2 * model.length + 3, spare_channels=1))
    axes = {1: "n"} if channels_of(chain) else {0: "channels", 1: "n"}
    audio: Inputs = {"samples": (samples, axes)}
    graphs, features = _feature_graphs(model, audio)
    streams = []
    for column in range(len(features)):
        inputs = {"features": (features[f"features_{column}"], _BY_FRAME)}
        leveled = partial(model.layout.leveled, column)
        graph, outputs = trace(leveled, model.network, inputs, _BY_FRAME)
        graphs.append(graph)
        streams.append(outputs["values"])
    graphs += _detector_graphs(model, streams)

    file, _ = trace(model.frame_scores, model.network, audio, _BY_FRAME)
    main = file.graph.SerializeToString()
    stages = [pack_graph(g.SerializeToString(), tensors_in(g.graph), main) for g in graphs]
    for key, value in describe_onnx(chain, model.detector, stages).items():
        file.metadata_props.add(key=key, value=value)
    return file.SerializeToString()


def _feature_graphs(model: TraceableModel, audio: Inputs) -> tuple[list[ModelProto], Tensors]:
    """Return the graphs from samples to features, and their outputs for the example."""
    # Streams that cut the audio into the same blocks share a graph, and so their spectra.
    groups: dict[object, list[int]] = {}
    recipes = [cast(Featurizer, e.featurizer).recipe_ for e in model.chain.extractors]
    for k, e in enumerate(model.chain.extractors):
        key = k if recipes[k].pretrained else (e.sample_rate, e.reach, e.averages_samples)
        groups.setdefault(key, []).append(k)
    graphs, features = [], Tensors()
    for columns in groups.values():
        inputs = dict(audio)
        if recipes[columns[0]].pretrained:
            inputs["keep"] = torch.tensor([0, 3]), {}
        graph, outputs = trace(partial(model.features, columns), model.network, inputs, _BY_FRAME)
        graphs.append(graph)
        features |= outputs
    for column, extractor in enumerate(model.chain.extractors):
        graphs += trace_downmix(extractor, column, audio)
    return graphs, features


def _detector_graphs(model: TraceableModel, streams: list[torch.Tensor]) -> list[ModelProto]:
    """Return the graph that scores the streams' rows, and then any for deferred streams."""

    def named(columns: Iterable[int]) -> Inputs:
        return {f"stream_{k}": (streams[k], {0: f"frames_{k}"}) for k in columns}

    every, length = range(len(streams)), model.length
    if model.stepping:
        return [model.stepping.trace_step(named(every))]
    rows = torch.arange(2 * length).reshape(2, length) % min(map(len, streams))
    inputs: Inputs = {"rows": (rows, _BY_WINDOW)}
    if not model.chain.deferred:
        return [trace(model.window_outputs, model.network, inputs | named(every), _BY_WINDOW)[0]]
    first, last = model.in_two_stages()
    graph, outputs = trace(
        first.window_outputs, model.network, inputs | named(last.early), _BY_WINDOW
    )
    late = {f"stream_{n}": example for n, example in enumerate(named(last.late).values())}
    inputs = {"logits": (outputs["logits"], _BY_WINDOW), **inputs, **late}
    return [graph, trace(last, model.network, inputs, _BY_WINDOW)[0]]


def _refusal(model: TraceableModel, cause: str) -> ModelFileError:
    name, advice = type(model.detector).__name__, ""
    if model.has_users_module:
        name = f"{name} with {type(model.detector.module_).__name__}"
        advice = " The module must use operations that ONNX has, and not branch on its input."
    return ModelFileError(f"This {name} can't be exported to ONNX: {cause.strip('. ')}.{advice}")
