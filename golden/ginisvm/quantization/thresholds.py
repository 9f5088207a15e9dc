"""Choosing a machine's thresholds on held-out rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from ..decoders.thresholds import Thresholds
from ..fixed.machine import FixedMachine
from ..importers.models import as_machine
from ..machine import KernelMachine
from ..support.arrays import Ints, take_rows
from ..support.checks import index_of_class
from ..support.errors import InputError
from .flagging import JudgedRows, limit_for, with_limit

_Machine = TypeVar("_Machine", KernelMachine, FixedMachine)


@dataclass(frozen=True, kw_only=True)
class ThresholdGoal:
    """The arguments of `choose_thresholds`."""

    positive: Any = None
    max_false_alarms: float | None = None
    reject: float | None = None

    def __post_init__(self) -> None:
        for name in ("max_false_alarms", "reject"):
            share = getattr(self, name)
            if share is not None and not (isinstance(share, Real) and 0 <= float(share) < 1):
                raise InputError(f"`{name}` is a share from 0 to under 1, not {share!r}")
        if self.max_false_alarms is not None and self.positive is None:
            raise InputError("`max_false_alarms` needs `positive`, the class to detect")

    def __bool__(self) -> bool:
        return self.positive is not None or self.reject is not None

    @property
    def wanted_rows(self) -> int:
        """So many held-out rows set each share to within about a fifth of itself."""
        shares = [share for share in (self.max_false_alarms, self.reject) if share is not None]
        return math.ceil(25 / max(min(shares, default=1), 1e-9))

    def index_among(self, classes: list[Any]) -> int | None:
        """Of the positive class."""
        if self.positive is None:
            return None
        return index_of_class("`positive` is", self.positive, classes)

    def blank(self, machine: KernelMachine | FixedMachine) -> Thresholds:
        """The thresholds that `machine` will have, all at zero."""
        rejects = self.reject is not None
        return Thresholds(
            positive=self.index_among(machine.classes.tolist()),
            alarm_lead=None if self.positive is None else 0.0,
            min_lead=0.0 if rejects else None,
            max_distance=0.0 if rejects and machine.measures_distances else None,
            max_false_alarms=_as_float(self.max_false_alarms),
            reject=_as_float(self.reject),
        )


def choose_thresholds(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    max_false_alarms: float | None = None,
    reject: float | None = None,
    groups: Any = None,
) -> Any:
    """The machine with an alarm threshold, a "don't know" answer, or both.

    `model` is a `FixedMachine`, or whatever `quantize` takes. `X` and `y` are held-out rows:
    neither rows that it was trained on, on which it is too sure, nor test rows. A machine that
    integrates takes their `groups`, and the shares are then of sequences.

    `positive` is the class to detect. With `max_false_alarms`, it is named for that share of the
    other classes' rows, at most. `reject` gives up that share of the rows: those far from every
    vector of an RBF kernel, and then the least sure. An alarm is never given up as unsure.
    """
    goal = ThresholdGoal(positive=positive, max_false_alarms=max_false_alarms, reject=reject)
    if not goal:
        raise InputError("give `positive`, `reject` or both")
    if y is None and max_false_alarms is not None:
        raise InputError("`max_false_alarms` needs the labels of the held-out rows")
    machine: Any = model if isinstance(model, FixedMachine) else as_machine(model)
    machine = replace(machine, thresholds=goal.blank(machine))
    if machine.integration and groups is None:
        raise InputError("this model decides over sequences, so the rows need their groups")
    rows = JudgedRows.of(machine, X, y, groups)
    thresholds = machine.thresholds
    for name in thresholds.settings:
        if (allowed := rows.allowed(name, thresholds)) is not None:
            values, _ = rows.ranked(name, thresholds)
            thresholds = with_limit(thresholds, name, limit_for(values, allowed))
    return replace(machine, thresholds=thresholds)


def cross_validated(
    machine: _Machine,
    goal: ThresholdGoal,
    folds: Iterable[tuple[Any, Ints, Ints]],
    X: Any,
    y: Any,
    groups: Any = None,
) -> _Machine:
    """`machine`, which was made from all the rows, with thresholds from its `folds`.

    A fold is a machine that was trained and quantized in the same way, its rows, and the rows
    held out from it. `machine` is none of those, and each student has offsets of its own. So the
    folds say only how far a lead's threshold lies beyond the one that training rows would give.
    And as no machine is better on new rows than on its own, those bound every threshold.
    """
    machine = replace(machine, thresholds=goal.blank(machine))
    y = np.asarray(y)
    groups = np.asarray(groups) if machine.integration and groups is not None else None

    def rows_of(fold: Any, rows: Ints) -> JudgedRows:
        if machine.integration:
            fold = replace(
                fold, decoder=fold.decoder.labels_only(), integration=machine.integration
            )
        return JudgedRows.of(
            fold, take_rows(X, rows), y[rows], None if groups is None else groups[rows]
        )

    thresholds, own = goal.blank(machine), JudgedRows.of(machine, X, y, groups)
    pairs = [(rows_of(fold, fit), rows_of(fold, held)) for fold, fit, held in folds]
    pooled = JudgedRows(*map(np.concatenate, zip(*(held for _, held in pairs), strict=True)))
    by_fold = [thresholds] * len(pairs)
    for name in thresholds.settings:
        if (allowed := pooled.allowed(name, thresholds)) is None:
            continue
        least = limit_for(*own.ranked(name, thresholds))
        base, bases = 0.0, [0.0] * len(pairs)
        if name != "max_distance":
            base = least
            bases = [
                limit_for(*fit.ranked(name, t)) for (fit, _), t in zip(pairs, by_fold, strict=True)
            ]
        beyond = [
            held.ranked(name, t)[0] - b
            for (_, held), t, b in zip(pairs, by_fold, bases, strict=True)
        ]
        excess = max(limit_for(np.concatenate(beyond), allowed), least - base)
        thresholds = with_limit(thresholds, name, base + excess)
        by_fold = [with_limit(t, name, b + excess) for t, b in zip(by_fold, bases, strict=True)]
    return replace(machine, thresholds=thresholds)


def _as_float(share: float | None) -> float | None:
    return None if share is None else float(share)
