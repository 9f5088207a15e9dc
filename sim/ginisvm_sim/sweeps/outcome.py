"""What a sweep found."""

from dataclasses import dataclass

import pandas as pd

from ginisvm.analysis.evaluation import Figures
from ginisvm.analysis.points import Point
from ginisvm.errors import CheckError
from ginisvm.fixed.machine import FixedMachine
from ginisvm.machine import KernelMachine

from .confirmation import Confirmation


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    """Chosen on validation rows, then trained on every training row and scored on test rows."""

    point: Point
    within_loss: bool  # if not, no point was, and this one lost least
    machine: KernelMachine
    fixed: FixedMachine
    validation: Figures  # its row of `Sweep.points`
    test: Figures  # the figures of results.csv, and `loss` against the best float model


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


class ConfirmationFailed(CheckError):
    """The message is the first failure. `sweep` has the results all the same."""

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep.failures[0])
        self.sweep = sweep
