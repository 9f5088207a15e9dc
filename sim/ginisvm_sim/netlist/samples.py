"""The few samples that a simulation of gates can afford, chosen so that faults show."""

import sys
from typing import Any

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.arrays import Ints

_CANDIDATES = 400


def telling_codes(fixed: FixedMachine, X: Any, count: int) -> Ints:
    """Input words: up to half from rows of `X`, which may be None, and the rest blends of two.

    A confident answer is a one among zeros, and hides any small error in the scores. So these are
    the samples whose answers have the most values other than zero. With thresholds, the last
    few are samples whose label one of those decides.
    """
    rng = np.random.default_rng(0)
    rows = fixed.codes_near(fixed.real_vectors) if X is None else fixed.encode(X)
    rows = rows[rng.permutation(len(rows))[:_CANDIDATES]]
    first, second = rows[rng.integers(len(rows), size=(2, _CANDIDATES))]
    blends = np.rint(first + (second - first) * rng.random((_CANDIDATES, 1))).astype(np.int64)
    real = _most_telling(fixed, rows, count // 2)
    anywhere = rng.integers(*fixed.input_words.limits, blends.shape, endpoint=True)
    decided = _decided_by_thresholds(fixed, np.vstack([rows, blends, anywhere]))[: count // 2]
    return np.vstack(
        [real, _most_telling(fixed, blends, count - len(real) - len(decided)), decided]
    )


def _decided_by_thresholds(fixed: FixedMachine, codes: Ints) -> Ints:
    """For each threshold, the first sample that would get another label without it."""
    if fixed.thresholds is None:
        return codes[:0]
    labels, chosen = fixed.respond(codes)["labels"], []
    for name in fixed.thresholds.settings:
        without = fixed.with_thresholds(**{name: sys.float_info.max * (name == "max_distance")})
        chosen += np.flatnonzero(without.respond(codes)["labels"] != labels)[:1].tolist()
    return codes[chosen]


def _most_telling(fixed: FixedMachine, codes: Ints, count: int) -> Ints:
    spread = np.count_nonzero(fixed.respond(codes)["values"], axis=1)
    return codes[np.argsort(-spread, kind="stable")[:count]]
