"""What `quantize` decides for a model with a projection, where the caller leaves it open."""

from typing import Any

import numpy as np

from ..fixed.input_stages.projection import MAX_WEIGHT_BITS
from ..fixed.limits import MAX_FEATURES
from ..fixed.machine import FixedMachine
from ..machine import KernelMachine
from ..support.arrays import Ints
from ..support.checks import check_range
from ..support.errors import InputError
from .projection import MOST_LEARNED_BITS, ProjectionShape
from .sampling import sample_rows
from .shortfall import Cause
from .widths import Widths

PROJECTED_WIDTHS = Widths(
    input_bits=6, vector_bits=4, weight_bits=5, intercept_bits=10, kernel_bits=8, probability_bits=8
)
"""Behind a learned projection. Training makes up for these, so none is searched for."""

NOT_CONDITIONAL = "a forward decoding model takes neither `project`, `projection_bits` nor `image`"
BITS_NEED_PROJECTION = "this model has no projection: give `project` with `projection_bits`"

USUAL_PROJECTION_BITS = 2
_VECTORS_A_DIMENSION, _VECTORS_A_CLASS = 5, 6
_MOST_CELLS = 8_000_000


def check_projection(project: int | None, bits: int | None) -> None:
    check_range("`project`", project or 0, 0, MAX_FEATURES)
    if bits is not None:
        check_range("`projection_bits`", bits, 1, MAX_WEIGHT_BITS)
        if project == 0:
            raise InputError("`project=0` asks for no projection, so leave out `projection_bits`")


def check_dimensions(project: int | None, n_features: int) -> None:
    if (project or 0) > n_features:
        raise InputError(f"`project` is at most the {n_features} features, not {project}")


def can_project(machine: KernelMachine) -> bool:
    """A projection learns from the labels of single rows, which say nothing of transitions."""
    return not machine.decoder.conditional


def learned_projection(
    machine: KernelMachine, project: int | None, bits: int | None
) -> ProjectionShape | None:
    """None if the model has no projection, or keeps its own. Few bits need training."""
    check_projection(project, bits)
    own = len(machine.projection.matrix) if machine.projection else 0
    if project == 0 and own:
        raise InputError("this model has a projection, which `project=0` cannot take out")
    if bits and not (project or own):
        raise InputError(BITS_NEED_PROJECTION)
    if not project and not (bits and bits <= MOST_LEARNED_BITS and len(machine.classes) > 1):
        return None
    if not can_project(machine):
        raise InputError(NOT_CONDITIONAL)
    if len(machine.classes) < 2:
        raise InputError("only a classifier can learn a projection")
    check_dimensions(project, machine.inputs.n_features)
    return ProjectionShape(project or own, bits or USUAL_PROJECTION_BITS)


def usual_budget(machine: KernelMachine, shape: ProjectionShape) -> int:
    wanted = max(_VECTORS_A_DIMENSION * shape.dimensions, _VECTORS_A_CLASS * len(machine.classes))
    return min(wanted, 2 * len(machine.vectors))


def sample_of_large(X: Any, y: Any, n_features: int) -> Ints | None:
    """The rows by which to set ranges and judge widths, or None for all of them."""
    n_rows, most = np.shape(X)[0], _MOST_CELLS // n_features
    if n_rows <= most:
        return None
    return sample_rows(y if np.ndim(y) == 1 else np.zeros(n_rows), most).rows


def cause_in_projection(fixed: FixedMachine, *, built: bool) -> Cause:
    assert fixed.projection is not None
    sizes = (
        f"`project` over {fixed.n_features}, `projection_bits` over "
        f"{fixed.projection.weight_bits} or `max_vectors` over {fixed.n_vectors}"
    )
    return Cause("projection", f"{'build the core with' if built else 'give'} {sizes}")
