import numpy as np
import pytest
import sklearn
from sklearn.metrics import make_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline

from sklearn_sed import (
    Events,
    FrameClassifierDetector,
    FrameScores,
    GMMEventDetector,
    MFCCDelta,
    TunedDetectorCV,
)
from sklearn_sed.detectors.meta._tuning import DecodingSearch
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import psds, psds_scorer, sed_scorers
from sklearn_sed.runtime import Decoding


@pytest.fixture
def fits(monkeypatch):
    """The recordings of each fit."""
    seen, learn = [], GMMEventDetector._learn

    def record(self, corpus):
        seen.append({int(streams[0].origin.split()[1]) for streams in corpus.rows})
        return learn(self, corpus)

    monkeypatch.setattr(GMMEventDetector, "_learn", record)
    return seen


def test_tuning_repairs_bad_settings_with_one_fit_a_fold(scenes, fits):
    X, y = scenes.data, scenes.target
    poor = make_pipeline(MFCCDelta(), GMMEventDetector(4, threshold=0.01, random_state=0))
    tuned = TunedDetectorCV(poor, cv=3).fit(X[:12], y[:12])
    assert len(fits) == 4
    assert tuned.best_score_ > tuned.default_score_
    assert tuned.score(X[12:], y[12:]) > poor.fit(X[:12], y[:12]).score(X[12:], y[12:]) + 0.1
    assert poor[-1].threshold == 0.01


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_inner_folds(scenes, fits, routing):
    tuned = TunedDetectorCV(GMMEventDetector(1, random_state=0), "neg_error_rate", cv=2)
    pipeline = Pipeline([("mfcc", MFCCDelta()), ("tuned", tuned)])
    groups = scenes.groups
    given = {"groups": groups, "params": {"tuned__groups": groups}}
    with sklearn.config_context(enable_metadata_routing=routing):
        options = {"params": {"groups": groups}} if routing else given
        scores = cross_validate(pipeline, scenes.data, scenes.target, cv=GroupKFold(2), **options)
    assert scores["test_score"].min() > 0.6
    assert sorted(map(len, fits)) == [4, 4, 4, 4, 8, 8]
    assert all(len({groups[index] for index in fit}) * 4 == len(fit) for fit in fits)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_ignores_groups_is_refused(scenes, mfcc):
    with pytest.raises(InputError, match="both sides"):
        TunedDetectorCV(GMMEventDetector(), cv=KFold(2)).fit(mfcc, scenes.target, scenes.groups)


def test_common_classes_are_tuned_and_rare_ones_left_alone(rng):
    # The quiet class peaks at 0.3 and the steady one idles at 0.4, so no shared change helps.
    classes, scores, targets = ["quiet", "rare", "steady"], [], []
    for index in range(20):
        values = np.tile([0.05, 0.05, 0.45], (100, 1)) + rng.uniform(0, 0.02, (100, 3))
        values[11:30, 0], values[51:70, 2] = 0.3, 0.53
        events = [(1.05, 2.95, "quiet"), (5.05, 6.95, "steady")]
        if index < 2:
            values[81:90, 1] = 0.3
            events.append((8.05, 8.95, "rare"))
        scores.append(FrameScores(values, 10, classes))
        targets.append(Events(events))
    start = dict.fromkeys(classes, Decoding(0.5, 0, 0, 0))
    detector = FrameClassifierDetector()
    detector.default_decoding_ = start
    best = DecodingSearch(scores, targets, detector, sed_scorers()["f1"]).run()
    assert best["quiet"].threshold < 0.3
    assert best["rare"] == best["steady"] == start["rare"]


def test_psds_chooses_a_post_processing_that_bridges_dropouts(rng):
    scores, targets = [], [Events([(1.05, 4.95, "a"), (5.05, 8.95, "b")])] * 4
    for _ in targets:
        values = rng.uniform(0, 0.1, (100, 2))
        values[11:50, 0] = values[51:90, 1] = 0.9 * (np.arange(39) % 2 == 0)
        scores.append(FrameScores(values, 10, "ab"))
    detector = FrameClassifierDetector()
    detector.default_decoding_ = dict.fromkeys("ab", Decoding(0.5, 0, 0, 0))
    results = []
    for scorer in (psds_scorer(), make_scorer(psds, response_method="predict_proba")):
        search = DecodingSearch(scores, targets, detector, scorer)
        assert search.score() == psds(targets, scores) == 0
        results.append((search.run(), search.score()))
    assert results[0] == results[1]
    assert results[0][0]["a"].threshold == 0.5 and results[0][1] == 1


def test_psds_scores_pipelines_after_their_post_processing(scenes, mfcc):
    X, y = mfcc[:6], scenes.target[:6]
    tuned = TunedDetectorCV(GMMEventDetector(2, random_state=0), "psds2", cv=2).fit(X, y)
    assert tuned.best_score_ >= tuned.default_score_ > 0
    model, scorer = make_pipeline("passthrough", tuned), psds_scorer(1)
    before = scorer(model, X, y)
    assert before == psds(y, tuned.postprocess(tuned.predict_proba(X)))
    tuned.best_estimator_.set_params(smoothing=4)
    assert scorer(model, X, y) < before
