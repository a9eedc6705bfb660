"""A tour on synthetic scenes."""

from __future__ import annotations

import tempfile

from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from ..datasets import make_soundscapes
from ..detectors import CRNNDetector, GMMEventDetector, make_detector
from ..features import MelBandEnergy, MFCCDelta
from ..metrics import sed_scorers, seld_scorers
from ._console import note, say, table

# Small enough for a laptop to train twenty of them in a minute or two.
_SMALL = {"filters": (8, 16, 32), "hidden_size": 32, "batch_size": 8, "learning_rate": 0.01}


def run(epochs: int) -> None:
    _compare_detectors(epochs)
    _search_transfer(epochs)
    say("These are small, briefly trained networks on synthetic sounds.")
    say("For your own recordings, see: sklearn-sed train --help")


def _compare_detectors(epochs: int) -> None:
    note("Cross-validating two detectors on four minutes of synthetic scenes.")
    scenes = make_soundscapes()
    network = CRNNDetector(max_epochs=epochs, random_state=0).set_params(**_SMALL)
    models = {
        "MFCC + GMM": make_pipeline(MFCCDelta(), GMMEventDetector(random_state=0)),
        "mel + CRNN": make_pipeline(MelBandEnergy(), network),
    }
    rows = []
    for name, model in models.items():
        scores = cross_validate(
            model,
            scenes.data,
            scenes.target,
            groups=scenes.groups,
            cv=GroupKFold(4),
            scoring=sed_scorers(),
            error_score="raise",
        )
        rows.append([name, -scores["test_neg_error_rate"].mean(), scores["test_f1"].mean()])
    say("Detection: which sounds, when (mean of four folds)")
    table(["model", "error rate", "F1"], rows)


def _search_transfer(epochs: int) -> None:
    note("Searching seven transfer conditions on a four-microphone array.")
    scenes = make_soundscapes(mic_positions="tetrahedral")
    grid = [
        {"detector__transfer_from": [None]},
        {
            "detector__transfer_from": ["sed", "sel"],
            "detector__transfer_modules": [("cnn",), ("bgru",), ("cnn", "bgru")],
        },
    ]
    with tempfile.TemporaryDirectory() as cache:
        model = make_detector(mic_positions="tetrahedral", memory=cache, random_state=0)
        model.set_params(features__bands__n_mels=32, features__array__n_mels=12)
        model["detector"].set_params(n_networks=1, max_epochs=epochs, **_SMALL)
        search = GridSearchCV(
            model, grid, scoring=seld_scorers(), refit=False, cv=GroupKFold(2), error_score="raise"
        )
        results = search.fit(scenes.data, scenes.target, groups=scenes.groups).cv_results_
    rows = []
    for index, params in enumerate(results["params"]):
        source, modules = (
            params["detector__transfer_from"],
            params.get("detector__transfer_modules", ()),
        )
        name = f"from {source.upper()}: {' + '.join(modules)}" if source else "no transfer"
        rows.append([name, *(abs(results[f"mean_test_{key}"][index]) for key in seld_scorers())])
    say("Localization and detection: also from where (mean of two folds)")
    table(["transfer", "error rate", "F1", "error (degrees)", "recall"], rows)
