"""From labelled rows to a machine, with its settings chosen by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Ints
from ..decoders.water_filling import WaterFilling, water_fill
from ..errors import InputError
from ..inputs import InputSteps
from ..machine import KernelMachine
from ..progress import Progress, silent
from .gini import GiniSVC


@dataclass(frozen=True, kw_only=True)
class Trained:
    machine: KernelMachine
    C: float
    gamma: float
    cv_accuracy: float
    duality_gap: float
    folds: list[tuple[KernelMachine, Ints, Ints]]


def train(
    X: Any,
    y: Any,
    *,
    inputs: InputSteps,
    learner: str = "gini",
    kernel: str = "rbf",
    C: float | None = None,
    gamma: float | None = None,
    degree: int = 2,
    coef0: float = 1.0,
    margin: float = 1.0,
    calibrate: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Trained:
    features, y = inputs(X), np.asarray(y)
    classes, index, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"every row is of one class, '{classes[0]}'; two are needed")
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), index))
    order = order[counts[index[order]] > 1]
    splits = [
        (np.setdiff1d(np.arange(len(y)), order[k::4]), np.sort(order[k::4])) for k in range(4)
    ]
    splits = [(fit, held) for fit, held in splits if len(held)]
    targets = np.eye(len(classes))[index[np.concatenate([held for _, held in splits])]]

    def estimator(C: float, gamma: float, tol: float = 1e-3) -> GiniSVC:
        return GiniSVC(
            C=C, gamma=gamma, kernel=kernel, degree=degree, coef0=coef0, margin=margin, tol=tol
        )

    def trial(C: float, gamma: float) -> tuple[float, float, float, list[KernelMachine]]:
        machines = [estimator(C, gamma).fit(features[f], y[f]).machine_ for f, _ in splits]
        scores = np.vstack(
            [m.scores(features[h]) for m, (_, h) in zip(machines, splits, strict=True)]
        )
        loss, best = min(
            (((water_fill(scores, m) - targets) ** 2).sum(), m)
            for m in margin * np.geomspace(0.125, 2, 17)
        )
        return loss, best, (scores.argmax(axis=1) == targets.argmax(axis=1)).mean(), machines

    unit = 1 / (features.var(axis=0).sum() or 1)
    C = C or 10 * margin
    trials = {g: trial(C, g) for g in ([gamma] if gamma else unit * np.array([0.25, 0.5, 1]))}
    gamma = min(trials, key=lambda g: trials[g][0])
    _, best, accuracy, machines = trials[gamma]
    decoder = WaterFilling(margin, float(best) if calibrate else margin)
    final = estimator(C, gamma).fit(features, y)
    return Trained(
        machine=replace(final.machine_, inputs=inputs, decoder=decoder),
        C=C,
        gamma=float(gamma),
        cv_accuracy=float(accuracy),
        duality_gap=final.duality_gap_,
        folds=[
            (replace(m, inputs=inputs, decoder=decoder), *split)
            for m, split in zip(machines, splits, strict=True)
        ],
    )
