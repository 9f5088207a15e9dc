"""The steps that turn a user's row into the kernel's features. They run on the host."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .arrays import Floats, frozen
from .errors import InputError
from .storage.registry import stored


@stored("input-steps")
@dataclass(frozen=True, eq=False)
class InputSteps:
    """features = clip(numbers · scale + offset, low, high), each array of shape (n_features,)."""

    scale: Floats
    offset: Floats
    low: Floats
    high: Floats

    def __post_init__(self) -> None:
        for name in ("scale", "offset", "low", "high"):
            object.__setattr__(self, name, frozen(getattr(self, name), np.float64))

    @classmethod
    def identity(cls, n_features: int) -> Self:
        unbounded = np.full(n_features, np.inf)
        return cls(np.ones(n_features), np.zeros(n_features), -unbounded, unbounded)

    @property
    def n_features(self) -> int:
        return len(self.scale)

    def shifted(self, by: Floats) -> Self:
        """The same steps, with `by` added to every result."""
        return replace(self, offset=self.offset + by, low=self.low + by, high=self.high + by)

    def unclipped(self, X: Any) -> Floats:
        """The features of rows `X` before they are held to [low, high]."""
        numbers = np.asarray(X, dtype=np.float64)
        if numbers.ndim != 2 or numbers.shape[1] != self.n_features:
            raise InputError(f"expected rows of {self.n_features} features, not {numbers.shape}")
        if not np.isfinite(numbers).all():
            raise InputError("the rows hold a value that is not a finite number")
        return numbers * self.scale + self.offset

    def __call__(self, X: Any) -> Floats:
        return np.clip(self.unclipped(X), self.low, self.high)
