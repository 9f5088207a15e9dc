"""Which rows a threshold flags, and where it must lie to flag only so many.

Each threshold is an order statistic. If k of n held-out rows are beyond it, a new row is beyond
it with a chance of (k + 1) / (n + 1) at most, whatever the scores' distribution.
"""

import math
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..decoders.sequences import Sequences, sequences_for
from ..decoders.thresholds import Evidence, Thresholds
from ..support.arrays import Floats, Ints, take_rows
from ..support.errors import InputError
from ..support.phrases import listed

_FAR_PART = 0.5  # of `reject`: the most of any one class that is given up for its distance


class JudgedRows(NamedTuple):
    """Rows, or whole sequences, in real units."""

    scores: Floats  # (n, n_classes), a sequence's as a mean of its frames
    nearest: Floats  # a sequence's median, which is far just if most of its frames are
    truth: Ints  # −1 for a class that the model lacks; without labels, its own answer

    @classmethod
    def of(cls, machine: Any, X: Any, y: Any, groups: Any) -> "JudgedRows":
        n_rows = len(machine.inputs(X))
        if not n_rows or (y is not None and np.shape(y) != (n_rows,)):
            raise InputError(f"thresholds need some rows, and a label for each of the {n_rows}")
        sequences = sequences_for(machine.integration, groups, n_rows)
        ends = sequences.ends
        evidence = machine.evidence(take_rows(X, sequences.order), ends)
        scores = (evidence.sums / evidence.frames()[:, None])[ends]
        nearest = _medians(evidence, sequences)
        if y is None:
            return cls(scores, nearest, scores.argmax(axis=1))
        indices = {name: index for index, name in enumerate(machine.classes.tolist())}
        truth = np.array([indices.get(name, -1) for name in sequences.labels(y).tolist()])
        if (truth < 0).all():
            raise InputError(f"the labels hold none of the model's classes: {listed(indices)}")
        return cls(scores, nearest, truth)

    def allowed(self, name: str, thresholds: Thresholds) -> int | None:
        """How many of these held-out rows the setting may flag, or None if no share chooses it."""
        values, allowed = self.ranked(name, thresholds)
        if name == "alarm_lead" and allowed is not None:
            _check_enough(thresholds.max_false_alarms or 0, len(values))
        return None if name == "min_lead" and thresholds.reject == 0 else allowed

    def ranked(self, name: str, thresholds: Thresholds) -> tuple[Floats, Any]:
        """The values that the setting flags from above, and how many any share of it allows."""
        evidence, share = Evidence(self.scores, self.nearest), thresholds.reject
        if name == "alarm_lead":
            others = self.scores[self.truth != thresholds.positive]
            rivals = np.delete(others, thresholds.positive or 0, axis=1)
            leads = others[:, thresholds.positive] - rivals.max(axis=1)
            share = thresholds.max_false_alarms
            return leads, None if share is None else _allowed(share, len(leads))
        if name == "max_distance":
            if share is None:
                return self.nearest, None
            # A rare class is often the farthest, so each class is counted by itself.
            classes = (self.nearest[self.truth == k] for k in np.unique(self.truth))
            reach = max(np.sort(own)[-1 - _allowed(_FAR_PART * share, len(own))] for own in classes)
            return self.nearest, int(np.count_nonzero(self.nearest > reach))
        far = thresholds.far(evidence)
        labels, leads = thresholds.leaders(evidence)
        doubts = -leads[~far & (labels != thresholds.positive)]
        return doubts, None if share is None else max(round(share * len(far)) - int(far.sum()), 0)


def _check_enough(share: float, count: int) -> None:
    if not count:
        raise InputError("`max_false_alarms` needs held-out rows of the other classes")
    if share * (count + 1) < 1:
        warnings.warn(
            f"only {count:,} held-out examples are not of the positive class, too few to promise "
            f"`max_false_alarms={share!r}`: none of them raises an alarm, but about one new "
            f"example in {count + 1:,} will",
            stacklevel=4,
        )


def _allowed(share: float, count: int) -> int:
    """How many of `count` rows may be flagged, for a new row's chance to be within `share`."""
    return max(math.floor(share * (count + 1)) - 1, 0)


def limit_for(values: Floats, allowed: int) -> float:
    """A limit that no more than `allowed` values exceed, halfway between two distinct ones."""
    if not len(values):
        return 0.0
    kept = np.sort(values)[max(len(values) - 1 - allowed, 0)]
    above = values[values > kept]
    step = (above.min() - kept) / 2 if len(above) else 1e-3 * (np.abs(values).max() or 1)
    return float(kept + step)


def limit_of(thresholds: Thresholds, name: str) -> float:
    """`min_lead` flags from below, so it is negated, as are the leads."""
    return getattr(thresholds, name) * (-1 if name == "min_lead" else 1)


def with_limit(thresholds: Thresholds, name: str, limit: float) -> Thresholds:
    setting: dict[str, Any] = {name: max(-limit, 0.0) if name == "min_lead" else limit}
    return replace(thresholds, **setting)


def _medians(evidence: Evidence, sequences: Sequences) -> Floats:
    if evidence.nearest is None:
        return np.zeros(len(sequences.names))
    if sequences.ends.all():
        return evidence.nearest
    frames = np.split(evidence.nearest, np.flatnonzero(sequences.ends)[:-1] + 1)
    return np.array(
        [np.quantile(own[: evidence.max_frames], 0.5, method="lower") for own in frames]
    )
