"""From what a user gives as `pretrained` to a featurizer."""

from __future__ import annotations

import os

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import FeatureUnion

from ..._utils import PathLike, spelled
from ...exceptions import InputError
from ._base import ModelSource
from ._model import ModelEmbedding
from ._weights import is_hub_name, model_path
from ._yamnet import YAMNetEmbedding
from ._yamnet_file import FILE_NAME, is_yamnet, yamnet_path


def join_pretrained(
    features: BaseEstimator, pretrained: PathLike | BaseEstimator | None, **options: object
) -> BaseEstimator:
    """Return a union of `features` and an embedding, which gets those `options` that are set."""
    if pretrained is None:
        return features
    embedding = _embedding(pretrained, spelled("pretrained"))
    params = embedding.get_params()
    embedding.set_params(**{k: v for k, v in options.items() if v is not None and k in params})
    union = features if isinstance(features, FeatureUnion) else FeatureUnion([("bands", features)])
    return type(union)([*union.transformer_list, ("pretrained", embedding)])


def window_embedding(
    given: ModelSource | BaseEstimator, parameter: str = "model"
) -> ModelEmbedding:
    """Return an unfitted featurizer that runs the model window by window, even if it is YAMNet."""
    embedding = ModelEmbedding(given) if callable(given) else _embedding(given, parameter)
    if isinstance(embedding, YAMNetEmbedding):
        params = embedding.get_params()
        return ModelEmbedding(yamnet_path(params.pop("weights")), **params)
    if not isinstance(embedding, ModelEmbedding):
        raise InputError(f"{type(embedding).__name__} is no pretrained model.")
    return embedding


def _embedding(given: PathLike | BaseEstimator, parameter: str) -> BaseEstimator:
    if hasattr(given, "transform") and not isinstance(given, type):
        return clone(given)
    if not isinstance(given, str | os.PathLike) or given == "":
        raise InputError(
            f"{parameter} takes 'yamnet', a model's path or name, or a featurizer such "
            f"as ModelEmbedding(model); got {given!r:.80}."
        )
    if isinstance(given, str) and given.lower() == "yamnet":
        return YAMNetEmbedding()
    if not is_hub_name(given):
        path = model_path(given)
        if is_yamnet(path / FILE_NAME if path.is_dir() else path):
            return YAMNetEmbedding(given)
    return ModelEmbedding(given)
