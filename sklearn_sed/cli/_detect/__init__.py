"""Running a saved model over many recordings. Nothing here imports torch or scikit-learn."""

from ._run import DetectOptions, run

__all__ = ["DetectOptions", "run"]
