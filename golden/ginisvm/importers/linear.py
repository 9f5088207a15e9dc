"""A linear score needs one vector, however many support vectors it was trained with."""

from dataclasses import replace

import numpy as np

from ..kernels import Kernel
from ..machine import KernelMachine


def folded(machine: KernelMachine) -> KernelMachine:
    """The same scores from one vector each, where the kernel is linear and that is fewer."""
    n_scores, n_vectors = machine.weights.shape
    linear = isinstance(machine.kernel, Kernel) and machine.kernel.kind == "linear"
    if not linear or n_vectors <= n_scores:
        return machine
    with np.errstate(over="ignore", invalid="ignore"):  # the machine refuses what is not finite
        vectors = machine.weights @ machine.vectors
    return replace(machine, vectors=vectors, weights=np.eye(n_scores))
