"""Cross-validation on training rows: fitting the folds, and judging settings with them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ..decoders.base import Decoder
from ..decoders.calibration import best_scale, brier_losses, grouped_folds, stratified_folds
from ..decoders.water_filling import water_fill
from ..machine import KernelMachine, labels_of, scores_of
from ..objective import Metric, within_chance
from ..support.arrays import Floats, Ints
from ..support.progress import Progress, silent
from .base import KernelClassifier
from .examples import Targets, require_two_classes
from .search import Trial
from .solvers.memory import Memory

Fold: TypeAlias = tuple[KernelMachine, Ints, Ints]
"""A machine, the rows that it was fitted on, and the rows held out from it."""


class Fit(NamedTuple):
    machine: KernelMachine  # fitted on all rows
    folds: list[Fold]
    decoder: Decoder  # for all of them, in place of their own
    duality_gap: float


_FOLDS = 5
_SEARCH_ROWS = 3000  # a larger table is sampled for the search
_HELD_OUT_ROWS = 5000  # no more folds are fitted once so many rows have been held out
_CLASS_ROWS = 50  # unless a class would have fewer than these among them
_EARLY_ROWS = 400  # held out, before a setting may be given up
_BEHIND = 1.5  # standard errors


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidation:
    features: Floats
    labels: Ints  # class indices
    groups: Ints | None  # rows with the same index stay in one fold
    seed: int
    weights: Floats  # of each row in training
    emphasis: Floats  # of each row in judging
    counts: Floats  # the rows of the table that each row stands for, relative to the others

    @cached_property
    def memory(self) -> Memory:
        return Memory(len(self.labels))

    def fit(
        self, estimator: KernelClassifier, rows: Ints | slice = slice(None)
    ) -> KernelClassifier:
        """A copy of `estimator`, fitted on `rows` with the help of earlier fits."""
        weights = np.zeros(len(self.labels))
        weights[rows] = (self.weights * self.counts)[rows]
        classes = np.arange(self.labels.max() + 1)
        targets = Targets(classes, np.eye(len(classes))[self.labels], weights)
        require_two_classes(classes[weights @ targets.shares > 0])
        return clone(estimator)._fit_part(self.features, targets, self.memory)

    def fit_folds(
        self, estimator: KernelClassifier, progress: Progress = silent, least_rows: int = 0
    ) -> list[Fold]:
        splits, folds = self.splits(least_rows), list[Fold]()
        for fit, held in splits:
            progress("cross-validating", len(folds), len(splits))
            folds.append(self._fold(estimator, fit, held))
        progress("cross-validating", len(splits), len(splits))
        return folds

    def splits(self, least_rows: int = 0) -> list[tuple[Ints, Ints]]:
        wanted = max(_HELD_OUT_ROWS, least_rows)
        return first_splits(self.labels, self.groups, _FOLDS, wanted, self.seed)

    def _fold(self, estimator: KernelClassifier, fit: Ints, held: Ints) -> Fold:
        # The final fit warns, if the chosen settings deserve it.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.fit(estimator, fit).machine_, fit, held

    def held_out(self, folds: list[Fold]) -> tuple[Ints, Floats, Floats]:
        """The held-out rows, their scores, and their labels as a column for each class."""
        rows = np.concatenate([held for _, _, held in folds])
        scores = np.vstack([scores_of(machine, self.features[held]) for machine, _, held in folds])
        return rows, scores, np.eye(self.labels.max() + 1)[self.labels[rows]]

    def trial(
        self, estimator: KernelClassifier, metric: Metric, rival: Trial | None = None
    ) -> Trial | None:
        """None if the first folds already leave the estimator clearly behind `rival`."""
        folds, scores, early = list[Fold](), list[Floats](), list[Floats]()
        splits, margin = self.splits(), None
        for fit, held in splits:
            folds.append(self._fold(estimator, fit, held))
            scores.append(scores_of(folds[-1][0], self.features[held]))
            if len(folds) < len(splits) - 1 and sum(map(len, scores)) >= _EARLY_ROWS:
                losses, margin = self._losses(estimator, metric, folds, np.vstack(scores), margin)
                if rival and not within_chance(losses, rival.early[len(early)], _BEHIND):
                    return None
                early.append(losses)
        losses, margin = self._losses(estimator, metric, folds, np.vstack(scores))
        size = np.mean([_hardware_size(machine, margin) for machine, _, _ in folds])
        return Trial(losses, float(size), tuple(early))

    def _losses(
        self,
        estimator: KernelClassifier,
        metric: Metric,
        folds: list[Fold],
        scores: Floats,
        margin: float | None = None,
    ) -> tuple[Floats, float]:
        """Every learner is judged alike: by the Brier loss of water-filling at its best margin.

        That moves less by chance than a count of errors, and stands in for accuracy. A metric that
        averages classes is added to it. The margin is returned too, and may be given.
        """
        rows = np.concatenate([held for _, _, held in folds])
        labels, truth = labels_of(folds[0][0], scores), self.labels[rows]
        shares = np.eye(self.labels.max() + 1)[truth]
        scores = estimator._class_scores(folds[0][0], scores)
        weights = (self.emphasis * self.counts)[rows]
        weights /= weights.mean()
        reach = np.ptp(scores, axis=1).mean() or 1.0
        margin = margin or best_scale(water_fill, scores, shares, reach, weights)
        losses = weights * brier_losses(water_fill(scores, margin), shares)
        if metric.averages_classes:
            losses += metric.losses(labels, truth, counts=self.counts[rows])
        return losses, margin

    def label_losses(self, estimator: KernelClassifier, metric: Metric) -> Floats:
        folds = self.fit_folds(estimator)
        rows, scores, _ = self.held_out(folds)
        labels = labels_of(folds[0][0], scores)
        return metric.losses(labels, self.labels[rows], counts=self.counts[rows])

    def sample(self, count: int = _SEARCH_ROWS) -> Self:
        """About `count` rows in the classes' proportions, but more of a rare class."""
        random, sizes = np.random.default_rng(self.seed), np.bincount(self.labels)
        fair = np.minimum(sizes * count // len(self.labels), sizes)
        kept = np.clip(max(_FOLDS, count // (4 * len(sizes))), fair, sizes)
        members = (random.permutation(np.flatnonzero(self.labels == k)) for k in range(len(sizes)))
        rows = np.sort(np.concatenate([own[:n] for own, n in zip(members, kept, strict=True)]))
        rates = np.where(kept > fair, kept / sizes, min(count / len(self.labels), 1))
        return replace(
            self,
            features=self.features[rows],
            labels=self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=self.weights[rows],
            emphasis=self.emphasis[rows],
            counts=self.counts[rows] * (rates.max() / rates)[self.labels[rows]],
        )


def first_splits(
    labels: Ints, groups: Ints | None, n_folds: int, rows: int, seed: int
) -> list[tuple[Ints, Ints]]:
    """Pairs of rows to fit and to hold out: of `n_folds`, only the `folds_needed` for `rows`."""
    if groups is None:
        splits = stratified_folds(labels, n_folds, seed)
    else:
        splits = grouped_folds(labels, groups, n_folds, seed)
    return splits[: folds_needed(labels, [held for _, held in splits], rows)]


def folds_needed(labels: Ints, held_out: Sequence[Ints], rows: int) -> int:
    """How many of the first folds hold out more than `rows` rows, and enough of every class."""
    sizes = np.cumsum(
        [np.bincount(labels[held], minlength=labels.max() + 1) for held in held_out], 0
    )
    enough = (sizes.sum(axis=1) > rows) & (sizes >= np.minimum(_CLASS_ROWS, sizes[-1])).all(axis=1)
    return int(enough.argmax()) + 1 if enough.any() else len(held_out)


def _hardware_size(machine: KernelMachine, margin: float) -> float:
    """A rule of thumb for comparing: the vectors, weighted by the precision that they need.

    Large weights that nearly cancel magnify every rounding error. Eight times the magnification
    takes three more bits in every word and eight times the kernel table, and counts as double.
    """
    some = machine.vectors[:64]
    largest_kernel = abs(machine.kernel(some, some)).max(initial=0)
    magnification = np.linalg.norm(machine.weights) * largest_kernel / margin
    return len(machine.vectors) * float(np.cbrt(magnification))
