"""Carrying a floating-point machine's thresholds into fixed point."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..decoders.thresholds import Thresholds
from ..fixed.machine import FixedMachine
from ..machine import KernelMachine
from ..support.arrays import Floats
from ..support.errors import InputError
from .flagging import JudgedRows, limit_for, limit_of, with_limit
from .sampling import rows_around

_MADE_ROWS = 10_000


def carried_over(
    machine: KernelMachine, fixed: FixedMachine, X: Any, y: Any, *, like: FixedMachine | None = None
) -> FixedMachine:
    """`fixed` with the thresholds of `machine`, from which it was made with the rows `X`.

    Training rows cannot choose a threshold, but they bound it. It moves only if it would flag
    more of them than its share allows, or fewer than in floating point by more than chance. A
    model for the core that was built for `like` must have the same kinds of threshold.
    """
    if like is not None and _kinds(machine) != _kinds(like):
        raise InputError(f"the built core has {_kinds(like)}, but the model has {_kinds(machine)}")
    if (original := machine.thresholds) is None:
        return fixed
    thresholds = original
    before = JudgedRows.of(machine, X, y, None)
    after = JudgedRows.of(fixed, X, y, None)._replace(truth=before.truth)
    for name in original.settings:
        if original.settings[name] == 0:  # zero means the same in any model
            continue
        values, allowed = before.ranked(name, original)
        flagged = int(np.count_nonzero(values > limit_of(original, name)))
        if allowed is None or machine.integration:  # its shares are not those of frames
            allowed = flagged
        values, _ = after.ranked(name, thresholds)
        least = math.ceil(flagged - 2 * math.sqrt(flagged))
        thresholds = _held(thresholds, name, values, least, max(allowed, flagged))
    return replace(fixed, thresholds=thresholds)


def held_on_new_rows(
    thresholds: Thresholds, machine: KernelMachine, fixed: FixedMachine, features: Floats, y: Any
) -> Thresholds:
    """With a higher alarm, if `fixed` raises clearly more false ones than `machine` on new rows.

    Coarse words scatter the scores, which training rows hide: few of them lie near the threshold.
    So rows are made around those of the other classes. Both models take `features` as they are.
    """
    if thresholds.max_false_alarms is None or machine.integration:
        return thresholds
    others = JudgedRows.of(machine, features, y, None).truth != thresholds.positive
    if not others.any():
        return thresholds
    made, _ = rows_around(features[others], _MADE_ROWS, None, np.random.default_rng(3), blend=0)
    before, after = (
        JudgedRows.of(each, made, None, None)
        ._replace(truth=np.full(len(made), -1))
        .ranked("alarm_lead", thresholds)[0]
        for each in (machine, fixed)
    )
    limit = limit_of(machine.thresholds or thresholds, "alarm_lead")
    flagged = int(np.count_nonzero(before > limit))
    raised = np.count_nonzero(after > limit_of(thresholds, "alarm_lead"))
    if raised <= flagged + 2 * math.sqrt(flagged + 1):
        return thresholds
    return _held(thresholds, "alarm_lead", after, 0, flagged)


def _held(thresholds: Thresholds, name: str, values: Floats, least: int, most: int) -> Thresholds:
    """With the setting `name` moved, if it must be, to flag `least` … `most` of `values`."""
    limit = limit_of(thresholds, name)
    flagged = np.count_nonzero(values > limit)
    if flagged > most:
        return with_limit(thresholds, name, limit_for(values, most))
    if flagged < least:
        return with_limit(thresholds, name, min(limit_for(values, least), limit))
    return thresholds


def _kinds(machine: KernelMachine | FixedMachine) -> str:
    if (thresholds := machine.thresholds) is None:
        return "no thresholds"
    alarm = [f"`positive` as class {thresholds.positive}"] * (thresholds.positive is not None)
    return " and ".join(alarm + ["`reject`"] * thresholds.rejects)
