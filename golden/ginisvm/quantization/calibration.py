"""The rows on which error feedback is fitted, and other rows, on which its result is judged."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..machine import KernelMachine, labels_of, scores_of
from ..support.arrays import Floats, Ints
from .kernels import hardware_formula
from .sampling import rare_boost, rows_around, sample_rows

JUDGED_ROWS = 1000

_ROWS_PER_VECTOR, _LEAST_ROWS, _MOST_CELLS = 3, 1600, 6_000_000
_LEAST_POOL, _MOST_POOL, _POOL_CELLS = 4000, 20_000, 8_000_000
_TAIL_ROWS = 10
_TIED = 0.005  # of the median lead
_CLOSE_CALLS = 0.25  # the share of rows, nearest a boundary, whose errors count about alike
_BLEND = 0.5  # a blended row moves up to half-way toward another


class Rows(NamedTuple):
    features: Floats
    weights: Floats  # how many rows each one stands for


@dataclass(frozen=True, eq=False)
class Calibration:
    """A machine's training rows, after its input steps, and what is derived from them.

    The rows are dealt alternately into two halves. One half is fitted on, with new rows made
    around all of them, and the other is judged on.
    """

    machine: KernelMachine
    features: Floats

    @cached_property
    def fitted(self) -> tuple[Floats, Floats, Floats]:
        """Rows, the scores that the hardware should give them, and the error that each can bear."""
        n_vectors, rng = len(self.machine.vectors), np.random.default_rng(1)
        count = max(min(_ROWS_PER_VECTOR * n_vectors, _MOST_CELLS // n_vectors), _LEAST_ROWS)
        odds = rare_boost(self._labels)
        close = odds / _tolerances(self._leads) ** 2
        odds = odds / odds.sum() + close / close.sum()
        real = self.sampled(self._order[::2], count // 4).features
        made, _ = rows_around(self.features, count, odds, rng, limits=self._limits)
        rows = np.vstack([real, made])
        scores = scores_of(self.machine, rows)
        tolerances = _tolerances(leads_of(self.machine, scores))
        return rows, self.machine.decoder.hardware_columns(scores), tolerances

    def training_rows(self) -> Rows:
        """A sample of the half that is not fitted on.

        Training puts some rows on the boundary itself, as it does no new row. They are left out.
        """
        half = self._order[1::2] if len(self._order) > 1 else self._order
        return self.sampled(half[self._leads[half] >= _TIED * np.median(self._leads[half])])

    def neighbours(self) -> Rows:
        """Rows as like new ones as can be made: each trades its features with a neighbour."""
        rng = np.random.default_rng(2)
        pool, _ = rows_around(self.features, self._pool, None, rng, limits=self._limits, blend=0)
        return Calibration(self.machine, pool).sampled()

    def blends(self) -> Rows:
        """Training rows, moved toward others. They come near every boundary, a rare class's too."""
        rng, odds = np.random.default_rng(0), rare_boost(self._labels)
        pairs = rng.choice(len(odds), size=(2, self._pool), p=odds / odds.sum())
        origins, targets = self.features[pairs[:, (pairs[0] != pairs[1]) | (len(odds) == 1)]]
        pool = origins + rng.uniform(0, _BLEND, size=(len(origins), 1)) * (targets - origins)
        return Calibration(self.machine, pool).sampled()

    def sampled(self, among: Ints | None = None, count: int = JUDGED_ROWS) -> Rows:
        """Rows that keep the rare classes, and all those nearest a boundary.

        Nearly every wrong label is among the latter, so a small sample measures a large table.
        """
        among = self._order if among is None else among
        close, others = np.split(among[np.argsort(self._leads[among], kind="stable")], [count // 2])
        rows, weights = sample_rows(self._labels[others], count // 2)
        chosen = np.concatenate([close, others[rows]])
        return Rows(self.features[chosen], np.append(np.ones(len(close)), weights))

    @property
    def _pool(self) -> int:
        cells_per_row = max(*self.machine.weights.shape, self.features.shape[1])
        return int(np.clip(_POOL_CELLS // cells_per_row, _LEAST_POOL, _MOST_POOL))

    @cached_property
    def _limits(self) -> Floats:
        return expected_range(self.machine, self.features)

    @cached_property
    def _scores(self) -> Floats:
        return scores_of(self.machine, self.features)

    @cached_property
    def _labels(self) -> Ints:
        labels = labels_of(self.machine, self._scores)
        return labels if len(self.machine.classes) else np.zeros_like(labels)

    @cached_property
    def _leads(self) -> Floats:
        return leads_of(self.machine, self._scores)

    @cached_property
    def _order(self) -> Ints:
        """So that each half has its share of every class and of the close calls."""
        return np.lexsort((self._leads, self._labels))


def leads_of(machine: KernelMachine, scores: Floats) -> Floats:
    """How far each row's scores are from giving another label. A regression's are all alike."""
    if not len(machine.classes):
        return np.full(len(scores), scores.std())
    ranks = machine.decoder.class_scores(scores)
    if ranks.shape[1] == 1:
        return np.abs(ranks[:, 0])
    return np.diff(np.partition(ranks, -2, axis=1)[:, -2:])[:, 0]


def expected_range(machine: KernelMachine, features: Floats) -> Floats:
    """The least and greatest features of new rows, unless the input steps hold them closer.

    Each tail is extended by as much as its last few rows span.
    """
    ordered, few = np.sort(features, axis=0), min(_TAIL_ROWS, len(features) // 4)
    limits = 2 * ordered[[0, -1]] - ordered[[few, -1 - few]]
    return np.clip(limits, machine.inputs.low, machine.inputs.high)


def with_headroom(machine: KernelMachine, features: Floats) -> Floats:
    """Also the rows that hold each feature's extremes, with that feature at its expected limit."""
    limits, columns = expected_range(machine, features), np.arange(features.shape[1])
    extremes = features[[features.argmin(axis=0), features.argmax(axis=0)]]
    extremes[:, columns, columns] = limits
    return np.vstack([features, *extremes])


def detects_novelty(machine: KernelMachine) -> bool:
    formula, weights = hardware_formula(machine.kernel), machine.weights
    near_is_normal = len(weights) == 1 and (weights >= 0).all() and machine.intercepts[0] < 0
    return bool(near_is_normal and formula.radial and formula.gamma and len(machine.classes))


def with_outliers(machine: KernelMachine, features: Floats) -> Floats:
    """For a novelty detector, also rows with one feature beyond the reach of every vector.

    Its training rows are all normal. Inputs that saturated at their range would be normal too.
    """
    if not detects_novelty(machine):
        return features
    formula, weights = hardware_formula(machine.kernel), machine.weights
    # At this distance, all the vectors together give under a quarter of what "normal" takes.
    reach = np.sqrt(np.log(max(4 * weights.sum() / -machine.intercepts[0], 2)) / formula.gamma)
    low = np.minimum(features.min(axis=0), machine.vectors.min(axis=0))
    high = np.maximum(features.max(axis=0), machine.vectors.max(axis=0))
    rng, count = np.random.default_rng(0), len(features) // 8 + 1
    rows, columns = rng.integers(features.shape, size=(count, 2)).T
    outliers, beyond = features[rows], rng.uniform(-reach, reach, count)
    outliers[np.arange(count), columns] = np.where(beyond < 0, low[columns], high[columns]) + beyond
    return np.vstack([features, outliers, low - reach, high + reach])


def _tolerances(leads: Floats) -> Floats:
    return leads + (np.quantile(leads, _CLOSE_CALLS) or leads.mean() or 1.0)
