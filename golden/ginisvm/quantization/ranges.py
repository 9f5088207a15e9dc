"""Choosing each format's scale: the one that loses least on the values that it must hold."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..fixed.formats import Format
from ..fixed.kernels import FixedKernel
from ..support.arrays import Floats
from .widths import Widths

# Few bits do better by clipping the rare extremes. These are the shares of the range to try.
_REACHES = np.geomspace(1, 1 / 8, 19)
_STUDENT_REACHES = np.geomspace(1, 1 / 16, 17)
_WIRED_REACHES = np.geomspace(4, 1 / 8, 31)  # the rows may need a range beyond the vectors' own
_MAX_SAMPLED, _WIRED_ROWS = 20_000, 1000

SYMMETRIC_BITS = 2
"""Formats this narrow have no zero: with one, two bits would hold the lopsided −2 … 1."""


class Formats(NamedTuple):
    inputs: Format
    vectors: Format

    def squared_error(self, rows: Floats, vectors: Floats) -> float:
        return self.inputs.squared_error(rows) + self.vectors.squared_error(vectors)


def radius_of(*arrays: Floats) -> float:
    """The greatest magnitude, or one where all is zero and any scale will do."""
    return max(float(np.abs(values).max()) for values in arrays) or 1.0


def closest_format(values: Floats, bits: int, *, zero_level: bool | None = None) -> Format:
    """The format without an offset that has the least squared error on `values`."""
    zero_level = bits > SYMMETRIC_BITS if zero_level is None else zero_level
    radius, sample = radius_of(values), _sample(values)
    formats = (Format.reaching(bits, radius * reach, zero_level=zero_level) for reach in _REACHES)
    return min(formats, key=lambda candidate: candidate.squared_error(sample))


def aligned_formats(rows: Floats, vectors: Floats, widths: Widths) -> Formats:
    """Input and vector formats for centred values, whose levels subtract after a plain shift.

    They share an offset, and their scales are a power of two apart. No row saturates.
    """
    radius = radius_of(rows, vectors)
    input_bits, vector_bits = widths.input_bits, widths.vector_bits
    pairs = []
    for reach in _REACHES:
        coarse = Format.spanning(vector_bits, radius * reach)
        pairs.append(Formats(_finest_cover(input_bits, coarse, radius), coarse))
    if vector_bits > input_bits:
        coarse = Format.spanning(input_bits, radius)
        pairs.append(Formats(coarse, _finest_cover(vector_bits, coarse, radius)))
    rows, vectors = _sample(rows), _sample(vectors)
    return min(pairs, key=lambda pair: pair.squared_error(rows, vectors))


def clipping_formats(rows: Floats, vectors: Floats, widths: Widths) -> Formats:
    """Like `aligned_formats`, but the rarer inputs may saturate."""

    def inputs_for(grid: Format) -> Format:
        covering = round(np.log2(input_radius / grid.scale)) - widths.input_bits + 1
        scales = grid.scale * 2.0 ** np.arange(covering - 2, covering + 2)
        options = (Format(widths.input_bits, float(scale), grid.offset) for scale in scales)
        return min(options, key=lambda option: option.squared_error(rows))

    input_radius, radius = radius_of(rows), radius_of(rows, vectors)
    grids = (Format.spanning(widths.vector_bits, float(radius * r)) for r in _STUDENT_REACHES)
    pairs = (Formats(inputs_for(grid), grid) for grid in grids)
    return min(pairs, key=lambda pair: pair.squared_error(rows, vectors))


def wired_formats(free: Formats, rows: Floats, vectors: Floats, wired: FixedKernel) -> Formats:
    """`free`, or else the best formats whose scales are as far apart as a built core's."""
    apart = wired.input_shift - wired.vector_shift
    if not wired.on_distances or round(math.log2(free.inputs.scale / free.vectors.scale)) == apart:
        return free
    rows = rows[:: -(-len(rows) // _WIRED_ROWS)]
    radius = radius_of(rows, vectors)

    def formats(reach: float) -> Formats:
        grid = Format.spanning(free.vectors.bits, radius * reach)
        input_scale = grid.scale * 2.0**apart
        offset = input_scale / 2 if wired.input_shift else grid.offset  # centre the coarser
        return Formats(Format(free.inputs.bits, input_scale, offset), replace(grid, offset=offset))

    options = map(formats, _WIRED_REACHES.tolist())
    return min(options, key=lambda pair: pair.squared_error(rows, vectors))


def _finest_cover(bits: int, other: Format, radius: float) -> Format:
    """The finest format aligned with `other` that reaches from −radius to +radius."""
    half = 1 << bits - 1
    least_scale = max((radius + other.offset) / half, (radius - other.offset) / (half - 1))
    exponent = math.ceil(math.log2(least_scale / other.scale) - 1e-9)
    return Format(bits, math.ldexp(other.scale, exponent), other.offset)


def _sample(values: Floats) -> Floats:
    """Enough of the values to judge an error by, the extremes included."""
    flat = values.ravel()
    if flat.size <= _MAX_SAMPLED:
        return flat
    chosen = flat[np.random.default_rng(0).integers(flat.size, size=_MAX_SAMPLED)]
    return np.append(chosen, [flat.min(), flat.max()])
