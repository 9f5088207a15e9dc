"""What a fixed-point machine asks of its decoder."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from ...decoders.base import NO_PROBABILITIES
from ...parts import Part, Values
from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from ..corners import Corners


class FixedDecoder(Part, ABC):
    """By default it sends the scores beside the label, and has no probabilities."""

    sends_probabilities: ClassVar[bool] = False  # the core computes them, not the host
    conditional: ClassVar[bool] = False  # it has a set of scores for each previous class
    decode_margin: float | None = None

    @abstractmethod
    def check(self, *, n_scores: int, n_classes: int) -> None:
        """Raise `InputError` unless this decoder suits those counts."""

    @abstractmethod
    def decode(self, scores: Ints, rounding: str) -> dict[str, Ints]:
        """Its stages in order. The last two are `labels`, (n,), and `values`, (n, n_values)."""

    def values(self, *, n_scores: int, n_classes: int, score_bits: int) -> Values:
        return Values(n_scores, score_bits, signed=True)

    @property
    def sends_scores(self) -> bool:
        return True

    def meaning(self, score_scale: float) -> str:
        """Of the values, as a sentence."""
        return f"The values are the scores, in units of {score_scale:.9g}."

    @property
    def wired(self) -> dict[str, Any]:
        return {"decoder": type(self).__name__}

    def least_interval(self, n_classes: int) -> int:
        """Cycles between samples that any hardware for it needs, so that no lanes are wasted."""
        return 0

    def least_latency(self, n_classes: int) -> int:
        """Cycles from the last score to the first value, in which thresholds can be applied."""
        return 0

    @property
    def score_sign(self) -> int:
        """As `Decoder.score_sign`."""
        return 0

    @property
    def has_probabilities(self) -> bool:
        return False

    @property
    def probability_bits(self) -> int | None:
        return None

    def probabilities(self, values: Ints, score_scale: float) -> Floats:
        """Finish on the host what the core's values began. Shape (n, n_classes)."""
        raise InputError(NO_PROBABILITIES)

    def labels_only(self) -> Self:
        """The same labels, without any probabilities that only the host could compute."""
        return self

    def with_margin(self, decode_margin: float, score_scale: float) -> Self:
        raise InputError("only a water-filling model has a decoding margin")

    def with_finer_scores(self, places: int) -> Self:
        """The same answers from scores that are shifted left by `places`."""
        return self

    def corners(self, stages: dict[str, Ints], rounding: str) -> Corners:
        """What a test should aim at, beyond the bits, sizes and orders of the traced `stages`."""
        return {}

    @property
    def corner_words(self) -> dict[str, list[int]]:
        """For a register, the words without which some of the `corners` can hardly be found."""
        return {}

    def dry_classes(self, stages: dict[str, Ints]) -> np.ndarray:
        """True where lowering a class's score changes no answer. Shape (n, n_classes)."""
        raise InputError("dry-impulses need a model that decodes by water-filling")
