"""Reverse water-filling in integers. The probabilities sum to exactly one."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from ...parts import Register, Values, Word
from ...storage.registry import stored
from ...support.arrays import Floats, Ints
from ...support.checks import check_range
from ...support.errors import InputError
from ..corners import Corners, around, bit_lengths, lone_bits, only
from ..scaler import Scaler
from .base import FixedDecoder

# At run time the margin can shrink to a sixteenth of the built one, or grow to eight times it.
_ROOM_ABOVE, _ROOM_BELOW = 4, 3
_SORTING_CYCLES = 3  # at least, for each class


@stored("fixed-water-filling")
@dataclass(frozen=True, kw_only=True)
class FixedWaterFilling(FixedDecoder):
    """Each score's gap below the best is scaled so that the margin is `one`, then flooded.

    Two classes may share a single score: the second class's, with the first held at zero.
    """

    sends_probabilities: ClassVar[bool] = True

    bits: int  # of fraction: a probability's word has one more, to hold exactly one
    gain: Scaler  # a gap in score LSBs → a gap in probability LSBs
    decode_margin: float = field()

    def __post_init__(self) -> None:
        check_range("probability_bits", self.bits, 1, 16)

    @classmethod
    def approximating(cls, decode_margin: float, *, bits: int, score_scale: float) -> Self:
        gain = Scaler.approximating(
            score_scale / decode_margin * 2**bits,
            result_bits=bits,
            precision=max(12, bits),
            room_above=_ROOM_ABOVE,
            room_below=_ROOM_BELOW,
        )
        return cls(bits=bits, gain=gain, decode_margin=decode_margin)

    @property
    def one(self) -> int:
        return 1 << self.bits

    @property
    def gain_range(self) -> tuple[int, int]:
        """The least and the greatest factor. Below it, a saturated gap would not count as dry."""
        least = 1 << max(0, self.bits + self.gain.fraction_bits - self.gain.operand_bits)
        return least, (1 << self.gain.factor_bits) - 1

    def unit_gain(self, score_scale: float) -> float:
        """The factor for a margin is this over the margin, rounded."""
        return math.ldexp(score_scale * self.one, self.gain.shift + self.gain.fraction_bits)

    def with_margin(self, decode_margin: float, score_scale: float) -> Self:
        """The same hardware with another value in its gain register."""
        unit, (least, most) = self.unit_gain(score_scale), self.gain_range
        factor = round(min(unit / decode_margin, most + 1)) if decode_margin > 0 else 0
        if not least <= factor <= most:
            raise InputError(
                f"this core decodes with margins from {unit / most:.3g} to {unit / least:.3g}, "
                f"not {decode_margin:g}: quantize a model that has that decode_margin"
            )
        return replace(self, gain=replace(self.gain, factor=factor), decode_margin=decode_margin)

    @property
    def parameters(self) -> dict[str, Word]:
        return {"gain_shift": self.gain.shift_word}

    def registers(self, score_scale: float) -> dict[str, Register]:
        unit, (least, most) = self.unit_gain(score_scale), self.gain_range
        gain = Register(
            word=self.gain.factor,
            bits=self.gain.factor_bits,
            least=least,
            most=most,
            meaning=f"For another decoding margin, send {unit:.9g} / margin, rounded.",
            constants={"unit": unit},
        )
        return {"gain": gain}

    def with_words(self, **words: Any) -> Self:
        margin = self.decode_margin * self.gain.factor / words["gain"]
        return replace(self, gain=replace(self.gain, factor=words["gain"]), decode_margin=margin)

    def without_settings(self) -> Self:
        return replace(self, gain=replace(self.gain, factor=0), decode_margin=1.0)

    def with_finer_scores(self, places: int) -> Self:
        return replace(self, gain=self.gain.with_finer_input(places))

    @property
    def has_probabilities(self) -> bool:
        return True

    @property
    def probability_bits(self) -> int:
        return self.bits

    @property
    def sends_scores(self) -> bool:
        return False

    def meaning(self, score_scale: float) -> str:
        return f"The values are the classes' probabilities, times {self.one}."

    @property
    def score_sign(self) -> int:
        return 1

    def least_latency(self, n_classes: int) -> int:
        return 3 * n_classes + 16

    def least_interval(self, n_classes: int) -> int:
        return _SORTING_CYCLES * n_classes

    def check(self, *, n_scores: int, n_classes: int) -> None:
        if n_classes < 2 or not (n_scores == n_classes or (n_scores, n_classes) == (1, 2)):
            raise InputError(f"water-filling cannot make {n_classes} classes of {n_scores} scores")

    def values(self, *, n_scores: int, n_classes: int, score_bits: int) -> Values:
        return Values(n_classes, self.bits + 1, signed=False)

    def decode(self, scores: Ints, rounding: str) -> dict[str, Ints]:
        shortfalls = _shortfalls(scores)
        labels = shortfalls.argmin(axis=1)
        gaps = np.minimum(self.gain(shortfalls, rounding), self.one)
        shares = np.maximum(self.depths(gaps) - gaps, 0)
        shares[np.arange(len(shares)), labels] += self.one - shares.sum(axis=1)
        ranked = np.sort(gaps, axis=1)
        return {"gaps": gaps, "sorted_gaps": ranked, "labels": labels, "values": shares}

    def corners(self, stages: dict[str, Ints], rounding: str) -> Corners:
        shortfalls = _shortfalls(stages["scores"])
        gaps, ranked = stages["gaps"], stages["sorted_gaps"]
        uncapped, ranks = self.gain(shortfalls, rounding), np.arange(gaps.shape[1])
        volumes, reaches = self.one + ranked.cumsum(axis=1), ranked * (ranks + 1)
        wet = (reaches < volumes).sum(axis=1, keepdims=True)
        remainders = np.take_along_axis(volumes, wet - 1, axis=1) % wet
        level, depths = around(reaches, volumes), self.depths(gaps)
        left, right = gaps[:, :-1], gaps[:, 1:]
        comparisons = (2 * ranks[:-1] + (left < right)) * (self.bits + 2) + bit_lengths(
            left ^ right
        )
        return self.gain.corners(shortfalls, rounding, shown=self.one) | {
            "gap at the margin": around(uncapped, self.one),
            "gap beyond the margin": only(
                uncapped % self.one < self.one / 2, lone_bits(uncapped, self.bits)
            ),
            "classes above the water": wet,
            "gap at the level": only((level >= 0) & (ranked < self.one), 3 * ranks + level),
            "dry gap under the margin": only((ranks == wet) & (ranked < self.one), ranks),
            "remainder": remainders,
            "remainder to each class": only(remainders > 0, stages["labels"][:, None]),
            "depth": np.hstack([depths & 15, 16 + 16 * depths // self.one]),
            "neighbours compared": only(np.minimum(left, right) < self.one, comparisons),
        }

    @property
    def corner_words(self) -> dict[str, list[int]]:
        return {"gain": self.gain.factors_for_halves()}

    def depths(self, gaps: Ints) -> Ints:
        """How far the water level lies under the best score, rounded down. Shape (n, 1)."""
        volumes = self.one + np.sort(gaps, axis=1).cumsum(axis=1)
        return (volumes // np.arange(1, gaps.shape[1] + 1)).min(axis=1, keepdims=True)

    def dry_classes(self, stages: dict[str, Ints]) -> np.ndarray:
        gaps = stages["gaps"]
        return (gaps > self.depths(gaps)) | (gaps == self.one)

    def probabilities(self, values: Ints, score_scale: float) -> Floats:
        """Each row sums to `one`, or over a sequence to that times its frames."""
        return values / np.maximum(values.sum(axis=1, keepdims=True), self.one)


def _shortfalls(scores: Ints) -> Ints:
    """How far each class's score lies under the best."""
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    return scores.max(axis=1, keepdims=True) - scores
