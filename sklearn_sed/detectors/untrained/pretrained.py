"""Detection with a published model's own classes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypedDict

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ..._core import FrameScores, Label, Recording, TargetsLike, as_list, to_events
from ..._utils import MemoryLike, PathLike, object_array, spelled
from ...exceptions import InputError
from ...features import ClassScores, ModelSource, RecordingsLike, model_path, window_embedding
from ...io import name_key
from ...runtime import (
    SETTINGS,
    Chain,
    Decoding,
    Extractor,
    Leveler,
    Reach,
    Setting,
    to_frame_scores,
)
from .._base import Detector
from ._label_files import find_labels, read_names
from ._vocabulary import ClassesLike, Vocabulary

_THRESHOLD, _EDGE_LEVEL = 0.25, 0.5
_RECORDINGS_AT_ONCE = 32


class PortableParams(TypedDict):
    model: ClassScores
    labels: list[str]
    classes: list[str] | dict[Label, list[str]] | None


class _Setup(NamedTuple):
    """What follows from the parameters."""

    params: list[object]
    scores: ClassScores
    vocabulary: Vocabulary
    classes: list[Label]


class PretrainedDetector(Detector):
    """Timed events of a published model's own classes. It takes audio, and needs no `fit`.

    The model scores overlapping windows, so events are timed only to about half a window: 0.5 s for
    YAMNet, and 1.5 s for BirdNET. A recorder's gain doesn't matter. See :doc:`/without_labels`.

    Parameters
    ----------
    model : "yamnet", path, str, callable or embedding
        YAMNet, an ``.onnx`` or ``.tflite`` file (BirdNET, Perch), or the name or folder of a
        Hugging Face audio classifier. A :class:`ModelEmbedding` of it gives the settings that a
        file doesn't tell; its `output` then names the class scores.
    classes : list of str, dict or path, optional
        The classes to detect, in any letter case, by common or scientific name. A path is a
        species list, with a name on each line. A dict gives your own label to each class or group
        of classes. By default all.
    labels : path or list of str, optional
        The names of all the model's outputs, in order. By default those that come with it, or the
        file of labels beside it.
    hop_duration : float, optional
        Seconds between windows; by default half a window. Less is finer, and slower.
    activation : {"sigmoid", "softmax", "none"}, optional
        What turns the model's outputs into probabilities. By default it follows the model.
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. By default 0.25, and 0 for the rest.
    edge_level : float or dict by label, optional
        An event ends where its score falls to this share of its peak, and `threshold` only keeps or
        drops it. 0 thresholds each frame. By default 0.5.
    median_filter : float or dict by label, optional
        Seconds over which a median of the scores is taken, before `smoothing`. By default none.
    n_jobs : int, optional
        Recordings to process in parallel.
    memory : path or joblib.Memory, optional
        Folder that caches each recording's scores.

    Attributes
    ----------
    classes_ : array of labels
        The chosen classes, as the model spells them. It needs no `fit`.
    """

    spellings_: tuple[Label, ...]  # the labels that `fit` saw

    def __init__(
        self,
        model: ModelSource | BaseEstimator,
        classes: ClassesLike | None = None,
        *,
        labels: PathLike | Sequence[str] | None = None,
        hop_duration: float | None = None,
        activation: str | None = None,
        threshold: Setting = None,
        smoothing: Setting = None,
        min_duration: Setting = None,
        min_gap: Setting = None,
        edge_level: Setting = None,
        median_filter: Setting = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.model = model
        self.classes = classes
        self.labels = labels
        self.hop_duration = hop_duration
        self.activation = activation
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.edge_level = edge_level
        self.median_filter = median_filter
        self.n_jobs = n_jobs
        self.memory = memory

    def fit(self, X: RecordingsLike | None = None, y: TargetsLike | None = None) -> Self:
        """Check the parameters. Nothing is learned.

        Parameters
        ----------
        X : ignored
        y : sequence of Events, optional
            A class that differs from one of its labels only in letter case gets that spelling, so
            that scorers match them.

        Returns
        -------
        self
        """
        items = [] if y is None else as_list(y, "y")
        targets = [to_events(item, f"recording {k}") for k, item in enumerate(items)]
        self._setup = self._set_up()
        self.spellings_ = tuple(dict.fromkeys(c for events in targets for c in events.labels))
        self.decoding_  # noqa: B018 (checks the values)
        return self

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        spellings = {name_key(label): label for label in getattr(self, "spellings_", ())}
        classes = self._current().classes
        return object_array(
            [spellings.get(name_key(c), c) for c in classes] if spellings else classes
        )

    @property
    def default_decoding_(self) -> dict[Label, Decoding]:  # type: ignore[override]
        recipe = self._current().scores.recipe_
        window = recipe.window / recipe.sample_rate
        return dict.fromkeys(self.classes_, Decoding(_THRESHOLD, 0, 0, 0, _EDGE_LEVEL, window))

    def portable_params(self) -> PortableParams:
        """Return parameters that need no file but the weights, for a model file."""
        _, scores, vocabulary, _ = self._current()
        params = PortableParams(model=scores, labels=vocabulary.labels, classes=None)
        if isinstance(self.classes, Mapping):
            params["classes"] = {c: vocabulary.listed(group) for c, group in self.classes.items()}
        elif self.classes is not None:
            params["classes"] = vocabulary.listed(self.classes)
        return params

    def stages(self, extractors: Sequence[Extractor]) -> Chain:
        """Return the steps from audio to scores, for streams and export."""
        if extractors:
            raise InputError("PretrainedDetector takes audio. Put no featurizer before it.")
        scores = self._current().scores
        return Chain(
            [scores.extractor()],
            [Leveler(Reach(1, 0, 0), lambda values: {"values": values})],
            lambda streams, frames: {"values": streams[0][frames, :, 0]},
            None,
            0,
            scores.recipe_.frame_rate,
            tuple(self.classes_),
            None,
        )

    def _scores(self, X: RecordingsLike) -> Iterator[FrameScores]:  # type: ignore[override]
        recordings, scores, classes = as_list(X, "X"), self._current().scores, self.classes_
        for item in recordings:
            if isinstance(item, np.ndarray) and item.size and hasattr(item.flat[0], "frame_rate"):
                raise InputError("PretrainedDetector takes audio. Put no featurizer before it.")
        for start in range(0, len(recordings), _RECORDINGS_AT_ONCE):
            for (one,) in scores.transform(recordings[start : start + _RECORDINGS_AT_ONCE]):
                outputs = {"values": np.asarray(one.values[:, :, 0])}
                yield to_frame_scores(outputs, one.frame_rate, classes, one.duration)

    def _setup_params(self) -> list[object]:
        return [value for name, value in self.get_params().items() if name not in SETTINGS]

    def _current(self) -> _Setup:
        """Return the setup, made again if a parameter has changed."""
        setup = vars(self).get("_setup")
        if setup is None or [*map(id, setup.params)] != [*map(id, self._setup_params())]:
            self._setup = self._set_up()
        return self._setup

    def _set_up(self) -> _Setup:
        params = window_embedding(self.model).get_params(deep=False) | {"columns": None}
        for name in ("hop_duration", "activation", "n_jobs", "memory"):
            if (value := getattr(self, name)) is not None:
                params[name] = value
        if callable(params["model"]) and params["sample_rate"] is None:
            raise InputError("Give a function as ModelEmbedding(function, sample_rate=...).")
        scores = ClassScores(**params).fit([Recording(np.zeros(1), 16_000)])
        vocabulary = Vocabulary(self._model_labels(scores), scores.recipe_.name)
        chosen = vocabulary.choose(self.classes)
        scores.set_params(columns=list(chosen.values()))
        return _Setup(self._setup_params(), scores, vocabulary, list(chosen))

    def _model_labels(self, scores: ClassScores) -> list[str]:
        count, name = scores.count_classes(), scores.recipe_.name
        given = scores.built_in_labels() if self.labels is None else self.labels
        if given is None:
            if not isinstance(scores.model, str | os.PathLike):
                raise InputError(f"Give the names of the {count} classes of {name} as labels.")
            return find_labels(model_path(scores.model), count)
        is_file = isinstance(given, str | os.PathLike)
        labels = read_names(Path(given)) if isinstance(given, str | os.PathLike) else list(given)
        if len(labels) != count:
            raise InputError(
                f"{given if is_file else 'labels'} has {len(labels)} names, but {name} scores "
                f"{count} classes. {spelled('labels')} is the model's whole list, with no title; "
                f"give a species list as {spelled('classes')}."
            )
        return list(map(str, labels))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = False
        tags.input_tags.string = True
        return tags
