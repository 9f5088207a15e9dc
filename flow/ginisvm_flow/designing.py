"""A run's hardware: the model is quantized or searched for, and then built for any board."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ginisvm.data.splitting import require_classes
from ginisvm.data.table import Table
from ginisvm.fixed.machine import FixedMachine
from ginisvm.learners.training import Trained
from ginisvm.machine import KernelMachine
from ginisvm.quantization.projecting import learned_projection
from ginisvm.quantization.quantizer import quantize
from ginisvm.quantization.request import Request
from ginisvm.quantization.widths import widths_of
from ginisvm.support.arrays import Ints, take_rows
from ginisvm.support.errors import FidelityWarning
from ginisvm.support.progress import Progress
from ginisvm_rtl import Folding
from ginisvm_rtl.boards.board import Board
from ginisvm_rtl.toolchain.build import Build

from . import steps
from .build import FoldedModel, checked_build, route
from .fitting.choice import fit_board
from .fitting.goal import Goal
from .options import RunOptions
from .summaries import Summary


@dataclass(frozen=True, kw_only=True)
class Hardware:
    fixed: FixedMachine
    folding: Folding | None  # None is the default
    method: str  # how the words of `fixed` were chosen
    missed: Sequence[FidelityWarning] = ()  # by the quantization
    search: Summary | None = None
    build: Summary | None = None

    def summary(self) -> Summary:
        """What a board adds to summary.json."""
        parts = {"search": self.search, "build": self.build}
        return {name: part for name, part in parts.items() if part}


@dataclass(frozen=True, kw_only=True)
class Designer:
    """`integrated` is as `steps.integrator` gives it."""

    train: Table
    integrated: Callable[[Any], Any]
    options: RunOptions
    seed: int
    progress: Progress

    def goal(self) -> Goal:
        widths, aware, inputs = self.options.widths, self.options.aware, self.options.inputs
        goal = Goal(
            **asdict(self.options.fitting),
            max_vectors=aware.max_vectors,
            noise=aware.noise(),
            widths=widths.given(),
            weights_per_vector=widths.weights_per_vector,
            rounding=widths.rounding,
            method=widths.method,
            raw=inputs.raw,
            project=inputs.project,
            projection_bits=inputs.projection_bits,
            picture=inputs.picture(),
            thresholds=self.options.thresholds.goal(),
        )
        return goal.for_signal(self.train.signals.front_end) if self.train.signals else goal

    def finished(self, model: Any, folds: Iterable[tuple[Any, Ints, Ints]]) -> Any:
        """With any integration, and any thresholds as its `folds` set them."""
        model = self.integrated(model)
        return steps.with_thresholds(model, folds, self.train, self.options.thresholds)

    def quantized(self, trained: Trained) -> Hardware:
        """Unlike a model's file, `trained` has its folds, on which open widths are judged too."""
        X, y, options = self.train.X, require_classes(self.train), self.options
        request, stages = self._request(trained.machine), asdict(options.inputs)
        if stages["image"] and request.why_no_pictures(trained.machine):
            del stages["image"]
            if not trained.machine.projection:  # or else that has learned from the pictures
                warnings.warn(
                    "`image` changes nothing without `project`, `max_vectors` or a `board` to fit",
                    stacklevel=1,
                )
        quantized: Callable[..., FixedMachine] = partial(
            quantize,
            **asdict(options.widths) | options.aware.arguments() | stages,
            metric=options.training.metric,
            class_weight=options.training.class_weight,
            seed=self.seed,
            progress=self.progress,
        )
        with steps.missed_goals() as missed:
            fixed = quantized(trained.machine, X, y, folds=trained.folds)

        def folds() -> Iterator[tuple[FixedMachine, Ints, Ints]]:
            for machine, fit, held in trained.folds:
                with warnings.catch_warnings(action="ignore"):  # only the final model's count
                    fold = quantized(machine, take_rows(X, fit), y[fit], **widths_of(fixed))
                yield fold, fit, held

        return Hardware(
            fixed=self.finished(fixed, folds()),
            folding=options.folding.folding(),
            method=request.method,
            missed=missed,
        )

    def built(self, trained: Trained, board: Board, test: Table, out: Path) -> Hardware:
        """The netlist is checked on rows of `test`, and the bitstream is left in `out`."""
        design = self._searched if self.options.searches(board=True) else self._folded
        hardware, routed = design(trained, board)
        build = checked_build(routed, test, out, self.progress)
        return replace(hardware, folding=build.folding, build=build.summary())

    def _folded(self, trained: Trained, board: Board) -> tuple[Hardware, Build]:
        hardware, writable = self.quantized(trained), self.options.fitting.writable
        given = FoldedModel.of(hardware.fixed, hardware.folding, board, writable)
        return hardware, route(given, board, writable=writable, progress=self.progress)[1]

    def _searched(self, trained: Trained, board: Board) -> tuple[Hardware, Build]:
        goal = replace(self.goal(), integration=self.integrated(trained.machine).integration)
        X, y, groups = self.train.X, require_classes(self.train), self.train.groups
        first = fit_board(
            trained, X, y, board, goal, groups=groups, seed=self.seed, progress=self.progress
        )
        choice, routed = route(first, board, writable=goal.writable, progress=self.progress)
        method = "trained" if choice.chosen.design.trained else goal.rounding_method
        hardware = Hardware(
            fixed=choice.fixed, folding=choice.folding, method=method, search=choice.summary()
        )
        return hardware, routed

    def _request(self, machine: KernelMachine) -> Request:
        """As much of what `quantize` is asked as decides what it trains."""
        aware, inputs = self.options.aware, self.options.inputs
        return Request(
            method=self.options.widths.method,
            aware=aware.aware,
            max_vectors=aware.max_vectors,
            noise=aware.noise(),
            projection=learned_projection(machine, inputs.project, inputs.projection_bits),
        ).settled(machine)
