"""Running a saved model over many recordings. Nothing here imports torch or scikit-learn."""

from ._run import Options, run

__all__ = ["Options", "run"]
