"""Quantization-aware training: from a teacher to a fixed-point machine of given widths.

It has three phases, under one decaying learning rate:

1. Floating point, to place the vectors of a budget.
2. Every number is rounded on the way forward and moved as if it were not (Bengio et al., 2013).
   Toward the end the vectors' words are frozen, those nearest a level first, and those still free
   make up for the error.
3. The kernel values come from the integer datapath itself. The weights are refitted to them and
   frozen in the same way, and the intercepts take up what error is left.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ...data.pictures import Pictures
from ...fixed.integers import check_rounding
from ...fixed.kernels import FixedKernel
from ...fixed.machine import FixedMachine
from ...fixed.noise import Noise
from ...kernels import Singles
from ...machine import KernelMachine
from ...support.arrays import Floats, take_rows
from ...support.progress import Progress, silent
from ...support.threads import one_thread
from ..feedback import FeedbackRounder
from ..fidelity import Reference
from ..projection import ProjectionShape, behind_projection, round_projection
from ..rounding import check_quantizable, hardware_scores
from ..sampling import sample_rows
from ..widths import Widths
from .dataset import Dataset
from .distillation import check_budget, initial_student, train_float, unfreeze_metric
from .grids import Damage, Grids, under_noise
from .loops import freeze, on_grid, snap
from .schedule import Steps, batches, count_steps
from .student import Step, Student
from .targets import teacher_labels

PROJECTED_EFFORT = 6
"""For a projected model that is kept. More steps still gain a little."""

_ROUNDING_STARTS, _VECTORS_FREEZE, _DATAPATH_STARTS, _WEIGHTS_FROZEN = 0.25, 0.7, 0.85, 0.97
_VECTOR_RATE, _WEIGHT_RATE, _INTERCEPT_RATE = 0.015, 0.015, 0.005  # the first two are relative
# Larger learning rates under noise, since the teacher's values are far from the most robust.
_NOISE_BOOST, _METRIC_BOOST = {"vectors": 10, "weights": 4, "intercepts": 1}, 3
_PROJECTED_BOOST = 2  # of the weights' rate, since the features go on moving under them
_FREEZE_ROUNDS = 12  # rounds in which a memory's words are frozen
_SAMPLED_ROWS, _NOISE_DRAWS = 1000, 4
_STEPS_PER_DRAW = 4
_CLEAN_EVERY = 8  # draws, so that the model also works where there is no noise


def train_fixed(
    teacher: KernelMachine,
    X: Any,
    y: Any = None,
    *,
    widths: Widths,
    max_vectors: int | None = None,
    projection: ProjectionShape | None = None,
    projection_bits: int | None = None,
    pictures: Pictures | None = None,
    like: FixedMachine | None = None,
    weights_per_vector: int | None = None,
    noise: Noise | None = None,
    rounding: str = "nearest",
    sample_weight: Floats | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> FixedMachine:
    """A fixed-point machine trained, under `noise`, to answer as `teacher` does around rows `X`.

    With `max_vectors` it water-fills, whatever the teacher's decoder, and learns from the labels
    `y` too. Without, it starts from the teacher's vectors and keeps its scores and its decoder;
    should rounding with error feedback come closer to them, that is the result.

    With a budget it can also learn a `projection`, and from moved `pictures`. Otherwise it keeps
    any projection that the teacher has, rounded to `projection_bits`.
    """
    check_quantizable(teacher)
    check_rounding(rounding)
    if teacher.projection and not projection:
        features = teacher.inputs(X)
        kept = round_projection(teacher, features, weight_bits=projection_bits)
        rest = train_fixed(
            behind_projection(teacher),
            kept(features),
            y,
            widths=widths,
            max_vectors=max_vectors,
            weights_per_vector=weights_per_vector,
            noise=noise,
            rounding=rounding,
            sample_weight=sample_weight,
            seed=seed,
            progress=progress,
        )
        return kept.before(rest, teacher.inputs)
    learn = partial(
        train_student,
        projection=projection,
        like=like,
        weights_per_vector=weights_per_vector,
        noise=noise,
        rounding=rounding,
        seed=seed,
        progress=progress,
    )
    if max_vectors is not None:
        check_budget(max_vectors)
        dataset = Dataset.for_budget(
            teacher,
            X,
            y,
            projection=projection,
            pictures=pictures,
            weights=sample_weight,
            seed=seed,
        )
        return learn(dataset, widths, max_vectors, effort=PROJECTED_EFFORT if dataset.fresh else 1)

    dataset = Dataset.from_scores(teacher, X, seed=seed)
    rounder = FeedbackRounder(teacher, teacher.inputs(X))
    rounded = rounder(widths, rounding=rounding, weights_per_vector=weights_per_vector)
    # Wide words leave nothing to repair, and descent then only adds its own scatter.
    rows = take_rows(X, sample_rows(teacher_labels(teacher, rounder.features), _SAMPLED_ROWS).rows)
    reference = Reference.of(teacher, rows)

    def loss(fixed: FixedMachine) -> float:
        draws = (under_noise(noise, fixed, rows, n) for n in range(_NOISE_DRAWS if noise else 1))
        return sum(reference.compare(d.machine, d.respond()).losses()[:2].sum() for d in draws)

    return min(rounded, learn(dataset, widths, None), key=loss)


def train_student(
    dataset: Dataset,
    widths: Widths,
    n_vectors: int | None,
    *,
    projection: ProjectionShape | None = None,
    weights_per_vector: int | None = None,
    noise: Noise | None = None,
    rounding: str = "nearest",
    like: FixedMachine | None = None,
    effort: float = 1,
    seed: int = 0,
    progress: Progress = silent,
) -> FixedMachine:
    """`train_fixed` on a dataset at hand. `effort` multiplies the steps."""
    with one_thread():
        if n_vectors is None:
            student, start = _copy_of_teacher(dataset), 0.0
        else:
            student = initial_student(dataset, n_vectors, projection=projection, seed=seed)
            start = _ROUNDING_STARTS
        student.set_sparsity(weights_per_vector)
        steps = count_steps(student, effort)
        train_float(student, steps, (0, start), progress)
        if student.projector:
            student.projector.start_rounding()
        aware = _AwareTraining(student, Grids.fitted(student, widths, rounding, like), noise, seed)
        return aware.run(start, partial(batches, student, steps, progress=progress))


class _AwareTraining:
    def __init__(self, student: Student, grids: Grids, noise: Noise | None, seed: int) -> None:
        self.student, self.grids, self.noise = student, grids, noise
        self._rng, self._steps = np.random.default_rng(seed), 0
        self._damage: Damage | None = None
        values, rates = student.values, student.rates
        for name, grid in (("vectors", grids.vectors), ("weights", grids.weights)):
            # Far beyond the outermost word, a value would take too long to come back.
            getattr(student.lowest, name)[:] = grid.limits[0] - grid.step / 2
            getattr(student.highest, name)[:] = grid.limits[1] + grid.step / 2
        rates.vectors[:] = _VECTOR_RATE * (float(values.vectors.std()) or grids.vectors.step)
        weight_size = float(values.weights[student.kept].std()) or grids.weights.step
        rates.weights[:] = _WEIGHT_RATE * weight_size * student.kept
        rates.weights[:] *= _PROJECTED_BOOST if student.projector else 1
        rates.intercepts[:] = _INTERCEPT_RATE
        if not student.dataset.has_shares:
            self._scale_rates()

    def _scale_rates(self) -> None:
        """For a copy of the teacher, the learning rate is proportional to the rounding error."""
        rates, noise, harm = self.student.rates, self.noise, self.grids.coarseness(self.student)
        if noise:
            harm = harm * max(noise.level, 1) if noise.kind == "mismatch" else 1
        for name, part in rates._asdict().items():
            part *= min(harm, 1) * (_NOISE_BOOST.get(name, _METRIC_BOOST) if noise else 1)

    def run(self, start: float, steps_of: Callable[[tuple[float, float]], Steps]) -> FixedMachine:
        grids, values, rates = self.grids, self.student.values, self.student.rates
        self._round_forward(steps_of((start, _VECTORS_FREEZE)))
        for span, share in _rounds(_VECTORS_FREEZE, _DATAPATH_STARTS):
            self._round_forward(steps_of(span))
            freeze(values.vectors, rates.vectors, grids.vectors, share)

        rates.scale[:] = rates.offset[:] = rates.log_gamma[...] = 0
        kernel, self._steps = grids.kernel(self.student), 0
        density = float(self.student.kept.mean())  # pruned weights are frozen already
        for span, share in _rounds(_DATAPATH_STARTS, _WEIGHTS_FROZEN):
            self._refit(kernel, steps_of(span))
            freeze(values.weights, rates.weights, grids.weights, 1 - density * (1 - share))
        self._refit(kernel, steps_of((_WEIGHTS_FROZEN, 1)))
        return grids.finished(self.student, kernel)

    def _round_forward(self, steps: Steps) -> None:
        student, grids = self.student, self.grids
        bounded = student.formula.radial
        kernel_step = np.float32(1 / (2**grids.widths.kernel_bits - 1))
        for step in steps:
            wanted = student.features(step.projected)
            features = on_grid(wanted, grids.inputs)
            movable = np.abs(features - wanted) <= grids.inputs.step * 0.51
            vectors = on_grid(student.values.vectors, grids.vectors)
            if damage := self._draw(step):
                vectors += damage.vectors
                features = np.clip(features + damage.features, *grids.inputs.limits)
            kernels, slopes = student.formula.forward(features, vectors)
            if bounded:
                kernels = snap(kernels, np.float32(0), np.float32(1), kernel_step)
            upstream = self._backward_scores(step, kernels, damage)
            upstream *= slopes
            student.backward_kernel(step, upstream, features, vectors, movable)
            student.step(step.rate_factor)

    def _refit(self, kernel: FixedKernel, steps: Steps) -> None:
        student, grids = self.student, self.grids
        clean = grids.snapshot(student, kernel).without_input_stages
        for step in steps:
            features = student.features(step.projected)
            if damage := self._draw(step, kernel):
                features += damage.features
            datapath = damage.machine if damage else clean
            words = datapath.kernel_values(grids.inputs.words(features.astype(float)))
            self._backward_scores(step, words.astype(np.float32) * np.float32(kernel.scale), damage)
            student.step(step.rate_factor)

    def _backward_scores(self, step: Step, kernels: Singles, damage: Damage | None) -> Singles:
        weights = on_grid(self.student.values.weights, self.grids.weights)
        noises = (damage.weights, damage.scores) if damage else ()
        return self.student.backward_scores(step.targets, kernels, weights, *noises)

    def _draw(self, step: Step, kernel: FixedKernel | None = None) -> Damage | None:
        """A draw costs more than a step, so it serves for several."""
        draws, age = divmod(self._steps, _STEPS_PER_DRAW)
        self._steps += 1
        if self.noise is None or draws % _CLEAN_EVERY == 0:
            return None
        if age == 0:
            student, grids = self.student, self.grids
            clean = grids.snapshot(student, kernel or grids.kernel(student))
            rows, seed = step.rows, int(self._rng.integers(2**31))
            self._damage = Damage.drawn(self.noise, clean, grids, rows, seed)
        return self._damage


def _copy_of_teacher(dataset: Dataset) -> Student:
    student = Student(dataset, dataset.teacher.vectors - dataset.origin)
    values = student.values
    weights, intercepts = hardware_scores(dataset.teacher)
    kernels, _ = student.formula.forward(dataset.rows[:1024], values.vectors)
    student.mean_kernel[:] = kernels.mean(axis=0)
    values.weights[:] = weights / dataset.score_unit
    values.intercepts[:] = (intercepts + weights @ student.mean_kernel) / dataset.score_unit
    unfreeze_metric(student)
    return student


def _rounds(start: float, end: float) -> Iterator[tuple[tuple[float, float], float]]:
    """Spans of the run, each with the share of words that is frozen after it."""
    edges = np.linspace(start, end, _FREEZE_ROUNDS + 1)
    for done in range(1, _FREEZE_ROUNDS + 1):
        yield (edges[done - 1], edges[done]), 1 - (1 - done / _FREEZE_ROUNDS) ** 2
