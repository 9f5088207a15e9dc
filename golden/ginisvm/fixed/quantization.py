"""From a trained model to a fixed-point one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..importers.models import as_machine
from ..machine import KernelMachine
from ..progress import Progress, silent
from .integers import check_rounding
from .machine import FixedMachine
from .rounding import check_quantizable, round_machine
from .width_search import blended_trial, choose_widths, held_out_trials
from .widths import given_widths


def quantize(
    model: Any,
    X: Any,
    *,
    input_bits: int | None = None,
    vector_bits: int | None = None,
    weight_bits: int | None = None,
    intercept_bits: int | None = None,
    kernel_bits: int | None = None,
    probability_bits: int | None = None,
    rounding: str = "nearest",
    folds: Sequence[tuple[KernelMachine, np.ndarray, np.ndarray]] = (),
    progress: Progress = silent,
) -> FixedMachine:
    """The bit-accurate model of a fitted estimator, a `Pipeline` or a `KernelMachine`.

    `X` holds training rows, never test rows. They set the ranges, and the widths left unset:
    the narrowest that agree with float on 99.5 % of labels, with a mean largest probability
    error of 0.01 or less. That is judged on blends of the rows, which the model has not seen,
    and on the held-out rows of `folds`: (machine, rows of `X` fitted, rows held out) triples.

    `rounding` is "nearest", "even" or "floor", and applies wherever the datapath drops bits.
    """
    given = given_widths(
        input_bits=input_bits,
        vector_bits=vector_bits,
        weight_bits=weight_bits,
        intercept_bits=intercept_bits,
        kernel_bits=kernel_bits,
        probability_bits=probability_bits,
    )
    check_rounding(rounding)
    machine = as_machine(model)
    check_quantizable(machine)
    features = machine.inputs(X)
    if not len(features):
        raise InputError("quantize needs at least one training row to set the ranges")
    panels = [[blended_trial(machine, features)], held_out_trials(folds, features)]
    widths = choose_widths(list(filter(None, panels)), given, rounding=rounding, progress=progress)
    return round_machine(machine, features, widths, rounding=rounding)
