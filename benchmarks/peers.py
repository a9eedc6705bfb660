"""What people would use instead, built so that anyone can run it again."""

import numpy as np
import soundfile
import soxr
from scipy.special import expit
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


def embedding_probe(weights):
    """What BirdNET's users train: logistic regression on one embedding for each 3 s window."""
    classifier = LogisticRegression(C=0.01, max_iter=200)
    return make_pipeline(sed.ModelEmbedding(weights), sed.FrameClassifierDetector(classifier))


def birdnet_classifier(weights, labels, species, paths, threshold):
    """Return BirdNET's windows in which its own score for a species exceeds the threshold.

    `species` has the scientific name of each class. One that BirdNET doesn't know is never found.
    """
    from ai_edge_litert.interpreter import Interpreter

    network = Interpreter(str(weights), num_threads=1)
    network.allocate_tensors()
    source, sink = network.get_input_details()[0]["index"], network.get_output_details()[0]["index"]
    names = [line.partition("_")[0] for line in labels.read_text("utf-8").splitlines()]
    columns = {label: names.index(name) for label, name in species.items() if name in names}
    for path in paths:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        samples, events = soxr.resample(samples.mean(axis=1), rate, 48_000), []
        for start in range(0, len(samples), 144_000):
            window = samples[start : start + 144_000]
            network.set_tensor(source, np.pad(window, (0, 144_000 - len(window)))[None])
            network.invoke()
            scores, times = expit(network.get_tensor(sink)[0]), np.r_[0, len(window)] + start
            events += [
                sed.Event(*times / 48_000, label, score=scores[column])
                for label, column in columns.items()
                if scores[column] > threshold
            ]
        yield sed.Events(events)


def match_templates(X, y, paths):
    """Return the matches of the marked examples, by cross-correlation of spectrograms."""
    model = make_pipeline(sed.AdaptiveBands(), sed.SimilarityDetector(threshold=0.1))
    return model.fit(X, list(y)).predict(paths)
