"""Running a model without torch: windows, decoding, streams and ONNX files."""

from ._decoding import Decoding, decode_class

__all__ = ["Decoding", "decode_class"]
