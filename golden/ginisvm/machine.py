"""The floating-point model that every learner and importer yields."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base_machine import Machine
from .decoders.base import Decoder, SequenceDecoder
from .decoders.sequences import Sequences, sequences_for
from .decoders.thresholds import Evidence, Thresholds
from .inputs import InputSteps, Projection
from .kernels import LARGE_MATRIX, HostKernel, Kernel, Rows
from .storage.registry import stored
from .support.arrays import Floats, Ints, Labels, Marks, frozen, in_chunks
from .support.errors import InputError
from .support.threads import all_cores, one_core

_TILE_ROWS, _TILE_VECTORS = 128, 512  # a tile of kernel values stays in the processor's cache


@stored("kernel-machine")
@dataclass(frozen=True, eq=False, kw_only=True)
class KernelMachine(Machine):
    """scores = kernel(inputs(X), vectors) · weightsᵀ + intercepts, and a decoder for them.

    With a `projection`, that comes between the input steps and the kernel.
    """

    inputs: InputSteps
    kernel: Kernel | HostKernel
    vectors: Floats  # (n_vectors, n_features); (n_vectors, 0) if a HostKernel keeps them
    weights: Floats  # (n_scores, n_vectors)
    intercepts: Floats  # (n_scores,)
    decoder: Decoder
    classes: Labels  # (n_classes,); empty for regression
    integration: SequenceDecoder | None = None
    thresholds: Thresholds | None = None
    projection: Projection | None = None

    def __post_init__(self) -> None:
        for name, dimensions in (("vectors", 2), ("weights", 2), ("intercepts", 1)):
            values = frozen(getattr(self, name), np.float64)
            object.__setattr__(self, name, values)
            if values.ndim != dimensions:
                raise InputError(f"the model's {name} cannot have the shape {values.shape}")
            if not np.isfinite(values).all():
                raise InputError(f"the model's {name} hold a value that is not a finite number")
        object.__setattr__(self, "classes", frozen(self.classes))
        self._check_sizes()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.inputs.names

    @property
    def measures_distances(self) -> bool:
        return isinstance(self.kernel, Kernel) and self.kernel.formula.radial

    def projected(self, features: Rows) -> Rows:
        """What the kernel sees of rows that have been through the input steps."""
        return self.projection(features) if self.projection else features

    def scores(self, X: Any) -> Floats:
        """Shape (n, n_scores)."""
        return scores_of(self, self.inputs(X))

    def predict(self, X: Any, *, groups: Any = None) -> Labels:
        """The class of each row, or of each sequence in `groups`. Without classes, the score."""
        if not len(self.classes):
            return self._frames(X, groups)[0][:, 0]
        features = self.inputs(X)
        sequences = sequences_for(self.integration, groups, len(features))
        labels = self._decisions(features[sequences.order], sequences.ends)
        return self.outcomes[labels[sequences.decided(self.integration)]]

    def decisions(self, X: Any, ends: Marks | None = None) -> Ints:
        """Each row's index in `outcomes`. With integration, that of its sequence so far."""
        return self._decisions(self.inputs(X), ends)

    def evidence(self, X: Any, ends: Marks | None = None) -> Evidence:
        return self._evidence(self.inputs(X), ends)

    def predict_proba(self, X: Any, *, groups: Any = None) -> Floats:
        """Shape (n, n_classes), in the order of `classes`."""
        scores, sequences = self._frames(X, groups)
        return probabilities_of(self, scores, sequences.ends)[sequences.decided(self.integration)]

    def _decisions(self, features: Floats, ends: Marks | None) -> Ints:
        if self.thresholds:
            return self.thresholds.labels(self._evidence(features, ends))
        return labels_of(self, scores_of(self, features), ends)

    def _evidence(self, features: Floats, ends: Marks | None) -> Evidence:
        values, nearest = scores_of(self, features), None
        if self.integration:
            values = self.integration.decide(self.decoder.terms(values), ends)[1]
        if self.measures_distances:
            nearest = _nearest(self.projected(features), self.vectors)
        return Evidence.of(self, values, nearest, ends)

    def _frames(self, X: Any, groups: Any) -> tuple[Floats, Sequences]:
        scores = self.scores(X)
        sequences = sequences_for(self.integration, groups, len(scores))
        return scores[sequences.order], sequences

    def _check_sizes(self) -> None:
        shape = (len(self.intercepts), len(self.vectors))
        if self.weights.shape != shape:
            raise InputError(
                f"the model's weights have the shape {self.weights.shape}, not {shape}"
            )
        given = self.inputs.n_features
        if self.projection:
            if (taken := self.projection.matrix.shape[1]) != given:
                raise InputError(f"the model's projection takes {taken} features, not {given}")
            given = len(self.projection.matrix)
        if isinstance(self.kernel, Kernel) and self.vectors.shape[1] != given:
            raise InputError(
                f"the model's vectors have {self.vectors.shape[1]} features, "
                f"but its input steps give {given}"
            )
        if self.classes.ndim != 1 or len(set(self.classes.tolist())) != len(self.classes):
            raise InputError("the model's classes must be a list without repeats")
        if not self.decoder.fits(len(self.intercepts), len(self.classes)):
            raise InputError(
                f"{type(self.decoder).__name__} cannot decode {len(self.intercepts)} scores "
                f"into {len(self.classes)} classes"
            )
        self.check_decoding()


def scores_of(machine: KernelMachine, features: Rows) -> Floats:
    """The scores of rows that have been through the input steps."""
    n_rows, n_vectors = features.shape[0], len(machine.vectors)
    scores = np.tile(machine.intercepts, (n_rows, 1))
    tile = machine.kernel.tiles(machine.projected(features), machine.vectors)

    def add_tiles(first_row: int) -> None:
        rows = slice(first_row, first_row + _TILE_ROWS)
        for first in range(0, n_vectors, _TILE_VECTORS):
            columns = slice(first, first + _TILE_VECTORS)
            scores[rows] += tile(rows, columns) @ machine.weights[:, columns].T

    # A user's own kernel may not be safe to call from two threads.
    shared = isinstance(machine.kernel, Kernel) and n_rows * n_vectors >= LARGE_MATRIX
    with all_cores() if shared else nullcontext(one_core) as for_each:
        for_each(add_tiles, range(0, n_rows, _TILE_ROWS))
    for row in np.flatnonzero(~np.isfinite(scores).all(axis=1))[:1]:
        raise InputError(f"the scores of row {row + 1} overflow: scale the features")
    return scores


def _nearest(features: Floats, vectors: Floats) -> Floats:
    """Each row's squared distance to the nearest vector."""
    centre = vectors.mean(axis=0)  # far from the origin, the expansion would cancel
    vectors = vectors - centre
    norms = np.square(vectors).sum(axis=1)

    def least(rows: Floats) -> Floats:
        return (norms - 2 * rows @ vectors.T).min(axis=1) + np.square(rows).sum(axis=1)

    return np.maximum(in_chunks(least, features - centre, cells_per_row=len(vectors)), 0)


def labels_of(machine: KernelMachine, scores: Floats, ends: Marks | None = None) -> Ints:
    """Each row's class index, or that of its sequence so far. It ignores any thresholds."""
    if machine.integration:
        return machine.integration.decide(machine.decoder.terms(scores), ends)[0]
    return in_chunks(machine.decoder.labels, scores, cells_per_row=scores.shape[1])


def probabilities_of(machine: KernelMachine, scores: Floats, ends: Marks | None = None) -> Floats:
    framewise = in_chunks(machine.decoder.probabilities, scores, cells_per_row=scores.shape[1])
    return machine.integration.probabilities(framewise, ends) if machine.integration else framewise
