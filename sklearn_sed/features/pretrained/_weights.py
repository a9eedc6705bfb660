"""Locating, downloading and checksumming pretrained weights."""

from __future__ import annotations

import hashlib
import os
import re
from importlib.util import find_spec
from pathlib import Path

from ..._utils import PathLike
from ...exceptions import InputError, MissingFileError
from .._cache import file_hash

VARIABLE = "SKLEARN_SED_WEIGHTS"
SUFFIXES = (".onnx", ".tflite")
NAME = r"\w[\w.-]*/\w[\w.-]*"  # on Hugging Face's hub
_SETTINGS = ["config.json", "*processor_config.json"]
_FORMATS = [["model*.safetensors*"], ["pytorch_model*.bin*"]]


def named_place() -> Path | None:
    """Return the file or folder that the environment names."""
    return Path(text).expanduser() if (text := os.environ.get(VARIABLE)) else None


def download_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("sklearn_sed"), "weights")


def require(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(f"This model needs {missing[0]}: pip install 'sklearn-sed[{extra}]'.")


def is_hub_name(source: PathLike) -> bool:
    if not (isinstance(source, str) and re.fullmatch(NAME, source)):
        return False
    return not source.lower().endswith(SUFFIXES) and not os.path.exists(source)


def model_path(source: PathLike) -> Path:
    """Return the file or folder of a path or a hub name, which is downloaded if need be."""
    if is_hub_name(source):
        return hub_folder(str(source))
    if not (path := Path(source).expanduser()).exists():
        raise MissingFileError(
            f"There is no {source}. A pretrained model is an ONNX or TFLite file, or a Hugging "
            "Face model's folder or name, such as openai/whisper-tiny; YAMNet's name is yamnet."
        )
    return path


def hub_folder(name: str, *, download: bool = True) -> Path:
    require("huggingface", "transformers", "huggingface_hub")
    from huggingface_hub import snapshot_download

    problem = "it has no PyTorch weights"
    for is_local in (True, False) if download else (True,):
        for patterns in _FORMATS:
            wanted = _SETTINGS + patterns
            try:
                folder = snapshot_download(name, allow_patterns=wanted, local_files_only=is_local)
            except (OSError, ValueError) as error:
                problem = " ".join(str(error).split())[:200]
                continue
            if _matching(Path(folder), patterns):
                return Path(folder)
    raise MissingFileError(
        f"{name} is no folder here, and Hugging Face didn't give it ({problem}). Check the name; "
        "without a network, download it on another computer and give its folder."
    )


def checksum(path: Path) -> str:
    """Return a file's SHA-256, or for a model of several files the SHA-256 of their SHA-256s."""
    if path.is_dir():
        weights = next(filter(None, (_matching(path, patterns) for patterns in _FORMATS)), [])
        files = _matching(path, _SETTINGS) + weights
    else:  # an ONNX file may keep its weights beside it
        files = [path, *filter(Path.is_file, (Path(f"{path}{end}") for end in (".data", "_data")))]
    sums = [file_hash(os.fspath(file)) for file in files]
    return sums[0] if len(sums) == 1 else hashlib.sha256(" ".join(sums).encode()).hexdigest()


def verify(path: Path, name: str, sha256: str) -> None:
    if (found := checksum(path)) != sha256:
        raise InputError(
            f"{path} holds other weights than this model was fitted with: its checksum is {found}, "
            f"but {name} has the SHA-256 {sha256}. Give those weights, or fit again."
        )


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
