"""Kernels in floating point, with scikit-learn's names and parameters."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .errors import InputError
from .storage.registry import stored

KERNELS = ("rbf", "poly", "linear")


@stored("kernel")
@dataclass(frozen=True)
class Kernel:
    """rbf: exp(−gamma·‖x − v‖²); poly: (gamma·x·v + coef0)^degree; linear: x·v."""

    kind: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in KERNELS:
            raise InputError(f"the kernel must be one of {', '.join(KERNELS)}, not {self.kind!r}")

    def __call__(self, X: Floats, vectors: Floats) -> Floats:
        """The kernel matrix, of shape (len(X), len(vectors))."""
        dots = X @ vectors.T
        if self.kind == "linear":
            return dots
        if self.kind == "poly":
            return (self.gamma * dots + self.coef0) ** self.degree
        distances = (X**2).sum(axis=1)[:, None] - 2 * dots + (vectors**2).sum(axis=1)
        return np.exp(-self.gamma * np.maximum(distances, 0))
