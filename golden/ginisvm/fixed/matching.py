"""Which models one built core can hold."""

import zlib
from collections.abc import Mapping

from ..errors import InputError
from .integers import ROUNDINGS
from .kernels import Exponential
from .machine import FixedMachine

SHAPE_FIELDS = {
    "features": 11,
    "vectors": 20,
    "scores": 12,
    "classes": 7,
    "input_bits": 6,
    "vector_bits": 6,
    "weight_bits": 6,
    "intercept_bits": 6,
    "kernel_bits": 5,
    "probability_bits": 5,
    "score_bits": 6,
    "kernel": 4,
    "rounding": 2,
    "vector_zero_level": 1,
    "weight_zero_level": 1,
    "input_alignment": 6,
    "vector_alignment": 6,
    "wiring": 24,
}
"""All that synthesis fixes, and the bits in which a core reports each."""


def shape_of(fixed: FixedMachine) -> dict[str, int]:
    kernel = fixed.kernel
    rbf = kernel if isinstance(kernel, Exponential) else None
    return {
        "features": fixed.n_features,
        "vectors": fixed.n_vectors,
        "scores": fixed.n_scores,
        "classes": len(fixed.classes),
        "input_bits": fixed.input_format.bits,
        "vector_bits": fixed.vector_format.bits,
        "weight_bits": fixed.weight_format.bits,
        "intercept_bits": fixed.intercept_bits,
        "kernel_bits": kernel.bits,
        "probability_bits": getattr(fixed.decoder, "bits", 0),
        "score_bits": fixed.score_bits,
        "kernel": getattr(kernel, "degree", 0),
        "rounding": ROUNDINGS.index(fixed.rounding),
        "vector_zero_level": int(fixed.vector_format.zero_level),
        "weight_zero_level": int(fixed.weight_format.zero_level),
        "input_alignment": rbf.input_shift if rbf else 0,
        "vector_alignment": rbf.vector_shift if rbf else 0,
        "wiring": zlib.crc32(type(fixed.decoder).__name__.encode()) >> 8,
    }


def check_shape(fixed: FixedMachine, built: Mapping[str, int]) -> None:
    if differing := [name for name, value in shape_of(fixed).items() if value != built[name]]:
        raise InputError(f"the model differs from the built core in {', '.join(differing)}")
