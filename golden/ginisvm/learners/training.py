"""From labelled rows to a machine, with its settings chosen by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from ..data.scaling import candidate_inputs
from ..decoders.forward import NEEDS_SEQUENCES, check_states
from ..decoders.sequences import frame_ends
from ..inputs import InputSteps
from ..kernels import Kernel
from ..machine import KernelMachine, labels_of, probabilities_of
from ..objective import Metric
from ..quantization.training.distillation import check_budget, distill
from ..support.arrays import Floats, Ints, take_rows
from ..support.checks import check_choice, check_positive
from ..support.errors import InputError
from ..support.progress import Progress, silent
from . import FORWARD_LEARNER, LEARNERS
from .base import KernelClassifier
from .crammer_singer import CrammerSingerSVC
from .dual import DualClassifier
from .examples import require_two_classes
from .forward_tuning import FORWARD_COST, fit_forward
from .gini import GiniSVC
from .kkt import kkt_report
from .logistic import KernelLogisticRegression
from .soft_margin import SoftMarginSVC
from .tuning import tune
from .validation import CrossValidation, Fit, Fold


@dataclass(frozen=True, kw_only=True)
class Trained:
    machine: KernelMachine
    C: float | None  # None for a wide table, whose model has neither these nor a dual
    gamma: float | None
    scaling: str  # one of `SCALINGS`, which `gamma` belongs to
    metric: Metric
    class_weights: dict[Any, float] | None  # in training, given or chosen; None if all are alike
    cv_score: float  # the metric, on the same rows as the accuracy
    cv_accuracy: float  # on the folds' held-out rows, which may also have chosen C and gamma
    duality_gap: float | None
    folds: list[Fold]  # with the same settings and decoding; of a large table, only the first few

    @classmethod
    def of(
        cls,
        machine: KernelMachine,
        folds: list[Fold],
        X: Any,
        labels: Ints,
        *,
        groups: Any = None,
        weights: Floats,
        metric: Metric,
        scaling: str,
        C: float | None = None,
        gamma: float | None = None,
        duality_gap: float | None = None,
    ) -> Self:
        """It scores `folds`. `labels` and `weights` are those that rows `X` had in training."""
        truth = labels[np.concatenate([held for _, _, held in folds])]
        answers, probabilities = held_out_answers(folds, X, groups)
        first_rows = np.unique(labels, return_index=True)[1]
        by_class = dict(zip(machine.classes.tolist(), weights[first_rows].tolist(), strict=True))
        return cls(
            machine=machine,
            C=C,
            gamma=gamma,
            scaling=scaling,
            metric=metric,
            class_weights=by_class if np.ptp(weights) else None,
            cv_score=metric.score(answers, truth, probabilities),
            cv_accuracy=float(np.mean(answers == truth)),
            duality_gap=duality_gap,
            folds=folds,
        )


def train(
    X: Any,
    y: Any,
    *,
    inputs: InputSteps,
    groups: Any = None,
    learner: str = "gini",
    kernel: str = "rbf",
    C: float | None = None,
    gamma: float | None = None,
    degree: int = 2,
    coef0: float = 1.0,
    margin: float = 1.0,
    calibrate: bool = True,
    metric: str | None = None,
    class_weight: Any = None,
    scaling: str = "auto",
    max_vectors: int | None = None,
    held_out_rows: int = 0,
    seed: int = 0,
    progress: Progress = silent,
) -> Trained:
    """Fit one of `LEARNERS`, or "fdkm", to rows `X`. They choose C and gamma, if left None.

    `inputs` maps each feature's least and greatest value to ±1. Where that squashes a column,
    other ranges are tried too. `metric` and `class_weight` are as in `Metric.of`.

    `calibrate` fits probabilities to out-of-fold scores: GiniSVM's decoding margin, Platt's
    sigmoids for soft-margin SVMs, and a softmax temperature for the others. Rows with the same
    entry in `groups`, such as the frames of one recording, stay in one fold. With `max_vectors`,
    the machine and those of the folds are distilled, and `duality_gap` is the full model's. Of a
    large table, only as many folds are fitted as hold out some thousands, or `held_out_rows`.
    """
    n_rows = len(inputs(X))
    classes, labels = np.unique(np.asarray(y), return_inverse=True)
    require_two_classes(classes)
    if labels.shape != (n_rows,):
        raise InputError(f"there are {n_rows} rows, but the labels' shape is {labels.shape}")
    for name, value in (("C", C), ("gamma", gamma), ("margin", margin)):
        check_positive(name, 1.0 if value is None else value)
    Kernel(kernel, degree=degree, coef0=coef0)  # refuses a bad one before any work is done
    if max_vectors is not None:
        check_budget(max_vectors)
    if forward := learner == FORWARD_LEARNER:
        check_states(len(classes))
        if groups is None:
            raise InputError(NEEDS_SEQUENCES)
    estimator = _estimator(learner, margin, seed)
    estimator.set_params(kernel=kernel, degree=degree, coef0=coef0)
    objective, scalings = Metric.of(metric, class_weight, y), candidate_inputs(inputs, X, scaling)
    tuned = tune(
        estimator,
        X,
        labels,
        group_indices(groups, n_rows),
        scalings=scalings,
        C=C,
        gamma=gamma,
        metric=objective,
        seed=seed,
        progress=progress,
    )
    validation, weights = tuned.validation, tuned.validation.weights
    estimator.set_params(C=tuned.C, gamma=tuned.gamma)
    if forward:
        estimator.set_params(C=C or FORWARD_COST * tuned.C)
        fit = fit_forward(estimator, validation, objective, calibrate=calibrate, progress=progress)
    else:
        folds = validation.fit_folds(estimator, progress, held_out_rows)
        fit = _fit(estimator, validation, folds, objective, calibrate=calibrate, progress=progress)

    def finished(machine: KernelMachine, rows: Ints) -> KernelMachine:
        machine = replace(
            machine, inputs=scalings[tuned.scaling], decoder=fit.decoder, classes=classes
        )
        if max_vectors is None:
            return machine
        return distill(
            machine,
            take_rows(X, rows),
            classes[labels[rows]],
            max_vectors=max_vectors,
            sample_weight=weights[rows] if np.ptp(weights) else None,
            seed=seed,
            progress=progress,
        )

    folds = [(finished(machine, rows), rows, held) for machine, rows, held in fit.folds]
    return Trained.of(
        finished(fit.machine, np.arange(n_rows)),
        folds,
        X,
        labels,
        groups=groups,
        weights=weights,
        metric=objective,
        scaling=tuned.scaling,
        C=estimator.C,
        gamma=tuned.gamma,
        duality_gap=fit.duality_gap,
    )


def held_out_answers(folds: list[Fold], X: Any, groups: Any = None) -> tuple[Ints, Floats | None]:
    """Class indices and any probabilities, for the folds' held-out rows in turn."""
    scored = [
        (machine, machine.scores(take_rows(X, held)), frame_ends(machine.integration, groups, held))
        for machine, _, held in folds
    ]
    labels = np.concatenate([labels_of(*each) for each in scored])
    if not folds[0][0].has_probabilities:
        return labels, None
    return labels, np.vstack([probabilities_of(*each) for each in scored])


def _fit(
    estimator: KernelClassifier,
    validation: CrossValidation,
    folds: list[Fold],
    metric: Metric,
    *,
    calibrate: bool,
    progress: Progress,
) -> Fit:
    examples = validation.features, validation.labels, validation.weights
    # `clone` would copy an object, which may hold a lock, but it shares a function.
    estimator.set_params(verbose=lambda *step: progress(*step))
    if isinstance(estimator, SoftMarginSVC):
        estimator.set_params(probability=calibrate).fit(*examples)
        gap = kkt_report(estimator, *examples).duality_gap
    else:
        estimator = validation.fit(estimator)
        gap = cast(DualClassifier, estimator).duality_gap_
    decoder = estimator.machine_.decoder
    if calibrate:
        rows, scores, shares = validation.held_out(folds)
        weights = metric.row_weights(validation.labels[rows])
        decoder = estimator._calibrated_decoder(scores, shares, weights)
    return Fit(estimator.machine_, folds, decoder, gap)


def _estimator(learner: str, margin: float, seed: int) -> KernelClassifier:
    check_choice("the learner", learner, (*LEARNERS, FORWARD_LEARNER))
    if learner in ("gini", FORWARD_LEARNER):
        return GiniSVC(C=10 * margin, margin=margin)
    if learner == "klr":
        return KernelLogisticRegression(C=100)
    if learner == "crammer-singer":
        return CrammerSingerSVC(C=10, fit_intercept=True)
    code = "one-vs-one" if learner == "svm" else learner
    return SoftMarginSVC(C=10, code=code, probability=False, random_state=seed)


def group_indices(groups: Any, n_rows: int) -> Ints | None:
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise InputError(f"there are {n_rows} rows, but the groups' shape is {np.shape(groups)}")
    return np.unique(np.asarray(groups), return_inverse=True)[1]
