"""How closely a fixed-point model's answers follow the floating-point model's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from ..machine import KernelMachine
from .machine import FixedMachine


@dataclass(frozen=True)
class Answers:
    """Class indices (n,), and what is compared besides: probabilities, else relative scores."""

    labels: Ints
    soft: Floats


@dataclass(frozen=True)
class Reference:
    """The floating-point model's answers on some rows."""

    answers: Answers
    score_spread: float | None  # set where the decoder has no probabilities

    @classmethod
    def of(cls, machine: KernelMachine, X: Any) -> Self:
        scores = machine.scores(X)
        has_classes = len(machine.classes) > 0
        labels = machine.decoder.labels(scores) if has_classes else np.zeros(len(scores), np.int64)
        probabilities = _unless_refused(lambda: machine.decoder.probabilities(scores))
        if probabilities is not None:
            return cls(Answers(labels, probabilities), None)
        spread = float(np.ptp(scores)) or 1.0
        return cls(Answers(labels, scores / spread), spread)

    def compare(self, fixed: FixedMachine, stages: dict[str, Ints]) -> "Fidelity":
        """`stages` holds `scores`, `labels` and `values`, from the model or from the hardware."""
        if self.score_spread is None:
            soft = fixed.probabilities_of(stages["values"])
        else:
            soft = stages["scores"] * fixed.score_scale / self.score_spread
        errors = np.abs(soft - self.answers.soft).max(axis=1)
        same = stages["labels"] == self.answers.labels if len(fixed.classes) else errors >= 0
        return Fidelity(float(same.mean()), float(errors.mean()), len(errors))


@dataclass(frozen=True)
class Fidelity:
    agreement: float  # the share of labels equal to float
    probability_error: float  # each row's largest, averaged
    rows: int

    @classmethod
    def of(cls, fixed: FixedMachine, machine: KernelMachine, X: Any) -> "Fidelity":
        return Reference.of(machine, X).compare(fixed, fixed.respond(fixed.encode(X)))

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        rows = [part.rows for part in parts]
        return cls(
            float(np.average([part.agreement for part in parts], weights=rows)),
            float(np.average([part.probability_error for part in parts], weights=rows)),
            sum(rows),
        )


def _unless_refused(compute: Callable[[], Floats]) -> Floats | None:
    try:
        return compute()
    except InputError:
        return None
