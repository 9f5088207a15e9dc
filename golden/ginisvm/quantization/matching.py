"""Quantizing a retrained model so that a core which is already built can hold it."""

import warnings
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..data.pictures import Pictures
from ..fixed.formats import Format
from ..fixed.input_stages.projection import FixedProjection
from ..fixed.machine import FixedMachine
from ..fixed.shape import check_shape, shape_of
from ..importers.models import as_machine
from ..machine import KernelMachine
from ..support.arrays import Floats, Ints
from ..support.errors import InputError
from ..support.progress import Progress, silent
from .feedback import FeedbackRounder
from .projection import MOST_LEARNED_BITS, ProjectionShape, behind_projection, round_projection
from .ranges import closest_format
from .rounding import assemble, check_quantizable, hardware_scores, round_kernel, training_features
from .sparsity import packed, weights_in_use
from .widths import Widths, widths_of

_SIZES = ("vectors", "weights_per_vector", "score_bits")  # what is made to match, not refused


def quantize_like(
    model: Any, X: Any, built: FixedMachine, *, method: str = "feedback"
) -> FixedMachine:
    """`model` in the widths and sizes of `built`. Its training rows `X` set the ranges.

    Vectors of zero weight fill any room that is left. A GiniSVM with too many vectors or weights is
    distilled, with a warning, and another model loses its smallest weights. Any other difference
    raises `InputError`.
    """
    if not isinstance(built, FixedMachine):
        raise InputError("a model can only be quantized like one that is quantized already")
    machine, built = as_machine(model), built.without_thresholds()
    check_quantizable(machine)
    if machine.projection:
        raise InputError("the model has a projection, and the built core has none")
    features = training_features(machine, X)
    fixed = _plainly_rounded(machine, features, built)
    sizes = {name: size for name, size in shape_of(fixed).items() if name in _SIZES}
    check_shape(fixed, shape_of(built) | sizes)
    too_many = fixed.n_vectors > built.n_vectors or weights_in_use(fixed) > built.weights_per_vector
    if too_many and machine.decoder.margin is not None:
        machine = _distilled(machine, X, built)
        fixed = _plainly_rounded(machine, features, built)
    intercepts = hardware_scores(machine)[1]
    if method == "feedback" and fixed.n_vectors <= built.n_vectors:
        rounder = FeedbackRounder(machine, features, like=built, vectors=_fitting(machine, built))
        count = None if built.destinations is None else built.weights_per_vector
        fixed = rounder(built_widths(built), rounding=built.rounding, weights_per_vector=count)
        intercepts = fixed.real_intercepts
    fixed = padded(fixed, built.n_vectors)
    if fixed.destinations is None:
        fixed = packed(fixed, built.weights_per_vector)
    fixed = _as_wide(fixed, intercepts, built.score_bits)
    check_shape(fixed, shape_of(built))
    return fixed


def projected_like(
    machine: KernelMachine,
    X: Any,
    y: Any,
    built: FixedMachine,
    *,
    pictures: Pictures | None = None,
    sample_weight: Floats | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> FixedMachine:
    """`quantize_like` for a core with a projection. One of few bits is learned anew."""
    stage, built = cast(FixedProjection, built.projection), built.without_thresholds()
    if (given := machine.inputs.n_features) != built.n_inputs:
        raise InputError(
            f"the model differs from the built core in features ({given}, not {built.n_inputs})"
        )
    rows, dimensions = stage.weights.shape
    same = machine.projection and len(machine.projection.matrix) == dimensions
    # A student water-fills, so a core with another decoder keeps a rounded projection.
    learns = stage.weight_bits <= MOST_LEARNED_BITS and built.decoder.sends_probabilities
    if same and not learns and stage.used is None:
        features, bits = training_features(machine, X), stage.takes.bits
        kept = round_projection(machine, features, weight_bits=stage.weight_bits, word_bits=bits)
        rest = quantize_like(behind_projection(machine), kept(features), built.without_input_stages)
        fixed = kept.before(rest, machine.inputs, built.rescaling)
    else:
        from .training.aware import train_fixed  # Numba is slow to import

        used = None if stage.used is None else rows
        fixed = train_fixed(
            machine,
            X,
            y,
            widths=built_widths(built),
            max_vectors=built.n_vectors,
            projection=ProjectionShape(dimensions, stage.weight_bits, used, stage.takes.bits),
            pictures=pictures,
            like=built,
            weights_per_vector=None if built.destinations is None else built.weights_per_vector,
            rounding=built.rounding,
            sample_weight=sample_weight,
            seed=seed,
            progress=progress,
        )
        fixed = _as_wide(padded(fixed, built.n_vectors), fixed.real_intercepts, built.score_bits)
    check_shape(fixed, shape_of(built))
    return fixed


def built_widths(built: FixedMachine) -> Widths:
    return Widths(**{"probability_bits": 1, **widths_of(built)})


def padded(fixed: FixedMachine, n_vectors: int) -> FixedMachine:
    """With vectors that add nothing, up to `n_vectors`. Built so, a core has room to spare.

    Where no weight is zero they come in pairs that cancel, and an odd gap costs the weakest one.
    """
    missing = n_vectors - fixed.n_vectors
    if missing <= 0:
        return fixed
    kept, silence = fixed.n_vectors, np.zeros(missing, np.int64)
    if not fixed.weight_format.zero_level:
        kept -= missing % 2
        silence = -(np.arange(n_vectors - kept) % 2)  # the words of the levels +1 and −1
    strongest_first = np.argsort(
        -np.abs(fixed.weight_format.levels(fixed.weights)).sum(axis=0), kind="stable"
    )
    chosen = np.sort(strongest_first[:kept])
    rows = np.concatenate([chosen, np.zeros_like(silence)])
    return replace(
        fixed,
        vectors=fixed.vectors[rows],
        norms=None if fixed.norms is None else fixed.norms[rows],
        weights=np.hstack([fixed.weights[:, chosen], np.tile(silence, (len(fixed.weights), 1))]),
        destinations=None if fixed.destinations is None else fixed.destinations[:, rows],
    )


def _fitting(machine: KernelMachine, built: FixedMachine) -> Ints:
    """The vectors with the largest weights, as many as `padded` will keep."""
    sizes, room = np.abs(hardware_scores(machine)[0]).max(axis=0), built.n_vectors
    count = min(len(sizes), room)
    if not built.weight_format.zero_level and count > 1:
        count -= (room - count) % 2
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def _plainly_rounded(machine: KernelMachine, features: Floats, built: FixedMachine) -> FixedMachine:
    widths = built_widths(built)
    front = round_kernel(machine, features, widths, built.kernel)
    weights, intercepts = hardware_scores(machine)
    zero_level = built.weight_format.zero_level
    weight_format = closest_format(weights, widths.weight_bits, zero_level=zero_level)
    return assemble(
        machine,
        front,
        weight_format,
        weight_format.words(weights),
        intercepts,
        widths=widths,
        rounding=built.rounding,
        prune=True,
    )


def _distilled(machine: KernelMachine, X: Any, built: FixedMachine) -> KernelMachine:
    from .training.distillation import distill  # Numba is slow to import

    room = f"{built.n_vectors} vectors"
    if built.destinations is not None:
        room += f" of {built.weights_per_vector} weights"
    warnings.warn(
        f"the core holds {room}, so the model's {len(machine.vectors)} are distilled into that "
        "many: check its accuracy",
        stacklevel=4,
    )
    sparse = built.weights_per_vector
    return distill(
        machine, X, max_vectors=built.n_vectors, weights_per_vector=sparse, keep_kernel=True
    )


def _as_wide(fixed: FixedMachine, intercepts: Floats, score_bits: int) -> FixedMachine:
    """With its intercepts shifted so that its scores are `score_bits` wide, like the core's."""
    shift = score_bits - 1 - fixed.intercept_bits
    if fixed.score_bits == score_bits or shift < 0:
        return fixed
    words = Format(fixed.intercept_bits, fixed.score_scale * 2.0**shift).words
    return replace(fixed, intercept_shift=shift, intercepts=words(intercepts))
