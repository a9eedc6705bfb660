"""Post-processed scores, cut at any threshold, are the events that a detector finds with it."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from sklearn_sed import FrameClassifierDetector, FrameScores, GMMEventDetector
from sklearn_sed.exceptions import InputError
from sklearn_sed.runtime import Decoding, decode

SECONDS = st.sampled_from([0, 0.1, 0.2, 0.25, 0.7, 30])


def detector_with(kind, *settings, **named):
    detector = kind()
    detector.default_decoding_ = dict.fromkeys("ab", Decoding(*settings, **named))
    return detector


@given(
    st.integers(0, 999),
    st.sampled_from([FrameClassifierDetector, GMMEventDetector]),
    st.tuples(SECONDS, SECONDS, SECONDS, st.sampled_from([0, 0, 0.7]), SECONDS),
    SECONDS,
)
def test_every_threshold_gives_the_detectors_events(seed, kind, settings, median):
    rng = np.random.default_rng(seed)
    scores = FrameScores(rng.random((rng.integers(1, 80), 2)), 10, "ab")
    detector = detector_with(kind, 0.5, *settings, median_filter=median)
    processed = detector.postprocess(scores)
    for threshold in rng.random(3):
        cut = decode(processed, dict.fromkeys("ab", Decoding(threshold, 0, 0, 0)))
        found = detector.set_params(threshold=threshold).decode(scores)
        assert [(e.onset, e.offset, e.label) for e in cut] == [
            (e.onset, e.offset, e.label) for e in found
        ]


def test_frames_keep_their_own_edges_if_those_are_even():
    detector = detector_with(FrameClassifierDetector, 0.5, 0, 0, 0, median_filter=3)
    values = np.transpose([[0, 1, 1, 0, 1, 0, 0]] * 2)
    scores = FrameScores(values, 1, "ab", edges=np.arange(8))
    assert [(e.onset, e.offset) for e in detector.decode(scores)] == [(1, 4)] * 2
    assert detector.postprocess([scores])[0].frame_edges().tolist() == list(range(8))
    with pytest.raises(InputError, match="equal length"):
        detector.postprocess(FrameScores(values, 1, "ab", edges=np.arange(8) ** 2))
