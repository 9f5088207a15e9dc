"""Reverse water-filling: the Euclidean projection of scores / margin on the simplex."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..storage.registry import stored
from ..support.arrays import Floats, Ints
from ..support.checks import check_positive
from .base import Decoder
from .consistency import settle


def water_fill(scores: Floats, margin: float) -> Floats:
    """P_k = [f_k − z]₊ / margin, with the level z at which each row sums to one."""
    # Measured from the best score and capped at one, huge scores cannot swamp the margin.
    with np.errstate(over="ignore"):
        gaps = np.minimum((scores.max(axis=1, keepdims=True) - scores) / margin, 1.0)
    counts = np.arange(1, scores.shape[1] + 1)
    depth = ((1 + np.sort(gaps, axis=1).cumsum(axis=1)) / counts).min(axis=1, keepdims=True)
    return np.maximum(depth - gaps, 0.0)


@stored("water-filling")
@dataclass(frozen=True)
class WaterFilling(Decoder):
    """One score a class. `margin` trained the scores; `decode_margin` decodes them."""

    sends_probabilities: ClassVar[bool] = True

    margin: float = field()
    decode_margin: float = field()

    def __post_init__(self) -> None:
        check_positive("margin", self.margin)
        check_positive("decode_margin", self.decode_margin)

    @property
    def has_probabilities(self) -> bool:
        return True

    @property
    def shift_invariant(self) -> bool:
        return True

    @property
    def score_sign(self) -> int:
        return 1

    def count_scores(self, n_classes: int) -> int:
        return n_classes

    def fits(self, n_scores: int, n_classes: int) -> bool:
        return n_classes >= 2 and n_scores == self.count_scores(n_classes)

    def labels(self, scores: Floats) -> Ints:
        return scores.argmax(axis=1)

    def probabilities(self, scores: Floats) -> Floats:
        return settle(water_fill(scores, self.decode_margin), self.labels(scores))

    def terms(self, scores: Floats) -> Floats:
        return self.probabilities(scores)
