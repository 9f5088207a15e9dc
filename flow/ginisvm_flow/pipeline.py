"""A whole run: train, quantize or fit a board, generate, verify and report."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ginisvm.data.scaling import far_cell_remarks, fit_inputs
from ginisvm.data.sequences import decides_sequences
from ginisvm.data.splitting import hold_out, require_classes
from ginisvm.data.table import Table, as_table
from ginisvm.fixed.kernels import check_hardware_degree
from ginisvm.fixed.limits import check_hardware_size
from ginisvm.fixed.machine import FixedMachine
from ginisvm.learners.training import Trained
from ginisvm.machine import KernelMachine
from ginisvm.support.checks import check_range
from ginisvm.support.errors import CheckError, FidelityWarning, InputError
from ginisvm.support.files import PathLike, write_whole
from ginisvm.support.folders import draft_folder
from ginisvm.support.phrases import listed
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl import Folding
from ginisvm_rtl.boards.board import Board
from ginisvm_rtl.boards.catalog import find_board
from ginisvm_rtl.toolchain.yowasp import require_tools
from ginisvm_sim.simulators import require_simulator

from . import run_folder, steps, summaries
from .build import require_sensor
from .designing import Designer, Hardware
from .options import RunOptions
from .report.run_page import write_run_report
from .report.words import heading
from .scoresheet import Scoresheet
from .simulation import Simulation
from .summaries import Summary
from .verdicts import FOLLOWING_FLOAT, Problem, Verdict, judge_hardware, judge_model

SUMMARY_VERSION = 1
MODEL_FAILED = "the model verdict is FAIL."


@dataclass(frozen=True, kw_only=True, repr=False)
class RunResult:
    machine: KernelMachine
    fixed: FixedMachine
    folding: Folding | None  # of core.v; None is the default
    summary: Summary  # as in summary.json
    folder: Path
    earlier: Path | None  # where another model's results were moved

    def __repr__(self) -> str:
        return f"<run in {self.folder}: {self.summary['fixed']['accuracy']:.1%} in fixed point>"


class RunFailed(CheckError):
    def __init__(self, message: str, report: RunResult) -> None:
        super().__init__(message)
        self.report = report


def target_board(board: PathLike | None, link: str | None, baud: int | str | None) -> Board | None:
    if board is not None:
        return find_board(board).with_link(link, baud)
    if link is not None or baud is not None:
        raise InputError(f"`{'baud' if link is None else 'link'}` needs a `board`")
    return None


def run(
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    board: PathLike | None = None,
    link: str | None = None,
    baud: int | str | None = None,
    out: PathLike | None = None,
    groups: Any = None,
    threshold: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> RunResult:
    """Do what `ginisvm run` does, and leave the same folder `out`, by default build/NAME.

    `X` is an array or a DataFrame with its labels in `y` and any sequences' names in `groups`, or
    a table from `ginisvm.read_table`. `test` is such a table, `(X, y)` or `(X, y, groups)`;
    without it, a stratified 30 % of the rows is held out. `board` is a name or a TOML file,
    and `link` and `baud` are as for `build_bitstream`.

    `options` are the command's other flags under their own names, such as `learner="svm"`,
    `vector_bits=4`, `min_rate=1e5`, `lanes=8` or `noise=["mismatch=1"]`.

    If the Verilog differs from the model, it raises `CheckError` with the result as `.report`.
    If the model fails its verdict, it warns. The files are written in both cases.
    """
    settled = RunOptions.of(options, board=board is not None)
    target = target_board(board, link, baud)
    check_range("seed", seed, 0, 2**32 - 1)
    rows = as_table(X, y, groups=groups, name="table")
    if not isinstance(X, Table):  # whose notes have said so
        names = rows.feature_names or range(1, rows.X.shape[1] + 1)
        for remark in far_cell_remarks(rows.X.T, [f"column {name!r}" for name in names]):
            warnings.warn(remark, stacklevel=2)
    train, held = _split(rows, test)
    out = run_folder.default_folder(train.name) if out is None else Path(out)
    if target:
        require_tools(target.chip.family)
    with draft_folder(out) as draft:
        run_folder.check_for_run(out, target, signal=train.signals is not None)
        whole = _Run(
            train=steps.training_rows(train, settled.training.learner),
            test=held,
            board=target,
            integrated=steps.integrator(train, threshold, settled.training.learner),
            options=settled,
            seed=seed,
            out=out,
            draft=draft,
            progress=progress,
        )
        machine, hardware, summary, verdict = whole.execute()
        failures = summary["sim"]["failures"]
        folder, earlier = run_folder.publish_run(draft, out, passed=not failures)
    result = RunResult(
        machine=machine,
        fixed=hardware.fixed,
        folding=hardware.folding,
        summary=summary,
        folder=folder,
        earlier=earlier,
    )
    _warn(verdict, hardware.missed)
    if failures:
        raise RunFailed(failures[0], result)
    return result


def _warn(verdict: Verdict, missed: Sequence[FidelityWarning]) -> None:
    """One warning, which is that of `quantize` if it gave one."""
    warning = missed[0] if missed else UserWarning()
    if verdict.problems:
        warning.args = (" ".join([MODEL_FAILED, *(text for _, text in verdict.problems)]),)
    if warning.args:
        warnings.warn(warning, stacklevel=3)


def _split(rows: Table, test: Any) -> tuple[Table, Table]:
    classes = set(require_classes(rows).tolist())
    if test is None:
        return hold_out(rows)
    if isinstance(test, Table):
        test = (test, None)
    if not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise InputError("`test` must be a table, or a pair of rows and their labels")
    X, y, groups = (*test, None)[:3]
    held = as_table(X, y, groups=groups, name="test", like=rows)
    if classes.isdisjoint(np.asarray(held.y).tolist()):
        raise InputError(f"`test` holds none of the training classes: {listed(sorted(classes))}")
    if rows.front_end is not held.front_end:
        raise InputError("`test` has another front end: read it `like` the training table")
    if rows.groups is not None and held.groups is None:
        raise InputError("the training rows are in groups, so the test rows need theirs too")
    return rows, held


@dataclass(frozen=True, kw_only=True)
class _Run:
    """Files are written to `draft`, which becomes `out`."""

    train: Table
    test: Table
    board: Board | None
    integrated: Callable[[Any], Any]
    options: RunOptions
    seed: int
    out: Path
    draft: Path
    progress: Progress

    def execute(self) -> tuple[KernelMachine, Hardware, Summary, Verdict]:
        self._refuse_early()
        trained = steps.train(
            self.train,
            self.options.training,
            self.options.thresholds,
            self.options.inputs,
            searched=self.options.searches(board=self.board is not None),
            seed=self.seed,
            progress=self.progress,
        )
        machine = self._designer.finished(trained.machine, trained.folds)
        if self.board:
            hardware = self._designer.built(trained, self.board, self.test, self.draft)
        else:
            hardware = self._designer.quantized(trained)
        machine.save(self.draft / run_folder.FLOAT)
        hardware.fixed.save(self.draft / run_folder.FIXED)

        summary, verdict = self._checked(trained, machine, hardware)
        text = json.dumps(summary, indent=2) + "\n"
        write_whole(self.draft / run_folder.SUMMARY, text)
        write_run_report(
            self.draft,
            summary=summary,
            machine=machine,
            fixed=hardware.fixed,
            train=self.train,
            test=self.test,
            metric=trained.metric,
            progress=self.progress,
        )
        return machine, hardware, json.loads(text), verdict

    @cached_property
    def _designer(self) -> Designer:
        return Designer(
            train=self.train,
            integrated=self.integrated,
            options=self.options,
            seed=self.seed,
            progress=self.progress,
        )

    def _refuse_early(self) -> None:
        """What would fail after minutes of training fails now."""
        inputs, training = fit_inputs(self.train), self.options.training
        inputs(self.test.X)
        n_classes = len(np.unique(require_classes(self.train)))
        check_hardware_size(n_features=inputs.n_features, n_classes=n_classes)
        if training.kernel == "poly":
            check_hardware_degree(training.degree)
        self._designer.goal()
        if self.board:
            require_sensor(self.board, self.train.front_end, self.progress)
        require_simulator(self.options.simulation.simulator, self.progress)

    def _checked(
        self, trained: Trained, machine: KernelMachine, hardware: Hardware
    ) -> tuple[Summary, Verdict]:
        """Score both models and simulate the core. The verdict is the model's."""
        fixed = hardware.fixed
        sheet = Scoresheet.of(machine, fixed, self.train, self.test)
        simulated = Simulation(
            fixed=fixed,
            folding=hardware.folding,
            test=self.test,
            options=self.options,
            seed=self.seed,
            out=self.out,
            draft=self.draft,
            progress=self.progress,
        ).run(machine)
        failures, verdict = simulated["sim"]["failures"], self._judge(sheet, machine, hardware)
        summary = {
            "version": SUMMARY_VERSION,
            "verdict": {
                "passed": not (failures or verdict.problems),
                "hardware": judge_hardware(failures).summary(),
                "model": verdict.summary(),
            },
            "data": summaries.of_data(
                self.train, self.test, seed=self.seed, sequences=decides_sequences(machine)
            ),
            **({"thresholds": summaries.of_thresholds(fixed)} if fixed.thresholds else {}),
            "baseline": sheet.baseline(),
            "float": sheet.figures(sheet.floating) | summaries.of_training(trained),
            "fixed": sheet.figures(sheet.fixed)
            | summaries.of_fidelity(fixed, machine, self.test)
            | summaries.of_quantization(fixed)
            | {"method": hardware.method},
        }
        return summary | simulated | hardware.summary(), verdict

    def _judge(self, sheet: Scoresheet, machine: KernelMachine, hardware: Hardware) -> Verdict:
        missed = [f"{heading(str(warning))}." for warning in hardware.missed]
        # A model within a budget learns from the labels too, so it need not copy float's answers.
        # Like the search's, it is judged by what it gets right.
        budgeted = self.options.aware.max_vectors or self.options.inputs.project
        shortfalls, remarks = ([], missed) if budgeted else (missed, [])
        if hardware.search and (shortfall := hardware.search["shortfall"]):
            if self.train.signals and sheet.unit == "sequence":
                remarks = [f"Frame by frame: {shortfall}"]  # and only recordings count
            else:
                shortfalls = [shortfall]
        verdict = judge_model(sheet, shortfalls=shortfalls, max_loss=self.options.fitting.max_loss)
        problems = list(verdict.problems)
        departures = [n for n, problem in enumerate(problems) if problem.kind in FOLLOWING_FLOAT]
        if departures and not (shortfalls or remarks):
            kind, text = problems[departures[-1]]
            trained = hardware.method == "trained"
            cause = steps.stage_at_fault(machine, hardware.fixed, self.train, trained)
            problems[departures[-1]] = Problem(kind, f"{text} {cause}")
        return Verdict(tuple(problems), (*remarks, *verdict.remarks))
