"""Google's YAMNet file: getting it and its classes' names, and reading its weights."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..._utils import PathLike, spelled
from ...exceptions import InputError, MissingFileError
from ._tflite import MALFORMED
from ._weights import VARIABLE, checksum, download_folder, named_place
from ._yamnet_network import LAYERS

FILE_NAME = "yamnet_spectra_in.tflite"
URL = (
    "https://raw.githubusercontent.com/google-coral/coralmicro/"
    f"c9f665b0a8b973d35cb9d383b3e92e9f14b4dd72/models/{FILE_NAME}"
)
SHA256 = "0a266465c46718f3fcc4137366be82882a8c93bfcc4f0278581a11d11dddcdf9"
CLASS_MAP = "yamnet_class_map.csv"
CLASS_MAP_URL = (
    "https://raw.githubusercontent.com/tensorflow/models/"
    f"d318246cb23c77a401624f85a7607fba964769c1/research/audioset/yamnet/{CLASS_MAP}"
)
CLASS_MAP_SHA256 = "cdf24d193e196d9e95912a2667051ae203e92a2ba09449218ccb40ef787c6df2"
_LARGEST_FILE = 20_000_000  # bytes; with float weights it has 15 million
Weights = tuple[np.ndarray, np.ndarray]  # of one layer, with its biases


def yamnet_path(weights: PathLike | None, *, download: bool = True) -> Path:
    """Return the file that `weights` or the environment names, or else the downloaded one."""
    place = (named_place() or download_folder()) if weights is None else Path(weights).expanduser()
    is_file = place.suffix.lower() == ".tflite" or place.is_file()
    path = place if is_file else place / FILE_NAME
    if path.is_file():
        return path
    if is_file or weights is not None or not download:
        raise MissingFileError(f"{path} is not a file. YAMNet's weights are at {URL}.")
    advice = (
        f"give its path as {spelled('pretrained')}, as YAMNetEmbedding(weights=), or in the "
        f"environment variable {VARIABLE}"
    )
    return _download("YAMNet", URL, SHA256, place / FILE_NAME, advice)


def class_map_path(weights: Path) -> Path | None:
    """Return the table of classes beside the weights. For Google's own, download it if need be."""
    if (beside := weights.with_name(CLASS_MAP)).is_file():
        return beside
    if checksum(weights) != SHA256:
        return None
    advice = f"put it beside {weights}, or give its path as {spelled('labels')}"
    path = download_folder() / CLASS_MAP
    return _download("YAMNet's list of classes", CLASS_MAP_URL, CLASS_MAP_SHA256, path, advice)


def _download(name: str, url: str, sha256: str, path: Path, advice: str) -> Path:
    import pooch

    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent))
    except (OSError, ValueError) as error:
        raise MissingFileError(
            f"{name} could not be downloaded ({error!s:.200}). Get {url} on another computer, and "
            f"{advice}."
        ) from None


def is_yamnet(path: Path) -> bool:
    try:
        is_small = path.is_file() and path.stat().st_size < _LARGEST_FILE
        return is_small and bool(read_convolutions(path))
    except InputError:
        return False


def read_convolutions(path: Path) -> list[Weights]:
    """Return each convolution's weights and biases, as floats in torch's layout."""
    found = _read(path, {"CONV_2D": (0, 3, 1, 2), "DEPTHWISE_CONV_2D": (3, 0, 1, 2)})
    if [(w.shape, b.shape) for w, b in found] != [(one.shape, one.shape[:1]) for one in LAYERS]:
        raise InputError(f"{path} is damaged, or not YAMNet's TFLite file. That is at {URL}.")
    return found


def read_classifier(path: Path) -> Weights:
    """Return the dense layer that turns the last convolution's mean into the classes' logits."""
    found = _read(path, {"FULLY_CONNECTED": (0, 1)})
    if [weights.shape[1] for weights, _ in found] != [LAYERS[-1].shape[0]]:
        raise InputError(f"{path} lacks YAMNet's last layer. The whole file is at {URL}.")
    return found[0]


def _read(path: Path, axes_by_kind: dict[str, tuple[int, ...]]) -> list[Weights]:
    """Return the layers of these kinds, with their axes in this order; none of a damaged file."""
    try:
        return _layers(path.read_bytes(), axes_by_kind)
    except MALFORMED:
        return []


def _layers(content: bytes, axes_by_kind: dict[str, tuple[int, ...]]) -> list[Weights]:
    import tflite

    model = tflite.Model.GetRootAs(content)
    graph, kinds, types = model.Subgraphs(0), tflite.BuiltinOperator, tflite.TensorType
    axes = {getattr(kinds, kind): order for kind, order in axes_by_kind.items()}
    dtypes = {types.FLOAT32: "<f4", types.INT8: "i1", types.INT32: "<i4"}

    def values(index: int) -> np.ndarray:
        tensor = graph.Tensors(index)
        stored = model.Buffers(tensor.Buffer()).DataAsNumpy().view(dtypes[tensor.Type()])
        stored = stored.reshape(tensor.ShapeAsNumpy()).astype(np.float32)
        if tensor.Type() == types.FLOAT32:
            return stored
        # The format keeps weights and biases symmetric, so their zero points are 0.
        shape = [1] * stored.ndim
        shape[tensor.Quantization().QuantizedDimension()] = -1
        return stored * tensor.Quantization().ScaleAsNumpy().reshape(shape)

    found = []
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        if order := axes.get(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()):
            found.append((values(operator.Inputs(1)).transpose(order), values(operator.Inputs(2))))
    return found
