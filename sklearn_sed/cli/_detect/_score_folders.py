"""The folders of frame scores that ``--scores`` and ``--raw-scores`` ask for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..._core import FrameScores
from ...exceptions import InputError
from ...io import write_score_table
from .._data import files_for
from ._journal import Journal
from ._task import ScoreKind

SCORE_FORMAT = "scores"  # the journal's name for these files


class ScoreFolders:
    """A recording's tables are written as soon as it is done, since the journal has no scores."""

    def __init__(
        self,
        folders: Mapping[ScoreKind, Path | None],
        names: list[str],
        event_files: Iterable[Path],
    ) -> None:
        self.folders = {kind: folder for kind, folder in folders.items() if folder}
        self.paths = {
            kind: files_for(names, folder, ".tsv") for kind, folder in self.folders.items()
        }
        places = [folder.resolve() for folder in self.folders.values()]
        outputs = [*places, *(path.resolve() for path in set(event_files) if places)]
        for folder, place in zip(self.folders.values(), places, strict=True):
            if sum(output.is_relative_to(place) for output in outputs) > 1:
                raise InputError(
                    f"{folder} must hold one kind of score table and nothing else, or "
                    "sed_scores_eval can't read it. Give each output its own folder."
                )

    def files_of(self, name: str) -> list[Path]:
        return [paths[name] for paths in self.paths.values()]

    def are_written(self, name: str, state: str, journal: Journal) -> bool:
        return all(
            path.is_file() and not journal.obstacle(path, [state]) for path in self.files_of(name)
        )

    def write(self, name: str, state: str, scores: Iterable[FrameScores], journal: Journal) -> None:
        for path, table in zip(self.files_of(name), scores, strict=True):
            write_score_table(table, path)
            journal.mark_written(path, [state], SCORE_FORMAT)
