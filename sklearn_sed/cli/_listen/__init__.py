"""``sklearn-sed listen``: from a microphone or a pipe to lines of JSON."""

from ._run import Options, run

__all__ = ["Options", "run"]
