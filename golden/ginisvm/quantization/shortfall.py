"""Saying that a model misses the goal: by how much, which stage is at fault, and what to change."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..fixed.machine import FixedMachine
from ..support.errors import FidelityWarning
from .fidelity import MAX_PROBABILITY_ERROR, MIN_AGREEMENT, REGRESSION_TOLERANCE, Fidelity
from .rounding import hardware_scores, round_machine
from .validation import PANELS, Validation
from .widths import STAGES, USUAL_BITS, WIDTH_LIMITS, Widths

_PROBE_BITS = 4  # by which a width is changed, to see what that does

_RESCALE = "shorten the features' tails, as with logarithms, or train with a lower `C` or `degree`"


class Cause(NamedTuple):
    stage: str
    remedy: str


def warn_of_shortfall(
    validation: Validation,
    fixed: FixedMachine,
    fidelities: Sequence[Fidelity],
    cause: Cause,
    *,
    constrained: bool,
) -> None:
    panel = max(range(len(fidelities)), key=lambda p: _shortfall(validation, fidelities[p]))
    message = (
        f"the fixed-point model does not follow float: on {PANELS[panel]}, "
        f"{_misses(validation, fixed, fidelities[panel])}. "
        f"The loss comes from the {cause.stage}: {cause.remedy}"
    )
    warning = FidelityWarning(message)
    warning.stage, warning.remedy = cause
    warning.fidelity, warning.constrained = fidelities[panel], constrained
    warnings.warn(warning, stacklevel=3)


def cause_in_rounding(
    validation: Validation, widths: Widths, given: Collection[str], *, built: bool = False
) -> Cause:
    """Found by changing one width at a time. The `given` ones may be those of a `built` core."""

    def error(widths: Widths) -> float:
        fidelities = [validation.fidelity(panel, widths) for panel in validation.own_panels]
        return sum(float(f.losses(validation.class_weights).sum()) for f in fidelities)

    def changed(names: Collection[str], step: int) -> Widths:
        moved = {name: getattr(widths, name) + step for name in names}
        held = {
            n: min(max(bits, WIDTH_LIMITS[n][0]), WIDTH_LIMITS[n][1]) for n, bits in moved.items()
        }
        return replace(widths, **held)

    now, room = error(widths), "build the core with" if built else "give"
    if (count := validation.weights_per_vector) is not None:
        dense = validation.fidelities(validation.rounder(widths, rounding=validation.rounding))
        if sum(f.losses(validation.class_weights).sum() for f in dense) < now / 2:
            trained = "" if built else ", or `aware=True` to train for so few"
            return Cause("sparse weights", f"{room} `weights_per_vector` over {count}{trained}")
    raisable = [name for name in given if getattr(widths, name) < WIDTH_LIMITS[name][1]]
    if raisable and error(changed(raisable, USUAL_BITS)) < now / 2:
        name = min(raisable, key=lambda name: error(changed([name], _PROBE_BITS)))
        remedy = f"{room} `{name}` over {getattr(widths, name)}"
        if not built:
            remedy += ", or leave it to be chosen"
    else:  # wider words would not help
        name, remedy = _least_precise(validation, widths), _RESCALE
    if validation.method == "plain":
        remedy = f"round with `method='feedback'`, or {remedy}"
    return Cause(STAGES[name], remedy)


def _least_precise(validation: Validation, widths: Widths) -> str:
    """The width whose stage, if it alone is rounded, moves a typical row's scores most."""
    rounder = validation.rounder.of_kernel
    machine, rows = rounder.machine, rounder.calibration.blends().features
    fixed = round_machine(machine, rounder.span, widths, prune=False)
    weights, kernel = hardware_scores(machine)[0], machine.kernel
    features, codes = fixed.inputs(rows), fixed.encode(rows)
    vectors = machine.vectors + fixed.inputs.offset
    inputs, stored = fixed.input_format.values(codes), fixed.real_vectors
    exact = kernel(features, vectors)
    computed = fixed.kernel_values(codes) * fixed.kernel.scale
    errors = {
        "input_bits": (kernel(inputs, vectors) - exact) @ weights.T,
        "vector_bits": (kernel(features, stored) - exact) @ weights.T,
        "kernel_bits": (computed - kernel(inputs, stored)) @ weights.T,
        "weight_bits": exact @ (fixed.real_weights - weights).T,
    }
    return max(errors, key=lambda name: float(np.median(np.abs(errors[name]))))


def _shortfall(validation: Validation, fidelity: Fidelity) -> float:
    return 0 if fidelity.meets(validation.class_weights) else fidelity.losses().max()


def _misses(validation: Validation, fixed: FixedMachine, fidelity: Fidelity) -> str:
    labels, soft, by_class = fidelity.losses(validation.class_weights) > 1
    phrases, weakest = [], fidelity.weakest_class
    if labels:
        share = 1 - fidelity.disagreement(validation.class_weights)
        agree = "labels agree" + ", by weight" * (validation.class_weights is not None)
        if weakest is None:
            agree = f"answers are within {REGRESSION_TOLERANCE} standard deviations"
        phrases.append(f"{100 * share:.1f} % of {agree} (the goal is {100 * MIN_AGREEMENT} %)")
    if soft:
        kind = "probability" if fixed.has_probabilities else "relative score"
        error = fidelity.probability_error
        phrases.append(f"the {kind} error is {error:.3g} (the goal is {MAX_PROBABILITY_ERROR})")
    if by_class and weakest is not None:
        rows, misses, false_alarms = map(round, fidelity.classes[weakest])
        phrases.append(
            f"class {fixed.classes.tolist()[weakest]!r} loses {misses:,} of its {rows:,} rows "
            f"and gains {false_alarms:,}"
        )
    return ", and ".join(phrases)
