"""A float model for a table that is too wide and long for a full kernel machine.

It is a projection and a fixed number of free vectors, trained together under GiniSVM's loss. Its
time does not grow with the table, and it has no C to tune: fresh rows stand in for the penalty.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.pictures import Picture, Pictures
from ..data.scaling import wide_candidates
from ..decoders.calibration import best_scale, brier_losses
from ..decoders.water_filling import WaterFilling, water_fill
from ..inputs import InputSteps
from ..kernels import Kernel
from ..machine import KernelMachine
from ..objective import Metric
from ..quantization.projection import ProjectionShape
from ..quantization.sampling import sample_rows
from ..quantization.training.dataset import Dataset
from ..quantization.training.distillation import initial_student, train_float
from ..quantization.training.schedule import count_steps
from ..support.arrays import Floats, Ints, take_rows
from ..support.progress import Progress, renamed, silent
from ..support.threads import one_thread
from .examples import require_two_classes
from .training import Trained, group_indices
from .tuning import first_as_good
from .validation import first_splits

WIDE, _LARGE = 128, 12_000_000  # features, and cells
_DIMENSIONS, _VECTORS, _VECTORS_A_CLASS = 96, 600, 30
_HELD_OUT_ROWS, _TRIAL_ROWS = 5000, 10_000
_TRIAL_EFFORT, _FOLD_EFFORT, _FINAL_EFFORT = 0.1, 0.7, 1.6


def is_wide(n_rows: int, n_features: int, picture: Picture | None = None) -> bool:
    """A full machine cannot learn from moved pictures, so for those the width alone decides."""
    return n_features >= WIDE and (n_rows * n_features > _LARGE or picture is not None)


def train_wide(
    X: Any,
    y: Any,
    *,
    inputs: InputSteps,
    groups: Any = None,
    picture: Picture | None = None,
    dimensions: int | None = None,
    max_vectors: int | None = None,
    calibrate: bool = True,
    metric: str | None = None,
    class_weight: Any = None,
    scaling: str = "auto",
    held_out_rows: int = 0,
    seed: int = 0,
    progress: Progress = silent,
) -> Trained:
    """Like `train`. The folds' models train for fewer steps than the one that is kept."""
    classes, labels = np.unique(np.asarray(y), return_inverse=True)
    require_two_classes(classes)
    objective = Metric.of(metric, class_weight, y)
    weights = objective.row_weights(labels)
    if objective.class_weights is None and objective.averages_classes:
        weights = Metric("macro-f1").emphasis(labels)
    n_folds, owners = max(min(len(labels) // _HELD_OUT_ROWS, 10), 5), group_indices(groups, len(y))
    splits = first_splits(labels, owners, n_folds, max(_HELD_OUT_ROWS - 1, held_out_rows), seed)
    task = _Task(
        X=X,
        classes=classes,
        labels=labels,
        weights=weights,
        picture=picture,
        shape=ProjectionShape(dimensions or min(_DIMENSIONS, inputs.n_features)),
        n_vectors=max_vectors or max(_VECTORS, _VECTORS_A_CLASS * len(classes)),
        seed=seed,
    )

    scalings = wide_candidates(inputs, X, scaling, pictures=picture is not None)
    scaling = task.best_scaling(scalings, *splits[0], objective, progress)
    folds = []
    for number, (fit, held) in enumerate(splits, 1):
        report = renamed(progress, f"cross-validating, fold {number} of {len(splits)}")
        folds.append((task.fit(scalings[scaling], fit, _FOLD_EFFORT, report), fit, held))
    report = renamed(progress, "training the float model")
    machine = task.fit(scalings[scaling], np.arange(len(labels)), _FINAL_EFFORT, report)

    if calibrate:
        truth = labels[np.concatenate([held for _, held in splits])]
        scores = np.vstack([fold.scores(take_rows(X, held)) for fold, _, held in folds])
        shares, emphasis = np.eye(len(classes))[truth], objective.row_weights(truth)
        decoder = WaterFilling(1.0, best_scale(water_fill, scores, shares, 1.0, emphasis))
        machine = replace(machine, decoder=decoder)
        folds = [(replace(fold, decoder=decoder), fit, held) for fold, fit, held in folds]
    return Trained.of(machine, folds, X, labels, weights=weights, metric=objective, scaling=scaling)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Task:
    X: Any
    classes: np.ndarray
    labels: Ints
    weights: Floats
    picture: Picture | None
    shape: ProjectionShape
    n_vectors: int
    seed: int

    def fit(
        self, inputs: InputSteps, rows: Ints, effort: float, progress: Progress
    ) -> KernelMachine:
        progress("", 0, 0)
        n_classes = len(self.classes)
        blank = KernelMachine(
            inputs=inputs,
            kernel=Kernel("rbf"),
            vectors=np.zeros((1, inputs.n_features)),
            weights=np.zeros((n_classes, 1)),
            intercepts=np.zeros(n_classes),
            decoder=WaterFilling(1.0, 1.0),
            classes=self.classes,
        )
        X = take_rows(self.X, rows)
        dataset = Dataset.endless(
            blank,
            X,
            np.eye(n_classes)[self.labels[rows]],
            pictures=Pictures(self.picture, inputs, X) if self.picture else None,
            weights=self.weights[rows],
            taught=False,
            seed=self.seed,
        )
        n_vectors = min(self.n_vectors, len(rows) // 2 + 1)
        with one_thread():
            student = initial_student(dataset, n_vectors, projection=self.shape, seed=self.seed)
            train_float(student, count_steps(student, effort), (0, 1), progress)
        return student.machine(blank.decoder)

    def best_scaling(
        self,
        scalings: dict[str, InputSteps],
        fit: Ints,
        held: Ints,
        metric: Metric,
        progress: Progress,
    ) -> str:
        """The first that a short run on a sample finds as good as any."""
        rows, truth = fit[sample_rows(self.labels[fit], _TRIAL_ROWS).rows], self.labels[held]
        shares, weights = np.eye(len(self.classes))[truth], metric.emphasis(truth)

        def losses(name: str) -> Floats:
            report = renamed(progress, f"trying {name} ranges")
            machine = self.fit(scalings[name], rows, _TRIAL_EFFORT, report)
            scores = machine.scores(take_rows(self.X, held))
            margin = best_scale(water_fill, scores, shares, 1.0, weights)
            return weights * brier_losses(water_fill(scores, margin), shares)

        if len(scalings) == 1:
            return next(iter(scalings))
        return first_as_good({name: losses(name) for name in scalings})
