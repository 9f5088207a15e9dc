"""A kernel machine whose every number can move, and its gradients, in float32."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...decoders.base import Decoder
from ...decoders.calibration import best_scale
from ...decoders.water_filling import WaterFilling, water_fill
from ...inputs import InputSteps, Projection
from ...kernels import FORMULAS, Formula, Kernel, Singles
from ...machine import KernelMachine, scores_of
from ...support.arrays import Floats
from ..decoders import student_decoder
from ..projection import behind_projection
from .dataset import Dataset
from .loops import adam
from .projector import Projector
from .targets import decoded_shares

_MEAN_MEMORY = 50  # batches
_CALIBRATION_ROWS = 2000
_PROJECTED_GAMMA = 1.6  # times the inverse of the projected rows' total variance


class Step(NamedTuple):
    rows: Singles
    projected: Singles  # the same, if the student has no projection
    targets: Singles
    rate_factor: float  # on every learning rate


class Parts(NamedTuple):
    """Views of one flat array, so that a single call of Adam moves them all."""

    vectors: Singles
    weights: Singles
    intercepts: Singles
    scale: Singles  # with `offset`, an affine map of each feature: the host computes it for free
    offset: Singles
    log_gamma: Singles
    log_gain: Singles  # of the weights, so that their grid can stretch


class Student:
    """scores = (kernel(rows · scale + offset, vectors) − its mean) · weightsᵀ · gain + intercepts.

    Kernel values are strongly correlated, so subtracting their mean conditions descent far better.
    With a `projector`, the rows go through that first.

    `rates` are Adam's step sizes, zero for what must stay; `lowest` and `highest` are limits.
    Each vector has `weights_per_vector` weights that are `kept`, and will end with `sparse_goal`.
    """

    def __init__(
        self, dataset: Dataset, vectors: Floats, projector: Projector | None = None
    ) -> None:
        self.dataset, self.projector = dataset, projector
        self.spread, self._kernel = dataset.spread, dataset.kernel
        if projector:
            self.spread = 1.0
            self._kernel = replace(dataset.kernel, gamma=_PROJECTED_GAMMA / vectors.shape[1])
        (n_vectors, n_features), n_scores = vectors.shape, dataset.targets.shape[1]
        shapes = [vectors.shape, (n_scores, n_vectors), (n_scores,), *[(n_features,)] * 2, (), ()]
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])

        def parts(flat: Singles) -> Parts:
            return Parts(*map(np.reshape, np.split(flat, ends[:-1]), shapes))

        self._flat = np.zeros((7, ends[-1]), np.float32)
        self.values, self._gradient, self.rates, self.lowest, self.highest = map(
            parts, self._flat[:5]
        )
        self._flat[3], self._flat[4] = -np.inf, np.inf
        self.values.vectors[:], self.values.scale[:], self.lowest.scale[:] = vectors, 1, 1e-3
        self.mean_kernel = np.zeros(n_vectors, np.float32)
        self.centred = True
        self.weights_per_vector = self.sparse_goal = n_scores
        self.kept = np.ones((n_scores, n_vectors), bool)

    @property
    def gain(self) -> float:
        return float(np.exp(self.values.log_gain))

    @property
    def gamma(self) -> float:
        return self._kernel.gamma * float(np.exp(self.values.log_gamma))

    def set_sparsity(self, weights_per_vector: int | None) -> None:
        self.sparse_goal = min(weights_per_vector or self.sparse_goal, self.sparse_goal)

    def projected(self, rows: Singles) -> Singles:
        return self.projector(rows) if self.projector else rows

    def features(self, projected: Singles) -> Singles:
        return projected * self.values.scale + self.values.offset

    def sampled_features(self, count: int) -> Singles:
        return self.features(self.projected(self.dataset.rows[:count]))

    @property
    def formula(self) -> Formula:
        kernel = self.dataset.kernel
        return FORMULAS[kernel.kind](self.gamma, kernel.degree, kernel.coef0)

    def backward_scores(
        self,
        targets: Singles,
        kernels: Singles,
        weights: Singles,
        weight_noise: Singles | None = None,
        score_noise: Singles | None = None,
    ) -> Singles:
        """Set the gradients of weights, intercepts and gain. Returns that of the kernel values."""
        gradient, gain = self._gradient, np.float32(self.gain)
        if self.centred:
            evenly = np.full(len(kernels), 1 / len(kernels), np.float32)
            self.mean_kernel += (evenly @ kernels - self.mean_kernel) / _MEAN_MEMORY
        shift = weights @ self.mean_kernel
        if weight_noise is not None:
            weights = weights + weight_noise
        scores = kernels @ weights.T - shift
        if score_noise is not None:
            scores += score_noise
        errors = self.dataset.errors(scores * gain + self.values.intercepts, targets)
        errors.sum(axis=0, out=gradient.intercepts)
        gradient.log_gain[...] = np.vdot(errors, scores)
        np.matmul(errors.T, kernels, out=gradient.weights)
        gradient.weights[:] -= np.outer(gradient.intercepts, self.mean_kernel)
        if self.centred:
            errors -= gradient.intercepts / len(errors)
        return errors @ weights

    def backward_kernel(
        self,
        step: Step,
        upstream: Singles,
        features: Singles,
        vectors: Singles,
        movable: np.ndarray | None = None,
    ) -> None:
        """Set the other gradients, from that of the kernel values times their slopes.

        Saturated features are not `movable`, and pass no gradient.
        """
        gradient, formula = self._gradient, self.formula
        gradient.vectors[:] = formula.gradient(upstream, features, vectors)
        if not self.rates.scale.any():
            return
        moves = formula.gradient(upstream.T, vectors, features)
        gradient.log_gamma[...] = formula.gamma_gradient(
            float(np.vdot(moves, features)), float(np.vdot(gradient.vectors, vectors))
        )
        if movable is not None:
            moves *= movable
        moves.sum(axis=0, out=gradient.offset)
        np.einsum("ij,ij->j", moves, step.projected, out=gradient.scale)
        if self.projector:
            self.projector.step(step.rows, moves, step.rate_factor)

    def step(self, rate_factor: float) -> None:
        flat = self._flat
        adam(flat[0], flat[1], flat[5:], flat[2], flat[3:5], np.float32(rate_factor))

    def kernel(self) -> Kernel:
        return replace(self.dataset.kernel, gamma=self.gamma)

    def inputs(self, before: InputSteps) -> InputSteps:
        """The student's own affine map: of projected rows, or else after the steps `before`."""
        scale, offset = self.values.scale.astype(float), self.values.offset.astype(float)
        if self.projector:
            return InputSteps.identity(len(scale)).followed_by(scale, offset)
        return before.followed_by(scale, offset - self.dataset.origin * scale)

    def intercepts(self, weights: Singles | Floats) -> Floats:
        """In the teacher's units, for kernel values that keep their mean."""
        intercepts = self.values.intercepts - self.gain * (weights.astype(float) @ self.mean_kernel)
        common = intercepts.mean() if self.dataset.shift_invariant else 0
        return (intercepts - common) * self.dataset.score_unit

    def machine(self, decoder: Decoder) -> KernelMachine:
        dataset, values = self.dataset, self.values
        weights = values.weights.astype(float) * self.gain * dataset.score_unit
        intercepts = self.intercepts(values.weights)
        if len(weights) == 1 and decoder.shares_one_score(2):
            weights = np.vstack([-weights, weights]) / 2
            intercepts = np.hstack([-intercepts, intercepts]) / 2
        inputs, projection = self.inputs(dataset.teacher.inputs), None
        if self.projector:
            matrix = (self.projector.matrix * inputs.scale).T
            projection = Projection(matrix, inputs.offset - matrix @ dataset.origin)
        return replace(
            dataset.teacher,
            inputs=dataset.teacher.inputs if projection else inputs,
            projection=projection,
            kernel=self.kernel(),
            vectors=values.vectors.astype(float),
            weights=weights,
            intercepts=intercepts,
            decoder=decoder,
        )

    def plain_decoder(self) -> Decoder:
        margin, own = self.dataset.score_unit, self.dataset.teacher.decoder
        return student_decoder(own, margin) if self.dataset.has_shares else own

    def decoder(self) -> Decoder:
        """If trained on shares, with the margin that comes closest to the teacher's."""
        dataset, teacher = self.dataset, self.dataset.teacher
        if self.plain_decoder() is teacher.decoder:
            return teacher.decoder
        rows, margin = dataset.rows[:_CALIBRATION_ROWS], dataset.score_unit
        own = behind_projection(self.machine(self.plain_decoder()))
        scores = scores_of(own, self.sampled_features(len(rows)).astype(float))
        shares = decoded_shares(teacher, scores_of(teacher, rows + dataset.origin))
        return WaterFilling(margin, best_scale(water_fill, scores, shares, margin))
