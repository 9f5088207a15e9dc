"""`ginisvm sweep`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ginisvm.support.errors import CheckError
from ginisvm.support.folders import check_folder, check_replaceable, write_own
from ginisvm.support.phrases import counted

from .. import displays, terminal
from ..flags.plans import PlanFlags
from ..flags.shared import Data, TestData, out_folder, whole
from ..flags.tables import TableFlags
from ..terminal import share

if TYPE_CHECKING:
    from ginisvm.data.table import Table
    from ginisvm_sim.sweeps.plan import Plan
    from ginisvm_sim.sweeps.sweeper import Sweep

_FRONT_END = "front_end.csv"


def sweep(
    data: Data,
    *,
    test: TestData = None,
    out: Annotated[
        Path | None,
        out_folder(help="For the results; a sweep there is resumed. By default build/NAME-sweep."),
    ] = None,
    plan: Annotated[
        Path | None, Option(metavar="FILE", help="Axes and settings, in a TOML file.")
    ] = None,
    workers: Annotated[int | None, whole(min=1, help="Processes. By default, one a core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the points on this Dask cluster.")
    ] = None,
    flags: PlanFlags,
    reading: TableFlags,
) -> None:
    """Find how few bits will do and how much noise they bear, and recommend the cheapest."""
    from ginisvm.data.sequences import thinned
    from ginisvm.support.files import locked
    from ginisvm_sim.sweeps.api import sweep_tables
    from ginisvm_sim.sweeps.plan import Plan

    from ...report.sweep_page import write_sweep_report
    from ...run_folder import PAGE, SWEEP_FIGURES, default_folder
    from .. import inputs

    settled = Plan.of(plan, **flags.given())
    out = out or default_folder(data, "-sweep")
    check_folder(out)
    check_replaceable(out, [PAGE, *SWEEP_FIGURES])
    whole, held = inputs.read_split(data, test, reading)
    train = thinned(whole)
    if train.signals:
        check_replaceable(out, [_FRONT_END])
    with terminal.progress() as progress:
        found = sweep_tables(
            train, held, settled, out=out, workers=workers, scheduler=scheduler, progress=progress
        )
        with locked(out):
            verdict = write_sweep_report(
                out, found, settled, train=train, test=held, progress=progress
            )
    _show(found, settled)
    displays.show_model_verdict(verdict.summary())
    if whole.signals:
        _sweep_front_end(whole, settled, out)
    terminal.say(f"The report is {out / PAGE}; the results and recommended.npz are beside it.")
    if found.failures:
        raise CheckError(found.failures[0])
    if not (found.recommendation.within_loss or settled.is_constrained):
        raise CheckError("no point is close enough to float: sweep more bits, or --method trained")
    if verdict.problems and not settled.is_constrained:
        raise CheckError("the recommended model fails its verdict on the test rows")


def _sweep_front_end(train: "Table", plan: "Plan", out: Path) -> None:
    from ginisvm.analysis.front_end import sweep_front_end
    from ginisvm.front_end.noise import SAMPLE_NOISE

    noise = [(n.kind, n.level) for n in plan.noises(named=True) if n.kind in SAMPLE_NOISE]
    with terminal.progress() as progress:
        points = sweep_front_end(train, noise=noise, progress=progress)
    write_own(out, _FRONT_END, points.to_csv(index=False, float_format="%.8g", lineterminator="\n"))
    terminal.say()
    terminal.table(
        ["Front end: what is varied", "To", "Held-out decisions right", "Accuracy"],
        [
            [varied, f"{value:g}".replace("nan", ""), f"{right:,} of {count:,}", share(accuracy)]
            for varied, value, right, count, accuracy in points.itertuples(index=False)
        ],
    )


def _show(found: "Sweep", plan: "Plan") -> None:
    from ginisvm_sim.sweeps.points import describe

    from ...report import words

    best, metric = found.recommendation, found.metric
    goal = f"within {words.points(plan.max_loss)} of float's {metric.title}"
    goal += " and keeps every class" + (f", of those that fit {plan.board}" if plan.board else "")
    terminal.say(
        f"\n{len(found.results):,} evaluations: {len(found.points):,} points × {plan.seeds} seeds."
    )
    heading = "The smallest that is {}" if best.within_loss else "No point is {}. The nearest"
    terminal.say(f"{heading.format(goal)}: {describe(best.point)}")
    if best.within_loss and best.passed_over:
        cheaper = counted(best.passed_over, "cheaper point")
        terminal.say(f"The final models of {cheaper} failed on the training rows or did not fit.")
    terminal.say()
    figure = share if metric.higher_is_better else "{:.4f}".format
    sign = 1 if metric.higher_is_better else -1
    terminal.table(
        ["Rows", metric.title.capitalize(), "Float", "Agreement", "Model bits", "LUTs, estimated"],
        [
            [
                rows,
                figure(figures["score"]),
                figure(figures["score"] + sign * figures["loss"]),
                share(figures["agreement"]),
                f"{figures['model_bits']:,.0f}",
                f"{figures['luts']:,.0f}",
            ]
            for rows, figures in (("validation", best.validation), ("test", best.test))
        ],
    )
    terminal.say()
    counts = ["rows", "hits", "float_hits", "false_alarms", "float_false_alarms"]
    terminal.table(
        ["Class", "Test rows", "Found", "In float", "False alarms", "In float"],
        [[row["name"], *(f"{row[name]:,}" for name in counts)] for row in best.classes],
    )
    terminal.say()
    if found.failures:
        terminal.say("Hardware: FAIL: the RTL differs from the fixed-point model.")
    elif checks := found.confirmations:
        where = "every point" if plan.confirm == "all" else f"{len(checks)} of the points"
        terminal.say(
            f"Hardware: PASS: at {where}, the RTL equals the fixed-point model in every bit of "
            f"{sum(check.samples for check in checks):,} samples."
        )
