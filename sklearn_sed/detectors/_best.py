"""The most accurate detector that we know, in one call."""

from __future__ import annotations

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from .._utils import MemoryLike, PathLike, RandomStateLike
from ..features import (
    AdaptiveBands,
    Featurizer,
    FeaturizerUnion,
    SpatialCovariance,
    join_pretrained,
)
from ._pruning import PruningPipeline
from .neural import CRNNSELD, CRNNDetector, refuse_pretrained

N_NETWORKS = 3


def make_detector(
    *,
    pretrained: PathLike | Featurizer | None = None,
    mic_positions: ArrayLike | str | None = None,
    latency: float | None = None,
    memory: MemoryLike = None,
    n_jobs: int | None = None,
    random_state: RandomStateLike = None,
) -> Pipeline:
    """Return an unfitted pipeline with the steps ``features`` and ``detector``.

    It is the most accurate detector that we know: bands that follow the labelled events, and
    several CRNNs whose scores are averaged.

    Parameters
    ----------
    pretrained : "yamnet", path, str or featurizer, optional
        A frozen network whose embeddings join the bands. A linear probe on them says what
        is heard, and the networks say when. ``"yamnet"`` or the path of its file gives a
        :class:`YAMNetEmbedding`; another file, or a Hugging Face name or folder, a
        :class:`ModelEmbedding`. A featurizer is cloned. Without it, nothing is downloaded.
    mic_positions : array of shape (n, 3), "tetrahedral", "foa" or "stereo", optional
        Makes it a localizer, which learns directions from the labels. Give the microphones'
        positions in metres, ``"foa"`` for first-order ambisonics, or ``"stereo"`` for two channels
        at unknown positions.
    latency : float, optional
        For live audio: the networks are causal, and look at most this many seconds ahead. At 0.5,
        they are a little less accurate. It doesn't go with `pretrained` or `mic_positions`.
    memory : path or joblib.Memory, optional
        Folder that caches features and trained networks.
    n_jobs : int, optional
        Recordings to featurize in parallel.
    random_state : int, optional
        Seed of the training.

    Returns
    -------
    Pipeline
        With `mic_positions` or `pretrained`, its ``features`` are a union of ``bands``, and
        ``array`` or ``pretrained`` or both.
    """
    if latency is not None and pretrained is not None:
        refuse_pretrained()  # now, and not after all the audio has been embedded
    features = AdaptiveBands(memory=memory, n_jobs=n_jobs)
    if mic_positions is not None:
        array = SpatialCovariance(mic_positions=mic_positions, memory=memory, n_jobs=n_jobs)
        features = FeaturizerUnion([("bands", features), ("array", array)])
    features = join_pretrained(features, pretrained, memory=memory, n_jobs=n_jobs)
    detector = (CRNNDetector if mic_positions is None else CRNNSELD)(
        n_networks=N_NETWORKS, latency=latency, memory=memory, random_state=random_state
    )
    kind = Pipeline if pretrained is None else PruningPipeline
    return kind([("features", features), ("detector", detector)])
