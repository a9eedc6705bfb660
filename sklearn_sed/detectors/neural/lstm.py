"""Detection with a multi-label LSTM."""

from __future__ import annotations

from dataclasses import dataclass

from ..._corpus import Corpus
from ..._utils import check_count, draw_seeds
from ...nn import Activity, Job, MultiLabelLSTM, TrainingPlan
from ...runtime import Windows
from .._transfer import chosen_modules, copy_module, fitted_source, shared_labels
from ._base import NeuralDetector
from ._parameters import SHARED_ATTRIBUTES, SHARED_PARAMETERS
from ._planning import Architecture, make_plan
from ._trainer import Trainer, set_base_rates


@dataclass(kw_only=True, eq=False, repr=False)
class MultiLabelLSTMDetector(NeuralDetector):
    __doc__ = f"""Toba's network: two shared LSTM layers and a dense layer, then an LSTM a label.

    The network is causal: a frame's score depends on no later frame of features.

    Parameters
    ----------
    hidden_size : int, default=128
        Units in each shared layer.
    head_size : int, default=4
        Units in each label's LSTM.
    time_pool : int, optional
        Input frames for each recurrent step. By default as many as the shortest class allows.
    learning_rate : float, default=0.005
        The peak of the schedule.
    transfer_from : fitted MultiLabelLSTMDetector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : subset of ("shared", "heads"), optional
        What to copy; by default both. Heads are matched by label.
    {SHARED_PARAMETERS}

    Attributes
    ----------
    {SHARED_ATTRIBUTES}
    module_ : torch.nn.Module
        The network, with ``.shared`` and ``.heads``.
    """

    hidden_size: int = 128
    head_size: int = 4
    time_pool: int | None = None
    learning_rate: float = 5e-3

    def _source(self) -> MultiLabelLSTMDetector | None:
        accepted = "a fitted MultiLabelLSTMDetector or pipeline"
        return fitted_source(self.transfer_from, MultiLabelLSTMDetector, accepted)

    def _windows(self, block_frames: int) -> Windows:
        return Windows(block_frames, block_frames // 2, block_frames, causal=True)

    def _plan(self, corpus: Corpus) -> TrainingPlan:
        return make_plan(self, corpus, Activity(len(corpus.classes)), Architecture(32_000), {})

    def _train(self, corpus: Corpus, trainer: Trainer) -> dict[str, MultiLabelLSTM]:
        (seed,) = draw_seeds(self.random_state, 1)
        config = {
            "n_inputs": corpus.layout.n_values,
            "n_classes": len(corpus.classes),
            "hidden_size": check_count(self.hidden_size, "hidden_size"),
            "head_size": check_count(self.head_size, "head_size"),
            "time_pool": trainer.plan.time_pool,
        }
        network = MultiLabelLSTM.seeded(config, seed)
        set_base_rates(network, corpus)
        modules = chosen_modules(self.transfer_modules, ("shared", "heads"))
        if source := self._source():
            for name in modules:
                rows = shared_labels(source.classes_, corpus.classes) if name == "heads" else None
                copy_module(name, source.module_, network, rows)
        columns = list(range(len(corpus.layout.streams)))
        trainer.train(Job(network, Activity(len(corpus.classes)), columns), corpus, "sed", seed)
        return {"module_": network}
