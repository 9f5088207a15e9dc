"""What the floating-point and the fixed-point model answer on the test rows, beside the truth."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ginisvm.data.sequences import decides_sequences, groups_for
from ginisvm.data.table import Table
from ginisvm.decoders.sequences import Sequences
from ginisvm.fixed.machine import FixedMachine
from ginisvm.machine import KernelMachine
from ginisvm.metrics import class_indices
from ginisvm.support.arrays import Ints, Labels


class Promise(NamedTuple):
    """At most `share` of the other classes are called `positive`, as chosen on `rows` of them."""

    positive: int
    share: float
    rows: int


@dataclass(frozen=True, kw_only=True)
class Scoresheet:
    """Class indices, one for each test row or sequence.

    In `truth`, −1 is a class that training did not see. In the answers, the index after the last
    class is "don't know".
    """

    classes: Labels
    truth: Ints
    floating: Ints
    fixed: Ints
    majority: int  # of the training rows
    unit: str = "row"
    promise: Promise | None = None

    @classmethod
    def of(cls, machine: KernelMachine, fixed: FixedMachine, train: Table, test: Table) -> Self:
        classes, groups = fixed.classes, groups_for(fixed, test)

        def truth_of(table: Table) -> Ints:
            sequences = Sequences.of(groups_for(fixed, table), len(table))
            return class_indices(sequences.labels(table.y, fixed.integration), classes)

        def answers_of(model: KernelMachine | FixedMachine) -> Ints:
            indices = class_indices(model.predict(test.X, groups=groups), classes)
            return np.where(indices < 0, len(classes), indices)

        promise, thresholds = None, fixed.thresholds
        if (
            thresholds
            and thresholds.positive is not None
            and thresholds.max_false_alarms is not None
        ):
            others = int((truth_of(train) != thresholds.positive).sum())
            promise = Promise(thresholds.positive, thresholds.max_false_alarms, others)
        return cls(
            promise=promise,
            classes=classes,
            truth=truth_of(test),
            floating=answers_of(machine),
            fixed=answers_of(fixed),
            majority=int(np.bincount(truth_of(train)).argmax()),
            unit="sequence" if decides_sequences(fixed) and groups is not None else "row",
        )

    def figures(self, labels: Ints) -> dict[str, Any]:
        """Of one model's answers. A share of no rows is None."""
        by_class = []
        for k, name in enumerate(self.classes.tolist()):
            own, named = self.truth == k, labels == k
            rows, found, claimed = int(own.sum()), int((own & named).sum()), int(named.sum())
            by_class.append(
                {
                    "name": name,
                    "rows": rows,
                    "found": found,
                    "false_alarms": claimed - found,
                    "rejected": int((labels[own] == len(self.classes)).sum()),
                    "recall": found / rows if rows else None,
                    "precision": found / claimed if claimed else None,
                }
            )
        right = labels == self.truth
        recalls = [each["recall"] for each in by_class if each["rows"]]
        return {
            "accuracy": float(right.mean()),
            "correct": int(right.sum()),
            "decisions": len(right),
            "balanced_accuracy": float(np.mean(recalls or [0])),
            "classes": by_class,
        }

    def baseline(self) -> dict[str, Any]:
        """The figures of always answering the most frequent class."""
        always = np.full(len(self.truth), self.majority)
        return {"answer": self.classes.tolist()[self.majority]} | self.figures(always)
