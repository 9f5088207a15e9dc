"""The formats that a student is held to, the fixed-point machine that it is, and noise on it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...decoders.base import Decoder
from ...fixed.formats import Format
from ...fixed.kernels import FixedKernel
from ...fixed.machine import FixedMachine
from ...fixed.noise import Damaged, NoEffect, Noise
from ...inputs import InputSteps
from ...kernels import Singles
from ..kernels import quantizer_for
from ..ranges import Formats, closest_format, wired_formats
from ..rounding import RoundedKernel, assemble
from ..sparsity import packed
from ..widths import Widths
from .loops import on_grid
from .student import Student

_SAMPLED_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class Grids:
    """They are constant in training, where the affine map, gamma and gain adapt to them."""

    widths: Widths
    rounding: str
    inputs: Format
    vectors: Format
    weights: Format
    like: FixedMachine | None = None

    @classmethod
    def fitted(
        cls, student: Student, widths: Widths, rounding: str, like: FixedMachine | None = None
    ) -> Self:
        """The formats that lose least, among those that a core built for `like` can hold.

        It first centres the student, which changes no answer.
        """
        values, features = student.values, student.sampled_features(_SAMPLED_ROWS)
        if student.formula.radial:
            middle = (features.min(axis=0) + features.max(axis=0)) / 2
            centre = (middle + values.vectors.mean(axis=0)) / 2
            for part in (values.vectors, values.offset, features):
                part -= centre
        points = features.astype(float), values.vectors.astype(float)
        formats = quantizer_for(student.formula).student_formats(*points, widths)
        inputs, vectors = wired_formats(formats, *points, like.kernel) if like else formats
        if student.dataset.shift_invariant and student.sparse_goal == len(values.weights):
            values.weights[:] -= (values.weights.min(axis=0) + values.weights.max(axis=0)) / 2
        kept = values.weights[student.kept]
        zero_level = like.weight_format.zero_level if like else None
        weights = closest_format(kept.astype(float), widths.weight_bits, zero_level=zero_level)
        return cls(
            widths=widths,
            rounding=rounding,
            inputs=inputs,
            vectors=vectors,
            weights=weights,
            like=like,
        )

    def coarseness(self, student: Student) -> float:
        """The largest step of a grid, measured by the spread of the values on it."""
        values = student.values
        spreads = (student.spread, values.vectors.std(), values.weights.std())
        steps = (self.inputs.step, self.vectors.step, self.weights.step)
        return max(
            float(step / (spread or step)) for step, spread in zip(steps, spreads, strict=True)
        )

    def kernel(self, student: Student) -> FixedKernel:
        features = on_grid(student.sampled_features(_SAMPLED_ROWS), self.inputs).astype(float)
        vectors = on_grid(student.values.vectors, self.vectors).astype(float)
        formats, bits = Formats(self.inputs, self.vectors), self.widths.kernel_bits
        return quantizer_for(student.formula).fixed_kernel(features, vectors, formats, bits)

    def snapshot(self, student: Student, kernel: FixedKernel) -> FixedMachine:
        """The student as it stands. It takes the dataset's rows, and keeps every vector."""
        origin = student.dataset.origin
        inputs = InputSteps.identity(len(origin)).shifted(origin)
        return self._assemble(student, kernel, inputs, student.plain_decoder(), prune=False)

    def finished(self, student: Student, kernel: FixedKernel) -> FixedMachine:
        inputs = student.dataset.teacher.inputs
        return self._assemble(student, kernel, inputs, student.decoder(), prune=True)

    def _assemble(
        self,
        student: Student,
        kernel: FixedKernel,
        inputs: InputSteps,
        decoder: Decoder,
        *,
        prune: bool,
    ) -> FixedMachine:
        """`inputs` gives the teacher's features."""
        values, steps = student.values, student.inputs(inputs)
        vectors = self.vectors.words(values.vectors.astype(float))
        weights = self.weights.words(values.weights.astype(float))
        stretch = student.gain * student.dataset.score_unit
        dense = assemble(
            student.machine(decoder),
            RoundedKernel(steps, Formats(self.inputs, self.vectors), vectors, kernel),
            replace(self.weights, scale=self.weights.scale * stretch),
            weights,
            student.intercepts(self.weights.values(weights)),
            widths=self.widths,
            rounding=self.rounding,
            prune=prune,
        )
        if student.projector:
            dense = student.projector.rounded().before(
                dense, inputs, self.like.rescaling if self.like else None
            )
        return packed(dense, student.weights_per_vector)


@dataclass(frozen=True, kw_only=True)
class Damage:
    """What one draw of noise adds to the vectors, weights, features and scores."""

    machine: FixedMachine
    vectors: Singles
    weights: Singles
    features: Singles
    scores: Singles | None

    @classmethod
    def drawn(
        cls, noise: Noise, clean: FixedMachine, grids: Grids, rows: Singles, seed: int
    ) -> Self:
        damaged = under_noise(noise, clean, rows, seed)
        noisy, stretch = damaged.machine, clean.weight_format.scale / grids.weights.scale
        vectors = noisy.real_vectors - grids.vectors.values(clean.vectors)
        weights = noisy.real_weights / stretch
        words = noisy.feature_words(damaged.codes) - clean.feature_words(clean.encode(rows))
        features = words * grids.inputs.step
        impulses, unit = damaged.impulses, clean.score_scale / stretch
        return cls(
            machine=noisy.without_input_stages,
            vectors=vectors.astype(np.float32),
            weights=(weights - clean.weight_levels * grids.weights.scale).astype(np.float32),
            features=features.astype(np.float32),
            scores=None if impulses is None else (impulses * unit).astype(np.float32),
        )


def under_noise(noise: Noise | None, fixed: FixedMachine, X: Any, seed: int) -> Damaged:
    """As verification draws it, but a draw that changes nothing is no error."""
    with suppress(NoEffect):
        if noise:
            return noise.apply(fixed, X, seed=seed)
    return Damaged(fixed, fixed.encode(X))
