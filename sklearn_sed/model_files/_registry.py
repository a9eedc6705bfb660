"""The only classes that a model file can name. Nothing is ever imported by a name in a file."""

from __future__ import annotations

from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import LinearSVC

from .. import detectors, features
from .._core import Recipe
from ..detectors._layout import Layout
from ..nn import CRNN, MultiLabelLSTM
from ..runtime import Decoding


def _by_name(*classes: Any) -> dict[str, Any]:
    return {cls.__name__: cls for cls in classes}


OWN_ESTIMATORS = _by_name(
    *(getattr(module, name) for module in (features, detectors) for name in module.__all__)
)
# scikit-learn estimators whose whole state is in public attributes, which stay stable.
ESTIMATORS = OWN_ESTIMATORS | _by_name(
    FeatureUnion,
    FrozenEstimator,
    GaussianMixture,
    GaussianNB,
    LinearDiscriminantAnalysis,
    LinearSVC,
    LogisticRegression,
    Pipeline,
    RidgeClassifier,
)
RECORDS = _by_name(Decoding, Layout, Recipe)
NETWORKS = _by_name(CRNN, MultiLabelLSTM)

# A file must not choose a folder to write to, a GPU, or a number of processes.
LOCAL_PARAMETERS = frozenset(["memory", "n_jobs", "device", "callbacks"])
