"""What a machine asks of its decoder, and of a decoder over sequences."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from ..parts import Part, Values
from ..support.arrays import Floats, Ints, Marks
from ..support.errors import InputError

NO_PROBABILITIES = "this model gives labels and scores, but no probabilities"


class Decoder(ABC):
    """Scores have the shape (n, n_scores)."""

    sends_probabilities: ClassVar[bool] = False  # the core computes them, not the host
    conditional: ClassVar[bool] = False  # it has a set of scores for each previous class
    margin: float | None = None  # of GiniSVM's loss, if that is what the scores mean
    decode_margin: float | None = None

    @abstractmethod
    def fits(self, n_scores: int, n_classes: int) -> bool:
        """Whether it can decode so many scores into so many classes."""

    @abstractmethod
    def labels(self, scores: Floats) -> Ints:
        """Each row's class index."""

    @property
    def has_probabilities(self) -> bool:
        return False

    def probabilities(self, scores: Floats) -> Floats:
        """Shape (n, n_classes)."""
        raise InputError(NO_PROBABILITIES)

    def labels_only(self) -> Self:
        """The same labels, without any probabilities that only the host could compute."""
        return self

    @property
    def shift_invariant(self) -> bool:
        """Whether adding one number to every score changes no answer."""
        return False

    @property
    def score_sign(self) -> int:
        """What thresholds need to know of the rule, or 0 if they cannot follow it.

        1: the largest score wins, or a single score is class 1's lead. −1: it is class 0's.
        """
        return 0

    def shares_one_score(self, n_scores: int) -> bool:
        """Whether the hardware need compute only the second of two scores less the first."""
        return n_scores == 2 and self.shift_invariant

    def hardware_columns(self, scores: Floats) -> Floats:
        """Those of `scores` that the hardware computes."""
        return np.diff(scores) if self.shares_one_score(scores.shape[1]) else scores

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class to rank rows by, or a single one for the second of two."""
        return scores

    def terms(self, scores: Floats) -> Floats:
        """What the core would send for each frame, for a sequence decoder to work on."""
        return scores

    @property
    def sends_tallies(self) -> bool:
        """Whether the core sends counts of votes in place of the scores."""
        return False

    @property
    def wired(self) -> dict[str, Any]:
        """As `Part.wired`, for a rule that the hardware applies as it is."""
        return {}


class SequenceDecoder(Part, ABC):
    """Keeps a state from frame to frame. `ends` marks last frames, and None makes every one last.

    `decoder` is the machine's own, in floating or fixed point.
    """

    per_frame: ClassVar[bool] = False
    """Whether every frame's answer is a decision, and not only the last of a sequence."""

    max_frames: int
    """A sequence's later frames do not count."""

    @abstractmethod
    def check(self, decoder: Any, n_classes: int) -> None:
        """Raise `InputError` unless this can follow `decoder`."""

    @abstractmethod
    def values(self, terms: Values) -> Values:
        """What the core sends, given what its decoder does."""

    @property
    @abstractmethod
    def meaning(self) -> list[str]:
        """Of those values, as lines of a comment."""

    @abstractmethod
    def decide(self, terms: np.ndarray, ends: Marks | None) -> tuple[Ints, np.ndarray]:
        """The label and the values after each frame."""

    @abstractmethod
    def probabilities(self, framewise: Floats, ends: Marks | None) -> Floats:
        """After each frame, from the decoder's."""
