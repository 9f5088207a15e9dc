"""A sample of the points, confirmed in the RTL."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ginisvm.analysis.points import CLEAN, Point
from ginisvm.errors import CheckError
from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.noise import NoEffect
from ginisvm.fixed.widths import WIDTH_LIMITS

from ..cosim.cosimulation import cosimulate
from ..cosim.report import SimulationFailed
from .summary import point_of

SAMPLES = 4  # rows a run: each passes every vector and weight through the datapath
_MOST_SAMPLES = 256


@dataclass(frozen=True, kw_only=True)
class Confirmation:
    reason: str  # why this point was picked
    point: Point
    simulator: str
    samples: int
    mismatches: int
    failure: str | None


def sample_points(points: pd.DataFrame, count: int) -> list[tuple[str, Point]]:
    """The extremes first, then a seeded draw from the rest. Each comes with its reason."""
    clean, noisy = points[points["noise"] == CLEAN], points[points["damaged"] == 1]
    by_size = clean.assign(sum=clean[list(WIDTH_LIMITS)].sum(axis=1))
    by_size = by_size.sort_values(["sum", "model_bits"])
    picks = [("narrowest", by_size.head(1)), ("widest", by_size.tail(1))]
    picks.append(("most damaged", noisy.nsmallest(1, "accuracy")))
    others = pd.concat([clean, noisy])
    order = np.random.default_rng(0).permutation(len(others))[: count + len(picks)]
    picks += [("drawn at random", others.iloc[[index]]) for index in order]
    reasons: dict[Point, str] = {}
    for reason, rows in picks:
        if len(rows):
            reasons.setdefault(point_of(rows.iloc[0]), reason)
    return [(reason, point) for point, reason in reasons.items()][:count]


def confirm(
    reason: str, point: Point, fixed: FixedMachine, X: Any, *, simulator: str, out: Path | None
) -> Confirmation:
    """Damage to the memories is the very draw that the sweep scored for seed 0."""
    noise = [] if point.damage is None else [f"{point.noise}={point.level!r}"]
    rows, samples, mismatches, failure = SAMPLES, 0, 0, None
    while True:
        try:
            report = cosimulate(
                fixed,
                X,
                noise=noise,
                samples=1 if noise else rows,
                noise_samples=rows,
                simulator=simulator,
                out=out,
            )
        except NoEffect:  # faint noise on the inputs may miss so few rows
            rows, noise = (rows * 4, noise) if rows < _MOST_SAMPLES else (SAMPLES, [])
            point = point if noise else point.design
            continue
        except SimulationFailed as error:
            report, failure = error.report, str(error)
        except CheckError as error:  # a tool is missing or broke, and the results are still good
            failure = str(error)
            break
        samples, mismatches = (
            sum(r.samples for r in (report.clean, *report.noise)),
            report.mismatches,
        )
        break
    return Confirmation(
        reason=reason,
        point=point,
        simulator=simulator,
        samples=samples,
        mismatches=mismatches,
        failure=failure,
    )
