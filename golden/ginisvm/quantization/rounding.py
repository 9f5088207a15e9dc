"""Plain rounding of a floating-point machine to given widths."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from ..fixed.formats import Format
from ..fixed.integers import word_range
from ..fixed.kernels import FixedKernel
from ..fixed.limits import check_hardware_size
from ..fixed.machine import FixedMachine
from ..fixed.scoring import norms_of
from ..inputs import InputSteps
from ..machine import KernelMachine
from ..support.arrays import Floats, Ints
from ..support.errors import InputError
from .calibration import Calibration, detects_novelty, with_outliers
from .decoders import fix_decoder
from .kernels import hardware_formula, quantizer_for
from .ranges import Formats, closest_format, wired_formats
from .sparsity import packed
from .widths import Widths


@dataclass(frozen=True)
class RoundedKernel:
    """Everything from a user's row to the kernel values."""

    inputs: InputSteps
    formats: Formats
    vectors: Ints
    kernel: FixedKernel


class Rounder:
    """Plain rounding of one machine to any widths, doing the work that they share once.

    `features` are its training rows after `machine.inputs`.
    """

    def __init__(self, machine: KernelMachine, features: Floats) -> None:
        check_quantizable(machine)
        self.machine, self.features, self.span = machine, features, features
        self._front = lru_cache(maxsize=8)(lambda widths: round_kernel(machine, self.span, widths))

    def covering(self, rows: Floats) -> Self:
        """Before its first use: let the ranges hold these rows too."""
        self.span = np.vstack([self.span, rows])
        return self

    @property
    def of_kernel(self) -> "Rounder":
        """That of the machine behind any projection."""
        return self

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self.machine, with_outliers(self.machine, self.features))

    def __call__(
        self,
        widths: Widths,
        *,
        rounding: str = "nearest",
        weights_per_vector: int | None = None,
        prune: bool = True,
    ) -> FixedMachine:
        """Without `prune` it has every vector, even those whose weights are all zero."""
        front = self._front(replace(widths, weight_bits=2, intercept_bits=2, probability_bits=2))
        dense = round_machine(
            self.machine, self.span, widths, rounding=rounding, prune=prune, front=front
        )
        return packed(dense, weights_per_vector)


def check_quantizable(machine: KernelMachine) -> None:
    quantizer_for(hardware_formula(machine.kernel))
    check_hardware_size(n_features=machine.inputs.n_features, n_classes=len(machine.classes))
    if not len(machine.vectors):
        raise InputError("the model has no support vectors")
    if machine.projection and detects_novelty(machine):
        raise InputError(
            "a novelty detector cannot follow a projection in hardware: its inputs would "
            "saturate at the range of the normal rows, and so pass for normal"
        )


def training_features(machine: KernelMachine, X: Any) -> Floats:
    features = machine.inputs(X)
    if not len(features):
        raise InputError("at least one training row is needed, to set the ranges")
    return features


def round_machine(
    machine: KernelMachine,
    features: Floats,
    widths: Widths,
    *,
    rounding: str = "nearest",
    prune: bool = True,
    front: RoundedKernel | None = None,
) -> FixedMachine:
    """Round every stored value to its nearest word. `rounding` is the datapath's own.

    `features` are training rows after `machine.inputs`; they set the ranges. With `prune`,
    vectors whose weights all round to zero are left out. `front` is an earlier `round_kernel`.
    """
    check_quantizable(machine)
    weights, intercepts = hardware_scores(machine)
    weight_format = closest_format(weights, widths.weight_bits)
    return assemble(
        machine,
        front or round_kernel(machine, features, widths),
        weight_format,
        weight_format.words(weights),
        intercepts,
        widths=widths,
        rounding=rounding,
        prune=prune,
    )


def round_kernel(
    machine: KernelMachine, features: Floats, widths: Widths, wired: FixedKernel | None = None
) -> RoundedKernel:
    """From the widths of inputs, vectors and kernel values, and any built core's kernel."""
    formula, inputs, vectors = hardware_formula(machine.kernel), machine.inputs, machine.vectors
    if formula.radial:  # distances do not depend on the origin, so the host centres each feature
        low = np.minimum(features.min(axis=0), vectors.min(axis=0))
        high = np.maximum(features.max(axis=0), vectors.max(axis=0))
        centre = (low + high) / 2
        inputs, features, vectors = inputs.shifted(-centre), features - centre, vectors - centre
    quantizer = quantizer_for(formula)
    formats = quantizer.formats(features, vectors, widths)
    if wired is not None:
        formats = wired_formats(formats, features, vectors, wired)
    words = formats.vectors.words(vectors)
    rounded = formats.vectors.values(words)
    kernel = quantizer.fixed_kernel(features, rounded, formats, widths.kernel_bits)
    return RoundedKernel(inputs, formats, words, kernel)


def hardware_scores(machine: KernelMachine) -> tuple[Floats, Floats]:
    """The weights and intercepts of the scores that the hardware computes."""
    if machine.decoder.shares_one_score(len(machine.weights)):
        return np.diff(machine.weights, axis=0), np.diff(machine.intercepts)
    return machine.weights, machine.intercepts


def assemble(
    machine: KernelMachine,
    front: RoundedKernel,
    weight_format: Format,
    weights: Ints,
    intercepts: Floats,
    *,
    widths: Widths,
    rounding: str,
    prune: bool,
) -> FixedMachine:
    """Join rounded vectors and weights with `machine`'s decoder and classes."""
    vectors = front.vectors
    used = weight_format.levels(weights).any(axis=0)
    if prune and used.any():
        vectors, weights = vectors[used], weights[:, used]
    score_scale = weight_format.scale * front.kernel.scale
    shift = _least_shift(intercepts / score_scale, widths.intercept_bits)
    return FixedMachine(
        inputs=front.inputs,
        input_format=front.formats.inputs,
        vector_format=front.formats.vectors,
        weight_format=weight_format,
        intercept_bits=widths.intercept_bits,
        intercept_shift=shift,
        vectors=vectors,
        norms=norms_of(vectors, front.formats.vectors) if front.kernel.on_distances else None,
        weights=weights,
        intercepts=Format(widths.intercept_bits, score_scale * 2.0**shift).words(intercepts),
        kernel=front.kernel,
        decoder=fix_decoder(
            machine.decoder, probability_bits=widths.probability_bits, score_scale=score_scale
        ),
        classes=machine.classes,
        integration=machine.integration,
        rounding=rounding,
    )


def _least_shift(values: Floats, bits: int) -> int:
    """How far `values` must be shifted right to fit a signed word."""
    excess = np.abs(values).max() / word_range(bits)[1]
    return int(np.ceil(np.log2(excess))) if excess > 1 else 0
