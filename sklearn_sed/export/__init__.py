"""Writing a fitted model as an ONNX file."""

from ._export import export_onnx

__all__ = ["export_onnx"]
