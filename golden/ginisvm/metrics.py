"""Figures of merit for a classifier's answers.

`truth` holds class indices, with −1 for a class that the model does not know. A sweep calls these
thousands of times, where scikit-learn's input checks would cost more than the arithmetic.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from .support.arrays import Floats, Ints, Labels

CONFIDENCE = 0.95


def class_indices(y: ArrayLike, classes: Labels) -> Ints:
    """The `truth` of labels `y`."""
    index = {name: position for position, name in enumerate(classes.tolist())}
    return np.array([index.get(label, -1) for label in np.asarray(y).tolist()], dtype=np.int64)


def brier_score(probabilities: Floats, truth: Ints) -> float:
    """The squared distance from the true class, summed over classes: 0 is perfect, 2 the worst."""
    targets = truth[:, None] == np.arange(probabilities.shape[1])
    return float((((probabilities - targets) ** 2).sum(axis=1) + (truth < 0)).mean())


def confusion(labels: Ints, truth: Ints, n_classes: int) -> Ints:
    """Counts, with a row for each true class and a column for each answer."""
    cells = (truth * n_classes + labels)[truth >= 0]
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)


@dataclass(frozen=True)
class Roc:
    """The receiver operating characteristic, from (0, 0) to (1, 1). Ties make a sloping step."""

    false_rates: Floats
    true_rates: Floats

    @classmethod
    def of(cls, scores: ArrayLike, positive: ArrayLike) -> Self:
        """A higher score means more likely positive. Both kinds of row must be present."""
        scores = np.asarray(scores)
        order = np.argsort(scores)[::-1]
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
        hits = np.asarray(positive)[order].cumsum()[ends]
        alarms = ends + 1 - hits
        if not (hits[-1] and alarms[-1]):
            raise ValueError("a ROC curve needs both positive and negative rows")
        return cls(np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1]))

    @property
    def area(self) -> float:
        return float(np.diff(self.false_rates) @ (self.true_rates[1:] + self.true_rates[:-1]) / 2)

    @property
    def equal_error_rate(self) -> float:
        """Where false alarms are as frequent as misses."""
        return float(np.interp(1, self.false_rates + self.true_rates, self.false_rates))


def leads(scores: ArrayLike) -> Floats:
    """How far each class's score is above the best other one. Shape (n, n_classes).

    A single score is the second of two classes' lead. Unlike clipped probabilities, leads
    seldom tie, and unlike raw scores they ignore what all classes have in common.
    """
    scores = np.asarray(scores, dtype=np.float64)
    if scores.shape[1] == 1:
        return np.hstack([-scores, scores])
    second, first = np.hsplit(np.sort(scores, axis=1)[:, -2:], 2)
    return scores - np.where(scores == first, second, first)


def class_curves(scores: ArrayLike, truth: Ints) -> dict[int, Roc]:
    """Each class against the rest, by its lead, if `truth` holds both. Two classes give one."""
    lead = leads(scores)
    candidates = range(lead.shape[1]) if lead.shape[1] > 2 else [1]
    sides = {k: truth == k for k in candidates}
    return {k: Roc.of(lead[:, k], own) for k, own in sides.items() if 0 < own.sum() < len(own)}


def ranking(scores: ArrayLike, truth: Ints) -> tuple[float, float]:
    """(ROC area, equal error rate), averaged over `class_curves`. NaN if there are none."""
    pairs = [(roc.area, roc.equal_error_rate) for roc in class_curves(scores, truth).values()]
    area, equal_error_rate = np.mean(pairs or [(np.nan, np.nan)], axis=0)
    return float(area), float(equal_error_rate)


class Reliability(NamedTuple):
    """One entry for each bin that holds a row."""

    confidence: Floats
    accuracy: Floats
    rows: Ints


def reliability(probabilities: Floats, labels: Ints, truth: Ints, bins: int = 10) -> Reliability:
    """How often the label is right, against the probability that it was given."""
    confidence = probabilities[np.arange(len(labels)), labels]
    index = np.minimum((confidence * bins).astype(np.int64), bins - 1)
    rows = np.bincount(index)
    stated, right = (np.bincount(index, x)[rows > 0] for x in (confidence, labels == truth))
    return Reliability(stated / rows[rows > 0], right / rows[rows > 0], rows[rows > 0])


class Interval(NamedTuple):
    """An estimate and its 95 % confidence interval."""

    mean: float
    low: float
    high: float


def mean_interval(values: ArrayLike) -> Interval:
    """Student's interval for the mean of repeats. A single value has no bounds: they are NaN."""
    values = np.asarray(values, dtype=np.float64)
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Interval(mean, np.nan, np.nan)
    half = float(student_factor(count) * values.std(ddof=1) / count**0.5)
    return Interval(mean, mean - half, mean + half)


def student_factor(repeats: int) -> float:
    """How many standard errors the interval reaches to each side."""
    return float(stdtrit(repeats - 1, (1 + CONFIDENCE) / 2))


def share_interval(share: float, rows: int) -> Interval:
    """Wilson's interval for a share of `rows` rows, which stays inside 0 … 1."""
    widening = float(ndtri((1 + CONFIDENCE) / 2)) ** 2 / rows
    centre = (share + widening / 2) / (1 + widening)
    half = (widening * share * (1 - share) + widening**2 / 4) ** 0.5 / (1 + widening)
    return Interval(share, max(min(centre - half, share), 0.0), min(max(centre + half, share), 1.0))
