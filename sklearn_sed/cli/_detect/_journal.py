"""What earlier runs detected and wrote, so that the next run does only the rest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Container, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TextIO

from ..._core import FIELDS, Event, Events
from ..._utils import atomic_path
from ...survey import journal_path, state_path
from ._task import Result


class Written(NamedTuple):
    """An output file as `detect` left it."""

    digest: str
    format: str
    choices: dict[str, str]  # all that decided its content, by the name that messages use
    recordings: list[str]


class Journal:
    """A file of JSON lines beside the output, appended to after each recording.

    `detection` holds all that decides a recording's events, and `writing` what else decides the
    output. A recording is known by its `recording_state`. `summarize` reads the lines that
    describe output files, and the one that lists the searched classes.
    """

    def __init__(
        self,
        output: Path,
        format: str,
        detection: Mapping[str, str],
        writing: Mapping[str, str],
        *,
        resume: bool,
    ) -> None:
        self.path = journal_path(output)
        self._format, self._choices = format, {**detection, **writing}
        self._key = hashlib.sha256(json.dumps(detection).encode()).hexdigest()[:24]
        self._results: dict[str, str] = {}  # as lines, which take less memory than events
        self.written: dict[Path, Written] = {}
        self._searched: list[str] = []  # that line, if there is one
        self._file: TextIO | None = None
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else []:
            try:
                record = json.loads(line)
                if "file" in record:
                    path = self.path.parent / record.pop("file")
                    self.written[path] = Written(**record)
                elif "searched" in record:
                    self._searched = [line.decode()]
                elif resume and record["key"] == self._key:
                    self._results[record["recording"]] = line.decode()
            except (ValueError, TypeError, LookupError):
                continue  # cut short by an interruption

    def recall(self, recording: str) -> Result | None:
        if recording not in self._results:
            return None
        rows, *audio = json.loads(self._results[recording])["result"]
        return Result(Events(Event(*row) for row in rows), *audio)

    def remember(self, recording: str, result: Result) -> None:
        rows = [[getattr(event, name) for name in FIELDS] for event in result.events]
        kept = [rows, *result[1:-1]]  # frame scores are too many
        line = json.dumps({"key": self._key, "recording": recording, "result": kept})
        self._results[recording] = line
        self._append(line)

    def mark_written(self, path: Path, recordings: Iterable[str], format: str = "") -> None:
        """`format` is for a file that is not in the output's, such as a picture."""
        path = path.resolve()
        self.written[path] = Written(
            digest(path), format or self._format, self._choices, list(recordings)
        )
        self._append(self._line(path))

    def mark_searched(self, classes: Iterable[str]) -> None:
        self._searched = [json.dumps({"searched": list(classes)})]
        self._append(*self._searched)

    def holds(self, path: Path, recordings: Collection[str]) -> bool:
        """Whether a file was written with these choices, for just these recordings."""
        earlier = self.written.get(path.resolve())
        if earlier is None or self.difference(earlier) or not path.is_file():
            return False
        return set(earlier.recordings) == set(recordings)

    def obstacle(self, path: Path, recordings: Container[str]) -> str | None:
        """Say what replacing a file with the results for these recordings would lose or mix."""
        if (earlier := self.written.get(path.resolve())) is None:
            return "exists"
        if difference := self.difference(earlier):
            return f"was made with {difference}"
        if missing := [state for state in earlier.recordings if state not in recordings]:
            name = state_path(missing[0])
            return f"has detections from {name}, which is changed, gone or not among the inputs"
        return None if earlier.digest == digest(path) else "was edited after detect wrote it"

    def is_outdated(self, path: Path) -> bool:
        """Whether a file is just as a run with other choices wrote it."""
        earlier = self.written.get(path.resolve())
        if earlier is None or not self.difference(earlier) or not path.is_file():
            return False
        return earlier.digest == digest(path)

    def difference(self, earlier: Written) -> str | None:
        """Name a choice in which an earlier run differed from this one."""
        names = (n for n, value in self._choices.items() if earlier.choices.get(n) != value)
        return next(names, None)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def compact(self, recordings: Iterable[str]) -> None:
        """Keep only these recordings, and those in the output files that still exist."""
        self.close()  # Windows can't replace an open file
        files = [path for path in self.written if path.exists()]
        needed = {*recordings, *(s for path in files for s in self.written[path].recordings)}
        lines = [line for state, line in self._results.items() if state in needed]
        if lines := lines + [self._line(path) for path in files] + self._searched:
            with atomic_path(self.path) as temporary:
                temporary.write_text("\n".join(lines), encoding="utf-8")

    def _line(self, path: Path) -> str:
        folder = self.path.parent
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        return json.dumps({"file": name.as_posix(), **self.written[path]._asdict()})

    def _append(self, line: str) -> None:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = open(self.path, "a", encoding="utf-8")  # noqa: SIM115
        self._file.write("\n" + line)
        self._file.flush()


def digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
