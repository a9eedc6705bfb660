"""One run of ``detect``, from checks through detection to files."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..._core import Label
from ..._utils import progress
from ..._version import __version__
from ...exceptions import InputError, MissingFileError
from ...survey import find_recordings, spell_path, to_zone
from .._console import counted, note, say
from .._data import full_format, refuse_overwrite
from .._pictures import Pictures
from ._cluster import Cluster
from ._journal import Journal, digest, state
from ._output import Output
from ._task import Model, Result, classes_of, localizes
from ._thresholds import for_classes, keep_above, read_thresholds
from ._workers import WorkerDied, Workers, count_workers, guess_seconds, make_batches


class Options(NamedTuple):
    format: str | None
    settings: list[str] | None
    weights: list[str] | None
    classes: list[str] | None
    thresholds: Path | None
    recorder_timezone: str | None
    plot: Path | None
    jobs: int | None
    scheduler: str | None
    resume: bool
    overwrite: bool


def run(model: Path, inputs: list[Path], output: Path, options: Options) -> bool:
    """Detect, write and draw. Return whether every recording was done."""
    with closing(_Run(model, inputs, output, options)) as job:
        try:
            found = job.detect()
        except KeyboardInterrupt:
            note("Finished recordings are kept. Repeat the same command to go on.")
            raise
        found = job.write(found)
        job.draw(found)
        if found:
            events = counted(sum(len(result.events) for result in found.values()), "event")
            say(f"Wrote {events} from {counted(len(found), 'recording')} to {output}.")
        _note_unknown_zones(found)
        if skipped := len(job.recordings) - len(found):
            skipped_ones = counted(skipped, "recording")
            note(f"Skipped {skipped_ones}. Repeat the command to try only those again.")
        else:
            job.journal.finish()
    return not skipped


class _Run:
    def __init__(self, model: Path, inputs: list[Path], output: Path, options: Options) -> None:
        """Refuse what can be refused before any work is done."""
        self.options = options
        self.model = Model(model, tuple(options.settings or ()), tuple(options.weights or ()))
        self.recordings = find_recordings(inputs)
        self.output = Output(output, full_format(options.format), self.recordings, options.classes)
        if not model.is_file():
            raise MissingFileError(f"{model} is not a file. The model comes before the audio.")
        self.thresholds = read_thresholds(options.thresholds) if options.thresholds else {}
        self.zone = to_zone(options.recorder_timezone, "recorder_timezone")
        self.pictures = Pictures(options.plot, list(self.recordings), overwrite=True)
        self.states = {name: state(path) for name, path in self.recordings.items()}
        self.workers = Workers(self.model, options.jobs)

        key = repr([digest(model), options.settings, __version__])
        sources = sorted(map(os.path.abspath, inputs))
        shape = [self.output.format, options.classes, self.thresholds, str(self.zone)]
        self.journal = Journal(output, key, repr([key, sources, shape]), resume=options.resume)
        everything = set(self.states.values())
        for path in dict.fromkeys([*self.output.paths.values(), *self.pictures.paths.values()]):
            self._guard(path, everything)

    def close(self) -> None:
        self.journal.close()

    def detect(self) -> dict[str, Result]:
        found = {name: self.journal.recall(self.states[name]) for name in self.recordings}
        # A cluster's workers have another working directory.
        place = Path.absolute if self.options.scheduler else Path
        names = {place(self.recordings[name]): name for name in found if found[name] is None}
        if len(names) < len(found):
            note(f"Resuming: {len(found) - len(names)} of {len(found)} recordings are done.")
        seconds = {path: guess_seconds(path) for path in names}
        batches = make_batches(seconds)
        self._start_workers(len(batches), sum(seconds.values()))
        with closing(self.workers), progress(None, "detecting", total=len(names)) as bar:
            lowest = self._check_model()
            said: set[str] = set()
            for batch, outcome in self.workers.detect(batches):
                for path, result in zip(batch, outcome.results, strict=True):
                    if isinstance(result, str):
                        note(f"Skipped: {result}")
                    else:
                        found[names[path]] = result
                        self.journal.remember(self.states[names[path]], result)
                for warning in sorted(set(outcome.warnings) - said):
                    note(f"Warning: {warning}")
                    said.add(warning)
                bar.update(len(batch))
        return {name: self._finish(result, lowest) for name, result in found.items() if result}

    def write(self, found: dict[str, Result]) -> dict[str, Result]:
        """Return what was written. One file that can't be doesn't hold up the others."""
        files, written = self.output.files(found), {}
        for path, results in files.items():
            states = dict.fromkeys(self.states[name] for name in results)
            try:
                self._guard(path, states)  # again, since the run may have taken hours
                self.output.write(path, results)
            except (InputError, OSError) as error:
                if len(files) == 1:
                    raise
                note(f"Skipped: {path}: {error}")
            else:
                self.journal.mark_written(path, states)
                written.update(results)
        return written

    def draw(self, found: dict[str, Result]) -> None:
        events = {name: result.events for name, result in found.items()}
        for name in progress(self.pictures.chosen(events), "drawing"):
            scores = self.workers.loaded.predict_proba([self.recordings[name]])[0]
            self.pictures.draw(name, self.recordings[name], None, events[name], scores)
            self.journal.mark_written(self.pictures.paths[name], [self.states[name]])

    def _guard(self, path: Path, states: Collection[str]) -> None:
        refuse_overwrite([path], self.options.overwrite or self.journal.may_replace(path, states))

    def _start_workers(self, n_batches: int, seconds: float) -> None:
        if self.options.scheduler:
            self.workers = Cluster(self.model, self.options.scheduler)
        elif (count := count_workers(self.options.jobs, n_batches, seconds)) > 1:
            from ._processes import Processes

            self.workers = Processes(self.model, count)

    def _check_model(self) -> dict[Label, float]:
        """Return the lowest score to keep for each class."""
        try:
            classes = self.workers.call(classes_of)
            if self.output.needs_directions and not self.workers.call(localizes):
                raise InputError("DCASE files hold directions, and this model finds none.")
        except WorkerDied:
            raise InputError("A worker died while loading the model. Try --jobs 1.") from None
        self.output.check_labels(classes)
        path = self.options.thresholds
        return for_classes(self.thresholds, classes, path) if path else {}

    def _finish(self, result: Result, lowest: dict[Label, float]) -> Result:
        clock = result.clock.assuming(self.zone) if result.clock else None
        return result._replace(events=keep_above(result.events, lowest), clock=clock)


def _note_unknown_zones(found: dict[str, Result]) -> None:
    unknown = {n: r.clock.start.tzinfo is None for n, r in found.items() if r.clock}
    if len(set(unknown.values())) > 1:
        example = spell_path(next(name for name in unknown if unknown[name]))
        note(
            f"Warning: the clock times of {counted(sum(unknown.values()), 'recording')}, such as "
            f"{example}, have no time zone, but the others do. Give it with --recorder-timezone."
        )
