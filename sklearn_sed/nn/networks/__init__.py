"""Torch modules, from ``(batch, channels, frames, bins)`` streams to ``(batch, steps, ...)``."""

from ._cascade import Cascade, default_cascade_level, for_prediction
from ._causal import CausalCRNN, CausalEnsemble
from ._crnn import CRNN, StreamConfig
from ._ensemble import CRNNEnsemble, ModuleEnsemble, members_of
from ._frozen import FrozenCRNN
from ._lstm import MultiLabelLSTM
from ._network import Dropout, Network, load_weights, move, strides_of, to_frames, weights_of
from ._probe import LinearProbe
from ._state import CausalNetwork, State
from ._user_module import ModuleLike, build_module, check_output, probe, seeded_torch

__all__ = [
    "CRNN",
    "CRNNEnsemble",
    "Cascade",
    "CausalCRNN",
    "CausalEnsemble",
    "CausalNetwork",
    "Dropout",
    "FrozenCRNN",
    "LinearProbe",
    "ModuleEnsemble",
    "ModuleLike",
    "MultiLabelLSTM",
    "Network",
    "State",
    "StreamConfig",
    "build_module",
    "check_output",
    "default_cascade_level",
    "for_prediction",
    "load_weights",
    "members_of",
    "move",
    "probe",
    "seeded_torch",
    "strides_of",
    "to_frames",
    "weights_of",
]
