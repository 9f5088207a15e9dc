"""From the kernel's features to the scores, in integers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..support.arrays import Ints
from .formats import Format
from .integers import word_range
from .kernels import FixedKernel

_MAX_TABULATED_BITS = 18


@dataclass(frozen=True, eq=False, kw_only=True)
class Scoring:
    """The levels of a machine's memories, each in a type whose matrix products are exact."""

    vectors: np.ndarray  # (n_vectors, n_features)
    norms: Ints | None
    weights: np.ndarray  # (n_scores, n_vectors)
    intercepts: Ints  # in score LSBs
    kernel: FixedKernel
    rounding: str

    def dots(self, features: Ints) -> Ints:
        return (features.astype(self.vectors.dtype) @ self.vectors.T).astype(np.int64)

    def kernel_stages(self, features: Ints) -> dict[str, Ints]:
        """`dots`, any `distances`, and `kernels`, each of shape (n, n_vectors)."""
        arguments = self.dots(features)
        stages = {"dots": arguments}
        if self.norms is not None:
            left, right = self.kernel.input_shift, self.kernel.vector_shift
            arguments = (self.norms << 2 * right) - (arguments << left + right + 1)
            arguments += (features**2).sum(axis=1, keepdims=True) << 2 * left
            # Only a damaged memory, where a norm and its vector disagree, makes one negative.
            stages["distances"] = np.maximum(arguments, 0, out=arguments)
        stages["kernels"] = self._kernel_of(self.kernel.scaler.operands(arguments))
        return stages

    def weigh(self, kernels: Ints) -> Ints:
        """The scores of those kernel values."""
        sums = (kernels.astype(self.weights.dtype) @ self.weights.T).astype(np.int64)
        return sums + self.intercepts

    def _kernel_of(self, operands: Ints) -> Ints:
        if self.kernel.scaler.operand_bits > _MAX_TABULATED_BITS:
            return self.kernel.of_operands(operands, self.rounding)
        return self._kernel_by_operand[operands]

    @cached_property
    def _kernel_by_operand(self) -> Ints:
        """The kernel function tabulated for speed. Negative operands index from the end."""
        scaler = self.kernel.scaler
        low, high = word_range(scaler.operand_bits, signed=scaler.signed)
        return np.roll(self.kernel.of_operands(np.arange(low, high + 1), self.rounding), low)


def norms_of(vectors: Ints, vector_format: Format) -> Ints:
    return (vector_format.levels(vectors) ** 2).sum(axis=1)
