import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score
from typer.testing import CliRunner

from sklearn_sed import Event, Events, FrameScores
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import write_event_table
from sklearn_sed.metrics import (
    average_precision,
    choose_thresholds,
    precision_recall_curves,
    true_shares,
)
from sklearn_sed.review import (
    ORDERS,
    Verdict,
    order_queue,
    queue_for_thresholds,
    verdicts_to_events,
)


def detections(scores, label="a"):
    return [Event(2 * k, 2 * k + 1, label, score=score) for k, score in enumerate(scores)]


def verdicts(found, is_right, asked):
    rejected = [(found[k].onset, found[k].offset, found[k].label) for k in asked if not is_right[k]]
    return Events([found[k] for k in asked if is_right[k]], reviewed=rejected)


def test_average_precision_agrees_with_scikit_learn(rng):
    scores = rng.random(200).round(1)
    found, is_right = detections(scores), rng.random(200) < scores
    truth = verdicts(found, is_right, range(200))
    expected = average_precision_score(is_right, scores)
    assert average_precision([list(truth)], [found]) == pytest.approx(expected)
    assert average_precision([truth], [found[::-1]], average="micro") == pytest.approx(expected)


def test_matching_is_one_to_one_and_only_in_known_time():
    calls = [(0, 1, "a"), (5, 5, "a")]
    found = [Event(*row, "a", score=s) for *row, s in [(0, 1, 0.9), (0, 0.9, 0.8), (4, 6, 0.7)]]
    assert average_precision([calls], [found]) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision([Events(calls, reviewed=[])], [found]) == 1
    long = [[Event(0, 4, "a", score=1)]]
    assert [average_precision([calls], long, min_overlap=x) for x in (0.3, 0.2)] == [0, 0.5]
    assert average_precision([[]], [found]) == average_precision([calls], [[]]) == 0
    with pytest.raises(InputError, match="no score"):
        average_precision([calls], [calls])


def test_estimates_from_full_labels():
    found = detections([0.9, 0.8, 0.7, 0.6, 0.5, 0.4])
    y = [[found[0], found[1], found[3], (50, 51, "a"), (60, 61, "silent")]], [found]
    for goal, threshold in [(0.9, 0.8), (0.75, 0.6), (0.5, 0.6)]:
        assert (
            choose_thresholds(*y, precision=goal, cautious=False).loc["a", "threshold"] == threshold
        )
    row = choose_thresholds(*y, recall=0.5, cautious=False).loc["a"]
    assert (row["threshold"], row["precision"], row["recall"]) == (0.8, 1, 0.5)
    table = choose_thresholds(*y, recall=0.8)
    assert table["threshold"].isna().all()
    assert table["status"].tolist() == [
        "not reachable: best recall 0.75",
        "not reachable: nothing was detected",
    ]
    for goal in ({"precision": 0.5}, {"recall": 0.7}):
        assert "use more recordings" in choose_thresholds(*y, **goal).loc["a", "status"]
    for goals in ({}, {"recall": 0.5, "false_alarms": 1}):
        with pytest.raises(InputError, match="either"):
            choose_thresholds(*y, **goals)


# The probability of being right, by score. Only the first three can reach a precision of 0.9.
KINDS = [
    lambda s: s,
    lambda s: expit(12 * (s - 0.5)),
    lambda s: expit(20 * (s - 0.8)),
    lambda s: 0.85 * s,
    lambda s: 0.8 * expit(14 * (s - 0.4)),
    lambda s: np.where(s > 0.9, 0.3, expit(12 * (s - 0.5))),
]


@pytest.mark.parametrize("order", ORDERS)
def test_nine_in_ten_reached_classes_keep_the_goal(order, rng):
    """Judge 30 detections of each class in this order, and then those that the table asks for."""
    kinds, found, is_right = dict(enumerate(KINDS * 2)), {}, {}
    for label, kind in kinds.items():
        scores = rng.uniform(0.1, 1, 250)
        found[str(label)] = [
            Event(20 * k, 20 * k + 1, label, score=s) for k, s in enumerate(scores)
        ]
        is_right |= zip(found[str(label)], rng.random(250) < kind(scores), strict=True)
    queue, given = [d for name in found for d in order_queue({name: found[name]}, order)[:30]], []
    for _ in range(3):
        given += [Verdict.accept(d) if is_right[d.event] else Verdict.reject(d) for d in queue]
        table = choose_thresholds(verdicts_to_events(given), found, precision=0.9)
        queue = queue_for_thresholds(found, table, given)
        assert len(queue) == table["more_verdicts"].sum()
        assert not {d.event for d in queue} & {v.detected for v in given}
    truly = [kinds[c](np.linspace(t, 1, 99)).mean() for c, t in table["threshold"].dropna().items()]
    assert len(truly) >= 3
    assert np.mean(np.array(truly) >= 0.9) >= 0.9


def test_the_asked_for_verdicts_suffice_for_a_good_class():
    found = {"a.wav": detections(np.linspace(1, 0.1, 500))[::5]}
    given = [Verdict.accept(order_queue(found)[0])]
    table = choose_thresholds(verdicts_to_events(given), found, precision=0.9)
    assert "too few verdicts" in table["status"].item()
    assert table["more_verdicts"].item() <= 50
    fewer = map(Verdict.accept, order_queue(found)[:20])  # counting needs 25, at this confidence
    assert (
        choose_thresholds(verdicts_to_events(fewer), found, precision=0.9)["threshold"].item() > 0
    )
    given += map(Verdict.accept, queue_for_thresholds(found, table, given))
    assert (
        choose_thresholds(verdicts_to_events(given), found, precision=0.9)["status"].item()
        == "reached"
    )


def test_verdicts_on_a_few_bouts_count_for_less():
    def status(spacing):
        found = [Event(spacing * k, spacing * k + 0.1, "a", score=1 - k / 100) for k in range(30)]
        return choose_thresholds([found], [found], precision=0.9)["status"].item()

    assert status(spacing=20) == "reached"
    assert status(spacing=0.5) != "reached"


def test_marked_calls_are_not_taken_for_verdicts(rng):
    scores = rng.uniform(0.1, 1, 600)
    found, is_right = detections(scores), rng.random(600) < scores
    calls = [(e.onset + 0.03, e.offset, "a") for e, ok in zip(found, is_right, strict=True) if ok]
    expected = precision_recall_curves([Events(calls, reviewed=[(0, 400)])], [found])
    assert expected["judged"].max() == 200
    on_a_grid = [event for event, ok in zip(found, is_right, strict=True) if ok]
    for rows, spans in [
        (calls, [(0, 400, "a")]),
        (calls, [(0, 400), (900, 901, "owl")]),
        (on_a_grid, [(0, 400)]),
    ]:
        pd.testing.assert_frame_equal(
            precision_recall_curves([Events(rows, reviewed=spans)], [found]), expected
        )


def test_an_adjusted_detection_is_right_however_far_its_edges_moved():
    found = {"a.wav": detections([0.9, 0.8])}
    first, second = order_queue(found)
    given = [Verdict.accept(first, offset=0.1), Verdict.reject(second)]
    assert precision_recall_curves(verdicts_to_events(given), found)["correct"].tolist() == [1, 1]


def test_a_goal_in_false_alarms_holds(rng):
    """False alarms come at 90 an hour, evenly over the scores below 0.9."""
    rates = []
    for _ in range(20):
        scores = np.r_[rng.uniform(0, 0.9, rng.poisson(360)), rng.uniform(0.7, 1, 50)]
        found = [Event(30 * k, 30 * k + 1, "a", score=s) for k, s in enumerate(scores)]
        row = choose_thresholds([found[-50:]], [found], false_alarms=10, durations=4 * 3600).loc[
            "a"
        ]
        assert row["false_alarms_per_hour"] == pytest.approx(
            (row["detections"] - row["correct"]) / 4
        )
        rates.append(100 * (0.9 - row["threshold"]))
    assert np.mean(np.array(rates) <= 10) >= 0.9
    assert np.mean(rates) > 5
    brief = choose_thresholds([found[-50:]], [found], false_alarms=0.01, durations=4 * 3600)
    assert brief["threshold"].isna().all()
    with pytest.raises(InputError, match="durations"):
        choose_thresholds([[]], [found], false_alarms=10)


def test_true_shares_cover_the_truth(rng):
    inside = []
    for _ in range(8):
        scores = rng.random(1000)
        is_right = rng.random(1000) < scores
        table = pd.DataFrame({"filename": "a", "onset": 20.0 * np.arange(1000), "label": "x"})
        table = table.assign(score=scores, site=(scores + rng.random(1000)) * 3 // 1)
        table["is_right"] = np.where(np.arange(1000) < 120, is_right, np.nan)
        shares = true_shares(table, ["site"]).set_index("site").sort_index()
        truth = pd.Series(is_right).groupby(table["site"]).mean()
        inside += [*truth.between(shares["true_share_low"], shares["true_share_high"])]
        assert (shares["true_share_high"] - shares["true_share_low"]).max() < 0.4
    assert np.mean(inside) >= 0.9
    judged = true_shares(table[:120]).iloc[0, 1:].tolist()
    assert judged == pytest.approx([is_right[:120].mean()] * 3)


def test_verdicts_that_favour_high_scores_do_not_flatter(rng):
    scores = np.sort(rng.random(2000))[::-1]
    found, errors, covered = detections(scores), [], 0
    for _ in range(30):
        is_right = rng.random(2000) < scores
        asked = [*range(100), *rng.choice(np.arange(100, 2000), 100, replace=False)]
        curve = precision_recall_curves([verdicts(found, is_right, asked)], [found])
        row = curve[curve["threshold"] >= 0.4].iloc[-1]
        kept = is_right[scores >= row["threshold"]]
        errors.append([row["precision"] - kept.mean(), row["recall"] - kept.sum() / is_right.sum()])
        covered += row["precision_low"] <= kept.mean() <= row["precision_high"]
    assert np.abs(np.mean(errors, axis=0)).max() < 0.03  # unweighted, precision is 0.17 too high
    assert covered >= 26


def test_a_few_verdicts_do_not_vouch_for_the_unheard():
    found = detections(np.linspace(1, 0.01, 1000))
    best_first = [verdicts(found, [True] * 1000, range(50))], [found]
    assert choose_thresholds(*best_first, precision=0.9)["detections"].item() == 50
    assert choose_thresholds(*best_first, recall=0.8)["threshold"].isna().all()
    with_stray = [verdicts(found, [True] * 1000, [*range(50), 900])], [found]
    assert choose_thresholds(*with_stray, precision=0.9)["detections"].item() == 50


def test_a_recall_needs_enough_calls_too():
    for count, status in [(2, "not reachable yet: too few detections"), (100, "reached")]:
        found = detections(np.linspace(1, 0.5, count))
        table = choose_thresholds([verdicts(found, [1] * count, range(count))], [found], recall=0.8)
        assert table["status"].item().startswith(status)
    assert 0.8 < table["recall"].item() < 0.95


def test_marked_calls_tell_recall_but_not_precision():
    y = [Events([(0.1, 1, "a"), (4.1, 5, "a")], reviewed=[])], [detections([0.9, 0.8, 0.7])]
    assert choose_thresholds(*y, recall=1, cautious=False)["threshold"].item() == 0.7
    assert choose_thresholds(*y, precision=0.5)["threshold"].isna().all()


def test_thresholds_from_frame_scores():
    scores = [FrameScores(np.repeat([0.9, 0.5, 0.3, 0.1, 1], 10)[:, None], 10, ["a"])]
    y_true = [Events([(0, 0.95, "a"), (1.95, 2.95, "a")], reviewed=[(0, 3.95)])]
    curve = precision_recall_curves(y_true, scores)
    expected = [[0.9, 1, 0.5], [0.5, 0.5, 0.5], [0.3, 2 / 3, 1], [0.1, 0.5, 1]]
    np.testing.assert_allclose(curve[["threshold", "precision", "recall"]], expected)
    assert (
        choose_thresholds(y_true, scores, precision=0.6, cautious=False)["threshold"].item() == 0.3
    )


def test_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = detections([0.912345, 0.812345, 0.7]) + detections([0.5], "=rare")
    write_event_table({"a.wav": Events(found), "b.wav": Events(found)}, "found.csv")
    write_event_table({"a.wav": verdicts(found, [1, 1, 0, 0], range(4))}, "verdicts.csv")
    line = "thresholds found.csv verdicts.csv --precision 0.8 -o t.csv --curve c.csv --plot p.png"
    line += " --no-cautious"
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "=rare: not reachable" in result.stdout
    table = pd.read_csv("t.csv", dtype=str, keep_default_na=False)
    assert table.iloc[:, :2].to_dict("list") == {
        "label": ["'=rare", "a"],
        "threshold": ["", "0.812345"],
    }
    assert pd.read_csv("c.csv")["detections"].tolist() == [2, 2, 4, 6]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in CliRunner().invoke(app, line.split()).stderr
    onto_input = [*line.split()[:5], "-o", "verdicts.csv", "--overwrite"]
    assert "named twice" in CliRunner().invoke(app, onto_input).stderr


def test_labels_are_spelled_as_the_detections_spell_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_event_table({"site/a.wav": Events(detections([0.9, 0.5], "wren"))}, "found.csv")
    write_event_table({"a.wav": [(0, 1, "Wren")]}, "labels.csv")
    line = "thresholds found.csv labels.csv --recall 1 -o t.csv --no-cautious"
    CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert pd.read_csv("t.csv").iloc[:, :2].to_numpy().tolist() == [["wren", 0.9]]
