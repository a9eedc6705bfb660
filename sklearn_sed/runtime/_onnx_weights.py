"""Storing a stage's graph without its weights, which the file's main graph holds already.

The weights' bytes are cut out of the serialized stage, and put back before it runs. That needs no
`onnx` package, which a small device may lack.
"""

from __future__ import annotations

import base64
import hashlib
import zlib
from collections.abc import Iterable
from typing import TypedDict

_FEWEST_BYTES = 256  # a smaller tensor isn't worth a reference


class PackedGraph(TypedDict):
    rest: str  # compressed, in base64
    cuts: list[tuple[int, int, int]]  # offset in the stage, offset in the main graph, size
    sha256: str  # of the whole stage


def pack_graph(stage: bytes, weights: Iterable[bytes], main: bytes) -> PackedGraph:
    digest, cuts = hashlib.sha256(stage).hexdigest(), []
    for tensor in weights:
        if len(tensor) >= _FEWEST_BYTES and (source := main.find(tensor)) >= 0:
            before, _, after = stage.partition(tensor)
            cuts.append((len(before), source, len(tensor)))
            stage = before + after
    return {"rest": base64.b64encode(zlib.compress(stage)).decode(), "cuts": cuts, "sha256": digest}


def unpack_graph(packed: PackedGraph | str, main: bytes) -> bytes:
    if isinstance(packed, str):  # format 1 stored the whole stage
        return zlib.decompress(base64.b64decode(packed))
    stage = bytearray(unpack_graph(packed["rest"], main))
    for offset, source, size in reversed(packed["cuts"]):
        stage[offset:offset] = main[source : source + size]
    if hashlib.sha256(stage).hexdigest() != packed["sha256"]:
        raise ValueError("its weights have changed since the export")
    return bytes(stage)
