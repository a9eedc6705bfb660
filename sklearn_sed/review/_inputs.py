"""Matching detections and earlier verdicts to recordings, without opening every recording."""

from __future__ import annotations

import hashlib
import unicodedata
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Unpack

import numpy as np

from .._audio import find_audio, open_audio, read_excerpts
from ..exceptions import InputError, MissingFileError
from ..io import Annotation, NameIndex, ReadArguments, pair_annotations
from ._store import VerdictFile

_SAMPLED_RECORDINGS = 5


def find_recordings(recordings: Path) -> dict[str, Path]:
    """Name each recording as training does: by its path below the folder."""
    is_file = recordings.is_file()
    root, paths = (
        (recordings.parent, [recordings]) if is_file else (recordings, find_audio(recordings))
    )
    if not paths:
        raise InputError(f"{recordings} holds no audio files (WAV, FLAC, OGG, MP3 or AIFF).")
    return {unicodedata.normalize("NFC", p.relative_to(root).as_posix()): p for p in paths}


def pair_detections(
    source: Path, names: list[str], **options: Unpack[ReadArguments]
) -> dict[str, Annotation]:
    """Return the rows about each recording that has any."""
    if not source.exists():
        raise MissingFileError(
            f"{source} doesn't exist. The detections come before the recordings."
        )
    paired = pair_annotations(names, source, **options)
    return {names[index]: paired[index] for index in sorted(paired)}


def stored_names(store: VerdictFile, paths: Mapping[str, Path]) -> dict[str, str]:
    """Map each recording's name to its name in the verdict file, which differs if it moved."""
    index, listed = NameIndex(list(paths)), set(store.filenames)
    spelling = {name: name for name in paths}
    absent = []
    for stored in store.filenames:
        if stored in paths:
            continue
        if (position := index.find(stored, str(store.path))) is None:
            absent.append(stored)
        elif (name := index.names[position]) not in listed:
            if spelling[name] != name:
                raise InputError(
                    f"{store.path} lists {spelling[name]} and {stored}, and {name} could be "
                    "either. Give the folder that holds both."
                )
            spelling[name] = stored
    _check_same_audio(store, {spelling[name]: path for name, path in paths.items()})
    if absent:
        warnings.warn(
            f"{store.path} also lists {len(absent)} recording(s) that are not here, such as "
            f"{absent[0]}. Their verdicts are kept, and training will need them.",
            stacklevel=2,
        )
    return spelling


def audio_id(path: Path) -> str | None:
    """Return a hash of a few samples, which is the same after copying or lossless conversion."""
    with suppress(InputError):
        audio = open_audio(path)
        samples = read_excerpts(audio, np.array([audio.n_samples // 2]), 4096)
        coarse = np.nan_to_num(samples).clip(-1, 1) * 2**15  # decoders differ in the last bits
        return "a" + hashlib.sha256(coarse.round().astype("<i4").tobytes()).hexdigest()[:8]
    return None


def _check_same_audio(store: VerdictFile, paths: Mapping[str, Path]) -> None:
    """Refuse verdicts about other recordings that have the same names, as at another site."""
    expected = {v.filename: digest.lower() for v in store if (digest := store.audio_id(v))}
    sample = [name for name in expected if name in paths][-_SAMPLED_RECORDINGS:]
    for name in sample:
        if audio_id(paths[name]) not in (None, expected[name]):
            raise InputError(
                f"The verdicts in {store.path} are about another recording than {paths[name]}, of "
                "the same name. Choose another file for these verdicts or, if the audio was only "
                "converted, delete the column audio_id."
            )
