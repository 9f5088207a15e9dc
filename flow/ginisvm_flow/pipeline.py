"""A whole run: train, quantize or fit a board, generate, verify and report."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ginisvm.data.scaling import far_cell_remarks, fit_inputs
from ginisvm.data.sequences import decides_sequences, groups_for
from ginisvm.data.splitting import hold_out, require_classes
from ginisvm.data.table import Table, as_table
from ginisvm.fixed.kernels import check_hardware_degree
from ginisvm.fixed.limits import check_hardware_size
from ginisvm.fixed.machine import FixedMachine
from ginisvm.learners.training import Trained
from ginisvm.machine import KernelMachine
from ginisvm.quantization.projecting import learned_projection
from ginisvm.quantization.quantizer import quantize
from ginisvm.quantization.widths import widths_of
from ginisvm.support.arrays import Ints, take_rows
from ginisvm.support.checks import check_range
from ginisvm.support.errors import CheckError, FidelityWarning, InputError
from ginisvm.support.files import PathLike, write_whole
from ginisvm.support.folders import draft_folder
from ginisvm.support.phrases import listed
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl import Folding, to_verilog
from ginisvm_rtl.boards.board import Board
from ginisvm_rtl.boards.catalog import find_board
from ginisvm_rtl.datapath.front_end.unit import least_rate
from ginisvm_rtl.toolchain.yowasp import require_tools
from ginisvm_sim import cosimulate
from ginisvm_sim.compiled import build as compiled
from ginisvm_sim.cosim.report import SimulationFailed
from ginisvm_sim.simulators import require_simulator
from ginisvm_sim.soak.rows import check_rows

from . import run_folder, steps, summaries
from .build import FoldedModel, checked_build, require_sensor, route
from .fitting.choice import fit_board
from .fitting.goal import Goal
from .options import RunOptions
from .report.run_page import write_run_report
from .report.words import heading
from .signal_checks import check_signal
from .summaries import Summary
from .verdicts import FOLLOWING_FLOAT, Problem, Scoresheet, Verdict, judge_hardware, judge_model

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
        machine, fixed, folding, summary, verdict = whole.execute()
        failures = summary["sim"]["failures"]
        folder, earlier = run_folder.publish_run(draft, out, passed=not failures)
    result = RunResult(
        machine=machine,
        fixed=fixed,
        folding=folding,
        summary=summary,
        folder=folder,
        earlier=earlier,
    )
    _warn(verdict, whole.missed)
    if failures:
        raise RunFailed(failures[0], result)
    return result


def _warn(verdict: Verdict, missed: list[FidelityWarning]) -> None:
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
    missed: list[FidelityWarning] = field(default_factory=list)  # by the quantization

    def execute(self) -> tuple[KernelMachine, FixedMachine, Folding | None, Summary, Verdict]:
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
        machine = self._with_thresholds(self.integrated(trained.machine), trained.folds)
        fixed, folding, hardware = self._design(trained)
        machine.save(self.draft / run_folder.FLOAT)
        fixed.save(self.draft / run_folder.FIXED)
        sheet = Scoresheet.of(machine, fixed, self.train, self.test)
        search = hardware.get("search")
        method, sim = self._method(search, machine), self._simulate(fixed, machine, folding)
        if self.test.signals:
            hardware["signal"] = signal = self._simulate_signal(fixed, folding)
            sim["failures"] += tuple(run["failure"] for run in signal["runs"] if run["failure"])
        cause = partial(steps.stage_at_fault, machine, fixed, self.train, method == "trained")
        verdict = self._judge(sheet, search, cause)
        summary = {
            "version": SUMMARY_VERSION,
            "verdict": {
                "passed": not (sim["failures"] or verdict.problems),
                "hardware": judge_hardware(sim["failures"]).summary(),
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
            | {"method": method},
            "sim": sim,
            **hardware,
        }
        text = json.dumps(summary, indent=2) + "\n"
        write_whole(self.draft / run_folder.SUMMARY, text)
        write_run_report(
            self.draft,
            summary=summary,
            machine=machine,
            fixed=fixed,
            train=self.train,
            test=self.test,
            metric=trained.metric,
            progress=self.progress,
        )
        return machine, fixed, folding, json.loads(text), verdict

    def _refuse_early(self) -> None:
        """What would fail after minutes of training fails now."""
        inputs, training = fit_inputs(self.train), self.options.training
        inputs(self.test.X)
        n_classes = len(np.unique(require_classes(self.train)))
        check_hardware_size(n_features=inputs.n_features, n_classes=n_classes)
        if training.kernel == "poly":
            check_hardware_degree(training.degree)
        self._goal()
        if self.board:
            require_sensor(self.board, self.train.front_end, self.progress)
        require_simulator(self.options.simulation.simulator, self.progress)

    def _design(self, trained: Trained) -> tuple[FixedMachine, Folding | None, Summary]:
        """The model, its folding, and what a board adds to the summary."""
        board, progress, hardware = self.board, self.progress, {}
        folding, writable = self.options.folding.folding(), self.options.fitting.writable
        if board is None:
            return self._quantize(trained), folding, {}
        if folding:
            given = FoldedModel.of(self._quantize(trained), folding, board, writable)
            _, routed = route(given, board, writable=writable, progress=progress)
        else:
            goal = self._goal(integration=self.integrated(trained.machine).integration)
            X, y = self.train.X, require_classes(self.train)
            first = fit_board(
                trained,
                X,
                y,
                board,
                goal,
                groups=self.train.groups,
                seed=self.seed,
                progress=progress,
            )
            choice, routed = route(first, board, writable=writable, progress=progress)
            hardware["search"] = choice.summary()
        build = checked_build(routed, self.test, self.draft, progress)
        return build.framed.core.fixed, build.folding, hardware | {"build": build.summary()}

    def _quantize(self, trained: Trained) -> FixedMachine:
        """Unlike a model's file, `trained` has its folds, on which open widths are judged too."""
        X, y, training = self.train.X, require_classes(self.train), self.options.training
        stages = asdict(self.options.inputs)
        if trained.machine.projection and not self._learns_projection(trained.machine):
            del stages["image"]  # the projection that is kept has learned from the pictures
        elif not self._has_budget(trained.machine) and stages.pop("image"):
            warnings.warn(
                "`image` changes nothing without `project`, `max_vectors` or a `board` to fit",
                stacklevel=1,
            )
        quantized: Callable[..., FixedMachine] = partial(
            quantize,
            **asdict(self.options.widths) | self.options.aware.arguments() | stages,
            metric=training.metric,
            class_weight=training.class_weight,
            seed=self.seed,
            progress=self.progress,
        )
        with steps.missed_goals() as missed:
            fixed = quantized(trained.machine, X, y, folds=trained.folds)
        self.missed.extend(missed)

        def folds() -> Iterator[tuple[FixedMachine, Ints, Ints]]:
            for machine, fit, held in trained.folds:
                with warnings.catch_warnings(action="ignore"):  # only the final model's count
                    fold = quantized(machine, take_rows(X, fit), y[fit], **widths_of(fixed))
                yield fold, fit, held

        return self._with_thresholds(self.integrated(fixed), folds())

    def _has_budget(self, machine: KernelMachine) -> bool:
        """Whether `quantize` trains a few free vectors."""
        return self._learns_projection(machine) or bool(self.options.aware.max_vectors)

    def _learns_projection(self, machine: KernelMachine) -> bool:
        inputs = self.options.inputs
        return bool(learned_projection(machine, inputs.project, inputs.projection_bits))

    def _with_thresholds(self, model: Any, folds: Iterable[tuple[Any, Ints, Ints]]) -> Any:
        return steps.with_thresholds(model, folds, self.train, self.options.thresholds)

    def _method(self, search: Summary | None, machine: KernelMachine) -> str:
        """How the words of the model that ships were chosen."""
        if search is None:
            trained = self.options.aware.changed() or self._has_budget(machine)
            return "trained" if trained else self.options.widths.method
        if any(each["chosen"] and each["trained"] for each in search["candidates"]):
            return "trained"
        return "plain" if self.options.widths.method == "plain" else "feedback"

    def _judge(
        self, sheet: Scoresheet, search: Summary | None, cause: Callable[[], str]
    ) -> Verdict:
        missed = [f"{heading(str(warning))}." for warning in self.missed]
        # A model within a budget learns from the labels too, so it need not copy float's answers.
        # Like the search's, it is judged by what it gets right.
        budgeted = self.options.aware.max_vectors or self.options.inputs.project
        shortfalls, remarks = ([], missed) if budgeted else (missed, [])
        if search and search["shortfall"] and self.train.signals and sheet.unit == "sequence":
            remarks = [f"Frame by frame: {search['shortfall']}"]  # and only recordings count
        elif search and search["shortfall"]:
            shortfalls = [search["shortfall"]]
        verdict = judge_model(sheet, shortfalls=shortfalls, max_loss=self.options.fitting.max_loss)
        problems = list(verdict.problems)
        departures = [n for n, problem in enumerate(problems) if problem.kind in FOLLOWING_FLOAT]
        if departures and not (shortfalls or remarks):
            kind, text = problems[departures[-1]]
            problems[departures[-1]] = Problem(kind, f"{text} {cause()}")
        return Verdict(tuple(problems), (*remarks, *verdict.remarks))

    def _goal(self, **more: Any) -> Goal:
        widths, aware, inputs = self.options.widths, self.options.aware, self.options.inputs
        fitting = asdict(self.options.fitting)
        if self.train.signals:  # a frame beyond the signal's own rate is of no use
            fitting["min_rate"] = max(
                fitting["min_rate"] or 0, least_rate(self.train.signals.front_end)
            )
        return Goal(
            **fitting,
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
            **more,
        )

    def _simulate(
        self, fixed: FixedMachine, machine: KernelMachine, folding: Folding | None
    ) -> Summary:
        """The very text that is exported is the one simulated."""
        verilog = to_verilog(fixed, folding=folding, progress=self.progress)
        write_whole(self.draft / run_folder.CORE, verilog)
        try:
            report = cosimulate(
                fixed,
                self.test.X,
                self.test.y,
                groups=groups_for(fixed, self.test),
                reference=machine,
                folding=folding,
                verilog=verilog,
                seed=self.seed,
                out=self.out,
                progress=self.progress,
                **self.options.simulation.arguments(),
            )
        except SimulationFailed as failure:
            report = failure.report
        sim = asdict(report) | {"all_rows": None}
        wanted = self.options.rows.all_rows and report.samples < len(self.test)
        if wanted and not report.failures and compiled.is_available():
            sim |= self._simulate_all_rows(fixed, folding, verilog)
        return sim

    def _simulate_signal(self, fixed: FixedMachine, folding: Folding | None) -> Summary:
        return check_signal(
            fixed,
            folding,
            self.test,
            self.draft,
            noise=self.options.simulation.arguments()["noise"],
            all_rows=self.options.rows.all_rows,
            seed=self.seed,
            progress=self.progress,
        )

    def _simulate_all_rows(
        self, fixed: FixedMachine, folding: Folding | None, verilog: str
    ) -> Summary:
        """What it changes in a passed simulation's summary. A broken compiler loses no results."""
        try:
            [rows] = check_rows(
                fixed,
                self.test.X,
                groups=groups_for(fixed, self.test),
                folding=folding,
                verilog=verilog,
                simulator=self.options.simulation.simulator,
                out=self.out,
                progress=self.progress,
            )
        except CheckError as error:
            warnings.warn(f"only some of the test rows were simulated: {error}", stacklevel=1)
            return {}
        figures = {"samples": rows.samples, "mismatches": rows.mismatches}
        return {
            "all_rows": {"simulator": compiled.SIMULATOR} | figures,
            "mismatches": rows.mismatches,
            "failures": (rows.failure,) if rows.failure else (),
        }
