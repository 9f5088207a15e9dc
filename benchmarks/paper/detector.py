"""One two-class model, rounded to few bits and shaken by mismatch."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ginisvm import FixedMachine, KernelMachine
from ginisvm.analysis.metrics import Roc
from ginisvm.arrays import Floats, Ints
from ginisvm.fixed.noise import Noise
from ginisvm.fixed.ranges import closest_format
from ginisvm.fixed.rounding import assemble, front_end, hardware_scores, round_machine
from ginisvm.fixed.widths import Widths

DRAWS = 8
MISMATCH = Noise("mismatch", 1)

# Only vectors and weights lose bits. Every other word is wide enough not to matter.
_WIDE = {"input_bits": 8, "intercept_bits": 16, "kernel_bits": 12, "probability_bits": 8}


class Precision(NamedTuple):
    """The paper names no format, and it matters: two bits are −2 … 1, or symmetric, ±1 and ±3."""

    bits: int
    symmetric: bool = False

    def __str__(self) -> str:
        return f"{self.bits} bit" + " symmetric" * self.symmetric

    def rounded(self, machine: KernelMachine, X: Floats) -> FixedMachine:
        widths = Widths(vector_bits=self.bits, weight_bits=self.bits, **_WIDE)
        if not self.symmetric:
            return round_machine(machine, X, widths, prune=False)
        weights, intercepts = hardware_scores(machine)
        levels = closest_format(weights, self.bits, zero_level=False)
        parts = front_end(machine, X, widths), levels, levels.words(weights), intercepts
        return assemble(machine, *parts, widths=widths, rounding="nearest", prune=False)


PLAIN = tuple(map(Precision, (8, 6, 4, 2, 1)))
PRECISIONS = (*PLAIN, Precision(4, symmetric=True), Precision(2, symmetric=True))


@dataclass(frozen=True, eq=False)
class Detector:
    machine: KernelMachine
    exact: Roc
    fixed: dict[Precision, FixedMachine]
    noisy: dict[Precision, list[Roc]]  # one for each draw

    @classmethod
    def of(cls, machine: KernelMachine, X: Floats, X_test: Floats, y_test: Ints) -> Self:
        fixed = {precision: precision.rounded(machine, X) for precision in PRECISIONS}
        noisy = {precision: _draws(each, X_test, y_test) for precision, each in fixed.items()}
        return cls(machine, Roc.of(machine.scores(X_test)[:, -1], y_test == 1), fixed, noisy)

    def areas(self, precision: Precision) -> Floats:
        return np.array([roc.area for roc in self.noisy[precision]])

    def losses(self, precision: Precision) -> Floats:
        return self.exact.area - self.areas(precision)

    def imbalance(self, precision: Precision) -> float:
        """Zero before rounding. What is left over multiplies all that kernel values share."""
        levels = self.fixed[precision].weight_format.levels(self.fixed[precision].weights)
        return float(levels.sum() / abs(levels).sum())


def _draws(fixed: FixedMachine, X: Floats, y: Ints) -> list[Roc]:
    codes = fixed.encode(X)  # mismatch leaves the inputs alone, so the draws share them
    shaken = (MISMATCH.apply(fixed, X[:1], seed=seed).machine for seed in range(DRAWS))
    return [Roc.of(each.respond(codes)["scores"][:, 0], y == 1) for each in shaken]
