# amaranth: UnusedElaboratable=no
"""Which block implements which fixed-point decoder."""

from collections.abc import Mapping

from amaranth import Value

from ginisvm.errors import InputError
from ginisvm.fixed.decoders.water_filling import FixedWaterFilling
from ginisvm.fixed.machine import FixedMachine

from ..folding import Schedule
from .base import DecoderUnit
from .water_filling import WaterFillingUnit


def decoder_unit(
    fixed: FixedMachine, schedule: Schedule, parameters: Mapping[str, Value]
) -> DecoderUnit:
    decoder = fixed.decoder
    if isinstance(decoder, FixedWaterFilling):
        return WaterFillingUnit(
            fixed, decoder, gain_shift=parameters["gain_shift"], in_luts="gain" in schedule.in_luts
        )
    raise InputError(f"the hardware has no {type(decoder).__name__} decoder")
