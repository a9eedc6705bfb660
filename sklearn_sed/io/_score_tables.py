"""Frame scores as sed_scores_eval keeps them: a table of onset, offset and classes a recording."""

from __future__ import annotations

import csv
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

import numpy as np

from .._core import FrameScores
from .._utils import PathLike, atomic_path, find_files
from ..exceptions import AnnotationError, InputError, MissingFileError
from ._cells import escape, is_time, to_number, to_seconds, unescape
from ._grid import Row, TextFile, at_row
from ._header import NAMES, find_header, keys, matching, named, scale_of
from ._names import NameIndex, is_audio_name
from ._spelling import name_key
from ._write import Name

_SUFFIXES = frozenset([".tsv", ".csv"])
_TIME_DECIMALS = 6  # as many as sed_scores_eval compares
_EVENT_COLUMNS = " ".join(
    ["label eventlabel class", *(NAMES[role] for role in NAMES if role not in ("onset", "offset"))]
)
_ROW_NUMBERS = ("", "unnamed0", "index")  # a column that pandas or R adds


def write_score_tables(scores: Mapping[Name, FrameScores], folder: PathLike) -> None:
    """Write each recording's frame scores as a table that sed_scores_eval reads.

    A table has the columns ``onset`` and ``offset``, and one for each class. That of ``a.wav`` is
    ``a.tsv``. Recordings from several folders keep the subfolders in which they differ.

    Parameters
    ----------
    scores : dict of FrameScores by file name
        Raw ones from ``predict_proba``, or what a detector's ``postprocess`` makes of those.
    folder : path
    """
    if not isinstance(scores, Mapping) or not all(
        isinstance(item, FrameScores) for item in scores.values()
    ):
        raise InputError(
            "scores must be {filename: FrameScores}, such as dict(zip(X, model.predict_proba(X)))."
        )
    for path, item in zip(_table_names(map(str, scores)), scores.values(), strict=True):
        write_score_table(item, Path(folder, path))


def _table_names(recordings: Iterable[str]) -> list[str]:
    paths = [PurePath(os.path.abspath(name)) for name in recordings]
    root = os.path.commonpath([path.parent for path in paths]) if paths else ""
    stems = [path.with_suffix("") if is_audio_name(path.name) else path for path in paths]
    names = [f"{stem.relative_to(root)}.tsv" for stem in stems]
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise InputError(f"{count} recordings would share the table {name}. Rename them.")
    return names


def write_score_table(scores: FrameScores, path: PathLike) -> None:
    edges = scores.frame_edges().round(_TIME_DECIMALS)
    rows = np.column_stack([edges[:-1], edges[1:], scores.values])[np.diff(edges) > 0]
    # Nine digits keep every float32, and so the order of the scores, on which PSDS depends.
    formats = [f"%.{_TIME_DECIMALS}f"] * 2 + ["%.9g"] * len(scores.classes)
    header = ["onset", "offset", *map(escape, scores.classes)]
    with atomic_path(path) as temporary, open(temporary, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(header)
        np.savetxt(file, rows, formats, delimiter="\t")


def read_score_tables(
    folder: PathLike, filenames: Iterable[PathLike] | None = None
) -> dict[str, FrameScores]:
    """Read frame scores from tables such as sed_scores_eval and the DCASE baselines write.

    Parameters
    ----------
    folder : path
        The tables, in and below it; or one table. Their frames may differ in length.
    filenames : list of paths, optional
        The recordings to read the tables of, such as the keys of a reference. By default all the
        tables are read, and named without their extension.

    Returns
    -------
    dict of FrameScores by file name
    """
    if not (paths := _find_tables(Path(folder).expanduser())):
        raise MissingFileError(f"{folder} holds no .tsv tables of scores. Check the path.")
    if filenames is not None:
        paths = _tables_of(list(map(str, filenames)), paths, folder)
    tables = {name: _read_table(path) for name, path in paths.items()}
    first = next(iter(tables), "")
    for name, table in tables.items():
        if odd := set(table.classes) ^ set(tables[first].classes):
            raise AnnotationError(
                f"Only one of {paths[first]} and {paths[name]} has a column {min(odd)!r}. All "
                "tables of scores need the same classes."
            )
    return tables


def holds_score_tables(folder: Path) -> bool:
    """Whether a file, or the first of a folder, lists frames with scores and not events."""
    path = next(iter(_find_tables(folder).values()), None)
    return path is not None and TextFile(path).shows(_lists_frames)


def _lists_frames(rows: list[Row]) -> bool:
    start = _find_header(rows)
    if start is None or named(rows[start], _EVENT_COLUMNS) or len(rows[start].cells) < 3:
        return False
    body = rows[start + 1 : start + 3]
    if not body or not all(is_time(cell) for row in body for cell in row.cells):
        return False
    onset, offset = (matching(rows[start], role)[0] for role in ("onset", "offset"))
    onsets, offsets = ([row.get(column) for row in body] for column in (onset, offset))
    # The first frame begins at 0, and the second where the first ends.
    pairs = zip(onsets, ["0", *offsets], strict=False)
    return all(a and b and to_seconds(a, "onset") == to_seconds(b, "offset") for a, b in pairs)


def _find_header(rows: list[Row]) -> int | None:
    return find_header(rows, NAMES["onset"], NAMES["offset"])


def _find_tables(place: Path) -> dict[str, Path]:
    if place.is_file():
        return {place.stem: place}
    paths = find_files(place, _SUFFIXES)  # sorted, so a.tsv wins over a.csv
    return {path.relative_to(place).with_suffix("").as_posix(): path for path in paths}


def _tables_of(names: list[str], paths: dict[str, Path], folder: PathLike) -> dict[str, Path]:
    index = NameIndex(list(paths))
    found = {name: index.find(name, str(folder)) for name in names}
    if missing := [name for name, position in found.items() if position is None]:
        raise MissingFileError(
            f"{folder} has no scores for {len(missing)} recording(s), such as {missing[0]}."
        )
    return {name: paths[index.names[i]] for name, i in found.items() if i is not None}


def _read_table(path: Path) -> FrameScores:
    rows = TextFile(path).rows(lambda rows: _find_header(rows) is not None)
    start = _find_header(rows)
    if start is None or start + 1 == len(rows):
        raise AnnotationError(
            f"{path} is not a table of scores. That has the header onset, offset and a name for "
            "each class, and then a row for each frame."
        )
    header, body = rows[start], rows[start + 1 :]
    times = [matching(header, role)[0] for role in ("onset", "offset")]
    first = int(keys(header)[0] in _ROW_NUMBERS)
    columns = [i for i in range(first, len(header.cells)) if i not in times]
    classes = [unescape(header.cells[i]) for i in columns]
    with at_row(path, header):
        units = [scale_of(header.cells[i], "onset") for i in times]
        if not all(classes) or len(set(map(name_key, classes))) < max(1, len(classes)):
            raise InputError(f"each class needs a column with its own name, got {classes!r:.200}.")
    numbers = np.array([_numbers(path, row, header, times) for row in body])
    order = np.argsort(numbers[:, times[0]], kind="stable")
    spans, values = numbers[order][:, times] * units, numbers[order][:, columns]
    _check_frames(path, [body[i] for i in order], spans, values)
    edges = np.maximum.accumulate(np.append(spans[:, 0], spans[-1, 1]))
    inner = edges[1:-1] if len(edges) > 3 else edges  # the outer frames may be cut short
    rate = round((len(inner) - 1) / max(inner[-1] - inner[0], 1e-6), 6)
    return FrameScores(values, rate, tuple(classes), edges=edges)


def _numbers(path: Path, row: Row, header: Row, times: list[int]) -> list[float]:
    cells, names = row.cells, header.cells
    try:  # for speed, since a folder has millions of cells
        if len(cells) == len(names):
            return list(map(float, cells))
    except ValueError:
        pass
    with at_row(path, row):
        if len(cells) != len(names):
            raise InputError(f"it has {len(cells)} cells, but the header has {len(names)}.")
        return [
            (to_seconds if i in times else to_number)(cell, name)
            for i, (cell, name) in enumerate(zip(cells, names, strict=True))
        ]


def _check_frames(path: Path, rows: list[Row], spans: np.ndarray, values: np.ndarray) -> None:
    onset, offset = spans.T
    problems = {
        "a frame needs an onset of 0 or more, and an offset after it.": ~(
            (onset >= 0) & (offset >= onset) & np.isfinite(offset)
        ),
        "the frame doesn't begin where the one before it ends. Scores must cover all the time.": (
            np.append(False, np.abs(onset[1:] - offset[:-1]) > 10.0 ** (1 - _TIME_DECIMALS))
        ),
        "scores must lie between 0 and 1. If these are logits, apply a sigmoid.": ~(
            (values >= 0) & (values <= 1)
        ).all(axis=1),
    }
    for message, is_wrong in problems.items():
        if is_wrong.any():
            with at_row(path, rows[is_wrong.argmax()]):
                raise InputError(message)
