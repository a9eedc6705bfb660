"""Time each remaining feature at one size and at ten times that. Run it on an idle computer."""

import os
import tempfile
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import soundfile
from common import parser, print_hardware, print_header, print_row
from sklearn.pipeline import make_pipeline
from timing import seconds

import sklearn_sed as sed
from sklearn_sed import io, metrics
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.plot import EventDisplay
from sklearn_sed.review._app import create_app
from sklearn_sed.review._serving import open_review
from sklearn_sed.runtime import Stream
from sklearn_sed.survey import summarize

RATE = 16_000
CLASSES = tuple("abcdefghij")


@cache
def scenes():
    return make_soundscapes(12, duration=10, sample_rate=RATE)


@cache
def fitted(name):
    model = {
        "gmm": make_pipeline(sed.MFCCDelta(), sed.GMMEventDetector(random_state=0)),
        "best": sed.make_detector(random_state=0).set_params(detector__max_epochs=10),
    }
    if name == "ensemble":
        model[name] = sed.EnsembleDetector(list(model.items()))
    return model[name].fit(scenes().data, scenes().target)


def audio(minutes):
    joined = np.hstack([scene.samples for scene in scenes().data])
    return sed.Recording(np.resize(joined, 60 * minutes * RATE), RATE)


def table(n_events, lag=0.0, directions=False):
    """A hundred events in each recording of five minutes, named by its clock time."""
    rng, result = np.random.default_rng(0), {}
    for number in range(n_events // 100):
        name = f"{datetime(2024, 5, 1) + timedelta(hours=number):%Y%m%d_%H%M%S}.wav"
        rows = zip(
            lag + rng.uniform(0, 298, 100), rng.choice(10, 100), rng.random(100), strict=True
        )
        result[name] = sed.Events(
            sed.Event(t, t + 1, CLASSES[k], *[t % 90, 0] * directions, score=s) for t, k, s in rows
        )
    return result


def survey(n_events, folder):
    """Write a detection table, and its recordings as hard links to one."""
    found = table(n_events)
    io.write_event_table(found, folder / "found.csv")
    soundfile.write(folder / "one.wav", audio(5).samples, RATE)
    (folder / "audio").mkdir()
    for name in found:
        os.link(folder / "one.wav", folder / "audio" / name)
    return folder / "found.csv", folder / "audio"


# Each job takes a size and a scratch folder, prepares its input, and returns what to time.


def yamnet(minutes, folder):
    X = [audio(minutes)]
    embedding = sed.YAMNetEmbedding().fit(X)
    return lambda: embedding.transform(X)


def predicting(name):
    def job(minutes, folder):
        model, X = fitted(name), [audio(minutes)]
        return lambda: model.predict(X)

    return job


def stream(minutes, folder):
    live, chunks = Stream(fitted("best"), RATE), np.split(audio(minutes).samples, 600 * minutes)
    return lambda: [live.push(chunk) for chunk in chunks]


def picture(minutes, folder):
    model, recording = fitted("gmm"), audio(minutes)
    return lambda: EventDisplay.from_estimator(model, recording).figure_.savefig(folder / "a.png")


def tuner(minutes, folder):
    X = np.tile(fitted("gmm")[0].transform(scenes().data), (minutes // 2, 1))
    y, groups = (np.tile(values, minutes // 2) for values in (scenes().target, scenes().groups))
    model = sed.TunedDetectorCV(sed.GMMEventDetector(2, random_state=0), cv=2)
    return lambda: model.fit(X, y, groups=groups)


def psds(n_events, folder):
    truth, rng = table(n_events), np.random.default_rng(0)
    walks = rng.normal(size=(len(truth), 3000, len(CLASSES))).cumsum(axis=1)
    scores = [sed.FrameScores(0.5 + np.sin(walk / 9) / 2, 10, CLASSES) for walk in walks]
    return lambda: metrics.psds(list(truth.values()), scores)


def scoring(function, *metric, directions=False, **options):
    def job(n_events, folder):
        sides = [list(table(n_events, lag, directions).values()) for lag in (0, 0.3)]
        return lambda: function(*metric, *sides, **options)

    return job


def reading(n_events, folder):
    path, _ = survey(n_events, folder)
    return lambda: io.read_event_table(path)


def summary(n_events, folder):
    places = survey(n_events, folder)
    return lambda: summarize(*places)


def review(n_events, folder):
    places = survey(n_events, folder)

    def start_and_judge():
        with open_review(*places, folder / "verdicts.csv") as (session, paths):
            client = create_app(session, paths).test_client()
            client.environ_base["HTTP_X_REVIEW"] = session.fingerprint
            for _ in range(100):
                message = {"index": client.get("/api/next").json[0]["index"], "action": "accept"}
                assert client.post("/api/verdicts", json=message).status_code == 200

    return start_and_judge


BY_MINUTES = {
    "`make_detector().predict`": predicting("best"),
    "That in a `Stream`, in chunks of 0.1 s": stream,
    "That and a GMM in an `EnsembleDetector`": predicting("ensemble"),
    "`YAMNetEmbedding.transform`": yamnet,
    "`TunedDetectorCV.fit` around a small GMM": tuner,
    "A GMM's `EventDisplay`, saved": picture,
}
BY_EVENTS = {
    "`read_event_table`": reading,
    "`psds`": psds,
    "`seld_scores`": scoring(metrics.seld_scores, directions=True),
    "`bootstrap_score` of segment F1": scoring(metrics.bootstrap_score, metrics.segment_f1_score),
    "`choose_thresholds`": scoring(metrics.choose_thresholds, precision=0.9),
    "`summarize`": summary,
    "Starting `review`, and 100 verdicts": review,
}


def time_job(job, size):
    with tempfile.TemporaryDirectory() as scratch:
        return seconds(job(size, Path(scratch)))


def main():
    parser(__doc__).parse_args()
    plt.switch_backend("agg")
    print_hardware()
    for jobs, size, unit in [(BY_MINUTES, 6, "minutes"), (BY_EVENTS, 10_000, "events")]:
        print_header("Job", f"{size:,} {unit}", f"{10 * size:,} {unit}")
        for name, job in jobs.items():
            time_job(job, size // 2)  # imports aren't timed
            print_row(name, *(f"{time_job(job, n):.2g} s" for n in (size, 10 * size)))
        print()


if __name__ == "__main__":
    main()
