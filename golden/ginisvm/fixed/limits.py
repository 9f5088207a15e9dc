"""What the hardware can hold, and the checks that a fixed-point machine is whole."""

from itertools import pairwise
from typing import TYPE_CHECKING

from ..parts import Values
from ..support.checks import check_range
from ..support.errors import InputError
from .integers import MAX_BITS, check_rounding, word_range

if TYPE_CHECKING:
    from .machine import FixedMachine

MAX_FEATURES = 1024
MAX_CLASSES = 64
MAX_SPARSE_CELLS = 1 << 24
"""Scores × vectors. The model unpacks sparse weights, so a small file could claim gigabytes."""


def check_hardware_size(*, n_features: int, n_classes: int) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(f"the hardware takes at most {MAX_FEATURES} features, not {n_features}")
    if n_classes > MAX_CLASSES:
        raise InputError(f"the hardware takes at most {MAX_CLASSES} classes, not {n_classes}")


def check_machine(fixed: "FixedMachine") -> None:
    _check_shapes(fixed)
    _check_input_stages(fixed)
    fixed.decoder.check(n_scores=fixed.n_scores, n_classes=len(fixed.classes))
    fixed.check_decoding()
    if len(fixed.outcomes) > MAX_CLASSES:
        raise InputError(f"`reject` takes a label, which leaves {MAX_CLASSES - 1} for classes")
    _check_widths(fixed)


def _check_shapes(fixed: "FixedMachine") -> None:
    dimensions = (fixed.vectors.ndim, fixed.weights.ndim, fixed.intercepts.ndim)
    if dimensions != (2, 2, 1) or 0 in fixed.weights.shape:
        raise InputError("a fixed-point model needs a matrix of vectors and one of weights")
    check_hardware_size(n_features=fixed.n_features, n_classes=len(fixed.classes))
    sparse = fixed.weights_per_vector < fixed.n_scores
    shapes = [
        (fixed.norms, (fixed.n_vectors,) if fixed.kernel.on_distances else None),
        (fixed.weights, (min(fixed.weights_per_vector, fixed.n_scores), fixed.n_vectors)),
        (fixed.destinations, fixed.weights.shape if sparse else None),
    ]
    misfit = any(shape != (None if array is None else array.shape) for array, shape in shapes)
    if misfit or fixed.n_inputs != fixed.inputs.n_features:
        raise InputError("the fixed-point model's arrays disagree in shape")
    if sparse and fixed.n_scores * fixed.n_vectors > MAX_SPARSE_CELLS:
        raise InputError(f"sparse weights span at most {MAX_SPARSE_CELLS:,} scores × vectors")


def _check_input_stages(fixed: "FixedMachine") -> None:
    check_hardware_size(n_features=fixed.n_inputs, n_classes=0)
    ends = [(stage.takes, stage.gives) for stage in fixed.input_stages.values()]
    features = Values(fixed.n_features, fixed.input_format.bits, signed=True)
    joined = all(given == taken for (_, given), (taken, _) in pairwise([*ends, (features, None)]))
    if not joined or (fixed.projection is None) != (fixed.rescaling is None):
        raise InputError("the fixed-point model's input stages do not fit each other")


def _check_widths(fixed: "FixedMachine") -> None:
    check_rounding(fixed.rounding)
    check_range("intercept_bits", fixed.intercept_bits, 2, 32)
    check_range("the intercepts' shift", fixed.intercept_shift, 0, 4 * MAX_BITS)
    if not fixed.input_format.zero_level:
        raise InputError("zero must be a level of the inputs: idle lanes rely on it")
    if fixed.destinations is not None and not fixed.weight_format.zero_level:
        raise InputError("zero must be a level of sparse weights: idle lanes rely on it")
    inner = {
        "distances": fixed.distance_bits,
        "scores": fixed.score_bits,
        "sums over a sequence": fixed.values.bits,
    }
    if fixed.thresholds:
        inner["leads"] = max(fixed.score_bits, fixed.values.bits) + 2
    for name, bits in inner.items():
        if bits > MAX_BITS:
            raise InputError(
                f"this model's {name} need {bits} bits, and at most {MAX_BITS} are exact: "
                "choose narrower widths"
            )
    for name, (words, bits, signed) in fixed.memories.items():
        low, high = word_range(bits, signed=signed)
        if words.min() < low or words.max() > high:
            raise InputError(f"the {name} memory holds a word that does not fit {bits} bits")
