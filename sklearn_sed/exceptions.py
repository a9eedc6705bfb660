"""Errors and warnings that this package raises on purpose."""


class InputError(ValueError):
    """Data or a parameter can't be used. The message says where, and what to do."""


class AudioError(InputError):
    """One recording can't be read, or doesn't suit the model."""


class AnnotationError(InputError):
    """An annotation file is malformed or ambiguous."""


class ModelFileError(InputError):
    """A model can't be saved, or a model file is damaged or too new."""


class MissingFileError(InputError, FileNotFoundError):
    """A file or folder doesn't exist."""


class TrainingError(RuntimeError):
    """Training diverged."""


class LeakageWarning(UserWarning):
    """A transfer source was trained on a recording that is now being predicted."""
