"""Detection with a pair of Gaussian mixtures for each class."""

from __future__ import annotations

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.mixture import GaussianMixture

from .._core import Label
from .._corpus import Corpus, FrameReader, Timing, class_ranges, draw_frames, gather, size_of
from .._utils import RandomStateLike, check_choice, check_count, check_number, draw_seeds, progress
from ..runtime import Decoding, Setting
from ._framewise import FramewiseDetector
from ._mixtures import RatioModule, Start, fit_mixture, restandardized
from ._transfer import ModuleNames, check_shapes, chosen_modules, fitted_source


class GMMEventDetector(FramewiseDetector):
    """For each class, one mixture for the frames where it is active and one for the rest.

    A frame's score is ``sigmoid((ratio - offset) / 10)``, where ``ratio`` is the log-likelihood
    ratio of the two. Smoothing averages the ratio. By default the other classes' mixtures join
    each class's background, which by itself describes their rare sounds poorly.

    Parameters
    ----------
    n_components : int, default=16
        Diagonal components in each mixture; fewer for a class with few frames.
    reg_covar : float, default=0.001
        Added to every variance of the standardized features.
    max_iter : int, default=40
        Most EM iterations.
    max_frames : int or None, default=10000
        Most frames that one mixture is fitted to. None uses all.
    background : {"all", "same_files"}, default="all"
        Whether background frames come from all recordings, or from those that have the class.
    llr_offset : float, optional
        The ratio that scores 0.5. By default the log odds against the class in the training data.
        If it is given, the default threshold is 0.5.
    transfer_from : fitted GMMEventDetector or pipeline, optional
        EM starts from its mixtures, matched by label. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("active", "background"), optional
        What to copy; by default both.
    absolute_levels : bool, default=False
        By default levels count from the background's, so a recorder's gain doesn't matter. Set it
        for calibrated audio, where loudness itself is the signal.
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. By default they follow the
        training data. They take effect without refitting.
    edge_level : float or dict by label, optional
        An event ends where its score falls to this share of its peak, and `threshold` only keeps or
        drops it. 0 thresholds each frame. By default 0.
    median_filter : float or dict by label, optional
        Seconds over which a median of the scores is taken, before `smoothing`. By default none.
    random_state : int, optional
    verbose : int, default=1
        0 is silent, 1 shows a progress bar on a terminal.

    Attributes
    ----------
    classes_ : array of labels
    active_, background_ : dict of sklearn.mixture.GaussianMixture by label
        The mixtures, over standardized features.
    offsets_ : array of shape (n_classes,)
        The ratio that scores 0.5.
    rivals_ : array of shape (n_classes,)
        The weight of each class's mixture in the backgrounds of the others.
    """

    active_: dict[Label, GaussianMixture]
    background_: dict[Label, GaussianMixture]
    offsets_: np.ndarray
    rivals_: np.ndarray

    def __init__(
        self,
        n_components: int = 16,
        *,
        reg_covar: float = 1e-3,
        max_iter: int = 40,
        max_frames: int | None = 10_000,
        background: str = "all",
        llr_offset: float | None = None,
        transfer_from: BaseEstimator | None = None,
        transfer_modules: ModuleNames = None,
        absolute_levels: bool = False,
        threshold: Setting = None,
        smoothing: Setting = None,
        min_duration: Setting = None,
        min_gap: Setting = None,
        edge_level: Setting = None,
        median_filter: Setting = None,
        random_state: RandomStateLike = None,
        verbose: int = 1,
    ) -> None:
        self.n_components = n_components
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.max_frames = max_frames
        self.background = background
        self.llr_offset = llr_offset
        self.transfer_from = transfer_from
        self.transfer_modules = transfer_modules
        self.absolute_levels = absolute_levels
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.edge_level = edge_level
        self.median_filter = median_filter
        self.random_state = random_state
        self.verbose = verbose

    @property
    def smooths_log_odds(self) -> bool:
        return True

    def _calibrate(self, corpus: Corpus) -> None:
        if self.llr_offset is None:  # a given offset says where to decide
            super()._calibrate(corpus)

    def _source(self) -> GMMEventDetector | None:
        accepted = "a fitted GMMEventDetector or pipeline"
        return fitted_source(self.transfer_from, GMMEventDetector, accepted)

    def _default_decoding(self, timing: Timing) -> Decoding:
        # Frames are judged one by one, so the ratio needs more smoothing than a network's score.
        smoothing = min(0.75 * timing.typical, 1.0)
        # New recordings fit a class's mixture less well than those that it was fitted to.
        threshold = 0.48 if self.llr_offset is None else 0.5
        return super()._default_decoding(timing)._replace(threshold=threshold, smoothing=smoothing)

    def _learn(self, corpus: Corpus) -> dict[str, object]:
        check_choice(self.background, "background", ["all", "same_files"])
        limit = None if self.max_frames is None else check_count(self.max_frames, "max_frames", 2)
        n_components = check_count(self.n_components, "n_components")
        settings = {
            "reg_covar": check_number(self.reg_covar, "reg_covar", above=True),
            "max_iter": check_count(self.max_iter, "max_iter"),
        }
        starts = self._starts(corpus)
        (seed,) = draw_seeds(self.random_state, 1)
        rng = np.random.default_rng(seed)
        mixtures: dict[str, dict[Label, GaussianMixture]] = {"active": {}, "background": {}}
        offsets = []
        for column, label in enumerate(progress(corpus.classes, "mixtures", show=self.verbose)):
            ranges = {
                "active": class_ranges(corpus, column, active=True),
                "background": class_ranges(
                    corpus, column, active=False, same_files=self.background == "same_files"
                ),
            }
            for module, where in ranges.items():
                frames = gather(corpus, draw_frames(where, limit, rng))
                start = starts.get(module, {}).get(label)
                mixtures[module][label] = fit_mixture(frames, start, seed, n_components, **settings)
            offsets.append(
                np.log1p(size_of(ranges["background"])) - np.log1p(size_of(ranges["active"]))
            )
        is_default = self.background == "all" and self.llr_offset is None
        rivals = expit(-np.array(offsets)) * is_default
        if self.llr_offset is not None:
            offsets = [check_number(self.llr_offset, "llr_offset", -1e3, 1e3)] * len(offsets)
        return {
            "active_": mixtures["active"],
            "background_": mixtures["background"],
            "offsets_": np.array(offsets),
            "rivals_": rivals,
        }

    def _starts(self, corpus: Corpus) -> dict[str, dict[Label, Start]]:
        """The source's mixtures by module and label, moved to this corpus's standardization."""
        modules = chosen_modules(self.transfer_modules, ("active", "background"))
        source = self._source()
        starts: dict[str, dict[Label, Start]] = {}
        if source is None:
            return starts
        for module in modules:
            check_shapes(module, "a frame", source.layout_.shapes, corpus.layout.shapes)
            starts[module] = {
                label: restandardized(mixture, source.layout_, corpus.layout)
                for label, mixture in getattr(source, f"{module}_").items()
            }
        return starts

    def _score_frames(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        return self.traceable().score(reader.vectors(frames)).numpy()

    def traceable(self) -> RatioModule:
        """Return the torch module that scores standardized windows, if any, for export."""
        mixtures = self.active_.values(), self.background_.values()
        return RatioModule(*mixtures, self.rivals_, self.offsets_, len(self.layout_.streams))
