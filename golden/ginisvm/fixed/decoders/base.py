"""What a fixed-point machine asks of its decoder."""

from typing import Protocol

from ...arrays import Floats, Ints


class FixedDecoder(Protocol):
    def check(self, *, n_scores: int, n_classes: int) -> None:
        """Raise `InputError` unless this decoder suits those counts."""
        ...

    def decode(self, scores: Ints, rounding: str) -> dict[str, Ints]:
        """Its stages in order. The last two are `labels`, (n,), and `values`, (n, n_values)."""
        ...

    def probabilities(self, values: Ints, score_scale: float) -> Floats:
        """Finish on the host what the core's values began. Shape (n, n_classes)."""
        ...
