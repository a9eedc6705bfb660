"""From command-line options to a pipeline."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import Bunch

from .._audio import open_audio
from .._utils import array_localizer, check_choice, final_detector, unwrapped
from ..detectors import (
    CRNNSELD,
    CRNNDetector,
    EnsembleDetector,
    GMMEventDetector,
    MultiLabelLSTMDetector,
    PretrainedDetector,
    make_detector,
    with_shortcuts,
)
from ..exceptions import InputError
from ..features import AdaptiveBands, MelBandEnergy, MFCCDelta, join_pretrained
from ..model_files import load_model, save_model
from ..runtime import SETTINGS, LocatedModel
from ._console import note, say
from ._settings import apply_settings, parse_value

MODELS: dict[str, Callable[[], BaseEstimator]] = {
    "best": lambda: make_detector()[-1],
    "crnn": CRNNDetector,
    "lstm": MultiLabelLSTMDetector,
    "gmm": GMMEventDetector,
    "seld": lambda: make_detector(mic_positions="stereo")[-1],
}
_SIZES = (
    "filters",
    "hidden_size",
    "n_layers",
    "head_size",
    "n_networks",
    "absolute_levels",
    "latency",
)
_SETTLED_AT_FIT = ("sample_rate", "fmin", "fmax", "frame_duration", "hop_duration")
_PREDICTION_SETTINGS = (
    *SETTINGS,
    "bout_weight",
    "cascade_level",
    "device",
    "memory",
    "n_jobs",
    "verbose",
)


def build(
    data: Bunch,
    name: str | None,
    source_path: Path | None,
    array: str | None,
    seed: int,
    settings: list[str] | None,
    pretrained: str | None = None,
    weights: list[str] | None = None,
    channel: int | None = None,
    latency: float | None = None,
) -> Pipeline:
    """Return an unfitted pipeline that suits the data."""
    check_choice(name or "best", "--model", MODELS)
    if pretrained is not None and (source_path is not None or name in ("gmm", "lstm")):
        raise InputError(
            "--pretrained goes with --model best, crnn or seld, and not with --transfer-from, "
            "whose features are kept."
        )
    if weights and source_path is None:
        raise InputError("--weights is for a saved model. To train with them, use --pretrained.")
    headers = [open_audio(path) for path in data.data]
    if source_path is not None:
        features, detector = _like_source(load_pipeline(source_path, weights), name)
    else:
        events = [event for item in data.target for event in item]
        has_directions = bool(events) and all(event.azimuth is not None for event in events)
        is_array = headers[0].n_channels > 1 and channel is None
        name = name or ("seld" if has_directions and is_array and not latency else "best")
        detector = MODELS[name]()
        if name == "seld":
            features = _spatial_features(array, headers[0].n_channels)
        elif name == "best":
            features = make_detector()[0]
        else:
            features = MelBandEnergy(mono=True) if name == "crnn" else MFCCDelta()
        features = join_pretrained(features, pretrained)
    pipeline = Pipeline(
        [("features", features), ("detector", detector.set_params(random_state=seed))]
    )
    if channel is not None:
        if isinstance(detector, CRNNSELD):
            raise InputError("Finding directions needs all channels. Leave out --channel.")
        apply_settings(pipeline, [f"channel={channel}"])
    if latency is not None:
        if pretrained is not None or not isinstance(detector, CRNNDetector):
            raise InputError("--latency goes with --model best or crnn, and not with --pretrained.")
        detector.set_params(latency=latency)
    apply_settings(pipeline, settings)
    return pipeline


def load_for_training(
    path: Path, seed: int, settings: list[str] | None, weights: list[str] | None
) -> Pipeline:
    """Load a model whose next fit goes on from its networks."""
    source = load_pipeline(path, weights)
    if not hasattr(detector := final_detector(source), "warm_start"):
        raise InputError(
            f"--warm-start needs a neural detector, but {path} holds a {type(detector).__name__}."
        )
    detector.set_params(warm_start=True, random_state=seed)
    pipeline = Pipeline([("features", source[0]), ("detector", detector)])
    apply_settings(pipeline, settings)
    return pipeline


def load_pipeline(path: Path, weights: list[str] | None = None) -> Pipeline:
    return _as_pipeline(load_model(path, weights=weights), path)


def _as_pipeline(saved: object, path: Path) -> Pipeline:
    """Return the part of a saved model that detects."""
    localizer = array_localizer(saved)
    model = unwrapped(localizer.detection_model if localizer else saved)
    members = model.estimators_ if isinstance(model, EnsembleDetector) else [model]
    if not all(isinstance(unwrapped(member), Pipeline | PretrainedDetector) for member in members):
        raise InputError(f"{path} holds a detector without a featurizer. Save the whole Pipeline.")
    return model if isinstance(model, Pipeline) else Pipeline([("detector", model)])


def load_for_prediction(
    path: Path, settings: list[str] | None, weights: list[str] | None = None
) -> Pipeline | LocatedModel:
    """Load a model, with only those settings changed that work without training."""
    saved = load_model(path, weights=weights)
    model = _as_pipeline(saved, path)
    model = with_shortcuts(Pipeline([*model.steps[:-1], ("detector", final_detector(model))]))
    for setting in settings or []:
        if (name := setting.partition("=")[0].split("__")[-1].strip()) not in _PREDICTION_SETTINGS:
            raise InputError(
                f"A trained model can't change {name}; it takes {', '.join(_PREDICTION_SETTINGS)}."
            )
    apply_settings(model, settings)
    model[-1].decoding_  # noqa: B018 (checks the values)
    localizer = array_localizer(saved)
    return LocatedModel(model, localizer.mic_positions) if localizer else model


def fit_and_save(pipeline: Pipeline, data: Bunch, output: Path) -> None:
    note(f"Training {type(pipeline[-1]).__name__}.")
    start = time.perf_counter()
    pipeline.fit(data.data, data.target)
    save_model(pipeline, output)
    if plan := getattr(pipeline[-1], "plan_", None):
        say("The training plan; --set CHOICE=VALUE overrides a line:")
        for line in str(plan).splitlines():
            say(line)
    say(f"Saved {output} after {time.perf_counter() - start:.0f} s of training.")


def _spatial_features(array: str | None, n_channels: int) -> FeatureUnion:
    if array is None and n_channels > 2:
        note("Directions are learned far better with --array, which allows channel swaps.")
    features = make_detector(mic_positions="stereo")[0]
    return features.set_params(array__mic_positions=array and parse_value(array))


def _like_source(source: Pipeline, name: str | None) -> tuple[BaseEstimator, BaseEstimator]:
    """Transferred weights only make sense with the source's features and sizes."""
    features, fitted = clone(source[0]), final_detector(source)
    if not hasattr(fitted, "transfer_from"):
        raise InputError(f"A {type(fitted).__name__} can't be a transfer source.")
    for key, step in [("", source[0]), *source[0].get_params().items()]:
        for setting in _SETTLED_AT_FIT if isinstance(step, AdaptiveBands) else ["sample_rate"]:
            if hasattr(step, f"{setting}_") and setting in step.get_params():
                value = getattr(step, f"{setting}_")
                features.set_params(**{f"{key}__{setting}".lstrip("_"): value})
    detector = MODELS[name]() if name else type(fitted)()
    sizes = {k: getattr(fitted, k) for k in _SIZES if hasattr(fitted, k) and hasattr(detector, k)}
    if detector.localizes:
        sizes.pop("latency", None)
    return features, detector.set_params(transfer_from=FrozenEstimator(fitted), **sizes)
