"""The strengths of augmentation, and their automatic values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from ..._core import Label
from ..._corpus import Corpus
from ..._utils import check_number
from ...exceptions import InputError
from ...features import shared_symmetries
from ._negatives import MIN_SHIFT
from ._symmetries import labels_confirm
from ._variability import class_variability

Strength = float | Mapping[Label, float] | None
MAX_GAIN_DB = 6.0
STEADY_DB = 3.0  # classes whose level varies by less are mixed and masked less often
_LIMITS = {"gain": 60, "tilt": 60, "noise": 60}  # the other strengths are shares or probabilities
_WHOLE_BATCH = ("stretch", "swap", "low_pass")


@dataclass(kw_only=True, repr=False)
class Augmentation(BaseEstimator):
    """Random changes to a neural detector's training crops; pass it as ``augment=``.

    Each parameter is the strength of one change. 0 turns it off. None follows the labels, so that
    classes which differ only in pitch or loudness stay apart; ``plan_`` shows the result. A
    change is made only to features for which it is valid.

    All but `stretch`, `swap` and `low_pass` also take a dict by label. A crop then gets the least
    strength among its recording's classes, except for the two kinds of synthetic negative.

    Parameters
    ----------
    gain : float, optional
        The largest change of level, in dB. By default as much as a class's events vary, up to 6.
    tilt : float, optional
        The size, in dB, of a smooth random frequency response. By default a third of that.
    shift : float, optional
        The largest change of pitch, as a share of the bands. By default as much as a class's
        events vary, up to 0.025.
    stretch : float, optional
        The largest change of speed, as a share. By default 0.15.
    mix : float, optional
        The probability of adding another crop, with its labels. By default 0.5, and less for a
        class whose level hardly varies.
    mask : float, optional
        The probability of hiding a few neighbouring bins. By default half of that.
    swap : float, optional
        The probability of turning or mirroring an array's scene at random, by swapping channels.
        By default 1 if the array's symmetries are known, or the labels confirm them.
    low_pass : float, optional
        The probability of emptying the top bands, down to where the classes lie. The model then
        takes audio of a lower sample rate. By default 0.3, except for spatial features.
    noise : float, optional
        The largest standard deviation, in dB, of random errors in each band and frame, like a
        codec's. Half of the crops get them. By default 2, but less for a class of steady level,
        and 0 for spatial features.
    splice : float, optional
        The probability of replacing a crop's start or end by another crop's, or by noise, so that
        a sound is found whatever precedes it. By default 0.3, with the same exceptions.
    shifted_negatives : float, optional
        The probability of moving a crop's sounds far in pitch, and dropping its labels. By default
        0.2 for a class that keeps to its pitch. Any other class counts as unknown in such a crop.
    steady_tones : float, optional
        The probability of holding one frame of a call, or a whine or hum, throughout a crop. By
        default 0.06 for a class whose events are all brief. Others count as unknown in such a crop.
    """

    gain: Strength = None
    tilt: Strength = None
    shift: Strength = None
    stretch: float | None = None
    mix: Strength = None
    mask: Strength = None
    swap: float | None = None
    low_pass: float | None = None
    noise: Strength = None
    splice: Strength = None
    shifted_negatives: Strength = None
    steady_tones: Strength = None


def as_augmentation(augment: object) -> Augmentation:
    """Convert a detector's ``augment`` parameter."""
    if isinstance(augment, Augmentation):
        return augment
    if not isinstance(augment, bool | np.bool_):
        raise InputError(
            f"augment must be True, False or an Augmentation, such as Augmentation(mix=0); got "
            f"{augment!r:.80}."
        )
    return Augmentation() if augment else Augmentation(**dict.fromkeys(vars(Augmentation()), 0))


def choose_augmentation(
    given: Augmentation, corpus: Corpus, block_frames: int, max_gain: float = MAX_GAIN_DB
) -> tuple[Augmentation, dict[str, str]]:
    """Return the augmentation with every strength filled in, and the reason for each."""
    recipes = corpus.layout.recipes
    pitch, level = class_variability(corpus).T
    gain, freedom = np.minimum(max_gain, level), np.minimum(1, level / STEADY_DB) ** 2
    varies = np.interp(level, [0.5, 2], [0, 1])
    has_levels = corpus.layout.level_stream is not None
    is_physical = all(recipe.physical for recipe in recipes)
    symmetries, by_level = shared_symmetries(recipes), "as far as each class varies in level"
    if_steady = "less for classes of steady level"
    is_confirmed = len(symmetries) > 1 and labels_confirm(corpus, symmetries)
    is_spectrum = has_levels and is_physical
    is_spatial = any(recipe.spatial for recipe in recipes)
    likeness = [bands.self_similarity(MIN_SHIFT) for bands in corpus.bands] or 1.0
    crop_shares = [t.long * corpus.layout.frame_rate / block_frames for t in corpus.timings]
    # For each change: whether the features allow it, its automatic strength, and the reason.
    rules: dict[str, tuple[bool, np.ndarray | float, str]] = {
        "gain": (has_levels, gain, by_level),
        "tilt": (has_levels, gain / 3, by_level),
        "shift": (has_levels, np.minimum(0.025, pitch), "as far as each class varies in pitch"),
        "stretch": (is_physical, 0.15, "the usual strength"),
        "mix": (is_physical and has_levels, 0.5 * freedom, if_steady),
        "mask": (any(r.maskable for r in recipes), 0.25 * freedom, if_steady),
        "swap": (
            len(symmetries) > 1,
            float(is_confirmed),
            "the array is symmetric" if is_confirmed else "the labels show no left and right",
        ),
        "low_pass": (
            has_levels and not is_spatial,
            0.3,
            f"the classes lie under {corpus.needed_bandwidth if has_levels else 0:.0f} Hz",
        ),
        "noise": (has_levels and not is_spatial, 2.0 * varies, if_steady),
        "splice": (is_spectrum and not is_spatial, 0.3 * varies, if_steady),
        "shifted_negatives": (
            is_spectrum,
            np.interp(likeness, [0.5, 0.7], [0.2, 0]),
            "for classes that keep to their pitch",
        ),
        "steady_tones": (
            is_spectrum,
            np.interp(crop_shares, [0.5, 0.9], [0.06, 0]),
            "for classes whose events are much shorter than a crop",
        ),
    }
    strengths, reasons = {}, {}
    for name, (is_valid, automatic, reason) in rules.items():
        value = getattr(given, name)
        values = by_class(value, automatic, corpus.classes, name, _LIMITS.get(name, 1)) * is_valid
        if name in _WHOLE_BATCH and isinstance(value, Mapping):
            raise InputError(f"{name} takes one number for all classes, got {value!r:.80}.")
        strengths[name] = compact(values, corpus.classes)
        reasons[name] = reason if value is None else "given"
        if not is_valid and value != 0:
            reasons[name] = "not valid for these features"
    return Augmentation().set_params(**strengths), reasons


def by_class(
    value: Strength,
    automatic: np.ndarray | float,
    classes: list[Label],
    name: str = "",
    limit: float = np.inf,
) -> np.ndarray:
    """Return a number for each class: the checked value if there is one, or the automatic one."""
    given = [value.get(label) if isinstance(value, Mapping) else value for label in classes]
    defaults = np.broadcast_to(automatic, len(classes))
    pairs = zip(given, defaults, strict=True)
    return np.array([auto if x is None else check_number(x, name, 0, limit) for x, auto in pairs])


def compact(values: np.ndarray, classes: list[Label]) -> float | dict[Label, float]:
    """Return one number if all classes agree, and otherwise a dict by label."""
    if np.ptp(values) == 0:
        return float(values[0])
    return dict(zip(classes, values.tolist(), strict=True))
