"""Fitting and evaluating diagonal Gaussian mixtures."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import nn

from .._corpus import Layout

Start = dict[str, np.ndarray]  # the initial weights, means and precisions of EM
FRAMES_PER_COMPONENT = 50
# Log-likelihood ratios run into the hundreds, where a float32 sigmoid is flat.
_TEMPERATURE = 10.0
# Warning filters and k-means' thread limits are global, so threads must take turns with them.
_GLOBAL_SETTINGS = threading.Lock()


def fit_mixture(
    frames: np.ndarray,
    start: Start | None,
    seed: int,
    n_components: int,
    **options: float,
) -> GaussianMixture:
    """Fit by EM, from `start` if given. Any number of frames will do, even none."""
    data = frames.astype(float)
    if len(data) < 2:
        # A standard normal around what there is: the spread of the whole corpus.
        centre = data[0] if len(data) else np.zeros(data.shape[1])
        data = np.array([centre - 1, centre + 1])
    if start is None:
        count = max(1, min(n_components, len(data) // FRAMES_PER_COMPONENT))
    else:
        count = len(start["weights_init"])
        data = np.tile(data, (-(-count // len(data)), 1))
    mixture = GaussianMixture(
        count, covariance_type="diag", random_state=seed, **options, **(start or {})
    )
    # A fixed number of iterations is the method, and repeated frames (silence) are normal.
    with _GLOBAL_SETTINGS, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(data)


def restandardized(mixture: GaussianMixture, old: Layout, new: Layout) -> Start:
    """Return a mixture as starting values for frames that are standardized differently."""
    kinds = [[(s.leveling, bool(s.normalization)) for s in each.streams] for each in (old, new)]
    if kinds[0] != kinds[1]:
        old = new  # levels that count from different references only compare once standardized
    old_mean, old_scale, new_mean, new_scale = (
        np.concatenate([getattr(stream, name).ravel() for stream in layout.streams])
        for layout in (old, new)
        for name in ("mean", "scale")
    )
    return {
        "weights_init": mixture.weights_ / mixture.weights_.sum(),
        "means_init": (mixture.means_ * old_scale + old_mean - new_mean) / new_scale,
        "precisions_init": (new_scale / old_scale) ** 2 / mixture.covariances_,
    }


def log_likelihoods(
    frames: np.ndarray | torch.Tensor, mixtures: Iterable[GaussianMixture]
) -> torch.Tensor:
    """Return ``(frames, mixtures)`` log densities, as ``score_samples`` does one at a time."""
    frames = frames if torch.is_tensor(frames) else torch.tensor(frames)
    terms, columns = torch.cat([frames, frames * frames], dim=1).double().T, []
    for mixture in mixtures:
        means, variances = mixture.means_, mixture.covariances_
        constant = (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1) / 2
        joint = torch.from_numpy(np.hstack([means / variances, -0.5 / variances])) @ terms
        joint += torch.from_numpy(np.log(mixture.weights_) - constant)[:, None]
        peak = joint.max(dim=0).values
        columns.append(peak + (joint - peak).clamp(min=-50).exp().sum(dim=0).log())
    return torch.stack(columns, dim=1)


class RatioModule(nn.Module):
    """Scores a frame by each class's likelihood ratio against its background and other classes."""

    def __init__(
        self,
        active: Iterable[GaussianMixture],
        background: Iterable[GaussianMixture],
        rivals: np.ndarray,
        offsets: np.ndarray,
        n_streams: int,
    ) -> None:
        super().__init__()
        self.active, self.background, self.offsets = list(active), list(background), offsets
        self.rivals = ((1 - np.eye(len(rivals))) * rivals).T
        self.strides = [1] * n_streams

    def score(self, rows: np.ndarray | torch.Tensor) -> torch.Tensor:
        active, background = (log_likelihoods(rows, m) for m in (self.active, self.background))
        peak = active.max(dim=1, keepdim=True).values
        others = peak + ((active - peak).exp() @ torch.tensor(self.rivals)).log()
        # logaddexp, which has no ONNX form
        ratios = active - background.maximum(others) - (-(background - others).abs()).exp().log1p()
        return ((ratios - torch.tensor(self.offsets)) / _TEMPERATURE).sigmoid().float()

    def forward(self, streams: Sequence[torch.Tensor], frames: int) -> dict[str, torch.Tensor]:
        rows = torch.cat([stream.permute(0, 2, 3, 1).flatten(2) for stream in streams], dim=2)
        return {"values": self.score(rows.flatten(0, 1)).reshape(rows.shape[0], frames, -1)}
