"""Rank clips with no labels, and from one example; and time a search of 100 hours."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from common import load, parser, print_hardware, print_header, print_row, slashed
from sklearn.metrics import average_precision_score

import sklearn_sed as sed

ESC10_CLASSES = {
    "chainsaw": "Chainsaw",
    "clock_tick": "Tick-tock",
    "crackling_fire": "Fire",
    "crying_baby": "Baby cry, infant cry",
    "dog": "Dog",
    "helicopter": "Helicopter",
    "rain": "Rain",
    "rooster": "Crowing, cock-a-doodle-doo",
    "sea_waves": "Waves, surf",
    "sneezing": "Sneeze",
}
N_VERDICTS = 12
# For Linux. A child's own resource usage would begin at its parent's peak memory.
MEASURED_COMMAND = """
import pathlib, time
from sklearn_sed.cli import app
assert not app(standalone_mode=False)
status = pathlib.Path("/proc/self/status").read_text().split()
print(time.process_time(), status[status.index("VmHWM:") + 1])
"""


def published_classes(paths, labels, gain):
    """Return the clip mAP of YAMNet's own classes."""
    detector, best = sed.PretrainedDetector("yamnet", ESC10_CLASSES), []
    for path in paths:
        samples, rate = soundfile.read(path, dtype="float32")
        recording = sed.Recording(10 ** (gain / 20) * samples.T, rate)
        best.append(detector.predict_proba([recording])[0].values.max(axis=0))
    return average_precision_score(labels[:, None] == detector.classes_, best)


def draw_examples(targets, rng):
    """Return one (clip, event) of each class."""
    marked = [(clip, event) for clip, events in enumerate(targets) for event in events]
    return list({marked[k][1].label: marked[k] for k in rng.permutation(len(marked))}.values())


def clip_scores(X, events, rejected=()):
    """Fit to (clip, event) pairs, with the other clips unlabelled; return labels and scores."""
    y = [
        sed.Events(
            [event for clip, event in events if clip == index],
            reviewed=[(e.onset, e.offset, e.label) for clip, e in rejected if clip == index],
        )
        for index in range(len(X))
    ]
    detector = sed.SimilarityDetector().fit(X, y)
    return list(detector.classes_), [scores.values for scores in detector.predict_proba(X)]


def mean_precision(classes, scores, targets, left_out):
    """Return the clip mAP, without the clips that are `left_out` for each class."""
    best, precisions = np.array([values.max(axis=0) for values in scores]), []
    for column, label in enumerate(classes):
        holds, kept = np.array([label in t.labels for t in targets]), ~left_out[label]
        if holds[kept].any():
            precisions.append(average_precision_score(holds[kept], best[kept, column]))
    return np.mean(precisions)


def one_example(X, targets, sources, seed):
    """Return the mAP from one example; and on the unreviewed clips, before and after verdicts."""
    examples = draw_examples(targets, np.random.default_rng(seed))
    classes, scores = clip_scores(X, examples)
    left_out = {event.label: sources == sources[clip] for clip, event in examples}
    first, rejected, rate = (
        mean_precision(classes, scores, targets, left_out),
        [],
        X[0, 0].frame_rate,
    )
    for column, label in enumerate(classes):
        order = np.argsort([-values[:, column].max() for values in scores])
        for clip in order[~left_out[label][order]][:N_VERDICTS]:
            middle = scores[clip][:, column].argmax() / rate
            match = sed.Event(max(0, middle - 0.3), middle + 0.3, label)
            (examples if label in targets[clip].labels else rejected).append((clip, match))
            left_out[label][clip] = True
    before = mean_precision(classes, scores, targets, left_out)
    return first, before, mean_precision(*clip_scores(X, examples, rejected), targets, left_out)


def print_one_example(name, X, targets, sources, seeds):
    first, before, after = np.transpose([one_example(X, targets, sources, s) for s in seeds])
    print_row(f"{name}: one example", slashed(first.mean()), slashed(first))
    print_row(f"The same, below the top {N_VERDICTS}", slashed(before.mean()), slashed(before))
    print_row("The same, after verdicts on those", slashed(after.mean()), slashed(after))


def second_search(model, hours, minutes):
    """Return the wall and CPU seconds, and the peak megabytes, of a search that is cached.

    The embeddings are random, and the recordings have two samples a second, which a second search
    doesn't read.
    """
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "all", f"{k}.wav") for k in range(round(60 * hours / minutes))]
        paths[0].parent.mkdir()
        for path in paths:
            soundfile.write(path, rng.normal(0, 0.1, 120 * minutes), 2)
        time.sleep(4)  # a file that was just written is checksummed every time
        embedding = sed.ModelEmbedding(model, memory=Path(folder, "cache")).fit(paths[:1])
        size = len(embedding.compute(np.zeros((1, 1), np.float32), 0)[0])
        pool = rng.random((10_000, size, 1), np.float32)
        count = 1 + int(60 * minutes * embedding.recipe_.frame_rate)
        embedding._blocks = lambda reader: (rng.choice(pool, count) for _ in range(1))
        embedding.transform(paths)
        command = [sys.executable, "-c", MEASURED_COMMAND, "search", paths[0], paths[0].parent]
        command += ["--start", "3", "--end", "4", "--pretrained", model]
        command += ["--cache", embedding.memory, "-o", Path(folder, "matches.csv")]
        start = time.perf_counter()
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        seconds = time.perf_counter() - start
    cpu, kilobytes = map(float, output.split()[-2:])
    return seconds, cpu, kilobytes / 1024


def main():
    arguments = parser(__doc__, "birds", "absent")
    arguments.add_argument("--esc10", type=Path, help="has clips.tsv: path, label and source_id")
    arguments.add_argument("--birdnet", type=Path, help="BirdNET's TFLite file")
    arguments.add_argument("--gains", nargs="*", type=int, default=[0, -40], help="in dB")
    arguments.add_argument("--hours", nargs="+", type=float, default=[], help="to time a search")
    arguments.add_argument("--minutes", type=int, default=10, help="in each searched recording")
    arguments.add_argument("--seeds", nargs="+", type=int, default=range(10))
    arguments.add_argument("--memory", help="keeps embeddings, so a run can resume")
    options = arguments.parse_args()
    print_hardware()
    print_header("Query", "Clip mAP", "By seed")
    if options.esc10:
        table = pd.read_csv(options.esc10 / "clips.tsv", sep="\t")
        paths, labels = [options.esc10 / path for path in table.path], np.array([*table.label])
        for gain in options.gains:
            precision = published_classes(paths, labels, gain)
            print_row(f"ESC-10: YAMNet's classes at {gain} dB", slashed(precision), "")
        X = sed.YAMNetEmbedding(memory=options.memory).fit_transform(paths)
        targets = [sed.Events([(0, x.duration, c)]) for (x,), c in zip(X, labels, strict=True)]
        print_one_example("ESC-10, YAMNet", X, targets, table.source_id.to_numpy(), options.seeds)
    if options.birds:
        birds, absent = load("birds", options.birds), sorted(options.absent.glob("audio/*"))
        X = sed.ModelEmbedding(options.birdnet, memory=options.memory).fit_transform(
            [*birds.data, *absent]
        )
        targets = [*birds.target, *[sed.Events()] * len(absent)]
        print_one_example("Open birds, BirdNET", X, targets, np.arange(len(X)), options.seeds)
    if options.hours:
        print()
        print_header("Hours searched", "Seconds", "CPU seconds", "Peak MB")
    for hours in options.hours:
        measured = second_search(options.birdnet, hours, options.minutes)
        print_row(f"{hours:g}", *(f"{value:.1f}" for value in measured))


if __name__ == "__main__":
    main()
