"""Finding a saved model's weights again, by their checksum.

A model file says only what they are called. It can't cause a download, or choose a folder.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from ..._utils import spelled
from ...exceptions import InputError
from ._base import Embedding
from ._weights import (
    NAME,
    VARIABLE,
    checksum,
    download_folder,
    hub_folder,
    is_hub_name,
    model_path,
    named_place,
)
from ._yamnet_file import FILE_NAME, yamnet_path


def portable_name(source: Any) -> str | None:
    """Return a hub name, or a path's last part."""
    if source is None or is_hub_name(source):
        return source
    return Path(os.path.abspath(Path(source).expanduser())).name


class WeightsFinder:
    """Points the embeddings of the model file in `folder` at their weights."""

    def __init__(self, given: Any, folder: Path) -> None:
        self.given = list(given) if isinstance(given, list | tuple) else [given] * bool(given)
        if not all(isinstance(item, str | os.PathLike) for item in self.given):
            raise InputError(f"weights takes paths or names, got {given!r:.80}.")
        self.folder = folder

    def attach(self, embeddings: list[tuple[Embedding, str | None]]) -> None:
        """Each embedding comes with the `portable_name` that it was saved with."""
        fitted = [(one, name) for one, name in embeddings if hasattr(one, "recipe_")]
        found, unused = {}, self.given
        for embedding, name in fitted:
            found[name], item = self._find(name, embedding.recipe_)
            setattr(embedding, embedding.source_parameter, found[name])
            unused = [other for other in unused if other is not item]
        if unused:
            needs = [f"{one.recipe_.name} (SHA-256 {one.recipe_.sha256})" for one, _ in fitted]
            raise InputError(
                f"{unused[0]} holds other weights than the model was fitted with, by their "
                f"checksum. It needs {' and '.join(sorted(set(needs))) or 'none'}."
            )
        for embedding, name in embeddings:
            if not hasattr(embedding, "recipe_"):  # such as the one that a search clones
                setattr(embedding, embedding.source_parameter, found.get(name, _checked(name)))

    def _find(self, name: str | None, recipe: Any) -> tuple[Any, Any]:
        """Return the parameter's value, and the given item that it came from."""
        if not re.fullmatch("[0-9a-f]{64}", str(recipe.sha256)):
            raise InputError("its weights have no checksum.")
        others = []
        for path, value, item in self._candidates(_checked(name)):
            if path.is_file() or (path / "config.json").is_file():
                if checksum(path) == recipe.sha256:
                    return value, item
                others.append(f" {path} holds other weights: its checksum differs.")
        is_public = name is None or "/" in name
        download = f" To download them, give {name or 'yamnet'} instead." * is_public
        raise InputError(
            f"it needs the weights {recipe.name} with the SHA-256 {recipe.sha256}."
            f"{''.join(dict.fromkeys(others))} Put them beside it, or give their path as "
            f"{spelled('weights')} or in the environment variable {VARIABLE}.{download}"
        )

    def _candidates(self, name: str | None) -> Iterator[tuple[Path, Any, Any]]:
        last_part = (name or FILE_NAME).rpartition("/")[2]

        def within(place: Path, item: Any = None) -> Iterator[tuple[Path, Any, Any]]:
            for path in (place, place / last_part, place / FILE_NAME):
                yield path, os.path.abspath(path), item

        for item in self.given:
            is_yamnet = str(item).lower() == "yamnet" and not os.path.exists(item)
            yield from within(yamnet_path(None) if is_yamnet else model_path(item), item)
        with suppress(InputError):  # what was downloaded before keeps its plain name
            if name is None:
                yield yamnet_path(None, download=False), None, None
            elif "/" in name:
                yield hub_folder(name, download=False), name, None
        for place in filter(None, [named_place(), self.folder, Path.cwd(), download_folder()]):
            yield from within(place)


def _checked(name: Any) -> str | None:
    is_bare = isinstance(name, str) and name == PureWindowsPath(name).name and name.strip(".")
    if name is None or is_bare or re.fullmatch(NAME, str(name)):
        return name
    raise InputError(f"it names its weights by the path {name!r:.80}, which is not allowed.")
