"""Where the detections go: one table, or a file for each recording."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from ..._core import FIELDS, Event, Label
from ..._utils import check_choice
from ...exceptions import InputError
from ...io import WRITTEN, class_number, resolve_format, write_event_table, write_events
from ...survey import Clock, spell_path, spell_paths
from .._data import files_for
from .._threshold_table import DETECTED_WITH
from ._task import Result

_FILE_SUFFIXES = {"." + format.suffix.rpartition(".")[2].lower() for format in WRITTEN.values()}
_PLAIN = ("csv", "tsv", "desed")
_LOCATION = ("azimuth", "elevation", "track", "trajectory", "distance")


class Output:
    def __init__(
        self,
        path: Path,
        format: str | None,
        recordings: dict[str, Path],
        classes: Sequence[Label] | None,
    ) -> None:
        self.path, self.recordings, self.classes = path, recordings, classes
        is_file = path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir()
        if not is_file and format is None:
            raise InputError(
                f"For one table, end {path} in .csv or .tsv. For a folder with a file for each "
                "recording, add --format raven, audacity or dcase."
            )
        self.format = resolve_format(path, format, "tsv")
        check_choice(self.format, "--format", WRITTEN)
        self.is_folder = not is_file
        self.detected_with = ""  # the model and its settings, which `thresholds` passes on
        self.is_table = is_file and (self.format in _PLAIN or len(recordings) > 1)
        if self.is_table and not WRITTEN[self.format].holds_many:
            raise InputError(f"A {self.format} file holds one recording. Make --output a folder.")
        if is_file:
            self.paths = dict.fromkeys(recordings, path)
        else:
            self.paths = files_for(list(recordings), path, WRITTEN[self.format].suffix)

    @property
    def needs_directions(self) -> bool:
        return self.format.startswith("dcase")

    @property
    def has_extra_columns(self) -> bool:
        return self.format in (*_PLAIN, "raven")

    def check_labels(self, labels: list[Label]) -> None:
        for label in labels if WRITTEN[self.format].numbers_classes else []:
            class_number(label, self.classes, "--format dcase")

    def files(self, found: Mapping[str, Result]) -> dict[Path, dict[str, Result]]:
        """Return the results that go into each file."""
        files: dict[Path, dict[str, Result]] = {}
        for name, result in found.items():
            files.setdefault(self.paths[name], {})[name] = result
        return files

    def write(
        self, path: Path, found: dict[str, Result], clocks: Mapping[str, Clock], localizes: bool
    ) -> None:
        """The columns depend only on the format, and on whether the model localizes."""
        names = {spelling: name for name, spelling in spell_paths(found).items()}
        results = {spelling: found[name] for spelling, name in names.items()}

        def clock_time(name: str, event: Event) -> str | None:
            clock = clocks.get(names[name])
            return clock.at(event.onset).isoformat(timespec="milliseconds") if clock else None

        columns: dict[str, Callable[[str, Event], str | None]] = {}
        if self.format == "raven":
            full = {text: os.path.abspath(self.recordings[name]) for text, name in names.items()}
            columns["Begin Path"] = lambda name, _: spell_path(full[name])
        if self.has_extra_columns:
            columns["clock_time"] = clock_time
            columns |= _channel_column(found.values(), is_raven=self.format == "raven")
            columns[DETECTED_WITH] = lambda *_: self.detected_with
        top = min(result.sample_rate for result in found.values()) / 2
        if self.is_table or columns:
            write_event_table(
                {name: result.events for name, result in results.items()},
                path,
                self.format,
                durations={name: result.duration for name, result in results.items()},
                fields=[name for name in FIELDS[3:] if localizes or name not in _LOCATION],
                columns=columns,
                max_frequency=top,
            )
        else:
            (result,) = found.values()
            write_events(result.events, path, self.format, classes=self.classes, max_frequency=top)


def _channel_column(
    results: Collection[Result], *, is_raven: bool
) -> dict[str, Callable[[str, Event], str | None]]:
    """Return the column for a run with --channel. Raven counts its channels from 1."""
    if all(result.channels is None for result in results):
        return {}
    # By identity, since two channels may have equal events.
    numbers = {
        id(event): str(channel + is_raven)
        for result in results
        for event, channel in zip(result.events, result.channels or [], strict=True)
    }
    return {"Channel" if is_raven else "channel": lambda _, event: numbers[id(event)]}
