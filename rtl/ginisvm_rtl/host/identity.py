"""The number by which a board says which model it holds."""

from dataclasses import replace

from ginisvm.fixed.decoders.water_filling import FixedWaterFilling
from ginisvm.fixed.machine import FixedMachine
from ginisvm.storage.model_file import fingerprint

NO_IDENTITY = 0
"""Reported from the first row written until the whole model is."""


def identity_of(fixed: FixedMachine) -> int:
    """32 bits of the model's fingerprint, without the decoding margin, which the host sets."""
    if isinstance(decoder := fixed.decoder, FixedWaterFilling):
        decoder = replace(decoder, gain=replace(decoder.gain, factor=0), decode_margin=1.0)
        fixed = replace(fixed, decoder=decoder)
    return int.from_bytes(fingerprint(fixed)[:4], "big") or NO_IDENTITY + 1
