"""Forward decoding: each frame moves a belief over the classes, by transitions that depend on it.

    α_i[n] = Σ_j P_ij(x[n]) · α_j[n−1]

There is a GiniSVM for each previous class j, and P_ij is the water-filling of its scores over i.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..parts import Values
from ..storage.registry import stored
from ..support.arrays import Floats, Ints, Marks
from ..support.errors import InputError
from .base import SequenceDecoder
from .water_filling import WaterFilling, water_fill

MAX_STATES = 16
NEEDS_SEQUENCES = "forward decoding learns from sequences: name their column with `group`"
STATE_BITS = 15
"""Of a belief's fraction. With the bit that holds exactly one, it fits a DSP block."""


@stored("transitions")
@dataclass(frozen=True)
class Transitions(WaterFilling):
    """M² scores: those of the M classes after class 0, then those after class 1, and so on."""

    conditional: ClassVar[bool] = True

    @property
    def score_sign(self) -> int:
        return 0

    def count_scores(self, n_classes: int) -> int:
        return n_classes**2

    def labels(self, scores: Floats) -> Ints:
        """With no belief about the class before."""
        return by_previous(self.terms(scores)).sum(axis=1).argmax(axis=1)

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        return by_previous(scores).mean(axis=1)

    def probabilities(self, scores: Floats) -> Floats:
        rows = scores.reshape(-1, math.isqrt(scores.shape[1]))
        return water_fill(rows, self.decode_margin).reshape(scores.shape)


@stored("forward-decoding")
@dataclass(frozen=True)
class ForwardDecoding(SequenceDecoder):
    """A sequence starts from equal beliefs. A frame's label is the largest, the lowest on a tie.

    In integers, what the division leaves of one class's belief is carried to the next class. So
    the beliefs sum to exactly 2^STATE_BITS after any number of frames.
    """

    per_frame: ClassVar[bool] = True
    max_frames = 2**31 - 1  # the state does not grow

    @property
    def wired(self) -> dict[str, Any]:
        return {"state_bits": STATE_BITS}

    def values(self, terms: Values) -> Values:
        return Values(math.isqrt(terms.length), STATE_BITS + 1, signed=False)

    @property
    def meaning(self) -> list[str]:
        return [
            "The core keeps those to itself. It sends each class's probability given the sequence",
            f"so far, times {1 << STATE_BITS}, and the label is that of the latest sample.",
        ]

    def check(self, decoder: Any, n_classes: int) -> None:
        if not decoder.conditional:
            raise InputError("forward decoding needs a set of scores for each previous class")
        check_states(n_classes)

    def decide(self, terms: np.ndarray, ends: Marks | None) -> tuple[Ints, np.ndarray]:
        transitions, exact = by_previous(terms), terms.dtype.kind == "i"
        n_frames, n_states, _ = transitions.shape
        lasts = np.ones(n_frames, bool) if ends is None else ends
        frames = np.flatnonzero(np.append(True, lasts[:-1])[:n_frames])
        first = first_beliefs(n_states) if exact else np.full(n_states, 1 / n_states)
        before, beliefs = np.tile(first, (len(frames), 1)), np.empty_like(transitions[:, 0])
        ones = transitions[:, 0].sum(axis=1, keepdims=True)
        while len(frames):  # a step of every sequence at once
            after = (before[:, np.newaxis] @ transitions[frames])[:, 0]
            if exact:
                after = after.cumsum(axis=1) // ones[frames]
                after[:, 1:] -= after[:, :-1]
            beliefs[frames] = after
            going_on = ~lasts[frames] & (frames + 1 < n_frames)
            frames, before = frames[going_on] + 1, after[going_on]
        return beliefs.argmax(axis=1), beliefs

    def probabilities(self, framewise: Floats, ends: Marks | None) -> Floats:
        return self.decide(framewise, ends)[1]


def by_previous(columns: np.ndarray) -> np.ndarray:
    """From (n, M²) to (n, previous class, class)."""
    n_states = math.isqrt(columns.shape[1])
    return columns.reshape(len(columns), n_states, n_states)


def first_beliefs(n_states: int) -> Ints:
    return np.diff((np.arange(n_states + 1) << STATE_BITS) // n_states)


def check_states(n_classes: int) -> None:
    if n_classes > MAX_STATES:
        raise InputError(f"forward decoding takes at most {MAX_STATES} classes, not {n_classes}")
