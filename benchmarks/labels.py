"""Learning from tags, partly reviewed recordings, five examples and verdicts, on birds."""

import time
from collections import defaultdict
from copy import copy, deepcopy
from itertools import zip_longest

import numpy as np
import peers
import soundfile
from common import (
    add_training_options,
    five_examples,
    for_run,
    load,
    parser,
    print_hardware,
    print_header,
    print_row,
    slashed,
)
from joblib import Parallel, delayed
from matplotlib.figure import Figure

import sklearn_sed as sed
from sklearn_sed.metrics import average_precision, segment_f1_score
from sklearn_sed.review import Verdict, order_queue, verdicts_to_events

N_VERDICTS = 100
LOW_THRESHOLD = 0.1  # for a ranked list
MINUTES = (1.5, 4, 11)  # the last stands for all the training audio

# Each study takes a function that fits the detector, the training data, and the test recordings.
# It returns what `predict` does, by the name of a condition.


def predict(model, X):
    """Return the events at the default threshold, for F1, and at a low one, for ranking."""
    scores, detector = model.predict_proba(X), model[-1]
    return detector.decode(scores), copy(detector).set_params(threshold=LOW_THRESHOLD).decode(
        scores
    )


def tags(fit, X, y, test, rng):
    return {"Tags only": predict(fit(X, [sed.Events(tags=events.labels) for events in y]), test)}


def quarter(fit, X, y, test, rng):
    cuts = [sed.Recording(s[: len(s) // 4], rate) for s, rate in map(soundfile.read, X)]
    rows = [
        [(e.onset, min(e.offset, cut.duration), e.label) for e in events if e.onset < cut.duration]
        for events, cut in zip(y, cuts, strict=True)
    ]
    partly = [
        sed.Events(events, reviewed=[(0, cut.duration)])
        for events, cut in zip(rows, cuts, strict=True)
    ]
    return {
        "First quarter reviewed": predict(fit(X, partly), test),
        "Those quarters cut out": predict(fit(cuts, rows), test),
    }


def curve(fit, X, y, test, rng):
    order, found = rng.permutation(len(X)), {}
    minutes = np.cumsum([soundfile.info(path).duration for path in X[order]]) / 60
    for limit in MINUTES:
        some = np.sort(order[minutes <= limit]) if limit < MINUTES[-1] else slice(None)
        found[f"{limit} minutes"] = predict(fit(X[some], y[some]), test)
        peer = peers.frozen_embedding().fit(X[some], y[some])
        found[f"{limit} minutes, frozen embedding"] = predict(peer, test)
    return found


def draw_curve(scores, path):
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for suffix, name in {
        "": "make_detector()",
        ", frozen embedding": "YAMNet + regression",
    }.items():
        f1 = [np.mean(scores[f"{limit} minutes{suffix}"], axis=0)[0] for limit in MINUTES]
        axes.plot(MINUTES, f1, "o-", label=name)
    axes.set(xlabel="Minutes of labelled bird recordings", ylabel="F1, in 0.1 s segments")
    axes.set(xlim=(0, None), ylim=(0, 0.8))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


def five(fit, X, y, test, rng, random_spans=True):
    known = dict(zip(X, five_examples(y, rng), strict=True))
    classes = dict.fromkeys(event.label for events in y for event in events)

    def timed_fit(labels, earlier=None):
        start = time.process_time()
        model = fit(X, [labels[path] for path in X], earlier)
        print(f"{'Warm' if earlier else 'Whole'} fit: {time.process_time() - start:.0f} s of CPU")
        return model

    first, truth = timed_fit(known), dict(zip(X, y, strict=True))
    detections = {
        path: [event for event in found if not _overlapping(event, known[path])]
        for path, found in zip(X, predict(first, X)[1], strict=True)
    }
    queues = [order_queue(detections, "uncertain", label=label) for label in classes]
    queue = [item for turn in zip_longest(*queues) for item in turn if item][:N_VERDICTS]
    # The same spans and classes, at random places: as much listening, without the model's help.
    anywhere = defaultdict(list)
    for item, path in zip(queue, rng.choice(X, len(queue)), strict=True):
        length = min(item.event.duration, duration := soundfile.info(path).duration)
        start = rng.uniform(0, duration - length)
        anywhere[path].append(sed.Event(start, start + length, item.event.label))
    rounds = {"100 verdicts": queue}
    if random_spans:
        rounds["100 random spans"] = order_queue(anywhere, "time")
    found = {
        "Five examples": predict(first, test),
        "Template matching": [peers.match_templates(X, known.values(), test)] * 2,
    }
    for name, items in rounds.items():
        labels = verdicts_to_events([_answer(item, truth[item.filename]) for item in items], known)
        found[f"Five examples and {name}"] = predict(timed_fit(labels), test)
        if items is queue:
            found["The same, with warm_start"] = predict(timed_fit(labels, first), test)
    return found


def verdicts(fit, X, y, test, rng):
    return five(fit, X, y, test, rng, random_spans=False)


def _overlapping(event, others):
    return [e for e in others if e.onset < event.offset and event.onset < e.offset]


def _answer(item, truth):
    """The reference answers as a person would: it accepts, relabels or rejects, and fits edges."""
    heard = _overlapping(item.event, truth)
    if not heard:
        return Verdict.reject(item)
    found = item.event
    best = max(
        heard,
        key=lambda e: (
            e.label == found.label,
            min(e.offset, found.offset) - max(e.onset, found.onset),
        ),
    )
    return Verdict.accept(item, label=best.label, onset=best.onset, offset=best.offset)


def run_fold(study, data, train, test, seed, options):
    def fit(X, y, earlier=None):
        if earlier:
            return deepcopy(earlier).set_params(detector__warm_start=True).fit(X, y)
        return for_run(sed.make_detector(pretrained=options.pretrained), seed, options).fit(X, y)

    rng = np.random.default_rng(seed)
    return study(fit, data.data[train], data.target[train], data.data[test], rng)


def main():
    studies = {study.__name__: study for study in (tags, quarter, five, verdicts, curve)}
    arguments = parser(__doc__, "birds")
    arguments.add_argument(
        "--only", nargs="+", choices=studies, default=["tags", "quarter", "five", "curve"]
    )
    arguments.add_argument("--pretrained", help="as make_detector takes it")
    arguments.add_argument("--plot", help="file for a picture of the curve")
    add_training_options(arguments)
    options = arguments.parse_args()
    if not options.birds:
        arguments.error("give --birds")
    data = load("birds", options.birds, folds=options.folds)
    y_true = np.concatenate([data.target[test] for _, test in data.splits])
    print_hardware()
    print_header("Labels", "F1", "F1 by seed", "AP")
    for name in options.only:
        scores = defaultdict(list)
        for seed in options.seeds:
            folds = Parallel(options.jobs)(
                delayed(run_fold)(studies[name], data, *split, seed, options)
                for split in data.splits
            )
            for condition in folds[0]:
                y_pred, ranked = ([e for fold in folds for e in fold[condition][k]] for k in (0, 1))
                f1 = segment_f1_score(y_true, y_pred, segment=data.segment)
                scores[condition].append([f1, average_precision(y_true, ranked)])
        for condition, by_seed in scores.items():
            f1, ap = np.transpose(by_seed)
            print_row(condition, slashed(f1.mean()), slashed(f1), slashed(ap.mean()))
        if name == "curve" and options.plot:
            draw_curve(scores, options.plot)


if __name__ == "__main__":
    main()
