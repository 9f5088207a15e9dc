"""What a student learns from: many rows around the training rows, and the teacher's answers."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ...data.pictures import Picture, Pictures
from ...kernels import HostKernel, Kernel, Singles, is_sparse
from ...machine import KernelMachine
from ...support.arrays import Floats, Ints, in_chunks, take_rows
from ...support.errors import InputError
from ...support.threads import one_thread
from ..calibration import with_outliers
from ..projecting import NOT_CONDITIONAL, can_project
from ..projection import ProjectionShape
from ..rounding import training_features
from ..sampling import rare_boost, rows_around
from .augmentation import Augmentation, Blends, Warps
from .fresh_rows import BATCH, BLOCK, Batch, FreshRows
from .loops import water_fill_rows
from .targets import (
    drawing_odds,
    label_shares,
    quick_shares,
    teacher_labels,
    teacher_scores,
    teacher_shares,
)

_LEAST_ROWS, _ROWS_PER_EXAMPLE = 30_000, 5
_MOST_ROWS_PER_EXAMPLE = 100  # a tiny table has no use for more
_MOST_CELLS = 20_000_000
_REAL_EVERY = 5  # every fifth row is a training row as it is
_LABEL_TRUST = 0.5  # on those rows, the label's share of the target; the rest is the teacher's
_FRESH_TRUST = 0.3  # the same, on every fresh row
_TEACHER_WORK = 4e11  # multiplications, after which fresh rows repeat
_CHUNK_ROWS = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Rows and targets in random order. One dataset serves any number of students.

    Either the targets are class shares, which the student's scores are water-filled to meet
    (GiniSVM's loss), or they are the teacher's own scores, met in the least-squares sense.
    Two water-filled classes have one target, as they have one score in hardware.
    """

    teacher: KernelMachine
    kernel: Kernel
    origin: Floats  # taken from every row, so that float32 loses no digits of a distance
    rows: Singles
    targets: Singles
    has_shares: bool
    score_unit: float  # one of the student's units of score, in the teacher's
    n_examples: int
    fresh: FreshRows | None = None  # if so, `rows` and `targets` are only its first block

    @classmethod
    def for_budget(
        cls,
        teacher: KernelMachine,
        X: Any,
        y: Any,
        *,
        projection: ProjectionShape | None,
        pictures: Pictures | None,
        weights: Floats | None,
        effort: float = 1,
        seed: int,
    ) -> Self:
        """For a few free vectors, behind any `projection` that they are to learn."""
        if is_endless(projection, pictures):
            return cls.endless(teacher, X, y, pictures=pictures, weights=weights, seed=seed)
        return cls.from_shares(teacher, X, y, weights=weights, effort=effort, seed=seed)

    @classmethod
    def from_shares(
        cls,
        teacher: KernelMachine,
        X: Any,
        y: Any = None,
        *,
        weights: Floats | None = None,
        effort: float = 1,
        seed: int = 0,
    ) -> Self:
        """`y` is labels or class shares. Rows are drawn by `weights`, rare classes more often."""
        _check_classifier(teacher)
        kernel, features = _kernel_of(teacher), training_features(teacher, X)
        given = None if y is None else label_shares(teacher, y, len(features))
        odds = drawing_odds(teacher, features, given, weights)
        rows, sources = _draw_rows(features, odds, effort, seed)
        shares = teacher_shares(teacher, teacher_scores(teacher, rows))
        if given is not None and not teacher.decoder.conditional:  # a label says nothing of those
            real = given[sources[::_REAL_EVERY]]
            shares[::_REAL_EVERY] += _LABEL_TRUST * (real - shares[::_REAL_EVERY])
        origin = _origin(kernel, features)
        return cls(
            teacher=teacher,
            kernel=kernel,
            origin=origin,
            rows=(rows - origin).astype(np.float32),
            targets=_as_targets(shares),
            has_shares=True,
            score_unit=teacher.decoder.margin or 1.0,
            n_examples=len(features),
        )

    @classmethod
    def endless(
        cls,
        teacher: KernelMachine,
        X: Any,
        y: Any = None,
        *,
        pictures: Pictures | None = None,
        weights: Floats | None = None,
        taught: bool = True,
        seed: int = 0,
    ) -> Self:
        """`from_shares` with fresh rows for every step. Unless `taught`, only `y` sets targets.

        Nor is the teacher asked about moved `pictures`: their labels say more.
        """
        _check_classifier(teacher)
        if not can_project(teacher):
            raise InputError(NOT_CONDITIONAL)
        kernel, rows = _kernel_of(teacher), _singles(partial(training_features, teacher), X)
        with one_thread():
            origin = _origin(kernel, rows).astype(np.float32)
            answers = quick_shares(teacher, kernel, origin)
            if y is None:
                shares = in_chunks(answers, rows - origin, cells_per_row=len(teacher.vectors))
            else:
                shares = label_shares(teacher, y, len(rows)).astype(np.float32)
            if taught:
                odds = drawing_odds(teacher, rows, shares, weights)
            else:
                odds = rare_boost(shares.argmax(axis=1), weights)
            augmentation: Augmentation
            if pictures:
                size, inputs, originals = pictures
                size.check(rows.shape[1])
                pixels = _singles(inputs.filled, originals)
                steps = inputs.shifted(-origin.astype(float))
                augmentation, taught = Warps(pixels, shares, size, steps), False
            else:
                augmentation = Blends(np.subtract(rows, origin, out=rows), shares)

            def targets(rows: Singles, shares: Singles) -> Singles:
                if taught:
                    own = answers(rows)
                    shares = own + _FRESH_TRUST * (y is not None) * (shares - own)
                return _as_targets(shares)

            work = teacher.vectors.size + (
                teacher.projection.matrix.size if teacher.projection else 0
            )
            n_blocks = max(int(_TEACHER_WORK / work / BLOCK), 8) if taught else sys.maxsize
            fresh = FreshRows(augmentation, targets, odds=odds, n_blocks=n_blocks, seed=seed)
            first = fresh.block(0)
        return cls(
            teacher=teacher,
            kernel=kernel,
            origin=origin.astype(float),
            rows=first.rows,
            targets=first.targets,
            has_shares=True,
            score_unit=teacher.decoder.margin or 1.0,
            n_examples=len(rows),
            fresh=fresh,
        )

    @classmethod
    def from_scores(cls, teacher: KernelMachine, X: Any, *, seed: int = 0) -> Self:
        """For a student that keeps the teacher's decoder, whichever that is."""
        kernel, features = _kernel_of(teacher), training_features(teacher, X)
        features = with_outliers(teacher, features)
        rows, _ = _draw_rows(features, rare_boost(teacher_labels(teacher, features)), 1, seed)
        scores = teacher.decoder.hardware_columns(teacher_scores(teacher, rows))
        origin, unit = _origin(kernel, features), float(scores.std(axis=0).mean()) or 1.0
        return cls(
            teacher=teacher,
            kernel=kernel,
            origin=origin,
            rows=(rows - origin).astype(np.float32),
            targets=(scores / unit).astype(np.float32),
            has_shares=False,
            score_unit=unit,
            n_examples=len(features),
        )

    @property
    def spread(self) -> float:
        """A typical feature's standard deviation."""
        return float(np.sqrt(self.rows[:2000].var(axis=0, dtype=float).mean())) or 1.0

    @property
    def shift_invariant(self) -> bool:
        """Whether adding the same to every score changes no answer."""
        water_fills = self.has_shares or self.teacher.decoder.margin is not None
        return water_fills and self.targets.shape[1] > 1

    def batches(self, steps: range) -> Iterator[Batch]:
        if self.fresh:
            return self.fresh.batches(steps)
        starts = (step * BATCH % (len(self.rows) - BATCH) for step in steps)
        return (Batch(self.rows[n : n + BATCH], self.targets[n : n + BATCH]) for n in starts)

    def errors(self, scores: Singles, targets: Singles) -> Singles:
        """The loss's gradient in `scores`, which it overwrites."""
        if self.has_shares and scores.shape[1] == 1:
            scores = np.clip(scores / 2 + 0.5, 0, 1)
        elif self.has_shares:
            water_fill_rows(scores.reshape(-1, len(self.teacher.classes)))
        scores -= targets
        if self.shift_invariant and not self.has_shares:
            scores -= scores.mean(axis=1, keepdims=True)
        return scores


def is_endless(projection: ProjectionShape | None, pictures: Picture | Pictures | None) -> bool:
    """A projection would learn a fixed set of rows by heart, and pictures are cheap to move."""
    return bool(projection or pictures)


def _check_classifier(teacher: KernelMachine) -> None:
    if len(teacher.classes) < 2:
        raise InputError("only a classifier can be trained to a budget of vectors")


def _singles(convert: Callable[[Any], Floats], X: Any) -> Singles:
    """`convert(X)`. A large table is never whole in double precision."""
    X, count = X.tocsr() if is_sparse(X) else X, np.shape(X)[0]
    chunks = np.array_split(np.arange(count), count // _CHUNK_ROWS + 1)
    return np.vstack([convert(take_rows(X, chunk)).astype(np.float32) for chunk in chunks])


def _as_targets(shares: np.ndarray) -> Singles:
    return np.ascontiguousarray(shares[:, 1:] if shares.shape[1] == 2 else shares, np.float32)


def _kernel_of(teacher: KernelMachine) -> Kernel:
    kernel = teacher.kernel.function if isinstance(teacher.kernel, HostKernel) else teacher.kernel
    if not isinstance(kernel, Kernel):
        raise InputError("vectors can move only under an rbf, poly or linear kernel")
    return kernel


def _origin(kernel: Kernel, features: np.ndarray) -> Floats:
    return (
        features.mean(axis=0, dtype=float) if kernel.formula.radial else np.zeros(features.shape[1])
    )


def _draw_rows(features: Floats, odds: Floats, effort: float, seed: int) -> tuple[Floats, Ints]:
    """Rows to learn from, and the training row that each began as."""
    n = len(features)
    count = max(min(_LEAST_ROWS, _MOST_ROWS_PER_EXAMPLE * max(n, 20)), _ROWS_PER_EXAMPLE * n)
    count = min(round(effort * count), max(_MOST_CELLS // features.shape[1], 2 * n))
    rng = np.random.default_rng(seed)
    rows, sources = rows_around(features, count, odds if np.ptp(odds) else None, rng)
    rows[::_REAL_EVERY] = features[sources[::_REAL_EVERY]]
    return rows, sources
