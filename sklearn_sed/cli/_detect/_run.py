"""One run of ``detect``, from checks through detection to files."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..._audio import one_channel, open_audio
from ..._core import Label
from ..._utils import progress
from ..._version import __version__
from ...exceptions import InputError, MissingFileError
from ...survey import Clock, ClockReader, find_recordings, recording_state, spell_path
from .._console import counted, note, say
from .._data import full_format, refuse_overwrite
from .._loading import parse_array
from .._pictures import Pictures
from .._published import Published
from .._threshold_table import describe_detection, model_digest, read_thresholds
from ._cluster import Cluster
from ._journal import Journal
from ._output import Output
from ._score_folders import SCORE_FORMAT, ScoreFolders
from ._task import Channel, ModelFile, Result, built_in_min_scores, classes_of, localizes
from ._workers import WorkerDied, Workers, count_workers, guess_seconds, make_batches


class DetectOptions(NamedTuple):
    format: str | None
    settings: list[str] | None
    weights: list[str] | None
    channel: str | None
    array: str | None
    classes: list[str] | None
    published: Published | None
    thresholds: Path | None
    recorder_timezone: str | None
    time_format: str | None
    clock: str | None
    plot: Path | None
    scores: Path | None
    raw_scores: Path | None
    jobs: int | None
    scheduler: str | None
    resume: bool
    overwrite: bool


def run(model: Path, inputs: list[Path], output: Path, options: DetectOptions) -> bool:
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
            for kind, folder in job.scores.folders.items():
                say(f"Wrote their {kind} frame scores to {folder}.")
        _note_dead_microphones(found)
        job.journal.compact(job.states.values())
        if skipped := len(job.recordings) - len(found):
            skipped_ones = counted(skipped, "recording")
            note(f"Skipped {skipped_ones}. Repeat the command to try only those again.")
    return not skipped


class _Run:
    def __init__(
        self, model: Path, inputs: list[Path], output: Path, options: DetectOptions
    ) -> None:
        """Check the arguments and the output, before any work is done."""
        self.options = options
        channel = _parse_channel(options.channel)
        if options.array is not None and channel is not None:
            raise InputError("Finding directions needs all channels. Leave out --channel.")
        positions = None if options.array is None else parse_array(options.array)
        self.recordings = find_recordings(inputs)
        self.output = Output(output, full_format(options.format), self.recordings, options.classes)
        if channel == "each" and not self.output.has_extra_columns:
            raise InputError(
                "--channel each needs a column for the channel: use csv, tsv or raven."
            )
        self.scores = ScoreFolders(
            {"postprocessed": options.scores, "raw": options.raw_scores},
            list(self.recordings),
            self.output.paths.values(),
        )
        if channel == "each" and self.scores.folders:
            raise InputError("A table of scores holds one channel. Give --channel its number.")
        if not (model.is_file() or options.published):
            raise MissingFileError(f"{model} is not a file. The model comes before the audio.")
        table = read_thresholds(options.thresholds) if options.thresholds else None
        self.thresholds = table
        settings = table.settings_for(model, options.settings) if table else options.settings
        self.model = ModelFile(
            model,
            tuple(settings or ()),
            tuple(options.weights or ()),
            channel,
            options.array,
            options.published,
            tuple(self.scores.folders),
        )
        self.output.detected_with = describe_detection(model, settings)
        self.clocks = ClockReader(options.time_format, options.clock, options.recorder_timezone)
        self.pictures = Pictures(options.plot, list(self.recordings), overwrite=True)
        self.states = {name: recording_state(path) for name, path in self.recordings.items()}
        self.workers = Workers(self.model, options.jobs)

        self.localizes = False
        self.searched: list[Label] = []  # the classes that can be in the output

        # Results are reused only if `detection` is the same, and files extended only if both are.
        detection = {
            "another model": model_digest(model),
            "other --set values": repr(_result_settings(settings)),
            "another --channel": repr(channel),
            "another --array": repr(positions),
            "another version of sklearn-sed": __version__,
        }
        if options.published:
            names = repr(options.published).encode()
            detection["other --classes or --labels"] = hashlib.sha256(names).hexdigest()
        writing = {
            "another --format": self.output.format,
            "other --classes": repr(options.classes),
            "other --thresholds": hashlib.sha256(repr(table and table.rows).encode()).hexdigest()[
                :24
            ],
            "other clock options": repr(self.clocks),
        }
        self.journal = Journal(
            output, self.output.format, detection, writing, resume=options.resume
        )
        self._refuse_mixing(self.output.path, self._other_files())
        for kind, folder in self.scores.folders.items():
            tables = self.scores.paths[kind]
            self._refuse_mixing(folder, self._earlier_files(folder, SCORE_FORMAT, tables.values()))
            for name, path in tables.items():
                self._guard(path, [self.states[name]])
        planned: dict[Path, set[str]] = {}
        for name, path in self.output.paths.items():
            planned.setdefault(path, set()).add(self.states[name])
        for path, states in planned.items():
            if not self._is_done(path, states):
                self._guard(path, states)
        everything = set(self.states.values())
        for path in dict.fromkeys(self.pictures.paths.values()):
            self._guard(path, everything)

    def close(self) -> None:
        self.journal.close()

    def detect(self) -> dict[str, Result]:
        found = {name: self._recall(name) for name in self.recordings}
        # A cluster's workers have another working directory.
        place = Path.absolute if self.options.scheduler else Path
        names = {place(self.recordings[name]): name for name in found if found[name] is None}
        if len(names) < len(found):
            note(
                f"{len(found) - len(names)} of {len(found)} recordings were done in an earlier run."
            )
        seconds = {path: guess_seconds(path) for path in names}
        batches = make_batches(seconds)
        self._start_workers(len(batches), sum(seconds.values()))
        with closing(self.workers), progress(None, "detecting", total=len(names)) as bar:
            lowest = self._check_model()
            shown: set[str] = set()
            for batch, outcome in self.workers.detect(batches):
                for path, result in zip(batch, outcome.results, strict=True):
                    if isinstance(result, str):
                        note(f"Skipped: {result}")
                    else:
                        name, state = names[path], self.states[names[path]]
                        self.scores.write(name, state, result.scores, self.journal)
                        found[name] = result._replace(scores=())
                        self.journal.remember(state, result)
                for warning in sorted(set(outcome.warnings) - shown):
                    note(f"Warning: {warning}")
                    shown.add(warning)
                bar.update(len(batch))
        return {name: result.above(lowest) for name, result in found.items() if result}

    def write(self, found: dict[str, Result]) -> dict[str, Result]:
        """Return the results that are in the output. One failing file doesn't stop the others."""
        files, written, clocks = self.output.files(found), {}, self._read_clocks(found)
        for path, results in files.items():
            states = dict.fromkeys(self.states[name] for name in results)
            try:
                if not self._is_done(path, states):
                    self._guard(path, states)  # again, since the run may have taken hours
                    self.output.write(path, results, clocks, self.localizes)
                    self.journal.mark_written(path, states)
            except (InputError, OSError) as error:
                if len(files) == 1:
                    raise
                note(f"Skipped: {path}: {error}")
            else:
                written.update(results)
        if written:
            self.journal.mark_searched(map(str, self.searched))
        if written and self.output.is_folder:
            self._remove_outdated(dict.fromkeys(self.states[name] for name in written))
        return written

    def draw(self, found: dict[str, Result]) -> None:
        events = {name: result.events for name, result in found.items()}
        for name in progress(self.pictures.chosen(events), "drawing"):
            path, states = self.pictures.paths[name], [self.states[name]]
            if self.options.overwrite or not self.journal.holds(path, states):
                audio = open_audio(self.recordings[name])
                if isinstance(self.model.channel, int):
                    audio = one_channel(audio, self.model.channel)
                scores = self.workers.loaded.predict_proba([audio])[0]
                self.pictures.draw(name, self.recordings[name], None, events[name], scores)
                self.journal.mark_written(path, states, "picture")

    def _recall(self, name: str) -> Result | None:
        """Return an earlier run's result, unless a table of scores is still to be written."""
        has_tables = self.scores.are_written(name, self.states[name], self.journal)
        return self.journal.recall(self.states[name]) if has_tables else None

    def _is_done(self, path: Path, states: Collection[str]) -> bool:
        """Whether the file of one recording is up to date. The user may have edited it since."""
        may_keep = self.output.is_folder and self.options.resume and not self.options.overwrite
        return may_keep and self.journal.holds(path, states)

    def _guard(self, path: Path, states: Collection[str]) -> None:
        """Refuse to replace a file without --overwrite, unless that only adds to it."""
        may_replace = self.options.overwrite
        if path.is_file() and not may_replace:
            if obstacle := self.journal.obstacle(path, states):
                raise InputError(
                    f"{path} {obstacle}. Choose another name, or add --overwrite to replace it."
                )
            may_replace = True
        refuse_overwrite([path], may_replace)

    def _other_files(self) -> list[Path]:
        return self._earlier_files(self.output.path, self.output.format, self.output.paths.values())

    def _earlier_files(self, folder: Path, format: str, paths: Iterable[Path]) -> list[Path]:
        """Return a folder's files of earlier runs, in one format, that aren't among `paths`."""
        folder, planned = folder.resolve(), {path.resolve() for path in set(paths)}
        return [
            path
            for path, earlier in self.journal.written.items()
            if earlier.format == format and path not in planned
            if path.is_relative_to(folder) and path.is_file()
        ]

    def _remove_outdated(self, done: Collection[str]) -> None:
        """Delete unedited files of earlier runs that would be counted with the new ones."""
        # Other inputs can give a recording another name, and so another file.
        outdated = [path for path in self._other_files() if not self.journal.obstacle(path, done)]
        if self.options.overwrite:  # another model's results for a recording that was skipped now
            outdated += filter(self.journal.is_outdated, self.output.paths.values())
        for path in outdated:
            path.unlink()

    def _refuse_mixing(self, folder: Path, others: list[Path]) -> None:
        for path in others:
            if difference := self.journal.difference(self.journal.written[path]):
                raise InputError(
                    f"{folder} holds results that were made with {difference}, and "
                    f"that this run wouldn't replace, such as {path.name}. Choose another folder."
                )

    def _read_clocks(self, found: Mapping[str, Result]) -> dict[str, Clock]:
        """Return the clocks that are beyond doubt, and warn of the others."""
        durations = {name: found[name].duration if name in found else 0 for name in self.recordings}
        infos = self.clocks.read(self.recordings, durations)
        if conflicts := [conflict for name in found if (conflict := infos[name].conflict)]:
            count = counted(len(conflicts), "recording")
            note(f"Warning: clock_time is left empty for {count}. {conflicts[0]} Add --overwrite.")
        clocks = {n: t.clock for n, t in infos.items() if n in found and t.clock and not t.conflict}
        _note_unknown_zones(clocks)
        return clocks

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
            built_in = self.workers.call(built_in_min_scores)
            self.localizes = self.workers.call(localizes)
            if self.output.needs_directions and not self.localizes:
                raise InputError(
                    "DCASE files hold directions, and this model finds none. Add --array."
                )
        except WorkerDied:
            raise InputError("A worker died while loading the model. Try --jobs 1.") from None
        self.output.check_labels(classes)
        lowest = self.thresholds.min_scores(classes) if self.thresholds else {}
        self.searched = [c for c in classes if math.inf not in (lowest.get(c), built_in.get(c))]
        if n_left_out := len(classes) - len(self.searched):
            self.output.detected_with += f" left_out={n_left_out}"
        return lowest


def _parse_channel(text: str | None) -> Channel:
    if text is None:
        return None
    if text.lower() == "each":
        return "each"
    if not re.fullmatch("[0-9]{1,4}", text):
        raise InputError(f"--channel takes a number, counted from 0, or each; got {text!r:.40}.")
    return int(text)


def _result_settings(settings: list[str] | None) -> list[tuple[str, str]]:
    """Return the settings that change results, whatever their order and spacing."""
    pairs = (setting.partition("=") for setting in settings or [])
    values = {name.strip(): value.strip() for name, _, value in pairs}
    return sorted(item for item in values.items() if item[0] != "device")


def _note_unknown_zones(clocks: Mapping[str, Clock]) -> None:
    unknown = [name for name, clock in clocks.items() if clock.start.tzinfo is None]
    if 0 < len(unknown) < len(clocks):
        note(
            f"Warning: the clock times of {counted(len(unknown), 'recording')}, such as "
            f"{spell_path(unknown[0])}, have no time zone, but the others do. Give it with "
            "--recorder-timezone."
        )


def _note_dead_microphones(found: Mapping[str, Result]) -> None:
    if dead := {name: result.dead_seconds for name, result in found.items() if result.dead_seconds}:
        note(
            f"Warning: {sum(dead.values()):,.0f} s of {counted(len(dead), 'recording')}, such as "
            f"{spell_path(next(iter(dead)))}, are a flat line, as from a dead microphone."
        )
