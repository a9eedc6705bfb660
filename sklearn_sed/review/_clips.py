"""Saving detections or verdicts as audio files."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Unpack

import numpy as np
import soundfile

from .._audio import Audio, open_audio, read_excerpts
from .._core import Label, sorted_labels
from .._utils import PathLike, UniqueNames, atomic_path, check_number, progress, safe_name, spelled
from ..exceptions import AudioError, InputError
from ..io import ReadArguments, write_rows
from ..survey import spell_path
from ._clip_sources import Clip, ClipSource, read_clips, select_clips
from ._inputs import find_recordings

if TYPE_CHECKING:
    import pandas as pd

INDEX = "index.csv"
# No column is called onset or offset, so that the index can't be mistaken for labels to train on.
_COLUMNS = (
    *("clip", "label", "verdict", "score", "recording", "event_from", "event_to"),
    *("clip_from", "clip_to", "low_frequency", "high_frequency", "problem"),
)
_FIT_16_BITS = ("PCM_S8", "PCM_U8", "PCM_16", "ULAW", "ALAW")
_BLOCK_VALUES = 2**22  # samples copied at once, over all channels
_MAX_WAV_VALUES = 10**9  # samples that surely fit into a WAV file's 4 GB

Row = dict[str, str | float | None]


def save_clips(
    detections: ClipSource,
    recordings: PathLike,
    output: PathLike,
    *,
    context: float = 1.0,
    labels: Sequence[Label] | Label | None = None,
    verdicts: Sequence[str] | str | None = None,
    min_score: float | None = None,
    limit: int | None = None,
    order: str = "best",
    **options: Unpack[ReadArguments],
) -> pd.DataFrame:
    """Save detections or verdicts as WAV files, in a folder for each class, with an index.

    The clips keep their recording's sample rate, channels and level.

    Parameters
    ----------
    detections : path, dict of Events by file name, or iterable of Verdict
        A path is a table of detections, a folder with a file for each recording, or a file of
        verdicts.
    recordings : path
        A folder, or one recording.
    output : path
        A new or empty folder, outside `recordings`.
    context : float, default=1.0
        Seconds to keep before and after each event, as far as the recording goes.
    labels : list of str or int, optional
        Save only these classes.
    verdicts : list of {"confirmed", "rejected", "skipped"}, optional
        Save only these. Accepted, adjusted, relabelled and added calls are confirmed.
    min_score : float, optional
        Save only what has at least this score.
    limit : int, optional
        The most clips in one folder.
    order : {"best", "uncertain", "spread", "time"}, default="best"
        Which clips `limit` keeps, as in :func:`order_queue`.
    **options
        `format`, `label_column`, `default_label` and `classes`, as in
        :func:`~sklearn_sed.io.read_events`.

    Returns
    -------
    DataFrame
        The index, which is also saved as ``index.csv``; see :doc:`/clips`. An event whose audio
        can't be read has no ``clip`` but a ``problem``, and causes a warning.
    """
    import pandas as pd

    check_number(context, spelled("context"))
    recordings, output = Path(recordings).expanduser(), Path(output).expanduser()
    _check_output(output, recordings)
    paths = find_recordings(recordings)
    clips = read_clips(detections, list(paths), **options)
    clips = select_clips(clips, labels, verdicts, min_score, limit, order)
    recording = functools.lru_cache(maxsize=1)(open_audio)  # the clips are sorted by recording
    # The first write also refuses a label that no table can hold, before any clip is saved.
    rows = [_describe(clip) | {"problem": "not saved: the run was cut short"} for clip in clips]
    _write_index(rows, output)
    try:
        planned = zip(rows, clips, _clip_names(clips), strict=True)
        for row, clip, name in progress(planned, "saving clips", total=len(clips)):
            try:
                start, stop = _save(recording(paths[clip.recording]), clip, context, output / name)
                row.update(clip=name, clip_from=start, clip_to=stop, problem=None)
            except InputError as error:
                row["problem"] = spell_path(str(error))
    finally:
        _write_index(rows, output)
    if problems := [row["problem"] for row in rows if row["problem"]]:
        warnings.warn(
            f"{len(problems)} of {len(rows)} clips could not be saved; {output / INDEX} says why. "
            f"The first: {problems[0]}",
            stacklevel=2,
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _check_output(output: Path, recordings: Path) -> None:
    if output.exists() and not (output.is_dir() and next(output.iterdir(), None) is None):
        raise InputError(f"{output} exists and is not an empty folder. Choose a new one.")
    if output.resolve().is_relative_to(recordings.resolve()):
        raise InputError(
            f"Clips in {output} would be mistaken for recordings, and counted twice. Set "
            f"{spelled('output')} to a folder outside {recordings.resolve()}."
        )


def _clip_names(clips: list[Clip]) -> Iterator[str]:
    """Yield each clip's path in the output folder. No two clips or classes share a name."""
    folder_names, file_names = UniqueNames(INDEX), UniqueNames()
    labels = sorted_labels(clip.event.label for clip in clips)
    labels.sort(
        key=lambda label: safe_name(str(label)) != str(label)
    )  # safe labels stay as they are
    folders = {label: folder_names.take(safe_name(str(label))) for label in labels}
    for clip in clips:
        recording = safe_name(str(PurePosixPath(clip.recording).with_suffix("")), keep_end=True)
        score = "" if clip.score is None else safe_name(f"{clip.score:.3f}_".replace("-", "m"))
        folder = PurePosixPath(clip.outcome or "", folders[clip.event.label])
        yield file_names.take(f"{folder}/{score}{recording}_{clip.event.onset:.3f}s", ".wav")


def _save(audio: Audio, clip: Clip, context: float, path: Path) -> tuple[float, float]:
    """Write one clip, and return the seconds at which it starts and stops in the recording."""
    event, rate = clip.event, audio.sample_rate
    if event.onset >= audio.duration:
        raise AudioError(
            f"{audio.name} ends at {audio.duration:.2f} s, before the event at {event.onset:.2f} s."
        )
    # Rounding first keeps a time such as 0.3 s from gaining a sample.
    first = math.floor(round(max(event.onset - context, 0) * rate, 3))
    last = math.ceil(round(min(event.offset + context, audio.duration) * rate, 3))
    first = min(first, audio.n_samples - 1)
    last = max(last, first + 1)
    try:
        with atomic_path(path) as temporary, open(temporary, "wb", buffering=0) as file:
            _copy_samples(audio, first, last, file.fileno())
    except soundfile.LibsndfileError as error:
        raise OSError(f"Can't write {path}: {error.error_string} Is the disk full?") from None
    return round(first / rate, 7), round(last / rate, 7)


def _copy_samples(audio: Audio, first: int, last: int, descriptor: int) -> None:
    subtype, step = _subtype(audio), _BLOCK_VALUES // audio.n_channels
    container = "WAV" if (last - first) * audio.n_channels <= _MAX_WAV_VALUES else "RF64"
    coding = audio.sample_rate, audio.n_channels, subtype
    with soundfile.SoundFile(descriptor, "w", *coding, format=container, closefd=False) as sound:
        for start in range(first, last, step):
            block = read_excerpts(audio, np.array([start]), min(step, last - start))[0].T
            # Writing integers avoids libsndfile's rounding of floats, so the samples stay exact.
            sound.write(block if subtype == "FLOAT" else (block * 2.0**31).astype(np.int32))


def _subtype(audio: Audio) -> str:
    """Return the smallest WAV coding that holds a recording's decoded samples unchanged."""
    with suppress(soundfile.LibsndfileError), open(str(audio.source), "rb") as file:
        subtype = soundfile.info(file).subtype
        return "PCM_16" if subtype in _FIT_16_BITS else "PCM_24" if subtype == "PCM_24" else "FLOAT"
    return "FLOAT"


def _describe(clip: Clip) -> Row:
    return {
        "label": clip.event.label,
        "verdict": clip.verdict,
        "score": clip.score,
        "recording": spell_path(clip.recording),
        "event_from": clip.event.onset,
        "event_to": clip.event.offset,
        "low_frequency": clip.event.low_frequency,
        "high_frequency": clip.event.high_frequency,
    }


def _write_index(rows: list[Row], output: Path) -> None:
    write_rows(
        [list(_COLUMNS), *([row.get(name) for name in _COLUMNS] for row in rows)], output / INDEX
    )
