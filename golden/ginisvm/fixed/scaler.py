"""Multiplication by a real constant, small enough for one DSP block."""

import math
from dataclasses import dataclass, replace
from typing import Self

from ..parts import Word
from ..storage.registry import stored
from ..support.arrays import Ints
from ..support.checks import check_range
from .corners import Corners, bit_lengths, halves, high_bits, lone_bits, near_turns, only
from .integers import MAX_BITS, saturate, shift_right

SHIFT_BITS = 7
_GUARD_BITS = 2  # the coarse shift floors, so it keeps this much below the result's LSB


@stored("scaler")
@dataclass(frozen=True, kw_only=True)
class Scaler:
    """A coarse shift, then a fine multiplication:

        operand = saturate(floor(x / 2^shift))
        result  = round(operand · factor / 2^fraction_bits)

    The widths depend only on the precision asked for. The constant lives in `shift` and `factor`
    alone, which is what lets a built core take another model.
    """

    signed: bool
    operand_bits: int
    factor_bits: int
    fraction_bits: int
    shift: int  # negative for a shift to the left
    factor: int

    def __post_init__(self) -> None:
        check_range("a scaler's operand width", self.operand_bits, 2, 28)
        check_range("a scaler's factor width", self.factor_bits, 1, 28)
        widest = self.operand_bits + self.factor_bits - 1
        check_range("a scaler's fraction width", self.fraction_bits, 0, widest)
        check_range("a scaler's shift", self.shift, -self.operand_bits, MAX_BITS)
        check_range("a scaler's factor", self.factor, 0, (1 << self.factor_bits) - 1)

    @classmethod
    def approximating(
        cls,
        ratio: float,
        *,
        result_bits: int,
        precision: int,
        signed: bool = False,
        room_above: int = 0,
        room_below: int = 0,
    ) -> Self:
        """x · ratio, to `precision` bits, saturating only beyond results of `result_bits`.

        The factor can later grow by 2^room_above, or shrink by 2^room_below.
        """
        operand_bits = result_bits + _GUARD_BITS + 1 + room_below
        mantissa, exponent = math.frexp(ratio)
        shift = -exponent - _GUARD_BITS
        factor = min(round(mantissa * 2**precision), 2**precision - 1)
        return cls(
            signed=signed,
            operand_bits=operand_bits,
            factor_bits=precision + room_above,
            fraction_bits=precision + _GUARD_BITS,
            shift=min(max(shift, -operand_bits), MAX_BITS),  # any further changes no operand
            factor=factor,
        )

    @property
    def ratio(self) -> float:
        return math.ldexp(self.factor, -self.shift - self.fraction_bits)

    @property
    def shift_word(self) -> Word:
        return Word(self.shift, SHIFT_BITS, signed=True)

    def with_finer_input(self, places: int) -> Self:
        """The same results from values that are shifted left by `places`."""
        return replace(self, shift=self.shift + places)

    def operands(self, values: Ints) -> Ints:
        if self.shift >= 0:
            return self._saturate(values >> self.shift)
        return self._saturate(self._saturate(values) << -self.shift)

    def results(self, operands: Ints, rounding: str) -> Ints:
        return shift_right(operands * self.factor, self.fraction_bits, rounding)

    def __call__(self, values: Ints, rounding: str) -> Ints:
        return self.results(self.operands(values), rounding)

    def corners(self, values: Ints, rounding: str, *, shown: int) -> Corners:
        """A fault shows in results that are smaller than `shown`."""
        operands, bits = self.operands(values), self.operand_bits - self.signed
        shifted = values >> max(self.shift, 0)
        kept = max(bits + min(self.shift, 0), 0)
        wrapped = (shifted & (1 << kept) - 1) - ((shifted < 0) << kept) << bits - kept
        exact = operands * self.factor
        half = halves(exact, self.fraction_bits)
        turn = near_turns(exact, self.fraction_bits, rounding)
        shows, would_show = (abs(self.results(x, rounding)) < shown for x in (operands, wrapped))
        return {
            "half": only(shows, half),
            "near a turn": only(shows & (exact != 0), turn),
            "nearest a turn": only(shows & (turn >> 1 == 0), 2 * bit_lengths(operands) + turn),
            "any half": half // 4,
            "overflow": only(would_show, lone_bits(shifted, kept)),
            "overflow of two bits": only(would_show & (high_bits(shifted, kept) == 2), 0),
            "large operand": only(~shows, lone_bits(operands, max(bits - 4, 0))),
        }

    def factors_for_halves(self) -> list[int]:
        """Those that put the least operand on each of the first four halves, or next to it.

        With many fraction bits, a factor that is drawn at random hardly ever does.
        """
        least, half = max(-self.shift, 0), 1 << self.fraction_bits >> 1
        return [(odd * half >> least) + step for odd in (1, 3, 5, 7) for step in (-1, 0, 1)]

    def _saturate(self, values: Ints) -> Ints:
        return saturate(values, self.operand_bits, signed=self.signed)
