"""Running a saved model over many recordings."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .._audio import find_audio, open_audio
from .._core import Events
from .._utils import check_choice, progress
from ..exceptions import InputError, MissingFileError
from ..io import write_event_table, write_events
from ..io._dcase import DCASE_FORMATS, class_number
from ..io._write import TABLE_FORMATS, resolve_format
from ._console import counted, note, say
from ._data import files_for, full_format, refuse_overwrite
from ._journal import Journal
from ._pictures import Pictures

_SUFFIXES = {
    "csv": ".csv",
    "tsv": ".tsv",
    "raven": ".Table.1.selections.txt",
    "audacity": ".txt",
    "tut": ".ann",
    **dict.fromkeys(DCASE_FORMATS, ".csv"),
}


def run(
    model_path: Path,
    inputs: list[Path],
    output: Path,
    format: str | None,
    settings: list[str] | None,
    classes: list[str] | None,
    plot: Path | None,
    resume: bool,
    overwrite: bool,
) -> bool:
    """Detect, write and draw. Return whether every recording could be read."""
    recordings = _recordings(inputs)
    target = _Target(output, full_format(format), recordings, classes)
    if not model_path.is_file():
        raise MissingFileError(f"{model_path} is not a file. The model comes before the audio.")
    key = hashlib.sha256(model_path.read_bytes() + repr(settings).encode()).hexdigest()
    journal = Journal(output, key, resume=resume)
    pictures = Pictures(plot, list(recordings), overwrite=True)

    def guard(*paths: Path) -> None:
        refuse_overwrite([path for path in paths if not journal.wrote(path)], overwrite)

    guard(*{*target.paths.values(), *pictures.paths.values()})

    from ._models import load_for_prediction

    model = load_for_prediction(model_path, settings)
    target.check_model(model[-1])
    try:
        found = _detect_all(model, recordings, journal)
    except KeyboardInterrupt:
        note("Finished recordings are kept. Repeat the same command to go on.")
        raise
    for path, write in target.writers(found):
        guard(path)  # again, since the run may have taken hours
        write()
        journal.mark_written(path)
    for name in progress(pictures.chosen(found), "drawing"):
        scores = model.predict_proba([recordings[name]])[0]
        pictures.draw(name, recordings[name], None, found[name], scores)
        journal.mark_written(pictures.paths[name])

    if found:
        events = counted(sum(map(len, found.values())), "event")
        say(f"Wrote {events} from {counted(len(found), 'recording')} to {output}.")
    if skipped := len(recordings) - len(found):
        note(
            f"Skipped {counted(skipped, 'recording')}. Repeat the command to try only those again."
        )
    else:
        journal.finish()
    return not skipped


def _detect_all(model: Any, recordings: dict[str, Path], journal: Journal) -> dict[str, Events]:
    found = {name: journal.recall(path) for name, path in recordings.items()}
    remaining = [name for name, events in found.items() if events is None]
    if len(remaining) < len(found):
        note(f"Resuming: {len(found) - len(remaining)} of {len(found)} recordings are done.")
    for name in progress(remaining, "detecting"):
        try:
            found[name] = events = model.predict([recordings[name]])[0]
        except InputError as error:
            note(f"Skipped: {error}")
        else:
            journal.remember(recordings[name], events)
    return {name: events for name, events in found.items() if events is not None}


def _recordings(inputs: list[Path]) -> dict[str, Path]:
    """Name each recording by its path below the folder that holds all the inputs."""
    for path in inputs:
        if not path.exists():
            raise MissingFileError(f"{path} doesn't exist. Check the path.")
    root = os.path.commonpath([os.path.abspath(p if p.is_dir() else p.parent) for p in inputs])
    paths = [file for path in inputs for file in (find_audio(path) if path.is_dir() else [path])]
    if not paths:
        raise InputError(f"{inputs[0]} holds no audio files (WAV, FLAC, OGG, MP3 or AIFF).")
    return {Path(os.path.relpath(path, root)).as_posix(): path for path in paths}


class _Target:
    """The output: one table, or a file for each recording."""

    def __init__(
        self, output: Path, format: str | None, recordings: dict[str, Path], classes: Any
    ) -> None:
        self.recordings, self.classes = recordings, classes
        is_file = output.suffix.lower() in (".csv", ".tsv", ".txt", ".ann") and not output.is_dir()
        if not is_file and format is None:
            raise InputError(
                f"For one table, end {output} in .csv or .tsv. For a folder with a file for each "
                "recording, add --format raven, audacity or dcase."
            )
        self.format = resolve_format(output, format, "tsv")
        check_choice(self.format, "--format", _SUFFIXES)
        self.is_table = is_file and (self.format in ("csv", "tsv") or len(recordings) > 1)
        if self.is_table and self.format not in TABLE_FORMATS:
            raise InputError(f"A {self.format} file holds one recording. Make --output a folder.")
        if is_file:
            self.paths = dict.fromkeys(recordings, output)
        else:
            self.paths = files_for(list(recordings), output, _SUFFIXES[self.format])

    def check_model(self, detector: Any) -> None:
        if self.format in DCASE_FORMATS:
            if not detector._localizes:
                raise InputError("DCASE files hold directions, and this model finds none.")
            for label in detector.classes_:
                class_number(label, self.classes, "--format dcase")

    def writers(self, found: dict[str, Events]) -> Iterator[tuple[Path, Callable[[], None]]]:
        headers = {name: open_audio(self.recordings[name]) for name in found}
        if self.is_table and found:
            path = next(iter(self.paths.values()))
            durations = {name: audio.duration for name, audio in headers.items()}
            top = min(audio.sample_rate for audio in headers.values()) / 2
            options: dict[str, Any] = {"durations": durations, "max_frequency": top}
            yield path, partial(write_event_table, found, path, self.format, **options)
            return
        for name, events in found.items():
            options = {"classes": self.classes, "max_frequency": headers[name].sample_rate / 2}
            yield (
                self.paths[name],
                partial(write_events, events, self.paths[name], self.format, **options),
            )
