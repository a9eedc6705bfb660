"""Users find model files in ``io``; their code is layers above, with the estimators."""

from ..model_files import load_model, save_model

__all__ = ["load_model", "save_model"]
