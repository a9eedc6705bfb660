"""What people would use instead, built so that anyone can run it again."""

import numpy as np
import soundfile
from scipy import signal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import sklearn_sed as sed
from sklearn_sed.metrics import sed_scorers


def dcase_2016(segment):
    """The 2016 challenge's GMM, with its decoding tuned inside the training data.

    Its background comes from all files. The recipe takes only those with the class, and then no
    decoding helps where most files lack it.
    """
    recipe = sed.GMMEventDetector(
        max_frames=20_000,
        llr_offset=3.2,
        absolute_levels=True,
        smoothing=1.0,
        min_duration=0.1,
        min_gap=0.1,
    )
    tuned = sed.TunedDetectorCV(recipe, sed_scorers(segment=segment)["f1"], cv=2)
    return make_pipeline(sed.MFCCDelta(), tuned)


def frozen_embedding():
    """Logistic regression on a pretrained network's frames."""
    classifier = LogisticRegression(C=0.003, max_iter=100)
    return make_pipeline(
        sed.YAMNetEmbedding(), sed.FrameClassifierDetector(classifier, max_frames=8000)
    )


def _spectrogram(path):
    samples, rate = soundfile.read(path, dtype="float32")
    hertz, times, power = signal.spectrogram(samples, rate, "hann", 512, 256)
    return hertz, times, 10 * np.log10(power + 1e-14)


def _template(path, event):
    """Cut an example out of its spectrogram, in the band where it stands out, as a user would."""
    hertz, times, levels = _spectrogram(path)
    first, last = np.searchsorted(times, [event.onset, event.offset])
    first = min(first, len(times) - 3)
    patch = levels[:, first : max(last, first + 3)]
    rise = signal.convolve(patch.mean(axis=1) - np.median(levels, axis=1), [0.2] * 5, "same")
    rise[hertz < 500] = -np.inf
    bins = np.flatnonzero(rise >= min(rise.max() / 2, rise.max()))
    band = slice(max(0, bins[0] - 3), bins[-1] + 4)
    return band, patch[band] - patch[band].mean()


def match_templates(X, y, paths):
    """Return the peaks of each example's normalized cross-correlation with each recording."""
    templates = [
        (e.label, *_template(path, e)) for path, events in zip(X, y, strict=True) for e in events
    ]
    found = []
    for path in paths:
        (_, times, levels), peaks = _spectrogram(path), []
        for label, band, patch in templates:
            part, width = levels[band].astype(float), patch.shape[1]
            if width >= len(times):
                continue
            sums, squares = (
                np.convolve(p.sum(axis=0), [1] * width, "valid") for p in (part, part**2)
            )
            norms = np.sqrt(np.maximum(squares - sums**2 / patch.size, 1e-9)) * np.linalg.norm(
                patch
            )
            scores = signal.correlate(part, patch, "valid", "fft")[0] / norms
            tops = signal.find_peaks(scores, height=0.1, distance=width)[0]
            peaks += [
                sed.Event(times[k], times[k + width - 1], label, score=scores[k]) for k in tops
            ]
        kept = {label: [] for label, _, _ in templates}
        for event in sorted(
            peaks, key=lambda event: -event.score
        ):  # the best of those that overlap
            if not any(
                e.onset < event.offset and event.onset < e.offset for e in kept[event.label]
            ):
                kept[event.label].append(event)
        found.append(sed.Events(event for own in kept.values() for event in own))
    return found
