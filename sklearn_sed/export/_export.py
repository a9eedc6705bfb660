"""From a fitted pipeline to a verified ONNX file."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

import torch

from .._utils import PathLike, atomic_path
from ..exceptions import InputError, ModelFileError
from ..runtime import Reach, channels_of, describe_onnx, pack_graph
from ._loop import OneByOne
from ._stages import Exportable, FeatureStage, exportable
from ._tracing import tensors_in, trace
from ._verify import differences, probe
from ._whole import WholeGraph, reach_of


def export_onnx(model: object, path: PathLike) -> None:
    """Write a model as one ONNX file, from samples to frame scores.

    The file is compared with the model on a test signal, and replaces `path` only if they agree.
    Open it with :func:`~sklearn_sed.runtime.load_onnx`, or with onnxruntime in any language.

    Parameters
    ----------
    model : fitted pipeline, or a search or tuner of one
        This package's spectral features or YAMNet, at one sample rate, before a neural detector
        or a GMM. Anything else is refused by name.
    path : path
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("Export needs onnx and onnxruntime: pip install 'sklearn-sed[onnx]'.")
    parts = exportable(model)
    parts.detector.decoding_  # noqa: B018 (checks the values)
    with atomic_path(path) as temporary:
        problem = _write(parts, temporary, one_by_one=False)
        if problem and parts.users_module is not None:
            problem = _write(parts, temporary, one_by_one=True) and problem
        if problem:
            raise _refusal(parts, problem)


def _write(model: Exportable, path: Path, *, one_by_one: bool) -> str | None:
    """Return what is wrong with the file, if anything."""
    try:
        path.write_bytes(_serialized(model, one_by_one))
        return next(differences(model, path), None)
    except OSError:
        raise
    except Exception as error:  # the exporter and the runtime have no common error class
        return f"{error!s:.300}"


def _serialized(model: Exportable, one_by_one: bool) -> bytes:
    chain, whole, length = model.chain, WholeGraph(model), model.window_length
    if one_by_one:
        whole.detector.module = OneByOne(whole.detector.module, whole.layout.shapes, length)
    samples = torch.from_numpy(probe(chain, 2 * length + 3, spare_channels=1))
    audio = {"samples": (samples, {1: "n"} if channels_of(chain) else {0: "channels", 1: "n"})}
    by_frame, by_window = {0: "frames"}, {0: "windows", 1: "length"}

    # Streams that cut the audio into the same blocks share a graph, and so their spectra.
    groups: dict[tuple[Reach, bool], list[int]] = {}
    for column, extractor in enumerate(chain.extractors):
        groups.setdefault((extractor.reach, extractor.averages_samples), []).append(column)
    graphs, streams = [], {}
    features: dict[str, torch.Tensor] = {}
    for columns in groups.values():
        graph, outputs = trace(FeatureStage(model, columns), audio, by_frame)
        graphs.append(graph)
        features |= outputs
    for column, stage in enumerate(whole.levels):
        example = features[f"features_{column}"]
        graph, outputs = trace(stage, {"features": (example, by_frame)}, by_frame)
        graphs.append(graph)
        streams[f"stream_{column}"] = outputs["values"], {0: f"frames_{column}"}
    fewest = min(len(values) for values, _ in streams.values())
    rows = torch.arange(2 * length).reshape(2, length) % fewest
    graphs.append(trace(whole.detector, {"rows": (rows, by_window), **streams}, by_window)[0])

    file, _ = trace(whole, audio, by_frame)
    main = file.graph.SerializeToString()
    stages = [pack_graph(g.SerializeToString(), tensors_in(g.graph), main) for g in graphs]
    for key, value in describe_onnx(chain, model.detector, reach_of(chain), stages).items():
        file.metadata_props.add(key=key, value=value)
    return file.SerializeToString()


def _refusal(model: Exportable, cause: str) -> ModelFileError:
    name, advice = type(model.detector).__name__, ""
    if model.users_module is not None:
        name = f"{name} with {type(model.users_module).__name__}"
        advice = " The module must use operations that ONNX has, and not branch on its input."
    return ModelFileError(f"This {name} can't be exported to ONNX: {cause.strip('. ')}.{advice}")
