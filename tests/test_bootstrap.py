import numpy as np
import pytest

from sklearn_sed import Event, FrameScores
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import (
    average_precision,
    bootstrap_difference,
    bootstrap_score,
    event_f1_score,
    localization_error,
    psds,
    segment_error_rate,
    segment_f1_score,
    seld_scores,
)


def system(rng, truth, recall):
    return [
        [(a, b, c, rng.uniform(0, 30), 0) for a, b, c, *_ in events if rng.random() < recall]
        for events in truth
    ]


@pytest.fixture
def truth():
    common = [[(k, k + 1, "ab"[k % 2], 0, 0) for k in range(4)] for _ in range(29)]
    return [*common, [(0, 1, "Rare", 0, 0)]]


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        (segment_error_rate, {"segment": 0.5}),
        (segment_f1_score, {"average": "macro"}),
        (event_f1_score, {"labels": ["a"]}),
        (seld_scores, {"average": "macro"}),
        (localization_error, {"version": "2020"}),
    ],
)
def test_summed_counts_equal_rescoring(metric, options, truth, rng):
    predicted = system(rng, truth, 0.7)
    fast = bootstrap_score(metric, truth, predicted, n_resamples=25, **options)
    slow = bootstrap_score(lambda a, b: metric(a, b, **options), truth, predicted, n_resamples=25)
    np.testing.assert_allclose(fast, slow)
    assert fast.estimate == pytest.approx(metric(truth, predicted, **options))


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        (psds, {"scenario": 2, "alpha_st": 0.3, "max_efpr": 3000}),
        (psds, {"labels": ["a", "Rare"], "alpha_st": 0, "max_efpr": 900, "durations": 6}),
        (average_precision, {}),
        (average_precision, {"average": "micro"}),
        (average_precision, {"labels": ["a", "Rare"]}),
    ],
)
def test_ranking_once_equals_rescoring(metric, options, truth, rng):
    truth, classes = truth[-8:], ["a", "b", "Rare"]
    if metric is psds and "durations" not in options:
        predicted = [FrameScores(rng.random((12, 3)).round(1), 2, classes) for _ in truth]
    else:
        predicted = [
            [Event(k, k + 1, c, score=rng.integers(5)) for k in (0, 2, 4) for c in classes]
            for _ in truth
        ]
    fast = bootstrap_score(metric, truth, predicted, n_resamples=8, **options)
    slow = bootstrap_score(lambda a, b: metric(a, b, **options), truth, predicted, n_resamples=8)
    np.testing.assert_allclose(fast, slow)
    assert 0 < fast.low < fast.high


def test_intervals_cover_the_true_score(truth, rng):
    intervals = [
        bootstrap_score(segment_error_rate, truth, system(rng, truth, 0.7), n_resamples=200)
        for _ in range(40)
    ]
    assert 34 <= sum(low <= 0.3 <= high for _, low, high in intervals) <= 40
    assert max(high - low for _, low, high in intervals) < 0.3


def test_groups_widen_the_interval(truth):
    groups = np.arange(30) // 5
    predicted = [events if group % 2 else [] for events, group in zip(truth, groups, strict=True)]
    plain = bootstrap_score(segment_f1_score, truth, predicted)
    grouped = bootstrap_score(segment_f1_score, truth, predicted, groups=groups)
    assert grouped.high - grouped.low > 1.5 * (plain.high - plain.low)
    with pytest.raises(InputError, match="two recordings or groups"):
        bootstrap_score(segment_f1_score, truth, predicted, groups=[0] * 30)


def test_differences_are_paired(truth, rng):
    good, poor = system(rng, truth, 0.9), system(rng, truth, 0.5)
    assert bootstrap_difference(segment_f1_score, truth, good, poor).low > 0
    assert bootstrap_difference(segment_f1_score, truth, good, good) == (0, 0, 0)
    assert bootstrap_difference(seld_scores, truth, good, poor).high.error_rate < 0


def test_a_perfect_system_has_a_perfect_interval_beside_empty_recordings():
    y = [[(0, 1, "a")], [], []]
    assert bootstrap_score(segment_f1_score, y, y) == (1, 1, 1)
