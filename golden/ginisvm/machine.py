"""The floating-point model that every learner and importer yields."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Floats, Labels, frozen, in_chunks
from .decoders.base import Decoder
from .files import PathLike
from .inputs import InputSteps
from .kernels import Kernel
from .storage.registry import stored


@stored("kernel-machine")
@dataclass(frozen=True, eq=False, kw_only=True)
class KernelMachine:
    """scores = kernel(inputs(X), vectors) · weightsᵀ + intercepts, and a decoder for them."""

    inputs: InputSteps
    kernel: Kernel
    vectors: Floats  # (n_vectors, n_features)
    weights: Floats  # (n_scores, n_vectors)
    intercepts: Floats  # (n_scores,)
    decoder: Decoder
    classes: Labels  # (n_classes,)

    def __post_init__(self) -> None:
        for name in ("vectors", "weights", "intercepts"):
            object.__setattr__(self, name, frozen(getattr(self, name), np.float64))
        object.__setattr__(self, "classes", frozen(self.classes))

    def scores(self, X: Any) -> Floats:
        """Shape (n, n_scores)."""
        return in_chunks(self._expand, self.inputs(X), cells_per_row=len(self.vectors))

    def predict(self, X: Any) -> Labels:
        return self.classes[self.decoder.labels(self.scores(X))]

    def predict_proba(self, X: Any) -> Floats:
        """Shape (n, n_classes), in the order of `classes`."""
        return self.decoder.probabilities(self.scores(X))

    def save(self, path: PathLike) -> Path:
        from .storage.model_file import save  # which imports this module

        return save(self, path)

    def _expand(self, features: Floats) -> Floats:
        return self.kernel(features, self.vectors) @ self.weights.T + self.intercepts
