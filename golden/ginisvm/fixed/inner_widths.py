"""The widths and ranges inside a fixed-point machine, which follow from its sizes and formats."""

import numpy as np

from ..support.arrays import Ints
from .formats import Format
from .integers import signed_bits, word_range
from .kernels import FixedKernel


class InnerWidths:
    """A base of `FixedMachine`, which has these fields.

    Each width holds the worst case over every input and every memory content, so that neither a
    strange sample nor a flipped bit can overflow an accumulator.
    """

    input_format: Format
    vector_format: Format
    weight_format: Format
    intercept_bits: int
    intercept_shift: int
    vectors: Ints
    weights: Ints
    destinations: Ints | None
    kernel: FixedKernel

    @property
    def n_features(self) -> int:
        """Of the kernel."""
        return self.vectors.shape[1]

    @property
    def n_vectors(self) -> int:
        return len(self.vectors)

    @property
    def dot_bits(self) -> int:
        return signed_bits(
            self.n_features * self.input_format.max_level * self.vector_format.max_level
        )

    @property
    def dot_range(self) -> tuple[int, int]:
        """The least and the greatest, for any inputs and any vectors."""
        products = [self.n_features * word * level for word, level in self._extreme_pairs]
        return min(products), max(products)

    @property
    def argument_range(self) -> tuple[int, int]:
        """The same for what the kernel is given: a dot product, or a distance."""
        if not self.kernel.on_distances:
            return self.dot_range
        left, right = self.kernel.input_shift, self.kernel.vector_shift
        terms = ((x << left) * ((x << left) - (v << right + 1)) for x, v in self._extreme_pairs)
        return 0, ((1 << self.norm_bits) - 1 << 2 * right) + self.n_features * max(terms)

    @property
    def input_norm_bits(self) -> int:
        return (self.n_features * self.input_format.max_level**2).bit_length()

    @property
    def norm_bits(self) -> int:
        return (self.n_features * self.vector_format.max_level**2).bit_length()

    @property
    def distance_bits(self) -> int:
        """Unsigned, and zero for a kernel that takes no distance."""
        if not self.kernel.on_distances:
            return 0
        left, right = self.kernel.input_shift, self.kernel.vector_shift
        input_reach = self.input_format.max_level << left
        vector_reach = self.vector_format.max_level << right
        stored_norm = (1 << self.norm_bits) - 1 << 2 * right
        rest = self.n_features * input_reach * (input_reach + 2 * vector_reach)
        return (stored_norm + rest).bit_length()

    @property
    def greatest_weight_sum(self) -> int:
        """Of the levels that one score adds. Damaged destinations can send every weight to one."""
        terms = self.n_vectors if self.destinations is None else self.weights.size
        return terms * self.weight_format.max_level

    @property
    def sum_bits(self) -> int:
        """Of a score before its intercept."""
        return signed_bits(self.greatest_weight_sum * self.kernel.max_value)

    @property
    def score_bits(self) -> int:
        return max(self.sum_bits, self.intercept_bits + self.intercept_shift) + 1

    @property
    def score_bound(self) -> int:
        """No score is further from zero."""
        intercept = 1 << self.intercept_bits - 1 << self.intercept_shift
        return self.greatest_weight_sum * self.kernel.max_value + intercept

    @property
    def _extreme_pairs(self) -> list[tuple[int, int]]:
        """Each end of an input's words, with each end of a vector's levels."""
        levels = self.vector_format.levels(np.array(word_range(self.vector_format.bits))).tolist()
        return [(word, level) for word in word_range(self.input_format.bits) for level in levels]
