"""One run of ``search``: fitting to the examples, ranking the matches, and writing the table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from ..._audio import Audio, open_audio
from ..._core import Event, Events, FrameScores, Label, sorted_labels
from ..._utils import progress
from ...detectors import SimilarityDetector
from ...exceptions import InputError
from ...features import AdaptiveBands, Featurizer, download_folder, window_embedding
from ...io import resolve_format, write_rows
from ...survey import find_recordings, spell_paths
from .._console import counted, note, say
from .._data import refuse_overwrite
from .._settings import apply_settings
from ._query import Query, read_examples, read_judged

_LOWEST_SCORE = 0.05
_SHORTEST_HOP = 0.48  # seconds between embeddings; more of them would only fill the disk
_SAMPLE_FILES, _SAMPLE_SECONDS = 50, 1800  # from which the usual sound is measured
_COLUMNS = [
    "filename",
    "onset",
    "offset",
    "event_label",
    "score",
    "low_frequency",
    "high_frequency",
]


class SearchOptions(NamedTuple):
    pretrained: str | None
    top: int
    cache: Path | None
    settings: list[str] | None
    overwrite: bool


class Match(NamedTuple):
    score: float
    name: str
    event: Event


def run(query: Query, folder: Path, output: Path, options: SearchOptions) -> bool:
    """Search and write. Return whether every recording was searched."""
    if (format := resolve_format(output, None, "tsv")) not in ("csv", "tsv"):
        raise InputError(f"The matches are a .csv or .tsv table, which {output} isn't.")
    if output.resolve() in [p.resolve() for p in (query.verdicts, query.annotations) if p]:
        raise InputError(f"{output} holds your labels. Choose another name for the matches.")
    refuse_overwrite([output], options.overwrite)
    known = read_examples(query)
    paths = find_recordings([folder])
    classes = sorted_labels(label for events in known.values() for label in events.labels)
    judged = read_judged(query.verdicts, folder, classes) if query.verdicts else {}
    for path, events in judged.items():
        marked = known.get(path, Events(reviewed=[]))
        spans = [*(marked.reviewed or ()), *(events.reviewed or ())]
        known[path] = Events([*marked, *events], reviewed=spans, tags=marked.tags)

    fit = _fit_templates if options.pretrained is None else _fit_neighbours
    model = fit(known, [*paths.values()], options)
    ranking, n_searched = Ranking(model[-1], options.top), 0
    for name, scores in _scores(model, paths):
        ranking.add(name, scores, judged.get(paths[name].resolve()) if judged else None)
        n_searched += 1
    if not n_searched:
        raise InputError(f"No recording in {folder} could be searched.")

    matches, spellings = ranking.matches(), spell_paths(paths)
    rows = [
        [spellings[name], e.onset, e.offset, e.label, score, e.low_frequency, e.high_frequency]
        for score, name, e in matches
    ]
    write_rows([_COLUMNS, *rows], output, format)
    best = f"; the best scores {matches[0].score:.2f}" if matches else ""
    count = f"{len(matches)} match{'es' * (len(matches) != 1)}"
    say(f"Wrote {count} from {counted(n_searched, 'recording')} to {output}{best}.")
    return n_searched == len(paths)


class Ranking:
    """Keeps the best matches of each class, in memory that doesn't grow with the recordings."""

    def __init__(self, detector: SimilarityDetector, top: int) -> None:
        self._detector, self._top = detector, top
        self._lowest = {label: each.threshold for label, each in detector.decoding_.items()}
        self._best: dict[Label, list[Match]] = {label: [] for label in self._lowest}

    def add(self, name: str, scores: FrameScores, judged: Events | None) -> None:
        """Take a recording's matches, except those that have a verdict already."""
        if (scores.values.max(axis=0) <= [self._lowest[c] for c in scores.classes]).all():
            return
        for event in self._detector.decode(scores):
            if judged is None or not _is_judged(event, judged):
                self._best[event.label].append(Match(event.score or 0, name, event))
        for label, matches in self._best.items():
            matches.sort(key=lambda match: -match.score)
            del matches[self._top :]
            # Describing faint events takes most of the time. Without an edge level, though, the
            # threshold would also move the edges.
            if len(matches) == self._top and self._detector.decoding_[label].edge_level:
                self._lowest[label] = matches[-1].score
        self._detector.threshold = dict(self._lowest)

    def matches(self) -> list[Match]:
        return sorted((m for best in self._best.values() for m in best), key=lambda m: -m.score)


def _is_judged(event: Event, judged: Events) -> bool:
    start, stop = judged.known(event.label).T
    shared = np.minimum(stop, event.offset) - np.maximum(start, event.onset)
    return bool((shared > np.minimum(stop - start, event.duration) / 2).any())


def _fit_templates(
    known: Mapping[Path, Events], paths: list[Path], options: SearchOptions
) -> Pipeline:
    features, X = AdaptiveBands(memory=options.cache), [open_audio(path) for path in known]
    # Bands that most of the recordings lack would match nothing.
    usual = median_low(audio.sample_rate for audio in _sample(paths) or X)
    if usual < max(audio.sample_rate for audio in X):
        features.set_params(sample_rate=usual)
    return _pipeline(features, options).fit(X, [*known.values()])


def _fit_neighbours(
    known: Mapping[Path, Events], paths: list[Path], options: SearchOptions
) -> Pipeline:
    cache = options.cache or download_folder().with_name("search")
    features = window_embedding(str(options.pretrained), "--pretrained").set_params(memory=cache)
    model, X = _pipeline(features, options), [open_audio(path) for path in known]
    recipe = features.fit(X).recipe_
    note(f"Embeddings are kept in {features.memory}, so the next search of these is quick.")
    if features.hop_duration is None and recipe.frame_rate > 1 / _SHORTEST_HOP:
        features.set_params(hop_duration=min(_SHORTEST_HOP, recipe.window / recipe.sample_rate))
        features.fit(X)
    rows = list(features.transform(X))
    for audio in progress(_sample(paths), "sampling"):
        if Path(audio.name).resolve() not in known:
            with suppress(InputError):  # it is reported when it is searched
                rows.extend(features.transform([audio]))
    model[-1].fit(rows, [*known.values(), *[None] * (len(rows) - len(known))])
    return model


def _pipeline(features: Featurizer, options: SearchOptions) -> Pipeline:
    detector = SimilarityDetector(threshold=_LOWEST_SCORE, verbose=0)
    model = Pipeline([("features", features), ("detector", detector)])
    apply_settings(model, options.settings)
    return model


def _sample(paths: list[Path]) -> list[Audio]:
    """Return some readable recordings from all over the folder."""
    sample: list[Audio] = []
    for index in np.random.default_rng(0).permutation(len(paths))[:_SAMPLE_FILES]:
        with suppress(InputError):
            if sum(audio.duration for audio in sample) < _SAMPLE_SECONDS:
                sample.append(open_audio(paths[index]))
    return sample


def _scores(model: Pipeline, paths: Mapping[str, Path]) -> Iterator[tuple[str, FrameScores]]:
    for name, path in progress(paths.items(), "searching", total=len(paths)):
        try:
            yield name, model[-1].predict_proba(model[0].transform([path]))[0]
        except InputError as error:
            note(f"Skipped: {error}")
