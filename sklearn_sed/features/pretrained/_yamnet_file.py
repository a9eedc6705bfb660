"""Google's YAMNet file: getting it, and reading its convolutions."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..._utils import PathLike, spelled
from ...exceptions import InputError, MissingFileError
from ._tflite import MALFORMED
from ._weights import VARIABLE, download_folder, named_place
from ._yamnet_network import LAYERS

FILE_NAME = "yamnet_spectra_in.tflite"
URL = (
    "https://raw.githubusercontent.com/google-coral/coralmicro/"
    f"c9f665b0a8b973d35cb9d383b3e92e9f14b4dd72/models/{FILE_NAME}"
)
SHA256 = "0a266465c46718f3fcc4137366be82882a8c93bfcc4f0278581a11d11dddcdf9"


def yamnet_path(weights: PathLike | None, *, download: bool = True) -> Path:
    """Return the file that `weights` or the environment names, or else the downloaded one."""
    place = (named_place() or download_folder()) if weights is None else Path(weights).expanduser()
    is_file = place.suffix.lower() == ".tflite" or place.is_file()
    path = place if is_file else place / FILE_NAME
    if path.is_file():
        return path
    if is_file or weights is not None or not download:
        raise MissingFileError(f"{path} is not a file. YAMNet's weights are at {URL}.")
    return _download(place)


def _download(folder: Path) -> Path:
    import pooch

    try:
        return Path(pooch.retrieve(URL, f"sha256:{SHA256}", FILE_NAME, folder))
    except (OSError, ValueError) as error:
        raise MissingFileError(
            f"YAMNet could not be downloaded ({error!s:.200}). Get {URL} on another computer, and "
            f"give its path as {spelled('pretrained')}, as YAMNetEmbedding(weights=), or in the "
            f"environment variable {VARIABLE}."
        ) from None


def is_yamnet(path: Path) -> bool:
    try:
        return path.is_file() and bool(read_convolutions(path))
    except InputError:
        return False


def read_convolutions(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each convolution's weights and biases, as floats in torch's layout."""
    try:
        found = _convolutions(path.read_bytes())
    except MALFORMED:
        found = []
    if [(w.shape, b.shape) for w, b in found] != [(one.shape, one.shape[:1]) for one in LAYERS]:
        raise InputError(f"{path} is damaged, or not YAMNet's TFLite file. That is at {URL}.")
    return found


def _convolutions(content: bytes) -> list[tuple[np.ndarray, np.ndarray]]:
    import tflite

    model = tflite.Model.GetRootAs(content)
    graph, kinds, types = model.Subgraphs(0), tflite.BuiltinOperator, tflite.TensorType
    axes = {kinds.CONV_2D: (0, 3, 1, 2), kinds.DEPTHWISE_CONV_2D: (3, 0, 1, 2)}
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
