"""Which integer decoder stands for a floating-point one, and which a student of it has."""

from functools import singledispatch

from ..decoders.base import Decoder
from ..decoders.forward import Transitions
from ..decoders.water_filling import WaterFilling
from ..fixed.decoders.base import FixedDecoder
from ..fixed.decoders.scores import FixedScores, ScoreRule
from ..fixed.decoders.transitions import FixedTransitions
from ..fixed.decoders.water_filling import FixedWaterFilling
from ..support.errors import InputError


@singledispatch
def fix_decoder(decoder: Decoder, *, probability_bits: int, score_scale: float) -> FixedDecoder:
    raise InputError(f"the hardware has no {type(decoder).__name__} decoder")


@fix_decoder.register
def _(decoder: WaterFilling, *, probability_bits: int, score_scale: float) -> FixedDecoder:
    return FixedWaterFilling.approximating(
        decoder.decode_margin, bits=probability_bits, score_scale=score_scale
    )


@fix_decoder.register
def _(decoder: Transitions, *, probability_bits: int, score_scale: float) -> FixedDecoder:
    return FixedTransitions.approximating(
        decoder.decode_margin, bits=probability_bits, score_scale=score_scale
    )


@fix_decoder.register
def _(decoder: ScoreRule, *, probability_bits: int, score_scale: float) -> FixedDecoder:
    return FixedScores(decoder)


@singledispatch
def student_decoder(teacher: Decoder, margin: float) -> WaterFilling:
    """That of a few free vectors which are trained on class shares, at `margin`."""
    return WaterFilling(margin, margin)


@student_decoder.register
def _(teacher: Transitions, margin: float) -> WaterFilling:
    return teacher
