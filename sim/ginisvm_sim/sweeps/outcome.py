"""What a sweep found."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from ginisvm.analysis.evaluation import Figures
from ginisvm.analysis.points import Point
from ginisvm.fixed.machine import FixedMachine
from ginisvm.machine import KernelMachine

from .confirmation import Confirmation
from .plan import Plan


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    """Chosen on validation rows, then trained on every training row and scored on test rows."""

    point: Point
    within_loss: bool  # if not, no point was, and this one lost least
    machine: KernelMachine
    fixed: FixedMachine
    validation: Figures  # its row of `Sweep.points`
    test: Figures  # the figures of results.csv, and `loss` against the best float model

    def described(self, plan: Plan) -> dict[str, Any]:
        """In plain values, as sweep.json has it."""
        return {
            "point": asdict(self.point),
            "max_loss": plan.max_loss,
            "tolerate": [str(noise) for noise in plan.tolerated],
            "within_loss": self.within_loss,
            "validation": _plain(self.validation),
            "test": _plain(self.test),
        }


@dataclass(frozen=True, kw_only=True)
class Sweep:
    results: pd.DataFrame  # a row for each point and seed, as in results.csv
    points: pd.DataFrame  # a row for each point, as in points.csv
    recommendation: Recommendation
    confirmations: tuple[Confirmation, ...]
    usual: Point  # the best float model, at the widths that hold where no axis sets them

    @property
    def failures(self) -> list[str]:
        return [check.failure for check in self.confirmations if check.failure]


def _plain(figures: Figures) -> dict[str, float | None]:
    return {name: None if math.isnan(x) else float(f"{x:.8g}") for name, x in figures.items()}
