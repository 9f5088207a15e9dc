"""From a trained model to a fixed-point one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.pictures import Picture, Pictures
from ..fixed.machine import FixedMachine
from ..fixed.noise import Noise
from ..fixed.shape import check_shape, shape_of
from ..importers.models import as_machine
from ..machine import KernelMachine
from ..objective import Metric
from ..support.arrays import Floats, take_rows
from ..support.progress import Progress, silent
from ..support.threads import one_thread
from .carrying import carried_over, held_on_new_rows
from .matching import built_widths, projected_like, quantize_like
from .projecting import (
    PROJECTED_WIDTHS,
    cause_in_projection,
    learned_projection,
    sample_of_large,
)
from .request import Request
from .rounding import check_quantizable
from .scaling import taking_frames, taking_raw
from .shortfall import Cause, cause_in_rounding, warn_of_shortfall
from .sparsity import packed_as_asked
from .validation import Folds, Validation
from .width_search import choose_widths
from .widths import Widths, given_widths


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
    weights_per_vector: int | None = None,
    rounding: str = "nearest",
    method: str = "feedback",
    aware: bool = False,
    max_vectors: int | None = None,
    noise: str | None = None,
    raw: bool = False,
    project: int | None = None,
    projection_bits: int | None = None,
    image: str | None = None,
    like: FixedMachine | None = None,
    metric: str | None = None,
    class_weight: str | Mapping[Any, float] | None = None,
    folds: Folds = (),
    seed: int = 0,
    progress: Progress = silent,
) -> FixedMachine:
    """The bit-accurate model of a fitted estimator, a `Pipeline` or a `KernelMachine`.

    `X` holds training rows, never test rows. They set the ranges, and the widths left unset:
    the narrowest that agree with float on 99.5 % of labels and on 98 % of every class, with a mean
    largest probability error of 0.01 or less. If the result misses that goal, for any reason, a
    `FidelityWarning` says which stage is at fault and what to change. With a `metric` or a
    `class_weight`, labels must also agree that well by weight. `folds` from cross-validation,
    each a machine with the rows that it was and was not given, must meet the goal too.

    `method` says how stored values are rounded. With "feedback" each makes up for the errors of
    the others, and with "plain" each goes to its nearest word. With "trained", or `aware`, they
    are trained against the integer datapath. That is implied by `max_vectors`, a budget that learns
    from the labels `y` too, and by `noise` to train under, such as "mismatch=1".

    Each vector keeps its largest `weights_per_vector` weights. By default none is lost, and the
    zeros are left out where that saves a third of the weights' bits.

    With `raw`, the core scales the user's own integers. `project` asks for a learned projection to
    so many dimensions, with weights of `projection_bits`. It is trained with a budget of vectors,
    and like any budget it learns from moved pictures if `image` gives their size, as in "28x28".

    `rounding` is "nearest", "even" or "floor", and applies wherever the datapath drops bits.
    `like` gives the result another model's shape, so that a writable core built for that one can
    load it.
    """
    given = given_widths(
        input_bits=input_bits,
        vector_bits=vector_bits,
        weight_bits=weight_bits,
        intercept_bits=intercept_bits,
        kernel_bits=kernel_bits,
        probability_bits=probability_bits,
    )
    original = as_machine(model)
    machine = original.without_thresholds()
    check_quantizable(machine)
    request = Request(
        widths=given,
        weights_per_vector=weights_per_vector,
        rounding=rounding,
        method=method,
        aware=aware,
        max_vectors=max_vectors,
        noise=None if noise is None else Noise.parse(noise),
        raw=raw,
        projection=learned_projection(machine, project, projection_bits),
        projection_bits=projection_bits,
        pictures=None if image is None else Pictures(Picture.parse(image), machine.inputs, X),
        like=like,
        seed=seed,
    ).settled(machine)
    if like and like.inputs.front_end and machine.inputs.front_end:
        machine.inputs.front_end.warn_unless_fed_like(like.inputs.front_end)

    # A projection leaves few dimensions, for which a sample of a large table does as well.
    projects = request.projects or machine.projection
    rows = sample_of_large(X, y, machine.inputs.n_features) if projects else None
    some, labels = X, y
    if rows is not None:
        some = take_rows(X, rows)
        labels, folds = None if y is None else take_rows(y, rows), ()
    validation = Validation(
        machine,
        some,
        method="plain" if request.cautious else "feedback",
        rounding=request.rounding,
        weights_per_vector=None if request.trained else request.weights_per_vector,
        projection_bits=projection_bits,
        folds=folds,
        class_weights=_emphasis(machine, X, y, metric, class_weight),
    )
    with one_thread():
        widths = _widths(request, validation, progress)
        if request.like or request.trained:
            features = validation.features if rows is None else machine.inputs(X)
            weights = _row_weights(model, y, class_weight)
            fixed = _fitted(
                request, widths, validation.rounder.machine, features, y, weights, progress
            )
        else:
            fixed = validation.rounded(widths)
            fixed = fixed if weights_per_vector else packed_as_asked(fixed, None)

        fidelities = validation.fidelities(fixed)
        if folds and not (request.like or request.trained):
            fidelities.append(validation.fidelity(validation.panels[-1], widths))
        if not all(fidelity.meets(validation.class_weights) for fidelity in fidelities):
            cause = _cause(request, validation, widths, fixed)
            warn_of_shortfall(validation, fixed, fidelities, cause, constrained=request.constrained)

    finished = carried_over(original, _taking_rows(request, fixed, machine, X), X, y, like=like)
    if finished.thresholds is None:
        return finished
    teacher = replace(validation.rounder.machine, thresholds=original.thresholds)
    held = held_on_new_rows(finished.thresholds, teacher, fixed, validation.features, labels)
    return replace(finished, thresholds=held)


def _widths(request: Request, validation: Validation, progress: Progress) -> Widths:
    if request.like:
        return built_widths(request.like)
    if request.projection:
        return replace(PROJECTED_WIDTHS, **request.widths)
    sparse = bool(request.weights_per_vector)
    return choose_widths(validation, request.widths, sparse=sparse, progress=progress)


def _fitted(
    request: Request,
    widths: Widths,
    teacher: KernelMachine,
    features: Floats,
    y: Any,
    weights: Floats | None,
    progress: Progress,
) -> FixedMachine:
    """To a built core, or by training."""
    learning: dict[str, Any] = {
        "pictures": request.pictures,
        "sample_weight": weights,
        "seed": request.seed,
        "progress": progress,
    }
    if request.like:
        # The teacher takes features, so what lies before those is compared later.
        steps = replace(request.like.inputs, front_end=None)
        built = replace(request.like, scaling=None, inputs=steps)
        if built.projection:
            return projected_like(teacher, features, y, built, **learning)
        return quantize_like(teacher, features, built, method=request.method)
    from .training.aware import train_fixed  # Numba is slow to import

    return train_fixed(
        teacher,
        features,
        y,
        widths=widths,
        max_vectors=request.max_vectors,
        projection=request.projection,
        projection_bits=request.projection_bits,
        weights_per_vector=request.weights_per_vector,
        noise=request.noise,
        rounding=request.rounding,
        **learning,
    )


def _taking_rows(
    request: Request, fixed: FixedMachine, machine: KernelMachine, X: Any
) -> FixedMachine:
    """`fixed`, which takes features, behind the input steps of `machine`."""
    inputs, like = machine.inputs.followed_by(fixed.inputs.scale, fixed.inputs.offset), request.like
    fixed = replace(fixed, inputs=inputs)
    if not request.raw:
        return taking_frames(fixed)
    fixed = taking_raw(fixed, X, like.scaling if like else None)
    if like:
        check_shape(fixed, shape_of(like.without_thresholds()))
    return fixed


def _cause(request: Request, validation: Validation, widths: Widths, fixed: FixedMachine) -> Cause:
    like, budget = request.like, request.max_vectors
    if request.projects or request.projection_bits:
        return cause_in_projection(fixed, built=like is not None)
    if like and like.n_vectors < len(validation.rounder.machine.vectors):
        return Cause("vector budget", f"build the core with room for over {like.n_vectors} vectors")
    if budget:
        return Cause("vector budget", f"give `max_vectors` over {budget}, or wider words")
    if request.noise:
        return Cause("training under noise", "train under less noise, or give wider words")
    return cause_in_rounding(validation, widths, request.widths, built=like is not None)


def _emphasis(
    machine: KernelMachine, X: Any, y: Any, metric: str | None, class_weight: Any
) -> Floats | None:
    """What a wrong label costs on the rows of each of the machine's classes."""
    Metric(metric)
    if (metric is None and class_weight is None) or not len(machine.classes):
        return None
    y = machine.predict(X) if y is None else np.asarray(y)
    classes, first, truth = np.unique(y, return_index=True, return_inverse=True)
    weights = Metric.of(metric, class_weight, y).emphasis(truth)[first]
    by_class = dict(zip(classes.tolist(), weights.tolist(), strict=True))
    return np.array([by_class.get(name, 1.0) for name in machine.classes.tolist()])


def _row_weights(model: Any, y: Any, class_weight: Any) -> Floats | None:
    """For a student, whose labels would otherwise pull it from a weighted teacher's boundary."""
    if y is None or np.ndim(y) != 1:
        return None
    if class_weight is not None:
        truth = np.unique(np.asarray(y), return_inverse=True)[1]
        return Metric.of(None, class_weight, y).row_weights(truth)
    estimator = model.steps[-1][1] if hasattr(model, "steps") else model
    if (own := getattr(estimator, "class_weight", None)) is None:
        return None
    from sklearn.utils.class_weight import compute_sample_weight  # as the estimator took them

    return compute_sample_weight(own, y)
