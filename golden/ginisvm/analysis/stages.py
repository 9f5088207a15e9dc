"""Why fixed point differs from float: each stage's range, its error, and what that error costs.

A stage's cost is found by rounding that stage alone and leaving all others in floating point.
Where the weights were refitted, the vectors cost what the best unrounded weights cannot repair.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..decoders.base import Decoder
from ..fixed.formats import Format
from ..fixed.integers import signed_bits
from ..fixed.machine import FixedMachine
from ..machine import KernelMachine, probabilities_of
from ..quantization.calibration import Calibration
from ..quantization.decoders import student_decoder
from ..quantization.kernels import float_kernel
from ..quantization.least_squares import WeightFit
from ..quantization.projection import RoundedProjection
from ..quantization.ranges import Formats
from ..quantization.rounding import hardware_scores
from ..quantization.widths import STAGES
from ..support.arrays import Floats, in_chunks

Range = tuple[float, float]

_WIDTHS = {stage: width for width, stage in STAGES.items()}


@dataclass(frozen=True)
class Cost:
    """Against float. `error` is each row's largest, averaged: see `StageReport.measure`."""

    error: float
    changed_labels: int


@dataclass(frozen=True, kw_only=True)
class Stage:
    """A place where values are rounded. Ranges and errors are in the values' own units."""

    name: str
    width: str  # the name of the width that sets it
    bits: int
    holds: Range
    seen: Range  # before rounding
    rms_error: float
    saturated: int
    values: int
    cost: Cost


@dataclass(frozen=True)
class Accumulator:
    """Exact, and wide enough for any input and any memory contents."""

    name: str
    bits: int
    bits_used: int


@dataclass(frozen=True, kw_only=True)
class StageReport:
    stages: tuple[Stage, ...]
    accumulators: tuple[Accumulator, ...]
    total: Cost  # of all stages together
    refitting: Cost | None  # of the step to other vectors or weights, if there was one
    measure: str  # "probability", or without any "score", as a share of the scores' spread
    rows: int

    @property
    def costliest(self) -> Stage:
        return max(self.stages, key=lambda stage: stage.cost.error)


class _Source(NamedTuple):
    """What the stored words stand for."""

    vectors: Floats
    weights: Floats
    intercepts: Floats
    scores: Floats  # with only the vectors rounded
    weight_error: Floats  # what rounding the weights adds to the scores


def analyse_stages(machine: KernelMachine, fixed: FixedMachine, X: Any) -> StageReport:
    """If `fixed` is a student of `machine`, its own float twin stands in as the baseline."""
    twin = float_twin(fixed, machine.decoder)
    features, codes = twin.projected(fixed.inputs(X)), fixed.encode(X)
    trace, held = fixed.trace(codes), fixed.saturations(X)
    weights, intercepts = fixed.real_weights, fixed.real_intercepts
    kernels = twin.kernel(features, twin.vectors)
    if _is_student(machine, fixed):
        baseline, source = _Baseline(twin, kernels @ weights.T + intercepts), None
    else:
        baseline = _Baseline(machine, machine.decoder.hardware_columns(machine.scores(X)))
        source = _rounded_source(machine, fixed, X) or _refitted_source(machine, fixed, twin, X)

    inputs = fixed.input_format.values(fixed.feature_words(codes))
    given = twin.projected(fixed.inputs.unclipped(X))
    ideal = twin.kernel(inputs, twin.vectors)
    actual = trace["kernels"].astype(np.float64) * fixed.kernel.scale
    top = fixed.kernel.max_value * fixed.kernel.scale
    cost = baseline.of_error((ideal - kernels) @ weights.T)
    first = _stored("inputs", fixed.input_format, features, inputs, cost)
    cost = baseline.of_error((actual - ideal) @ weights.T)
    limits = (-top if fixed.kernel.signed else 0.0, top)
    saturated = held["inputs"] + first.saturated * bool(fixed.projection)
    stages = [
        replace(first, seen=(float(given.min()), float(given.max())), saturated=saturated),
        _stage("kernel values", fixed.kernel.bits, limits, ideal, actual, held["kernels"], cost),
    ]
    if source is not None:
        cost = baseline.of_scores(source.scores)
        stages.insert(
            1, _stored("vectors", fixed.vector_format, source.vectors, twin.vectors, cost)
        )
        cost = baseline.of_error(source.weight_error)
        stages.append(_stored("weights", fixed.weight_format, source.weights, weights, cost))
        words = Format(fixed.intercept_bits, fixed.score_scale * 2.0**fixed.intercept_shift)
        cost = baseline.of_error(intercepts - source.intercepts)
        stages.append(_stored("intercepts", words, source.intercepts, intercepts, cost))

    answers = baseline.soft(trace["scores"].astype(np.float64) * fixed.score_scale)
    if bits := fixed.decoder.probability_bits:
        ideal, answers = answers, fixed.probabilities_of(trace["values"])
        cost = Cost(_row_error(answers, ideal), 0)
        stages.append(_stage("probabilities", bits, (0, 1), ideal, answers, 0, cost))

    return StageReport(
        stages=tuple(stages),
        accumulators=_accumulators(fixed, trace),
        total=baseline.of_answers(trace["labels"], answers),
        refitting=None if source else _refitting(machine, X, baseline),
        measure="probability" if baseline.machine.has_probabilities else "score",
        rows=len(codes),
    )


def float_twin(fixed: FixedMachine, decoder: Decoder) -> KernelMachine:
    """The words of `fixed` as real numbers: inputs, kernel values and answers are not rounded.

    `decoder` is the float model's. Water-filling needs none, since it keeps its margin.
    """
    weights, intercepts = fixed.real_weights, fixed.real_intercepts
    if margin := fixed.decoder.decode_margin:
        decoder = replace(student_decoder(decoder, margin), margin=margin, decode_margin=margin)
    if not decoder.fits(fixed.n_scores, len(fixed.classes)):  # two classes share one score
        weights, intercepts = np.vstack([0 * weights, weights]), np.append(0, intercepts)
    projection = RoundedProjection.of(fixed)
    return KernelMachine(
        inputs=fixed.inputs,
        projection=projection.in_float if projection else None,
        kernel=float_kernel(fixed.kernel, Formats(fixed.input_format, fixed.vector_format)),
        vectors=fixed.real_vectors,
        weights=weights,
        intercepts=intercepts,
        decoder=decoder,
        classes=fixed.classes,
        integration=fixed.integration if decoder.conditional else None,
    )


class _Baseline:
    """Compares answers with those of `exact`. Scores are the hardware's: two classes have one."""

    def __init__(self, machine: KernelMachine, exact: Floats) -> None:
        self.machine, self.exact, self._spread = machine, exact, float(np.ptp(exact)) or 1.0
        self._labels, self._soft = self.labels(exact), self.soft(exact)

    def labels(self, scores: Floats) -> np.ndarray:
        return self.machine.decoder.labels(self._unshared(scores))

    def soft(self, scores: Floats) -> Floats:
        if self.machine.has_probabilities:
            return probabilities_of(self.machine, self._unshared(scores))
        return scores / self._spread

    def of_error(self, error: Floats) -> Cost:
        return self.of_scores(self.exact + error)

    def of_scores(self, scores: Floats) -> Cost:
        return self.of_answers(self.labels(scores), self.soft(scores))

    def of_answers(self, labels: np.ndarray, soft: Floats) -> Cost:
        return Cost(_row_error(soft, self._soft), int((labels != self._labels).sum()))

    def _unshared(self, scores: Floats) -> Floats:
        shared = scores.shape[1] < len(self.machine.weights)
        return np.hstack([np.zeros_like(scores), scores]) if shared else scores


def _refitting(machine: KernelMachine, X: Any, baseline: _Baseline) -> Cost:
    scores, exact = machine.scores(X), baseline.exact
    changed = int((machine.decoder.labels(scores) != baseline.labels(exact)).sum())
    if machine.has_probabilities and baseline.machine.has_probabilities:
        return Cost(_row_error(probabilities_of(machine, scores), baseline.soft(exact)), changed)
    return Cost(np.nan, changed)  # the two models' scores need not have the same scale


def _is_student(machine: KernelMachine, fixed: FixedMachine) -> bool:
    """Training gives a model a decoding margin of its own, other scales, or a projection."""
    if fixed.projection:
        return True
    rescaled = not np.array_equal(machine.inputs.scale, fixed.inputs.scale)
    same_decoder = fixed.decoder.decode_margin == machine.decoder.decode_margin
    same_scores = fixed.n_scores == len(hardware_scores(machine)[1])
    return not (same_decoder and same_scores) or (rescaled and fixed.kernel.on_distances)


def _rounded_source(machine: KernelMachine, fixed: FixedMachine, X: Any) -> _Source | None:
    """None unless `fixed` is `machine` plainly rounded."""
    (weights, intercepts), grid = hardware_scores(machine), fixed.vector_format
    levels = fixed.weight_format.levels(fixed.weight_format.words(weights))
    used = levels.any(axis=0) | (levels.shape[1] == fixed.n_vectors)
    same_scale = np.array_equal(machine.inputs.scale, fixed.inputs.scale)
    if not (same_scale and np.array_equal(levels[:, used], fixed.weight_levels)):
        return None
    vectors = machine.vectors + (fixed.inputs.offset - machine.inputs.offset)
    kernels = machine.kernel(fixed.inputs(X), grid.values(grid.words(vectors)))
    scores, slip = kernels @ weights.T + intercepts, levels * fixed.weight_format.scale - weights
    return _Source(vectors[used], weights[:, used], intercepts, scores, kernels @ slip.T)


def _refitted_source(
    machine: KernelMachine, fixed: FixedMachine, twin: KernelMachine, X: Any
) -> _Source:
    """The weights before rounding are not kept, so they are fitted again, on rows around `X`."""
    own, other = machine.inputs, fixed.inputs
    scale = np.divide(other.scale, own.scale, out=np.ones(own.n_features), where=own.scale != 0)
    offset = other.offset - own.offset * scale
    rows, targets, tolerances = Calibration(machine, machine.inputs(X)).fitted
    weights = fixed.real_weights
    rows, kept = rows * scale + offset, (weights != 0) | (fixed.destinations is None)
    words = fixed.input_format.words(rows)
    computed = fixed.without_input_stages.kernel_values(words) * fixed.kernel.scale
    ideal, fit = (
        WeightFit(kernels, targets, tolerances, weights=weights, kept=kept, vectors=twin.vectors)
        for kernels in (twin.kernel(rows, twin.vectors), computed)
    )
    kernels = twin.kernel(other(X), twin.vectors)
    vectors = machine.vectors / scale + offset * fixed.kernel.on_distances
    sizes = np.vecdot(vectors, vectors)
    nearest = in_chunks(
        lambda some: (sizes - 2 * some @ vectors.T).argmin(axis=1),
        twin.vectors,
        cells_per_row=len(vectors),
    )
    scores = kernels @ ideal.weights.T + ideal.intercepts(ideal.weights)
    intercepts = fit.intercepts(weights)
    slip = kernels @ (weights - fit.weights).T + intercepts - fit.intercepts(fit.weights)
    return _Source(vectors[nearest], fit.weights, intercepts, scores, slip)


def _stored(name: str, words: Format, wanted: Floats, got: Floats, cost: Cost) -> Stage:
    low, high = words.limits
    beyond = (wanted < low - words.step * 0.5001) | (wanted > high + words.step * 0.5001)
    return _stage(name, words.bits, words.limits, wanted, got, int(beyond.sum()), cost)


def _stage(
    name: str, bits: int, holds: Range, wanted: Floats, got: Floats, saturated: int, cost: Cost
) -> Stage:
    return Stage(
        name=name,
        width=_WIDTHS[name],
        bits=bits,
        holds=holds,
        seen=(float(wanted.min()), float(wanted.max())),
        rms_error=float(np.sqrt(np.mean((got - wanted) ** 2))),
        saturated=saturated,
        values=wanted.size,
        cost=cost,
    )


def _accumulators(fixed: FixedMachine, trace: dict[str, np.ndarray]) -> tuple[Accumulator, ...]:
    found = [Accumulator("dot products", fixed.dot_bits, signed_bits(np.abs(trace["dots"]).max()))]
    if "distances" in trace:
        used = int(trace["distances"].max()).bit_length()
        found.append(Accumulator("distances", fixed.distance_bits, used))
    used = signed_bits(np.abs(trace["scores"]).max())
    return (*found, Accumulator("scores", fixed.score_bits, used))


def _row_error(actual: Floats, wanted: Floats) -> float:
    return float(np.abs(actual - wanted).max(axis=1).mean())
