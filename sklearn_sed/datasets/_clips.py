"""Loading a user's isolated clips, to mix into scenes."""

from __future__ import annotations

import hashlib
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

from .._audio import Reader, find_audio, open_audio
from .._utils import PathLike
from ..exceptions import AudioError, InputError
from ._subfolders import parse_folders

_FRAME = 0.01
_AUDIBLE = 1e-3  # power, as a share of the loudest frame's
_LONGEST_PAUSE = 0.5


def split_clips(
    folder: PathLike, n_groups: int, rng: np.random.Generator
) -> list[dict[str, list[Path]]]:
    """Divide each class's clips among the groups, so that no clip is in two."""
    by_label = defaultdict(list)
    seen = set()
    paths = find_audio(folder)
    folders = parse_folders(path.relative_to(folder).parts[0] for path in paths)
    # A clip of several classes, or of what is not a class, can't be placed as one event.
    unusable = [name for name, labels in folders.items() if len(labels.present) != 1]
    if unusable:
        warnings.warn(f"Left out {unusable} in {folder}: a clip needs one class.", stacklevel=3)
    for path in paths:
        parts = path.relative_to(folder).parts
        if len(parts) == 1:
            raise InputError(
                f"{path} has no class. Put each clip in a folder named after its label."
            )
        if parts[0] in unusable:
            continue
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        if digest not in seen:  # a copy under another name would leak
            seen.add(digest)
            by_label[folders[parts[0]].present[0]].append(path)
    if len(seen) < n_groups:
        raise InputError(
            f"{folder} has {len(seen)} different clips, too few for n_groups={n_groups}."
        )
    groups: list[dict[str, list[Path]]] = [{} for _ in range(n_groups)]
    n_assigned = 0
    for label, paths in by_label.items():
        for index in rng.permutation(len(paths)):
            groups[n_assigned % n_groups].setdefault(label, []).append(paths[index])
            n_assigned += 1
    return groups


def load_clip(path: Path, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Return one audible stretch of a clip, so that silence isn't labelled as the sound."""
    samples = np.concatenate([[], *(b[0] for b in Reader(open_audio(path), rate, mono=True))])
    size = round(_FRAME * rate)
    power = np.pad(samples, (0, size - len(samples) % size)).reshape(-1, size).var(axis=1)
    if power.max() == 0:
        raise AudioError(f"{path} is silent. Remove it from the sources.")
    audible = np.flatnonzero(power > _AUDIBLE * power.max())
    stretches = np.split(audible, 1 + np.flatnonzero(np.diff(audible) > _LONGEST_PAUSE / _FRAME))
    energy = np.array([power[frames].sum() for frames in stretches])
    frames = stretches[rng.choice(len(stretches), p=energy / energy.sum())]
    return samples[frames[0] * size : (frames[-1] + 1) * size]
