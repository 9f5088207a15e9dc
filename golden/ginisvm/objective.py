"""What the user wants of a classifier, and how every choice between models is judged.

`labels` and `truth` hold class indices, in the order of the sorted classes, and `truth` holds −1
for a class that the model does not know.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from .support.arrays import Floats, Ints
from .support.checks import check_choice, index_of_class
from .support.errors import InputError

_TITLES = {
    "accuracy": "accuracy",
    "balanced-accuracy": "balanced accuracy",
    "macro-f1": "macro F1",
    "brier": "Brier score",
}
METRICS = tuple(_TITLES)

CLASS_LOSS = 0.05
"""A model keeps a class if it gives up no more than this share of the rows found, chance aside."""

_RARE = 0.5  # a class is rare below this share of the mean class size


@dataclass(frozen=True)
class Metric:
    """With no `name` the figure is accuracy, but rare classes count more in `emphasis`.

    `class_weights` has one entry a class. It weighs the rows in training, in accuracy and in the
    Brier score. Balanced accuracy and macro F1 count all classes alike in any case.
    """

    name: str | None = None
    class_weights: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.name is not None:
            check_choice("`metric`", self.name, METRICS)

    @classmethod
    def of(cls, metric: str | None, class_weight: Any, y: Any) -> Self:
        """From the user's arguments and the training labels.

        `class_weight` is "balanced", a mapping from classes to weights, or that written as
        "fault=10,ok=1". A class that is left out has the weight one.
        """
        if (given := parse_class_weight(class_weight)) is None:
            return cls(metric)
        classes, counts = np.unique(np.asarray(y), return_counts=True)
        if isinstance(given, str):
            return cls(metric, tuple((counts.mean() / counts).tolist()))
        weights = np.ones(len(classes))
        for name, weight in given.items():
            weights[index_of_class("`class_weight` names", name, classes.tolist())] = weight
        return cls(metric, tuple(weights.tolist()))

    @property
    def title(self) -> str:
        weighted = self.class_weights is not None and not self.averages_classes
        return "weighted " * weighted + _TITLES[self.name or "accuracy"]

    @property
    def higher_is_better(self) -> bool:
        return self.name != "brier"

    @property
    def averages_classes(self) -> bool:
        return self.name in ("balanced-accuracy", "macro-f1")

    def figure(self, loss: float) -> float:
        """The metric as a user reads it, from a mean of `losses`."""
        return 1 - loss if self.higher_is_better else loss

    def score(self, labels: Ints, truth: Ints, probabilities: Floats | None = None) -> float:
        return self.figure(float(self.losses(labels, truth, probabilities).mean()))

    def losses(
        self,
        labels: Ints,
        truth: Ints,
        probabilities: Floats | None = None,
        *,
        counts: Floats | None = None,
    ) -> Floats:
        """Each row's part in the loss. Their mean is the Brier score, or one less the metric.

        Without `probabilities`, the Brier score takes every label as certain. In a sample,
        `counts` says how many rows each one stands for.
        """
        wrong, counts = labels != truth, np.ones(len(truth)) if counts is None else counts
        if self.name == "balanced-accuracy":
            return wrong * _normalized(1 / _class_sizes(truth))
        if self.name == "macro-f1":
            # 1 − F1 of a class is its misses and false alarms over its rows and answers.
            totals = np.bincount(np.append(labels, truth) + 1, np.tile(counts, 2))
            shares = counts / totals[truth + 1] + counts / totals[labels + 1]
            return wrong * shares * len(truth) / np.count_nonzero(totals)
        weights = _normalized(counts * self.row_weights(truth))
        if self.name != "brier":
            return wrong * weights
        if probabilities is None:
            return 2 * wrong * weights
        targets = truth[:, None] == np.arange(probabilities.shape[1])
        return (np.square(probabilities - targets).sum(axis=1) + (truth < 0)) * weights

    def row_weights(self, truth: Ints) -> Floats:
        """The weight that the user gave each row's class."""
        if self.class_weights is None:
            return np.ones(len(truth))
        return np.append(self.class_weights, 1.0)[truth]

    def emphasis(self, truth: Ints) -> Floats:
        """Row weights with a mean of one, under which a smooth loss stands in for the metric."""
        sizes = _class_sizes(truth)
        if self.name == "balanced-accuracy":
            return _normalized(1 / sizes)
        if self.name == "macro-f1":
            return _normalized(sizes**-0.5)
        if self.name is None and self.class_weights is None:
            mean_size = len(truth) / len(np.unique(truth))
            return _normalized(np.sqrt(np.maximum(_RARE * mean_size / sizes, 1)))
        return _normalized(self.row_weights(truth))


def parse_class_weight(given: Any) -> str | dict[Any, float] | None:
    """None, "balanced", or positive weights by class."""
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    try:
        if isinstance(given, str):
            pairs = (pair.rsplit("=", 1) for pair in given.split(","))
            weights = {name.strip(): float(weight) for name, weight in pairs}
        else:
            weights = dict(given) if isinstance(given, Mapping) else {}
    except ValueError:
        weights = {}
    if not weights or not all(isinstance(w, Real) and 0 < w < math.inf for w in weights.values()):
        raise InputError(
            "`class_weight` takes balanced, or a positive weight for each class, such as "
            f"fault=10,ok=1; not {given!r}"
        )
    return weights


def within_chance(losses: Floats, best: Floats, errors: float = 1) -> bool:
    """Whether `losses` exceed `best` by no more than so many standard `errors`.

    The rows are paired, since a row that is hard for both models says nothing about either.
    """
    excess = losses - best
    return bool(excess.mean() <= errors * np.linalg.norm(excess) / len(excess) + 1e-12)


def rare_classes(truth: Ints) -> list[int]:
    sizes = np.bincount(truth)
    return np.flatnonzero(sizes < _RARE * sizes.mean()).tolist()


def lost_classes(labels: Ints, reference: Ints, truth: Ints) -> list[int]:
    """The classes that `labels` find less often than `reference` does, or claim falsely more often.

    Each may be worse by `CLASS_LOSS` of the rows that `reference` finds, and by chance: two models
    that differ on n rows are √n apart.
    """
    lost = []
    for k in np.unique(truth[truth >= 0]).tolist():
        own, claimed, expected = truth == k, labels == k, reference == k
        allowed = CLASS_LOSS * np.count_nonzero(own & expected)
        change = claimed.astype(np.int64) - expected
        harms = -change[own], change[~own]
        if any(harm.sum() > allowed + math.sqrt(np.count_nonzero(harm)) for harm in harms):
            lost.append(k)
    return lost


def _class_sizes(truth: Ints) -> Floats:
    """Of each row's class."""
    return np.bincount(truth + 1)[truth + 1].astype(np.float64)


def _normalized(weights: Floats) -> Floats:
    return weights / weights.mean()
