"""Writing verdicts to a CSV file that is a valid annotation table after every change."""

from __future__ import annotations

import codecs
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from .._utils import PathLike
from ..exceptions import InputError
from ._disk import LockedFile
from ._replaced import ReplacedVerdicts
from ._rows import to_rows, torn_end
from ._table import Entry, VerdictTable
from ._verdicts import Verdict


class VerdictFile:
    """A CSV file of verdicts that :func:`~sklearn_sed.io.read_event_table` reads at any moment.

    Opening it resumes it, and keeps other processes out until it is closed. It is a context
    manager, and iterates over its :class:`Verdict` objects, oldest first.

    Parameters
    ----------
    path : path
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(os.path.realpath(path))
        if self.path.suffix.lower() != ".csv":
            raise InputError(f"Verdicts are a CSV table. Give {path} a name that ends in .csv.")
        self._file, self._table = LockedFile(self.path), VerdictTable()
        self._replaced = ReplacedVerdicts(self.path)
        self._removed_ids: set[str] = set()
        self.revision = 0  # rises whenever the file is read anew
        try:
            self.refresh()
        except BaseException:
            self.close()
            raise

    def add(
        self, verdict: Verdict, *, replaces: Verdict | None = None, audio_id: str | None = None
    ) -> None:
        """Save a verdict, replacing any earlier one on that detection, and sync the file.

        Parameters
        ----------
        verdict : Verdict
        replaces : Verdict, optional
            The earlier verdict, if it is a missed call or its times were rounded.
        audio_id : str, optional
            A hash of the audio, which tells apart recordings that have the same name.
        """
        self.refresh()
        rows = [row | {"audio_id": audio_id} if audio_id else row for row in to_rows(verdict)]
        if any("\n" in str(cell) for row in rows for cell in row.values()):
            raise InputError("A label or file name in a verdict can't hold a line break.")
        earlier = replaces or self._table.by_detection.get(verdict.subject)
        replaced = self._table.entries.get(earlier.id) if earlier else None
        entries = [*self._table.listings([verdict.filename]), Entry(verdict.id, rows, verdict)]
        if replaced and replaced.id != verdict.id:
            self._replaced.put(verdict.id, replaced)
        self._commit(entries, replaced and replaced.id)

    def undo(self, verdict: Verdict | None = None) -> Verdict | None:
        """Remove a verdict, by default the last. Return the one that it had replaced, if any."""
        self.refresh()
        verdict = verdict or next(reversed(self), None)
        if verdict is None or verdict.id not in self._table.verdicts:
            raise InputError(f"{self.path} holds no such verdict to undo.")
        earlier = self._replaced.get(verdict.id)
        self._commit([earlier] if earlier else [], verdict.id)
        return earlier.verdict if earlier else None

    def remove(self, verdict: Verdict) -> None:
        """Delete a verdict without bringing back one that it had replaced."""
        self.refresh()
        if verdict.id in self._table.verdicts:
            self._commit([], verdict.id)

    def list_recordings(self, filenames: Iterable[str], *, as_background: bool = False) -> None:
        """List recordings, so that training treats all but their verdicts as unknown.

        With `as_background`, it treats the rest as having no events.
        """
        self.refresh()
        if entries := self._table.listings(list(filenames), as_background):
            self._commit(entries, None)

    def refresh(self) -> None:
        """Read the file again if another program saved it, and rewrite it in the usual layout."""
        if not self._file.has_changed():
            return
        data = self._file.read()
        if torn := torn_end(data):
            os.truncate(self.path, len(data) - len(torn))
            warnings.warn(
                f"Dropped the unfinished last line of {self.path}: {torn!r:.300}", stacklevel=2
            )
        old = self._table
        new = VerdictTable.read(self.path) if data else VerdictTable(old.columns)
        # A spreadsheet may have saved an old copy. Repeat the removals and additions since then.
        for verdict_id in self._removed_ids & new.verdicts.keys():
            new.remove(verdict_id)
        lost = [old.entries[key] for key in old.verdicts if key not in new.verdicts]
        named = [str(entry.rows[0]["filename"]) for entry in [*new.entries.values(), *lost]]
        for entry in [*new.listings([*named, *old.listed]), *lost]:
            new.put(entry)
        if (text := new.text()) != self._file.read():
            self._file.replace(text)
        if lost:
            warnings.warn(
                f"{self.path} was saved without {len(lost)} verdicts; they are back.", stacklevel=2
            )
        self._file.mark_seen()
        self._table, self._has_bom = new, text.startswith(codecs.BOM_UTF8)
        self.revision += 1

    def get(self, verdict_id: str) -> Verdict | None:
        """Return the verdict with this id, if there is one."""
        return self._table.verdicts.get(verdict_id)

    def about(self, filename: str) -> list[Verdict]:
        """Return the verdicts on one recording."""
        return list(self._table.by_file.get(filename, {}).values())

    def audio_id(self, verdict: Verdict) -> str | None:
        """Return what was given to :meth:`add` with a verdict."""
        return str(self._table.entries[verdict.id].rows[0].get("audio_id", "")) or None

    @property
    def filenames(self) -> list[str]:
        """The recordings that the file names."""
        return list(self._table.listed)

    @property
    def labels(self) -> list[str]:
        """The classes of the confirmed calls."""
        return list(+self._table.labels)

    def close(self) -> None:
        """Let other processes open the file. There is nothing left to save."""
        self._file.close()

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self._table.verdicts.values())

    def __reversed__(self) -> Iterator[Verdict]:
        return reversed(self._table.verdicts.values())

    def __len__(self) -> int:
        return len(self._table.verdicts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _commit(self, entries: list[Entry], removed: str | None) -> None:
        """Add and remove entries with one write. If it fails, the table in memory is unchanged."""
        table = self._table
        lines = b"".join(map(table.encode, entries))
        if removed is None and (self._has_bom or lines.isascii()):
            self._file.append(lines)
        elif not entries and removed == next(reversed(table.lines)):
            self._file.shorten(len(table.lines[removed]))
        else:
            text = table.text(removed, lines)
            self._file.replace(text)
            self._has_bom = text.startswith(codecs.BOM_UTF8)
        if removed:
            table.remove(removed)
            self._removed_ids.add(removed)
        for entry in entries:
            table.put(entry)
            self._removed_ids.discard(entry.id)
