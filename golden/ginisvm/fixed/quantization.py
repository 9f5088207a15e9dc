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
from .matching import quantize_like
from .noise import Noise, split_level
from .rounding import check_quantizable, round_machine
from .width_search import blended_trial, choose_widths, held_out_trials
from .widths import given_widths


def quantize(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    input_bits: int | None = None,
    vector_bits: int | None = None,
    weight_bits: int | None = None,
    intercept_bits: int | None = None,
    kernel_bits: int | None = None,
    probability_bits: int | None = None,
    rounding: str = "nearest",
    aware: bool = False,
    max_vectors: int | None = None,
    noise: str | None = None,
    like: FixedMachine | None = None,
    seed: int = 0,
    folds: Sequence[tuple[KernelMachine, np.ndarray, np.ndarray]] = (),
    progress: Progress = silent,
) -> FixedMachine:
    """The bit-accurate model of a fitted estimator, a `Pipeline` or a `KernelMachine`.

    `X` holds training rows, never test rows. They set the ranges, and the widths left unset:
    the narrowest that agree with float on 99.5 % of labels, with a mean largest probability
    error of 0.01 or less. That is judged on blends of the rows, which the model has not seen,
    and on the held-out rows of `folds`: (machine, rows of `X` fitted, rows held out) triples.

    `rounding` is "nearest", "even" or "floor", and applies wherever the datapath drops bits.

    Stored values are plainly rounded. With `aware` they are trained against the integer datapath
    instead, as they also are with `max_vectors`, a budget that learns from the labels `y` too, and
    with `noise` to train under, such as "mismatch=1". `like` gives the result another model's
    shape, so that a writable core built for that one can load it.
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
    aware = aware or max_vectors is not None or noise is not None
    if like is not None:
        if given or aware:
            raise InputError(
                "a model quantized like another takes all its widths and sizes from it"
            )
        return quantize_like(model, X, like)
    under = None if noise is None else Noise(*split_level(noise))
    machine = as_machine(model)
    check_quantizable(machine)
    features = machine.inputs(X)
    if not len(features):
        raise InputError("quantize needs at least one training row to set the ranges")
    panels = [[blended_trial(machine, features)], held_out_trials(folds, features)]
    widths = choose_widths(list(filter(None, panels)), given, rounding=rounding, progress=progress)
    if not aware:
        return round_machine(machine, features, widths, rounding=rounding)
    from ..compact.aware import train_fixed  # which brings in Numba

    return train_fixed(
        machine,
        X,
        y,
        widths=widths,
        max_vectors=max_vectors,
        noise=under,
        rounding=rounding,
        seed=seed,
        progress=progress,
    )
