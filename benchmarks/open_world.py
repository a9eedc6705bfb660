"""Score detectors on audio that is mostly other sounds, and on copies of the test audio."""

import io
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import soundfile
import soxr
from common import (
    add_training_options,
    configured,
    for_run,
    load,
    parser,
    print_hardware,
    print_header,
    print_row,
    slashed,
)
from joblib import Parallel, delayed

import sklearn_sed as sed
from sklearn_sed.metrics import average_precision, false_alarms_per_hour, segment_f1_score

LOW_THRESHOLD = 0.02  # for a ranked list
LEAD_IN = 2.0  # seconds
SPECIES = {
    "Alaarv_song": "Alauda arvensis",
    "Cetcet_song": "Cettia cetti",
    "Erirub_song": "Erithacus rubecula",
    "Lularb_song": "Lullula arborea",
    "Lusmeg_call": "Luscinia megarhynchos",
    "Oriori_song": "Oriolus oriolus",
    "Parcae_call": "Cyanistes caeruleus",
    "Pasdom_call": "Passer domesticus",
    "Petpet_song": "Petronia petronia",
    "Ptehey_song": "Pteronemobius heydenii",
    "Sylmel_call": "Curruca melanocephala",
    "Turphi_song": "Turdus philomelos",
}
SYSTEMS = {
    "best": lambda options: sed.make_detector(),
    "yamnet": lambda options: sed.make_detector(pretrained="yamnet"),
    "birdnet": lambda options: sed.make_detector(pretrained=options.birdnet),
    "birdnet_probe": lambda options: peers.embedding_probe(options.birdnet),
    "birdnet_classifier": None,  # needs no training
}


def resampled(rate):
    return lambda samples, original: sed.Recording(soxr.resample(samples, original, rate).T, rate)


def through_rate(samples, rate):
    return sed.Recording(soxr.resample(soxr.resample(samples, rate, 32_000), 32_000, rate), rate)


def encoded(container, codec, bit_rate):
    def convert(samples, rate):
        import av

        file = io.BytesIO()
        with av.open(file, "w", container) as output:
            stream = output.add_stream(codec, rate, layout="mono", bit_rate=bit_rate)
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate, frame.pts = rate, 0
            output.mux([*stream.encode(frame), *stream.encode(None)])
        with av.open(io.BytesIO(file.getvalue())) as source:
            decoded = np.hstack([frame.to_ndarray()[0] for frame in source.decode(audio=0)])
        return sed.Recording(decoded[: len(samples)], rate)

    return convert


def after_dither(samples, rate):
    dither = np.random.default_rng(0).triangular(-1, 0, 1, round(LEAD_IN * rate)).round() / 32768
    return sed.Recording(np.r_[dither, samples], rate)


COPIES = {
    "Through 32 kHz": through_rate,
    "24 kHz": resampled(24_000),
    "22 kHz": resampled(22_050),
    "16 kHz": resampled(16_000),
    "MP3": encoded("mp3", "libmp3lame", 64_000),
    "M4A": encoded("ipod", "aac", 69_000),
    "After dither": after_dither,
}


def run_fold(name, with_absent, data, train, test, seed, options):
    """Return the detections in each kind of test audio."""
    is_test = data.absent_folds == int(data.groups[test[0]])
    audio = {"birds": data.data[test], "absent": data.absent[is_test], "elsewhere": data.elsewhere}
    if SYSTEMS[name] is None:
        arguments = options.birdnet, options.birdnet_labels, SPECIES
        found = {k: list(peers.birdnet_classifier(*arguments, v, 0.25)) for k, v in audio.items()}
        return found | {"ranked": list(peers.birdnet_classifier(*arguments, audio["birds"], 0.01))}
    if name == "birdnet_probe":  # it refuses a lower sample rate than it was trained on
        convert = resampled(44_100)
        audio["elsewhere"] = [convert(*soundfile.read(p, dtype="float32")) for p in data.elsewhere]
    extra = data.absent[~is_test] if with_absent else []
    model = for_run(SYSTEMS[name](options), seed, options)
    model.fit([*data.data[train], *extra], [*data.target[train], *[[]] * len(extra)])
    found = {kind: list(model.predict(paths)) for kind, paths in audio.items()}
    configured(model, memory=None)
    for kind in options.copies if name == "best" and not with_absent else ():
        copies = [COPIES[kind](*soundfile.read(p, dtype="float32")) for p in audio["birds"]]
        found[kind] = list(model.predict(copies))
    found["ranked"] = list(
        model.set_params(**{f"{model.steps[-1][0]}__threshold": LOW_THRESHOLD}).predict(
            audio["birds"]
        )
    )
    return found


def score(data, folds):
    """Return the scores of one seed, pooled over the folds."""
    found = defaultdict(list)
    for fold in folds:
        for kind, events in fold.items():
            found[kind] += events
    y_true = [events for _, test in data.splits for events in data.target[test]]
    numbers = [int(data.groups[test[0]]) for _, test in data.splits]
    absent = [path for k in numbers for path in data.absent[data.absent_folds == k]]
    delayed_truth = [[(e.onset + LEAD_IN, e.offset + LEAD_IN, e.label) for e in t] for t in y_true]

    def alarms(kind, paths):
        durations = [soundfile.info(path).duration for path in paths]
        return false_alarms_per_hour([[]] * len(paths), found[kind], durations=durations)

    def f1(truth, events):
        return segment_f1_score(truth, events, segment=data.segment)

    return {
        "F1": f1(y_true, found["birds"]),
        "Open F1": f1(y_true + [[]] * len(absent), found["birds"] + found["absent"]),
        "AP": average_precision(y_true, found["ranked"]),
        "Alarms an hour: absent": alarms("absent", absent),
        "elsewhere": alarms("elsewhere", data.elsewhere * len(folds)),
        **{
            kind: f1(delayed_truth if kind == "After dither" else y_true, found[kind])
            for kind in COPIES
            if kind in found
        },
    }


def main():
    arguments = parser(__doc__, "birds", "absent", "elsewhere")
    arguments.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["best"])
    arguments.add_argument("--birdnet", type=Path, help="BirdNET 2.4's TFLite file")
    arguments.add_argument("--birdnet-labels", type=Path, help="and its list of species")
    arguments.add_argument("--copies", nargs="*", choices=COPIES, default=list(COPIES))
    arguments.add_argument(
        "--absent-in-training", nargs="+", choices=["no", "yes"], default=["no", "yes"]
    )
    add_training_options(arguments)
    options = arguments.parse_args()
    data = load("birds", options.birds, folds=options.folds)
    table = pd.read_csv(options.absent / "folds.tsv", sep="\t")
    data.absent = np.array(
        [str(options.absent / "audio" / name) for name in table.filename], object
    )
    data.absent_folds = table.fold.to_numpy()
    data.elsewhere = sorted(map(str, options.elsewhere.iterdir()))
    print_hardware()
    for name in options.systems:
        for answer in options.absent_in_training if SYSTEMS[name] else ["no"]:
            with_absent = answer == "yes"
            seeds = options.seeds if "birdnet_" not in name else [0]  # the peers aren't random
            results = Parallel(options.jobs)(
                delayed(run_fold)(name, with_absent, data, *split, seed, options)
                for seed in seeds
                for split in data.splits
            )
            count = len(data.splits)
            scores = pd.DataFrame(
                score(data, results[first : first + count])
                for first in range(0, len(results), count)
            )
            print_header("System", *scores, "Open F1 by seed")
            title = name + ", trained with the absent clips" * with_absent
            print_row(title, *map(slashed, scores.mean()), slashed(scores["Open F1"]))
            print()


if __name__ == "__main__":
    main()
