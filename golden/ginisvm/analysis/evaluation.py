"""Scoring fixed-point versions of one machine on labelled rows, doing shared work once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import metrics
from ..data.pictures import Picture, Pictures
from ..fixed.machine import FixedMachine
from ..fixed.noise import Damaged, NoEffect
from ..machine import KernelMachine
from ..objective import Metric
from ..quantization.feedback import rounder_for
from ..quantization.fidelity import Reference
from ..quantization.scaling import RawColumns
from ..support.arrays import Floats, Ints, in_chunks, take_rows
from .classes import ClassCounts
from .points import Point

Figures = dict[str, Any]
"""Numbers by name. Those of `CLASS_FIGURES` are texts, with a number for each class."""

CLASS_FIGURES = ("hits", "false_alarms", "float_hits", "float_false_alarms")
_BALANCED = Metric("balanced-accuracy")


@dataclass(frozen=True, eq=False, kw_only=True)
class Subject:
    """A float machine, the rows that it is quantized on, and the rows that it is scored on.

    All of `training_X` sets the ranges of plain rounding. Methods that fit to rows see only the
    `fit_rows` of it, so that they gain nothing from the rows that score them.
    """

    machine: KernelMachine
    training_X: Any
    training_y: Any
    fit_rows: Ints | None
    X: Any
    truth: Ints
    counts: Floats  # how many rows each scored row stands for
    metric: Metric
    reference: Reference
    raw: bool = False  # whether cores take the user's own integers
    picture: Picture | None = None  # if so, budgets learn from moved pictures

    @classmethod
    def of(
        cls,
        machine: KernelMachine,
        training_X: Any,
        X: Any,
        y: Any,
        *,
        training_y: Any = None,
        fit_rows: Ints | None = None,
        counts: Floats | None = None,
        metric: Metric | None = None,
        raw: bool = False,
        picture: Picture | None = None,
    ) -> Self:
        return cls(
            machine=machine,
            training_X=training_X,
            training_y=training_y,
            fit_rows=fit_rows,
            X=X,
            truth=metrics.class_indices(y, machine.classes),
            counts=np.ones(len(y)) if counts is None else counts,
            metric=metric or Metric(),
            reference=Reference.of(machine, X),
            raw=raw,
            picture=picture,
        )

    @property
    def float_accuracy(self) -> float:
        return self.float_figures["accuracy"]

    @cached_property
    def float_figures(self) -> Figures:
        answers, soft = self.reference.answers, self.machine.has_probabilities
        return self._scored(answers.labels, answers.soft if soft else None)

    def as_built(self, fixed: FixedMachine) -> FixedMachine:
        return self._raw_columns.taken_by(fixed) if self.raw else fixed

    @cached_property
    def _raw_columns(self) -> RawColumns:
        return RawColumns.of(self.machine.inputs, self.training_X)

    def fitted_on(self) -> tuple[Any, Any]:
        X, y, rows = self.training_X, self.training_y, self.fit_rows
        return (X, y) if rows is None else (take_rows(X, rows), None if y is None else y[rows])

    def with_margin(self, factor: float) -> Self:
        """The same, decoded with `factor` times its margin."""
        decoder = self.machine.decoder
        if factor == 1 or decoder.decode_margin is None:
            return self
        decoder = replace(decoder, decode_margin=decoder.decode_margin * factor)  # type: ignore[type-var]
        machine = replace(self.machine, decoder=decoder)
        return replace(self, machine=machine, reference=Reference.of(machine, self.X))

    def figures(self, fixed: FixedMachine, stages: dict[str, Ints]) -> Figures:
        """Of the answers in `stages`. Those that need probabilities are NaN without them."""
        fidelity = self.reference.compare(fixed, stages)
        area, equal_error_rate = metrics.ranking(
            self.machine.decoder.class_scores(stages["scores"]), self.truth
        )
        soft = fixed.probabilities_of(stages["values"]) if fixed.has_probabilities else None
        own = self._scored(stages["labels"], soft)
        figures = own | {f"float_{name}": value for name, value in self.float_figures.items()}
        return figures | {
            "rows": len(self.truth),
            "class_loss": class_counts([figures]).loss_against(class_counts([figures], "float_")),
            "agreement": self._mean(stages["labels"] == self.reference.answers.labels),
            "probability_error": np.nan if soft is None else fidelity.probability_error,
            "roc_area": area,
            "equal_error_rate": equal_error_rate,
        }

    def _scored(self, labels: Ints, soft: Floats | None) -> Figures:
        def score(metric: Metric) -> float:
            losses = metric.losses(labels, self.truth, soft, counts=self.counts)
            return metric.figure(float(losses.mean()))

        by_class = ClassCounts.of(labels, self.truth, self.counts, len(self.machine.classes))
        return {
            "accuracy": self._mean(labels == self.truth),
            "balanced_accuracy": score(_BALANCED),
            "brier": np.nan if soft is None else score(Metric("brier")),
            "score": score(self.metric),
            **{name: " ".join(f"{n:.8g}" for n in row) for name, row in by_class._asdict().items()},
        }

    def _mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.counts))


def class_counts(evaluations: Iterable[Mapping[str, Any]], prefix: str = "") -> ClassCounts:
    """Summed over the figures of some evaluations. With the `prefix` "float_", those of float."""
    each = [[row[prefix + name].split() for name in ClassCounts._fields] for row in evaluations]
    return ClassCounts(*np.array(each, float).sum(axis=0))


class Evaluator:
    """Evaluates points on one subject. Give it those with the same `front` one after another."""

    def __init__(self, subject: Subject) -> None:
        self._subjects = {1.0: subject}
        self._rounders: dict[tuple[str, float], Callable[..., FixedMachine]] = {}
        self._shared: _SharedFront | None = None
        self._design: tuple[Point, FixedMachine, Figures] | None = None

    def machine(self, point: Point) -> FixedMachine:
        """The subject's machine, rounded as `point` says."""
        return self._rounded(point.design)[0]

    def evaluate(self, point: Point, seed: int) -> Figures:
        """`damaged` is 0 without noise, and where this draw of it changed no word."""
        fixed, sizes = self._rounded(point.design)
        subject = self._subject(point)
        front = None if point.method == "trained" else self._front(point)
        damaged = damage(point, fixed, subject.X, seed)
        case = damaged or Damaged(fixed, front.codes if front else fixed.encode(subject.X))
        if front and case.machine is fixed and np.array_equal(case.codes, front.codes):
            stages = fixed.decide(front.scores(fixed), case.impulses)
        else:
            stages = case.respond()
        return {"damaged": int(damaged is not None)} | subject.figures(case.machine, stages) | sizes

    def _subject(self, point: Point) -> Subject:
        factor = point.decode_margin
        if factor not in self._subjects:
            self._subjects[factor] = self._subjects[1.0].with_margin(factor)
        return self._subjects[factor]

    def _front(self, point: Point) -> "_SharedFront":
        if self._shared is None or self._shared.key != point.front:
            self._shared = _SharedFront(
                point, self._round(point, prune=False), self._subject(point).X
            )
        return self._shared

    def _rounded(self, design: Point) -> tuple[FixedMachine, Figures]:
        if self._design is None or self._design[0] != design:
            subject = self._subject(design)
            trained = design.method == "trained"
            fixed = _trained(subject, design) if trained else self._round(design, prune=True)
            self._design = design, fixed, size_figures(fixed, subject.X)
        return self._design[1:]

    def _round(self, point: Point, *, prune: bool) -> FixedMachine:
        if (key := (point.method, point.decode_margin)) not in self._rounders:
            subject = self._subject(point)
            X = subject.training_X if point.method == "plain" else subject.fitted_on()[0]
            self._rounders[key] = rounder_for(key[0], subject.machine, subject.machine.inputs(X))
        fixed = self._rounders[key](point.widths, rounding=point.rounding, prune=prune)
        return self._subject(point).as_built(fixed)


def _trained(subject: Subject, design: Point) -> FixedMachine:
    from ..quantization.training.aware import train_fixed  # Numba is slow to import

    (X, y), machine = subject.fitted_on(), subject.machine
    weights = None
    if y is not None and subject.metric.class_weights:
        weights = subject.metric.row_weights(metrics.class_indices(y, machine.classes))
    fixed = train_fixed(
        machine,
        X,
        y,
        widths=design.widths,
        max_vectors=design.max_vectors or None,
        projection=design.projection,
        pictures=Pictures(subject.picture, machine.inputs, X) if subject.picture else None,
        sample_weight=weights,
        rounding=design.rounding,
    )
    return subject.as_built(fixed)


def damage(point: Point, fixed: FixedMachine, X: Any, seed: int) -> Damaged | None:
    """None without noise, and where it changes no word."""
    noise = point.damage
    try:
        return None if noise is None else noise.apply(fixed, X, seed=seed)
    except NoEffect:
        return None


def size_figures(fixed: FixedMachine, X: Any) -> Figures:
    saturated = {f"saturated_{stage}": count for stage, count in fixed.saturations(X).items()}
    return saturated | {"vectors": fixed.n_vectors, "model_bits": fixed.model_bits}


class _SharedFront:
    """Rounded vectors, input words and kernel values, which no later width can change."""

    def __init__(self, point: Point, whole: FixedMachine, X: Any) -> None:
        self.key = point.front
        self.codes = whole.encode(X)
        self._columns = {vector.tobytes(): column for column, vector in enumerate(whole.vectors)}
        self._kernels = in_chunks(
            lambda codes: whole.kernel_values(codes).astype(np.int32),
            self.codes,
            cells_per_row=whole.n_vectors,
        )

    def scores(self, fixed: FixedMachine) -> Ints:
        """Narrow weights leave `fixed` only some of the vectors."""
        columns = [self._columns[vector.tobytes()] for vector in fixed.vectors]
        return in_chunks(
            lambda kernels: fixed.scoring.weigh(kernels[:, columns]),
            self._kernels,
            cells_per_row=len(columns),
        )
