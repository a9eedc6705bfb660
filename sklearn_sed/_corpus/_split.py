"""Setting recordings aside for validation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .._core import Label, as_list, fingerprint
from ..exceptions import InputError
from ._corpus import Corpus


def hold_out(
    corpus: Corpus, fraction: float, groups: Iterable[object] | None, seed: int
) -> np.ndarray:
    """Return which recordings to validate on: whole groups, about `fraction` of the recordings.

    Copies of a recording stay together, and every class keeps some training examples.
    """
    member = related_recordings(corpus, groups)
    labels: dict[int, set[Label]] = {group: set() for group in member.tolist()}
    for group, events in zip(member.tolist(), corpus.targets, strict=True):
        labels[group].update(events.labels)
    groups_left = Counter(label for present in labels.values() for label in present)
    sizes, wanted = np.bincount(member), fraction * len(member)
    has_labels = np.isin(range(len(sizes)), member[corpus.labelled_ranges[:, 0]])
    chosen: list[int] = []
    size = 0
    for group in np.random.default_rng(seed).permutation(len(sizes)).tolist():
        comes_closer = not chosen or abs(size + sizes[group] - wanted) < abs(size - wanted)
        if comes_closer and has_labels[group] and all(groups_left[c] > 1 for c in labels[group]):
            groups_left.subtract(labels[group])
            chosen.append(group)
            size += sizes[group]
    if not chosen:
        raise InputError(
            "validation_fraction needs a labelled recording or group that can be spared, but "
            f"each of these {len(sizes)} holds the only examples of some class. Give X_val and "
            "y_val, or more recordings."
        )
    return np.isin(member, chosen)


def related_recordings(corpus: Corpus, groups: Iterable[object] | None) -> np.ndarray:
    """Number the sets of recordings that share a group or their audio."""
    count = len(corpus.readers)
    keys: list[list[object]] = [[fingerprint(row) for row in corpus.rows]]
    if groups is not None:
        keys.append(as_list(groups, "groups"))
        if len(keys[1]) != count:
            raise InputError(f"groups has {len(keys[1])} entries for {count} recordings.")
    links = []
    for names in keys:
        first: dict[object, int] = {}
        links += [(index, first.setdefault(name, index)) for index, name in enumerate(names)]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), (count, count))
    return connected_components(graph, directed=False)[1]
