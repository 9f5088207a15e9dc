"""The steps of a run that are also commands of their own. None of them needs the hardware."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from ginisvm.data.scaling import fit_inputs
from ginisvm.data.sequences import integration_for, sequence_labels, thinned
from ginisvm.data.splitting import require_classes
from ginisvm.data.table import Table
from ginisvm.decoders.thresholds import NOT_AFTER_FORWARD, VOTES_TIE
from ginisvm.fixed.machine import FixedMachine
from ginisvm.importers.models import integrate
from ginisvm.learners import FORWARD_LEARNER, VOTING_LEARNERS, training
from ginisvm.learners.wide import is_wide, train_wide
from ginisvm.machine import KernelMachine
from ginisvm.metrics import class_indices
from ginisvm.objective import lost_classes
from ginisvm.quantization.fidelity import MIN_AGREEMENT
from ginisvm.quantization.projecting import (
    NOT_CONDITIONAL,
    cause_in_projection,
    check_dimensions,
)
from ginisvm.quantization.thresholds import cross_validated
from ginisvm.support.arrays import Ints
from ginisvm.support.errors import FidelityWarning, InputError
from ginisvm.support.phrases import counted, listed
from ginisvm.support.progress import Progress

from .options import ProjectionOptions, ThresholdOptions, TrainingOptions

_OF_ANY_MODEL = ("calibrate", "metric", "class_weight", "scaling")  # the rest ask for a full one


def train(
    table: Table,
    options: TrainingOptions,
    thresholds: ThresholdOptions,
    projection: ProjectionOptions | None = None,
    *,
    max_vectors: int | None = None,
    dimensions: int | None = None,
    searched: bool = False,
    seed: int,
    progress: Progress,
) -> training.Trained:
    """A full machine, unless the table is too large for one or `dimensions` are asked for.

    If a design is `searched` for afterwards, that can add a projection by itself.
    """
    goal, classes = thresholds.goal(), np.unique(require_classes(table)).tolist()
    goal.index_among(classes)  # what would be refused after training is refused now
    if goal and options.learner in VOTING_LEARNERS and len(classes) > 2 and table.groups is None:
        raise InputError(VOTES_TIE)
    if goal and options.learner == FORWARD_LEARNER:
        raise InputError(NOT_AFTER_FORWARD)
    projection, inputs = projection or ProjectionOptions(), fit_inputs(table)
    if options.learner == FORWARD_LEARNER and projection.change_training:
        raise InputError(NOT_CONDITIONAL)
    if picture := projection.picture():
        if table.signals:
            raise InputError("`image` is for a table of pictures, not for signals")
        picture.check(inputs.n_features)
    check_dimensions(projection.project, inputs.n_features)
    common: dict[str, Any] = {
        "X": table.X,
        "y": require_classes(table),
        "inputs": inputs,
        "groups": table.groups,
        "max_vectors": max_vectors,
        "held_out_rows": goal.wanted_rows,
        "seed": seed,
        "progress": progress,
    }
    of_full = [name for name in options.changed() if name not in _OF_ANY_MODEL]
    if dimensions and of_full:
        raise InputError(f"`{of_full[0]}` is a full model's: train that, and `project` in quantize")
    wide = (
        projection.project != 0 and not of_full and is_wide(len(table), inputs.n_features, picture)
    )
    if not (dimensions or wide):
        projection.check_full_machine(searched=searched)
        return training.train(**common, **asdict(options))
    common |= {name: getattr(options, name) for name in _OF_ANY_MODEL}
    return train_wide(**common, picture=picture, dimensions=dimensions)


def training_rows(table: Table, learner: str) -> Table:
    """Forward decoding needs every frame of a signal, and thins them by itself."""
    return table if learner == FORWARD_LEARNER else thinned(table)


def integrator(
    table: Table, threshold: float | None, learner: str = "gini"
) -> Callable[[Any], Any]:
    """What makes a model decide once for each of `table`'s sequences, if it has any."""
    if learner == FORWARD_LEARNER or (table.signals and table.signals.per_frame):
        if threshold is not None:
            raise InputError("`threshold` decides whole sequences, and here each frame is decided")
        return lambda model: model
    if table.groups is None:
        if threshold is not None:
            raise InputError("`threshold` decides over sequences: name their column with `group`")
        return lambda model: model
    try:
        sequence_labels(table)
    except InputError as mixed:
        if threshold is not None:
            raise
        warnings.warn(
            f"{mixed}; so rows are decided singly, and groups only kept together", stacklevel=2
        )
        return lambda model: model
    return partial(integrate, **asdict(integration_for(table, threshold)))


def with_thresholds(
    model: Any, folds: Iterable[tuple[Any, Ints, Ints]], table: Table, options: ThresholdOptions
) -> Any:
    """`model`, with any thresholds chosen on the rows that its `folds` held out of `table`."""
    goal = options.goal()
    return cross_validated(model, goal, folds, table.X, table.y, table.groups) if goal else model


def stage_at_fault(machine: KernelMachine, fixed: FixedMachine, train: Table, trained: bool) -> str:
    """Which step from float to fixed point costs most on the training rows, and what to change."""
    from ginisvm.analysis.stages import analyse_stages
    from ginisvm.analysis.survey import some_rows

    machine, fixed = machine.without_thresholds(), fixed.without_thresholds()
    stages = analyse_stages(machine, fixed, some_rows(train, len(machine.vectors))[0].X)
    refitting = stages.refitting if trained else None
    if (
        fixed.projection
        and (stages.refitting or stages.total).changed_labels >= stages.total.changed_labels
    ):
        remedy = cause_in_projection(fixed, built=False).remedy
        return f"The stage at fault is the projection: {remedy}."
    if refitting and refitting.changed_labels >= stages.total.changed_labels:
        return (
            f"The stage at fault is training {counted(fixed.n_vectors, 'vector')} to stand in for "
            f"float's {len(machine.vectors):,}: allow more or wider ones, with a larger "
            "`max_vectors` or `board`, or a lower `min_rate`."
        )
    worst = max(stages.stages, key=lambda stage: (stage.cost.changed_labels, stage.cost.error))
    return (
        f"The stage at fault is rounding the {worst.name} to {counted(worst.bits, 'bit')}: "
        f"raise `{worst.width}`."
    )


@contextmanager
def missed_goals() -> Iterator[list[FidelityWarning]]:
    """Collects what `quantize` would warn of, so that files can be written first."""
    missed: list[FidelityWarning] = []
    with warnings.catch_warnings(action="always", category=FidelityWarning):
        show = warnings.showwarning

        def collect(message: Warning | str, *details: Any, **more: Any) -> None:
            if isinstance(message, FidelityWarning):
                missed.append(message)
            else:
                show(message, *details, **more)

        warnings.showwarning = collect
        yield missed


def distillation_loss(fixed: FixedMachine, source: KernelMachine, X: Any) -> str | None:
    """What a student of few vectors gives up of its source's labels, if that misses the goal."""
    own, wanted = (class_indices(model.predict(X), source.classes) for model in (fixed, source))
    agreement, lost = float(np.mean(own == wanted)), lost_classes(own, wanted, wanted)
    if agreement >= MIN_AGREEMENT and not lost:
        return None
    classes = f", and loses these classes: {listed(source.classes[lost].tolist())}" * bool(lost)
    return (
        f"the distilled model agrees with its source on {100 * agreement:.1f} % of these rows (the "
        f"goal is {100 * MIN_AGREEMENT} %){classes}. The loss comes from the vector budget: give "
        f"`max_vectors` over {fixed.n_vectors}"
    )
