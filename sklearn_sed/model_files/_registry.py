"""The only classes that a model file can name. Nothing is ever imported by a name in a file.

The names on the left are the format. A class may move or be renamed, as long as its line follows.
"""

from __future__ import annotations

import torch
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import LinearSVC

from .. import _corpus, detectors, features, nn, runtime

PACKAGE_ESTIMATORS: dict[str, type[BaseEstimator]] = {
    "AdaptiveBands": features.AdaptiveBands,
    "ArrayLocalizer": detectors.ArrayLocalizer,
    "Augmentation": nn.Augmentation,
    "CRNNDetector": detectors.CRNNDetector,
    "CRNNSELD": detectors.CRNNSELD,
    "ClassScores": features.ClassScores,
    "EnsembleDetector": detectors.EnsembleDetector,
    "FrameClassifierDetector": detectors.FrameClassifierDetector,
    "GCCPHAT": features.GCCPHAT,
    "GMMEventDetector": detectors.GMMEventDetector,
    "IntensityVector": features.IntensityVector,
    "MFCCDelta": features.MFCCDelta,
    "MelBandEnergy": features.MelBandEnergy,
    "ModelEmbedding": features.ModelEmbedding,
    "MultiLabelLSTMDetector": detectors.MultiLabelLSTMDetector,
    "NetworkDetector": detectors.NetworkDetector,
    "PretrainedDetector": detectors.PretrainedDetector,
    "SALSALite": features.SALSALite,
    "SimilarityDetector": detectors.SimilarityDetector,
    "SpatialCovariance": features.SpatialCovariance,
    "TunedDetectorCV": detectors.TunedDetectorCV,
    "YAMNetEmbedding": features.YAMNetEmbedding,
}
# scikit-learn estimators whose whole state is in public attributes, which stay stable.
ESTIMATORS = PACKAGE_ESTIMATORS | {
    "FeatureUnion": FeatureUnion,
    "FeaturizerUnion": features.FeaturizerUnion,
    "FrozenEstimator": FrozenEstimator,
    "GaussianMixture": GaussianMixture,
    "GaussianNB": GaussianNB,
    "LinearDiscriminantAnalysis": LinearDiscriminantAnalysis,
    "LinearSVC": LinearSVC,
    "LogisticRegression": LogisticRegression,
    "Pipeline": Pipeline,
    "RidgeClassifier": RidgeClassifier,
}
RECORDS: dict[str, type] = {
    "decoding": runtime.Decoding,
    "layout": _corpus.Layout,
    "layout.stream": _corpus.StreamLayout,
    "leveling": features.Leveling,
    "normalization": _corpus.Normalization,
    "plan": nn.TrainingPlan,
    "recipe.covariance": features.CovarianceRecipe,
    "recipe.custom": features.CustomRecipe,
    "recipe.gcc": features.GCCRecipe,
    "recipe.intensity": features.IntensityRecipe,
    "recipe.mel": features.MelRecipe,
    "recipe.mfcc": features.MFCCRecipe,
    "recipe.model": features.ModelRecipe,
    "recipe.plain": features.Recipe,
    "recipe.salsa": features.SALSARecipe,
    "recipe.yamnet": features.YAMNetRecipe,
    "similarity.neighbours": detectors.Neighbours,
    "similarity.template": detectors.Template,
    "similarity.templates": detectors.Templates,
    "task.accdoa": nn.ACCDOA,
    "task.activity": nn.Activity,
    "task.direction": nn.Direction,
    "windows": runtime.Windows,
}
NETWORKS: dict[str, type[nn.Network]] = {
    "network.causal_crnn": nn.CausalCRNN,
    "network.causal_ensemble": nn.CausalEnsemble,
    "network.committee": nn.CRNNEnsemble,
    "network.crnn": nn.CRNN,
    "network.lstm": nn.MultiLabelLSTM,
}
STORED_NAMES = {cls: name for name, cls in {**ESTIMATORS, **RECORDS, **NETWORKS}.items()}
# The optimizers, losses and layers that a parameter may name.
TORCH_CLASSES = {
    name: cls
    for name, cls in {**vars(torch.optim), **vars(torch.nn)}.items()
    if isinstance(cls, type) and issubclass(cls, torch.optim.Optimizer | torch.nn.Module)
}

# A file must not choose a folder to write to, a GPU, or a number of processes.
LOCAL_PARAMETERS = frozenset(["memory", "n_jobs", "device", "callbacks"])
