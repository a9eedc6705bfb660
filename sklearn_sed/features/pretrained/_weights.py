"""Where outside weights are kept, and how they are told apart."""

from __future__ import annotations

import os
from pathlib import Path

from ...exceptions import InputError
from .._cache import file_hash

VARIABLE = "SKLEARN_SED_WEIGHTS"


def named_place() -> Path | None:
    """Return the file or folder that the environment names."""
    return Path(text).expanduser() if (text := os.environ.get(VARIABLE)) else None


def own_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("sklearn_sed"), "weights")


def checksum(path: Path) -> str:
    return file_hash(os.fspath(path))


def verify(path: Path, name: str, sha256: str) -> None:
    if (found := checksum(path)) != sha256:
        raise InputError(
            f"{path} holds other weights than this model was fitted with: its SHA-256 is {found}, "
            f"but {name} has {sha256}. Give those weights, or fit again."
        )
