"""Detection and localization with a user's torch module."""

from __future__ import annotations

import copy
import inspect
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Self

import torch
from torch import nn

from ..._corpus import Corpus
from ..._utils import code_digest, draw_seeds
from ...exceptions import InputError
from ...nn import (
    ACCDOA,
    Activity,
    Criterion,
    Job,
    ModuleEnsemble,
    ModuleLike,
    Task,
    TrainingPlan,
    build_module,
    check_output,
    members_of,
    seeded_torch,
)
from .._transfer import copy_submodules, fitted_source
from ._base import NeuralDetector
from ._directions import check_directions, has_elevations
from ._members import member_seeds, train_members
from ._nested import PREFIXES, nested_parameters, takes_nested_parameters
from ._parameters import ENSEMBLE_PARAMETERS, SHARED_ATTRIBUTES, SHARED_PARAMETERS
from ._planning import Architecture, make_plan
from ._trainer import Trainer

# A crop length that a module's pooling is likely to divide.
_ARCHITECTURE = Architecture(crop_multiple=16)


@takes_nested_parameters
@dataclass(eq=False, repr=False)
class NetworkDetector(NeuralDetector):
    __doc__ = f"""Any torch module, with this package's batches, augmentation, windows and decoding.

    Parameters
    ----------
    module : class, function or torch.nn.Module
        A class or function is called with ``(shapes, n_classes)``, where `shapes` has one
        ``(bins, channels)`` for each stream. A built module is copied, and training starts from
        its weights. ``forward`` gets a ``(batch, channels, frames, bins)`` tensor for each stream,
        standardized, and returns ``(batch, steps, classes)`` logits, with the classes in sorted
        order. There may be fewer steps than frames. It may also return a pair: those, and
        ``(batch, classes)`` logits for the whole crop.
    task : "detection", "accdoa" or Task, default="detection"
        With ``"accdoa"``, the module returns ``(batch, steps, tracks, classes, 3)`` vectors for one
        to three tracks, and events get directions. See :class:`~sklearn_sed.nn.Task` for the rest.
    criterion : callable or torch loss class, optional
        ``criterion(logits, target)`` returns a loss for each element, of which the known frames
        are averaged. By default binary cross-entropy, or for ``"accdoa"`` the squared error.
    {ENSEMBLE_PARAMETERS}
    learning_rate : float, default=0.003
        The peak of the schedule.
    transfer_from : fitted neural detector or pipeline, optional
        Training starts from its weights. In a search, wrap it in ``FrozenEstimator``.
    transfer_modules : names of submodules, optional
        What to copy, such as ``["encoder", "rnn.first"]``. By default everything if the classes are
        the same, and otherwise all but the last layer and others whose shapes differ.
    {SHARED_PARAMETERS}
    **nested
        ``module__width=128`` passes ``width=128`` to `module`. ``criterion__`` and ``optimizer__``
        work alike. A search can set all of them.

    Attributes
    ----------
    {SHARED_ATTRIBUTES}
    module_ : torch.nn.Module
        The trained module; of several, each is in ``.members``.
    task_ : Task
    """

    module: ModuleLike
    _: KW_ONLY
    task: str | Task = "detection"
    criterion: Criterion | type[nn.Module] | None = None
    n_networks: int = 1
    pseudo_labels: bool | None = None
    pseudo_label_epochs: int | None = None
    learning_rate: float = 3e-3
    task_: Task = field(init=False)

    @property
    def localizes(self) -> bool:
        task = getattr(self, "task_", self.task)
        return task.localizes if isinstance(task, Task) else task == "accdoa"

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the parameters, with those such as ``module__width`` that have been set."""
        return super().get_params(deep) | nested_parameters(self)

    def set_params(self, **params: object) -> Self:
        """Set parameters, also new ones such as ``module__width``."""
        nested = {name: params.pop(name) for name in list(params) if name.startswith(PREFIXES)}
        self.__dict__.update(nested)
        return super().set_params(**params)

    def _source(self) -> NeuralDetector | None:
        accepted = "a fitted neural detector or pipeline"
        return fitted_source(self.transfer_from, NeuralDetector, accepted)

    def _jobs(self) -> list[Job]:
        return [Job(self.module_, self.task_, list(range(len(self.layout_.streams))))]

    def _task(self, corpus: Corpus) -> Task:
        if isinstance(self.task, Task):
            return copy.deepcopy(self.task)
        if self.task == "accdoa":
            check_directions(corpus, "task='accdoa'", "task='detection'")
            return ACCDOA(planar=not has_elevations(corpus))
        if self.task == "detection":
            return Activity(len(corpus.classes))
        raise InputError(
            "task must be 'detection', 'accdoa', or an instance of a subclass of nn.Task; got "
            f"{self.task!r:.80}."
        )

    def _plan(self, corpus: Corpus) -> TrainingPlan:
        settings = nested_parameters(self, "optimizer__")
        return make_plan(self, corpus, self._task(corpus), _ARCHITECTURE, settings)

    def _train(self, corpus: Corpus, trainer: Trainer) -> dict[str, nn.Module | Task]:
        task, shapes, n_classes = self._task(corpus), corpus.layout.shapes, len(corpus.classes)
        axes, settings = task.output_shape(n_classes), nested_parameters(self, "module__")
        if settings and isinstance(self.module, nn.Module):
            raise InputError(
                f"module__{min(settings)} needs a class or function, not a built module."
            )
        seeds = member_seeds(draw_seeds(self.random_state, 1)[0], trainer.plan.n_networks)
        training_task, losses = copy.deepcopy(task), None
        if self.criterion is not None:
            training_task.criterion, losses = self._checked_criterion(self.criterion, axes[-1])

        def train_member(number: int, data: Corpus, name: str, plan: TrainingPlan) -> Job:
            with seeded_torch(seeds[number]):
                network = build_module(self.module, shapes, n_classes, **settings)
                check_output(network, shapes, plan.block_frames, axes)  # lazy layers get weights
                if source := self._source():
                    starts = members_of(source._jobs()[0].network)
                    start = starts[number % len(starts)]
                    same_classes = list(source.classes_) == corpus.classes
                    copy_submodules(self.transfer_modules, start, network, same_classes)
                # In the cache's key, outputs for fixed inputs stand for the user's code.
                output = check_output(network, shapes, plan.block_frames, axes).numpy()
                key = output, losses, code_digest(type(task)), vars(task), repr(settings)
                job = Job(network, training_task, list(range(len(shapes))))
                trainer.train(job, data, name, seeds[number], plan, key)
            return job

        members = [job.network for job in train_members(trainer, corpus, train_member, self._plan)]
        module = ModuleEnsemble(members, task.average) if members[1:] else members[0]
        return {"module_": module, "task_": task}

    def _checked_criterion(
        self, criterion: Criterion | type[nn.Module], width: int | str
    ) -> tuple[Criterion, list[float]]:
        """Return the criterion with its settings, and its losses for a fixed input."""
        settings = nested_parameters(self, "criterion__")
        if isinstance(criterion, type):
            takes_reduction = "reduction" in inspect.signature(criterion).parameters
            criterion = criterion(**({"reduction": "none"} if takes_reduction else {}) | settings)
        elif settings and callable(criterion):
            criterion = partial(criterion, **settings)
        logits = torch.linspace(-6, 6, 10 * int(width)).view(2, 5, -1)
        targets = (torch.arange(logits.numel()) % 3 == 0).float().view_as(logits)
        losses = criterion(logits, targets) if callable(criterion) else None
        if losses is None or losses.shape != logits.shape:
            found = f"is {criterion!r:.60}" if losses is None else f"returned {tuple(losses.shape)}"
            raise InputError(
                "criterion(logits, target) must return an unreduced loss, so that unknown frames "
                f"can be left out. For logits of {tuple(logits.shape)}, it {found}. With torch's "
                "losses, set reduction='none'."
            )
        return criterion, losses.flatten().tolist()
