"""Users find model files in ``io``; their code is layers above, with the estimators."""

from ..export import export_onnx
from ..model_files import load_model, save_model

__all__ = ["export_onnx", "load_model", "save_model"]
