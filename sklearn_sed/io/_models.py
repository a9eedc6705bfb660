"""Re-exports the model file functions, which live in higher layers, under ``io``."""

from ..export import export_onnx
from ..model_files import load_model, save_model

__all__ = ["export_onnx", "load_model", "save_model"]
