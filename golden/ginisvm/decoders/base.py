"""What a machine asks of its decoder."""

import math
from numbers import Real
from typing import Any, Protocol

from ..arrays import Floats, Ints
from ..errors import InputError

NO_PROBABILITIES = "this model gives labels and scores, but no probabilities"


class Decoder(Protocol):
    def fits(self, n_scores: int, n_classes: int) -> bool:
        """Whether it can decode so many scores into so many classes."""
        ...

    def labels(self, scores: Floats) -> Ints:
        """Each row's class index, from scores of shape (n, n_scores)."""
        ...

    def probabilities(self, scores: Floats) -> Floats:
        """Shape (n, n_classes). Raises `InputError` if this decoder has none."""
        ...


def require_positive(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a positive, finite number, not {value}")
