"""What fits a board. Cost follows from shapes and widths alone, so nothing here is trained."""

import math
from bisect import bisect_left
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.inputs import InputSteps
from ginisvm.kernels import Kernel
from ginisvm.machine import KernelMachine
from ginisvm.quantization.decoders import student_decoder
from ginisvm.quantization.projecting import can_project, sample_of_large
from ginisvm.quantization.projection import ProjectionShape
from ginisvm.quantization.rounding import round_machine
from ginisvm.quantization.scaling import RawColumns, taking_frames
from ginisvm.quantization.sparsity import packed
from ginisvm.quantization.training.projector import blank_projection, fitted_word_map
from ginisvm.quantization.widths import Widths
from ginisvm.support.arrays import Floats, take_rows
from ginisvm_rtl.boards.board import Board
from ginisvm_rtl.boards.estimation import Estimate, estimate, least_cycles
from ginisvm_rtl.boards.fitting import fit_folding, smallest_folding
from ginisvm_rtl.folding import Folding

from .designs import Design, first_rung, ladder, size_of
from .goal import Goal

_MOST_VECTORS = 1024  # beyond this, training takes long and the full model is seldom far ahead
_ESTIMATE_SHARE = 0.95  # of `max_luts`, since routing may take more than the estimate


class Layout(NamedTuple):
    folding: Folding
    estimate: Estimate
    fits: bool


class Sizing:
    """`headroom` is the share of the board's LUTs to leave free."""

    def __init__(self, teacher: KernelMachine, X: Any, board: Board, goal: Goal) -> None:
        self.board, self.goal = board, goal
        self.headroom = board.chip.family.headroom
        self.n_features, n_rows = teacher.inputs.n_features, len(X)
        self._decoder = student_decoder(teacher.decoder, 1.0)
        count = self._decoder.count_scores(len(teacher.classes))
        self.n_scores = 1 if self._decoder.shares_one_score(count) else count  # in hardware
        self.must_project = bool(teacher.projection or goal.project or goal.projection_bits)
        self.may_project = goal.project != 0 and can_project(teacher)
        rows = sample_of_large(X, None, self.n_features)
        self._teacher = teacher
        self._features = teacher.inputs(X if rows is None else take_rows(X, rows))
        self._raw = RawColumns.of(teacher.inputs, X) if goal.raw else None
        # A student may need a few more vectors than its teacher, to make up for their few bits.
        useful = min(2 * len(teacher.vectors), n_rows // 2 + 1, _MOST_VECTORS)
        self.most = min(goal.max_vectors or useful, len(self._features))
        self._blanks: dict[tuple[Widths, ProjectionShape | None], FixedMachine] = {}

    @cached_property
    def variances(self) -> Floats:
        return self._features.var(axis=0)

    @cached_property
    def word_bits(self) -> int:
        """Of the words that a learned projection takes."""
        return fitted_word_map(self._teacher.inputs, self._features).words.bits

    @cached_property
    def line_cycles(self) -> int:
        """A cycle for each feature, unless the answer takes longer to leave."""
        rungs = ladder(self.goal.widths)
        return least_cycles(self.blank(self.least(rungs[first_rung(rungs, self.n_features)])))

    def least(self, widths: Widths, weights_per_vector: int | None = None) -> Design:
        """The smallest design in those widths that the goal allows."""
        goal, shape = self.goal, None
        if self.must_project:
            shape = ProjectionShape(goal.project or 1, goal.projection_bits or 1, 1, self.word_bits)
        return Design(1, widths, weights_per_vector, projection=shape)

    def blank(self, design: Design) -> FixedMachine:
        """A machine of a student's shape, with words that mean nothing."""
        key, vectors = (design.widths, design.projection), design.vectors
        if key not in self._blanks:
            self._blanks[key] = self.integrated(self._largest_blank(*key))
        whole = self._blanks[key]
        dense = replace(
            whole,
            vectors=whole.vectors[:vectors],
            weights=whole.weights[:, :vectors],
            norms=None if whole.norms is None else whole.norms[:vectors],
        )
        return packed(dense, design.weights_per_vector)

    def _largest_blank(self, widths: Widths, shape: ProjectionShape | None) -> FixedMachine:
        rng, count = np.random.default_rng(0), max(self.n_scores, 2)
        teacher, features = self._teacher, self._features
        machine = replace(
            teacher,
            weights=rng.normal(size=(count, self.most)),
            intercepts=rng.normal(size=count),
            decoder=self._decoder,
            **self._blank_front(shape, rng),
        )
        rows = machine.vectors if shape else features
        fixed = round_machine(machine, rows, widths, rounding=self.goal.rounding, prune=False)
        return blank_projection(shape, fixed, teacher.inputs, features) if shape else fixed

    def _blank_front(
        self, shape: ProjectionShape | None, rng: np.random.Generator
    ) -> dict[str, Any]:
        if shape is None:
            return {"vectors": self._features[: self.most]}
        return {
            "inputs": InputSteps.identity(shape.dimensions),
            "projection": None,
            "kernel": replace(cast(Kernel, self._teacher.kernel), gamma=1 / shape.dimensions),
            "vectors": rng.normal(size=(self.most, shape.dimensions)),
        }

    def integrated(self, fixed: FixedMachine) -> FixedMachine:
        """As it is built, with the scaling, integrator and thresholds that the goal asks for."""
        fixed = self._raw.taken_by(fixed) if self._raw else taking_frames(fixed)
        if integration := self.goal.integration:
            fixed = replace(fixed, decoder=fixed.decoder.labels_only(), integration=integration)
        thresholds = self.goal.thresholds
        return replace(fixed, thresholds=thresholds.blank(fixed)) if thresholds else fixed

    @property
    def most_luts(self) -> float:
        """By the estimate."""
        free = self.board.chip.luts * (1 - self.headroom)
        return min(free, _ESTIMATE_SHARE * (self.goal.max_luts or math.inf))

    @property
    def most_cycles(self) -> float:
        """A sample's, at the goal's least rate."""
        return self.board.clock_mhz * 1e6 / self.goal.min_rate if self.goal.min_rate else math.inf

    def lay_out(self, fixed: FixedMachine, *, fastest: bool = False) -> Layout:
        """Its fastest folding that fits, or the smallest at the speed that the goal wants."""
        board, writable, folding = self.board, self.goal.writable, None
        if self.goal.smallest and not fastest:
            folding = smallest_folding(fixed, board, self.most_cycles, writable=writable)
        elif self.goal.enough_cycles and not fastest:
            cycles = min(self.most_cycles, self.goal.enough_cycles)
            folding = smallest_folding(fixed, board, cycles, writable=writable)
            if folding and estimate(fixed, folding, board, writable=writable).luts > self.most_luts:
                folding = None
        headroom = 1 - self.most_luts / board.chip.luts
        folding = folding or fit_folding(
            fixed, board, writable=writable, headroom=headroom, must_fit=False
        )
        cost = estimate(fixed, folding, board, writable=writable)
        return Layout(
            folding, cost, cost.fits and cost.luts <= self.most_luts and self.allows(fixed)
        )

    def allows(self, fixed: FixedMachine) -> bool:
        most_vectors, most_bits = self.goal.max_vectors, self.goal.max_model_bits
        few = fixed.n_vectors <= (most_vectors or np.inf)
        return few and fixed.model_bits <= (most_bits or np.inf)

    def holds(self, design: Design, cycles: float, below: tuple[float, int] | None = None) -> bool:
        """Whether it fits, in no more than `cycles` and a size `below` that."""
        blank = self.blank(design)
        if not self.allows(blank):
            return False
        _, cost, fits = self.lay_out(blank)
        too_large = below is not None and size_of(cost, blank.model_bits) >= below
        return fits and cost.cycles_per_sample <= cycles and not too_large

    def most_vectors(
        self, design: Design, cycles: float, below: tuple[float, int] | None = None
    ) -> int:
        """The most with which the board `holds` a design like this. It may be zero."""

        def too_many(vectors: int) -> bool:
            return not self.holds(replace(design, vectors=vectors), cycles, below)

        return bisect_left(range(1, self.most + 1), True, key=too_many)
