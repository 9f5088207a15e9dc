"""What a machine asks of its decoder."""

from typing import Protocol

from ..arrays import Floats, Ints


class Decoder(Protocol):
    def labels(self, scores: Floats) -> Ints:
        """Each row's class index, from scores of shape (n, n_scores)."""
        ...

    def probabilities(self, scores: Floats) -> Floats:
        """Shape (n, n_classes). Raises `InputError` if this decoder has none."""
        ...
