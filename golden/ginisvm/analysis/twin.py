"""A fixed-point machine's words read as real numbers, and computed with in floating point."""

import math

import numpy as np

from ..decoders.base import Decoder
from ..decoders.water_filling import WaterFilling
from ..fixed.decoders.water_filling import FixedWaterFilling
from ..fixed.kernels import Exponential
from ..fixed.machine import FixedMachine
from ..kernels import Kernel
from ..machine import KernelMachine


def float_twin(fixed: FixedMachine, decoder: Decoder) -> KernelMachine:
    """It differs from `fixed` only by the rounding of inputs, kernel values and probabilities.

    `decoder` is the float model's. Water-filling needs none, since it keeps its margin.
    """
    weights = fixed.weight_levels.astype(float) * fixed.weight_format.scale
    intercepts = (fixed.intercepts << fixed.intercept_shift) * fixed.score_scale
    if isinstance(fixed.decoder, FixedWaterFilling):
        decoder = WaterFilling(fixed.decoder.decode_margin, fixed.decoder.decode_margin)
    if not decoder.fits(fixed.n_scores, len(fixed.classes)):  # two classes share one score
        weights, intercepts = np.vstack([0 * weights, weights]), np.append(0, intercepts)
    return KernelMachine(
        inputs=fixed.inputs,
        kernel=_kernel_of(fixed),
        vectors=fixed.vector_format.values(fixed.vectors),
        weights=weights,
        intercepts=intercepts,
        decoder=decoder,
        classes=fixed.classes,
    )


def _kernel_of(fixed: FixedMachine) -> Kernel:
    kernel, scales = fixed.kernel, (fixed.input_format.scale, fixed.vector_format.scale)
    if isinstance(kernel, Exponential):
        halvings = kernel.scaler.ratio / kernel.table.size
        return Kernel("rbf", halvings * math.log(2) / (scales[0] / 2**kernel.input_shift) ** 2)
    one = 1 << kernel.bits - 1
    base_scale = (kernel.scale * one) ** (1 / kernel.degree) / one
    gamma = kernel.scaler.ratio * base_scale / math.prod(scales)
    return Kernel("poly", gamma, kernel.degree, kernel.bias * base_scale)
