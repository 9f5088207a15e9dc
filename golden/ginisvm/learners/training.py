"""From labelled rows to a machine, with its settings chosen by cross-validation."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ..arrays import Floats, Ints
from ..decoders.base import Decoder, require_positive
from ..decoders.code_voting import CodeVoting
from ..decoders.largest_score import LargestScore, softmax
from ..decoders.water_filling import WaterFilling, water_fill
from ..errors import InputError
from ..inputs import InputSteps
from ..kernels import Kernel
from ..machine import KernelMachine
from ..progress import Progress, silent
from .base import KernelClassifier
from .calibration import best_scale, brier_losses, stratified_folds
from .crammer_singer import CrammerSingerSVC
from .examples import require_two_classes
from .gini import GiniSVC
from .kkt import kkt_report
from .logistic import KernelLogisticRegression
from .names import LEARNERS
from .search import Point, Trial, factors, search
from .soft_margin import SoftMarginSVC

Fold: TypeAlias = tuple[KernelMachine, Ints, Ints]
"""A machine, the rows that it was fitted on, and the rows held out from it."""

_FOLDS = 5
_SEARCH_ROWS = 3000  # a larger table is sampled for the search
_HELD_OUT_ROWS = 5000  # no more folds are fitted once so many rows have been held out
_SEARCH_TOL = 1e-2
# A larger C needs fewer vectors but finer weights, so ten times the C must save an eighth of them.
_WIDTH_EXPONENT = 0.05


@dataclass(frozen=True, kw_only=True)
class Trained:
    machine: KernelMachine
    C: float
    gamma: float
    cv_accuracy: float  # on the folds' held-out rows, which may also have chosen C and gamma
    duality_gap: float
    folds: list[Fold]  # with the same settings and decoding; of a large table, only the first few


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
    """Fit one of `LEARNERS` to `inputs(X)`. C and gamma are chosen on these rows if left None.

    `calibrate` fits probabilities to out-of-fold scores: GiniSVM's decoding margin, Platt's
    sigmoids for soft-margin SVMs, and a softmax temperature for the others.
    """
    features = inputs(X)
    classes, labels = np.unique(np.asarray(y), return_inverse=True)
    require_two_classes(classes)
    if labels.shape != (len(features),):
        raise InputError(f"there are {len(features)} rows, but the labels' shape is {labels.shape}")
    for name, value in (("C", C), ("gamma", gamma), ("margin", margin)):
        require_positive(name, 1.0 if value is None else value)
    Kernel(kernel, degree=degree, coef0=coef0)  # refuses a bad one before any work is done
    estimator = _estimator(learner, margin, seed)
    estimator.set_params(kernel=kernel, degree=degree, coef0=coef0)
    C, gamma = _choose(estimator, features, labels, C, gamma, seed, progress)
    estimator.set_params(C=C, gamma=gamma)

    folds = list(_fit_folds(estimator, features, labels, seed, progress))
    scores = np.vstack([machine.expand(features[held]) for machine, _, held in folds])
    truth = labels[np.concatenate([held for _, _, held in folds])]
    estimator.set_params(verbose=progress)
    if isinstance(estimator, SoftMarginSVC):
        estimator.set_params(probability=calibrate).fit(features, labels)
        gap = kkt_report(estimator, features, labels).duality_gap
    else:
        gap = estimator.fit(features, labels).duality_gap_
    decoder = estimator.machine_.decoder
    if calibrate and not isinstance(estimator, SoftMarginSVC):
        decoder = _calibrated(decoder, scores, np.eye(len(classes))[truth])

    def finished(machine: KernelMachine) -> KernelMachine:
        return replace(machine, inputs=inputs, decoder=decoder, classes=classes)

    return Trained(
        machine=finished(estimator.machine_),
        C=C,
        gamma=gamma,
        cv_accuracy=float(np.mean(decoder.labels(scores) == truth)),
        duality_gap=gap,
        folds=[(finished(machine), fit, held) for machine, fit, held in folds],
    )


def _estimator(learner: str, margin: float, seed: int) -> KernelClassifier:
    if learner not in LEARNERS:
        raise InputError(f"the learner must be one of {', '.join(LEARNERS)}, not {learner!r}")
    if learner == "gini":
        return GiniSVC(C=10 * margin, margin=margin)
    if learner == "klr":
        return KernelLogisticRegression(C=100)
    if learner == "crammer-singer":
        return CrammerSingerSVC(C=10, fit_intercept=True)
    code = "one-vs-one" if learner == "svm" else learner
    return SoftMarginSVC(C=10, code=code, probability=False, random_state=seed)


def _choose(
    estimator: KernelClassifier,
    features: Floats,
    labels: Ints,
    C: float | None,
    gamma: float | None,
    seed: int,
    progress: Progress,
) -> tuple[float, float]:
    """The walk starts from the estimator's C, and a gamma that suits the features' spread."""
    spread = features.var(axis=0).sum() or 1.0
    linear = estimator.kernel == "linear"
    first_C = estimator.C / max(spread, 1.0) if linear else estimator.C
    rows = _sample(labels, seed)
    features, labels = features[rows], labels[rows]

    def settings(point: Point) -> tuple[float, float]:
        more_C, more_gamma = factors(point)
        return (
            float(C or f"{first_C * more_C:.3g}"),  # few digits, so that a user can type them back
            float(gamma or (1 if linear else f"{more_gamma / (2 * spread):.3g}")),
        )

    def attempt(point: Point) -> Trial:
        C, gamma = settings(point)
        candidate = clone(estimator).set_params(C=C, gamma=gamma, tol=_SEARCH_TOL)
        folds = list(_fit_folds(candidate, features, labels, seed, silent))
        scores = np.vstack([_class_scores(machine, features[held]) for machine, _, held in folds])
        shares = np.eye(scores.shape[1])[labels[np.concatenate([held for _, _, held in folds])]]
        scale = best_scale(water_fill, scores, shares, np.ptp(scores, axis=1).mean() or 1.0)
        vectors = np.mean([len(machine.vectors) for machine, _, _ in folds])
        return Trial(brier_losses(water_fill(scores, scale), shares), vectors * C**_WIDTH_EXPONENT)

    free_gamma = gamma is None and not linear
    return settings(search(attempt, free_C=C is None, free_gamma=free_gamma, progress=progress))


def _sample(labels: Ints, seed: int) -> Ints:
    """About `_SEARCH_ROWS` rows in the classes' proportions, but no class short of a row a fold."""
    random = np.random.default_rng(seed)
    chosen = []
    for label, count in enumerate(np.bincount(labels)):
        wanted = max(_FOLDS, count * _SEARCH_ROWS // len(labels))
        chosen.append(random.permutation(np.flatnonzero(labels == label))[:wanted])
    return np.sort(np.concatenate(chosen))


def _fit_folds(
    estimator: KernelClassifier, features: Floats, labels: Ints, seed: int, progress: Progress
) -> Iterator[Fold]:
    splits = stratified_folds(labels, _FOLDS, seed)
    splits = splits[: 1 + _HELD_OUT_ROWS // len(splits[0][1])]
    for done, (fit, held) in enumerate(splits):
        progress("cross-validating", done, len(splits))
        with warnings.catch_warnings():  # the final fit warns, if the chosen settings need it
            warnings.simplefilter("ignore", ConvergenceWarning)
            machine = clone(estimator).fit(features[fit], labels[fit]).machine_
        yield machine, fit, held
    progress("cross-validating", len(splits), len(splits))


def _class_scores(machine: KernelMachine, features: Floats) -> Floats:
    """One smooth score a class, whatever the decoder."""
    scores = machine.expand(features)
    if isinstance(machine.decoder, CodeVoting):
        return np.tanh(scores) @ machine.decoder.code.T
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


def _calibrated(decoder: Decoder, scores: Floats, shares: Floats) -> Decoder:
    if isinstance(decoder, WaterFilling):
        return replace(
            decoder, decode_margin=best_scale(water_fill, scores, shares, decoder.margin)
        )
    return LargestScore(temperature=best_scale(softmax, scores, shares, 1.0))
