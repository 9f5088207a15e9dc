"""The page that `ginisvm sweep` leaves."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from ginisvm.analysis.points import CLEAN, POINT_COLUMNS
from ginisvm.analysis.survey import telling_metric
from ginisvm.analysis.tolerance import frontier
from ginisvm.data.table import Table
from ginisvm.metrics import class_indices, share_interval
from ginisvm.objective import Metric
from ginisvm.quantization.widths import widths_of
from ginisvm.support.folders import staged
from ginisvm.support.progress import Progress, silent
from ginisvm_sim.sweeps.plan import Plan
from ginisvm_sim.sweeps.selection import row_of
from ginisvm_sim.sweeps.sweeper import Sweep

from ..run_folder import FIGURES, SWEEP_FIGURES
from ..scoresheet import Scoresheet
from ..verdicts import Verdict, judge_model
from . import slices
from .figures import curves
from .figures.style import drawing
from .findings import about_bits, about_model, about_noise, stages_of
from .page import save_bitmap, write_page
from .slices import Yardstick

_MOST_TABLE_ROWS = 12


def write_sweep_report(
    out: Path, sweep: Sweep, plan: Plan, *, train: Table, test: Table, progress: Progress = silent
) -> Verdict:
    """Write report.html and figures/ in the folder `out`. Returns its verdict on the model."""
    best, usual = sweep.recommendation, sweep.usual
    points, yardstick = _as_plotted(sweep, test, plan.max_loss)
    clean = points[points["noise"] == CLEAN]
    chosen = asdict(best.point) | row_of(points, best.point).drop(POINT_COLUMNS).to_dict()
    name = "recommended"
    compared, margins = slices.comparisons(points, usual), slices.margin_panel(clean, usual)
    sheet = Scoresheet.of(best.machine, best.fixed, train, test)
    verdict = judge_model(sheet, max_loss=plan.max_loss)
    stages = stages_of(best.machine, best.fixed, test)
    with drawing(), staged(out, stale=SWEEP_FIGURES) as draft:
        found = (
            about_bits(points, usual, yardstick, chosen=chosen, name=name)
            | about_noise(points, [(best.point, name), (usual, "automatic widths")], yardstick)
            | about_model(best.machine, best.fixed, test, stages)
        )
        figures = found.figures | {
            "comparisons": curves.side_by_side(compared, yardstick) if compared else None,
            "margin": curves.against_margin(margins) if margins else None,
        }
        write_page(
            draft,
            "sweep.html",
            figures,
            progress,
            sweep=sweep,
            plan=plan,
            best=best,
            chosen=chosen,
            widths=widths_of(best.fixed),
            train=train,
            test=test,
            classes=len(best.fixed.classes),
            interval=share_interval(best.test["accuracy"], len(test)),
            validated=int(best.validation["rows"] * plan.seeds + 0.5),
            frontier=frontier(clean, "model_bits").tail(_MOST_TABLE_ROWS).to_dict("records"),
            models=clean.groupby(["learner", "C"], as_index=False).first().to_dict("records"),
            idle=int(((points["noise"] != CLEAN) & (points["damaged"] == 0)).sum()),
            compared=compared,
            most_rows=_MOST_TABLE_ROWS,
            verdict=verdict.summary(),
            scores=[sheet.figures(sheet.floating), sheet.figures(sheet.fixed), sheet.baseline()],
            retrained=False,
            **found.facts,
        )
        if overview := figures["overview"]:
            save_bitmap(overview, draft / FIGURES / "overview.png")
    return verdict


def _as_plotted(sweep: Sweep, test: Table, max_loss: float) -> tuple[pd.DataFrame, Yardstick]:
    """The points, with the figure that tells most in their `accuracy` columns."""
    truth = class_indices(np.asarray(test.y), sweep.recommendation.fixed.classes)
    points, metric = sweep.points, telling_metric(sweep.metric, truth)
    column = "score" if metric == sweep.metric else metric.title.replace(" ", "_")
    if points[column].isna().any():  # in results of the first release
        metric, column = Metric(), "accuracy"
    names = {f"accuracy{end}": f"{column}{end}" for end in ("", "_low", "_high")}
    names["float_accuracy"] = f"float_{column}"
    points = points.assign(**{name: points[source] for name, source in names.items()})
    floating = points.loc[points["learner"] == sweep.usual.learner]
    floating = floating.loc[floating["C"] == sweep.usual.C, "float_accuracy"]
    return points, Yardstick(metric.title, float(floating.mean()), max_loss)
