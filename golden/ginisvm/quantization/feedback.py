"""Rounding that follows float: each stage makes up for the errors of those before it.

1. The vectors are rounded feature by feature, with error feedback.
2. The weights are refitted to the kernel values that the integer datapath then computes.
3. They are rounded vector by vector, with error feedback.
4. The intercepts take up the mean error that is left.
"""

from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..fixed.formats import Format
from ..fixed.machine import FixedMachine
from ..machine import KernelMachine
from ..support.arrays import Floats, Ints, in_chunks
from ..support.checks import check_choice
from ..support.threads import one_thread
from .calibration import with_headroom, with_outliers
from .kernels import Variant, hardware_formula, quantizer_for
from .least_squares import WeightFit, rounded_vectors
from .projection import RoundedProjection, behind_projection, round_projection
from .ranges import SYMMETRIC_BITS, closest_format, wired_formats
from .rounding import RoundedKernel, Rounder, assemble, hardware_scores
from .sparsity import kept_weights, packed
from .widths import USUAL_BITS, WIDTH_LIMITS, Widths

_WEIGHT_REACHES = (1.4, 1.0, 0.7, 0.5, 0.35)  # of the scale that suits plain rounding
_NARROW_BITS = 10  # stands for all widths up to 12 when a variant is chosen


def rounder_for(
    method: str, machine: KernelMachine, features: Floats, *, projection_bits: int | None = None
) -> Rounder:
    check_choice("`method`", method, ("feedback", "plain"))
    if machine.projection:
        return ProjectedRounder(method, machine, features, bits=projection_bits)
    return Rounder(machine, features) if method == "plain" else FeedbackRounder(machine, features)


class ProjectedRounder(Rounder):
    """The projection is rounded once, and the rest of the machine on the rows that it gives."""

    def __init__(
        self,
        method: str,
        machine: KernelMachine,
        features: Floats,
        *,
        bits: int | None = None,
        given: RoundedProjection | None = None,
    ) -> None:
        super().__init__(machine, features)
        self._method, self._bits, self._given = method, bits, given

    @cached_property
    def projection(self) -> RoundedProjection:
        with one_thread():
            return self._given or round_projection(self.machine, self.span, weight_bits=self._bits)

    @cached_property
    def of_kernel(self) -> Rounder:
        rows = self.projection(self.span)
        own, others = np.split(rows, [len(self.features)])
        return rounder_for(self._method, behind_projection(self.machine), own).covering(others)

    def __call__(self, widths: Widths, **options: Any) -> FixedMachine:
        return self.projection.before(self.of_kernel(widths, **options), self.machine.inputs)


class _Front(NamedTuple):
    """What the kernel values and the refitted weights depend on."""

    input_bits: int
    vector_bits: int
    kernel_bits: int
    rounding: str
    weights_per_vector: int | None


class FeedbackRounder(Rounder):
    """With `like`, the formats suit a core built for that model.

    If `vectors` are given, only those are stored, and they make up for the others.
    """

    def __init__(
        self,
        machine: KernelMachine,
        features: Floats,
        *,
        like: FixedMachine | None = None,
        vectors: Ints | None = None,
    ) -> None:
        super().__init__(machine, features)
        self._like, self._quantizer = like, quantizer_for(hardware_formula(machine.kernel))
        stored = slice(None) if vectors is None else vectors
        self._vectors = machine.vectors[stored]
        self._weights = hardware_scores(machine)[0][:, stored]
        self._best_variant = cache(self._choose_variant)
        self._fit = lru_cache(maxsize=2)(self._refit)  # each holds a kernel matrix
        self._words = lru_cache(maxsize=64)(self._round)

    def __call__(
        self,
        widths: Widths,
        *,
        rounding: str = "nearest",
        weights_per_vector: int | None = None,
        prune: bool = True,
    ) -> FixedMachine:
        zero_level = widths.weight_bits > SYMMETRIC_BITS
        if self._like is not None:
            zero_level = self._like.weight_format.zero_level
        count, n_scores = weights_per_vector, len(self._weights)
        if not zero_level:
            count = n_scores
        elif count and count >= n_scores:  # stored densely, they are still the same weights
            count = None
        key = _Front(widths.input_bits, widths.vector_bits, widths.kernel_bits, rounding, count)
        parts = self._words(key, widths.weight_bits, zero_level)
        dense = assemble(self.machine, *parts, widths=widths, rounding=rounding, prune=prune)
        return packed(dense, weights_per_vector)

    @cached_property
    def _variants(self) -> list[Variant]:
        span = with_outliers(self.machine, self.span)
        if span is not self.span:  # they need the whole range
            return self._quantizer.variants(span, self._vectors)[:1]
        return self._quantizer.variants(with_headroom(self.machine, span), self._vectors)

    def _round(
        self, key: _Front, bits: int, zero_level: bool
    ) -> tuple[RoundedKernel, Format, Ints, Floats]:
        with one_thread():
            front, fit = self._fit(key, self._best_variant(_tier(key)))
            usual = closest_format(fit.weights[fit.kept], bits, zero_level=zero_level)
            grid, words = fit.rounded(
                [replace(usual, scale=usual.scale * r) for r in _WEIGHT_REACHES]
            )
            return front, grid, words, fit.intercepts(grid.values(words))

    def _choose_variant(self, key: _Front) -> int:
        if len(self._variants) == 1:
            return 0
        return min(range(len(self._variants)), key=lambda index: self._fit(key, index)[1].loss)

    def _refit(self, key: _Front, index: int) -> tuple[RoundedKernel, WeightFit]:
        variant, (rows, targets, tolerances) = self._variants[index], self.calibration.fitted
        rows = rows * variant.scale + variant.offset
        widths = Widths(
            **dict.fromkeys(WIDTH_LIMITS, 2)
            | {name: getattr(key, name) for name in key._fields[:3]}
        )
        front = self._round_kernel(variant, rows, widths)
        # Any weights will do for a machine that only computes kernel values.
        blank = (
            Format(2, 1.0),
            np.zeros(self._weights.shape, np.int64),
            np.zeros(len(self._weights)),
        )
        datapath = assemble(
            self.machine, front, *blank, widths=widths, rounding=key.rounding, prune=False
        )
        codes = front.formats.inputs.words(rows)
        kernels = in_chunks(
            lambda some: datapath.kernel_values(some) * front.kernel.scale,
            codes,
            cells_per_row=datapath.n_vectors,
        )
        weights = self._weights * variant.gains
        kept = kept_weights(weights, key.weights_per_vector)
        return front, WeightFit(
            kernels, targets, tolerances, weights=weights, kept=kept, vectors=variant.vectors
        )

    def _round_kernel(self, variant: Variant, rows: Floats, widths: Widths) -> RoundedKernel:
        span, vectors = variant.span, variant.vectors
        formats = self._quantizer.formats(span, vectors, widths)
        if self._like is not None:
            formats = wired_formats(formats, span, vectors, self._like.kernel)
        words = rounded_vectors(vectors, formats.vectors, np.clip(rows, *formats.inputs.limits))
        rounded = formats.vectors.values(words)
        kernel = self._quantizer.fixed_kernel(span, rounded, formats, widths.kernel_bits)
        inputs = self.machine.inputs.followed_by(variant.scale, variant.offset)
        return RoundedKernel(inputs, formats, words, kernel)


def _tier(key: _Front) -> _Front:
    """Widths that stand for those of `key`, so that variants are compared only a few times."""
    inputs, vectors, kernel = (
        _NARROW_BITS if bits <= _NARROW_BITS + 2 else USUAL_BITS for bits in key[:3]
    )
    if key.kernel_bits > USUAL_BITS:
        kernel = WIDTH_LIMITS["kernel_bits"][1]
    return _Front(inputs, max(inputs, vectors), kernel, "nearest", key.weights_per_vector)
