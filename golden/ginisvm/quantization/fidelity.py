"""How closely a fixed-point model's answers follow the floating-point model's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..decoders.sequences import sequences_for
from ..fixed.machine import FixedMachine
from ..machine import KernelMachine, labels_of, probabilities_of
from ..support.arrays import Floats, Ints, Marks, take_rows

MIN_AGREEMENT = 0.995
MAX_PROBABILITY_ERROR = 0.01
MIN_CLASS_AGREEMENT = 0.98
"""For a class's misses, and for its false alarms. One row of each is always allowed."""

REGRESSION_TOLERANCE = 0.05
"""A regression's answer agrees with float within this share of the answers' standard deviation."""


@dataclass(frozen=True)
class Answers:
    """Class indices (n,), and what is compared besides: probabilities, else relative scores."""

    labels: Ints
    soft: Floats


@dataclass(frozen=True)
class Reference:
    """The floating-point model's answers on some rows."""

    answers: Answers
    score_spread: float | None  # the scores' unit, where the decoder has no probabilities
    ends: Marks | None = None  # if given, only these rows' answers count

    @classmethod
    def of(cls, machine: KernelMachine, X: Any, ends: Marks | None = None) -> Self:
        scores = machine.scores(X)
        labels = (
            machine.decisions(X, ends) if machine.thresholds else labels_of(machine, scores, ends)
        )
        if machine.has_probabilities:
            counted = None if machine.integration and machine.integration.per_frame else ends
            return cls(Answers(labels, probabilities_of(machine, scores, ends)), None, counted)
        scores = machine.decoder.hardware_columns(scores)
        # A regression's score is its answer, and is held closer than one that only ranks classes.
        spread = np.ptp(scores) if len(machine.classes) else scores.std()
        size = np.abs(scores).max() or 1.0
        spread = float(spread if spread > 1e-9 * size else size)
        return cls(Answers(labels, scores / spread), spread, ends)

    def compare(
        self, fixed: FixedMachine, stages: dict[str, Ints], weights: Floats | None = None
    ) -> "Fidelity":
        """`stages` holds `scores`, `labels` and `values`, from the model or from the hardware.

        `weights` are those of a sample's rows.
        """
        if self.score_spread is None:
            soft = fixed.probabilities_of(stages["values"])
        else:
            soft = stages["scores"] * fixed.score_scale / self.score_spread
        errors = np.abs(soft - self.answers.soft).max(axis=1)
        counted = slice(None) if self.ends is None else self.ends
        weights = (np.ones(len(errors)) if weights is None else weights)[counted]
        wanted, given = self.answers.labels[counted], stages["labels"][counted]
        errors, n_classes = errors[counted], len(fixed.classes)
        wrong = weights * (given != wanted if n_classes else errors > REGRESSION_TOLERANCE)
        counts = (
            np.bincount(labels, shares, n_classes)[:n_classes].tolist()
            for labels, shares in ((wanted, weights), (wanted, wrong), (given, wrong))
        )
        return Fidelity(
            float((weights.sum() - wrong.sum()) / weights.sum()),
            float(np.average(errors, weights=weights)),
            len(errors),
            tuple(map(ClassFidelity, *counts)),
        )


class ClassFidelity(NamedTuple):
    """Counts of rows. Those of a weighted sample need not be whole."""

    rows: float  # that float gives this class
    misses: float  # of those, the ones that fixed point does not
    false_alarms: float  # the others that fixed point gives it

    @property
    def loss(self) -> float:
        """One at the goal."""
        return max(self.misses, self.false_alarms) / max((1 - MIN_CLASS_AGREEMENT) * self.rows, 1)


@dataclass(frozen=True)
class Fidelity:
    agreement: float  # the share of labels equal to float
    probability_error: float  # each row's largest, averaged; of scores where there are none
    rows: int
    classes: tuple[ClassFidelity, ...] = ()  # none for a regression

    @property
    def weakest_class(self) -> int | None:
        return max(range(len(self.classes)), key=lambda k: self.classes[k].loss, default=None)

    def meets(self, class_weights: Floats | None = None) -> bool:
        """One row may differ however few there are, since it may lie on the boundary."""
        losses = self.losses(class_weights)
        one_row = (1 - self.agreement) * self.rows <= 1 + 1e-9
        return bool((losses[int(one_row) :] <= 1 + 1e-9).all())

    def disagreement(self, class_weights: Floats | None = None) -> float:
        """The share of labels that differ, or their share by weight if that is greater."""
        if class_weights is None or not self.classes:
            return 1 - self.agreement
        rows, misses, _ = class_weights @ np.array(self.classes)
        return max(1 - self.agreement, float(misses / (rows or 1)))

    def losses(self, class_weights: Floats | None = None) -> Floats:
        """The disagreement, the probability error and the worst class's loss: one at the goal."""
        return np.array(
            [
                self.disagreement(class_weights) / (1 - MIN_AGREEMENT),
                self.probability_error / MAX_PROBABILITY_ERROR,
                max((each.loss for each in self.classes), default=0),
            ]
        )

    @classmethod
    def of(
        cls, fixed: FixedMachine, machine: KernelMachine, X: Any, groups: Any = None
    ) -> "Fidelity":
        """Over the rows, or over the decisions of the sequences that `groups` names."""
        codes = fixed.encode(X)
        sequences = sequences_for(fixed.integration, groups, len(codes))
        order, ends = sequences.order, sequences.ends
        rows = X if groups is None else take_rows(X, order)
        reference = Reference.of(integrating_like(fixed, machine), rows, ends)
        return reference.compare(fixed, fixed.respond(codes[order], ends=ends))

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        rows = [part.rows for part in parts]
        return cls(
            float(np.average([part.agreement for part in parts], weights=rows)),
            float(np.average([part.probability_error for part in parts], weights=rows)),
            sum(rows),
            tuple(map(ClassFidelity._make, np.sum([p.classes for p in parts], axis=0).tolist())),
        )


def integrating_like(fixed: FixedMachine, machine: KernelMachine) -> KernelMachine:
    """A frame-by-frame model is a fair reference for its quantized and integrating self."""
    if fixed.integration is None or machine.integration is not None:
        return machine
    return replace(machine, decoder=machine.decoder.labels_only(), integration=fixed.integration)
