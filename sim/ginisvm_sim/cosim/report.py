"""What a co-simulation found."""

from dataclasses import asdict, dataclass
from typing import Any

from ginisvm.errors import CheckError


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """One run of the hardware. The last three judge the hardware's own answers."""

    kind: str
    level: float
    samples: int
    mismatches: int  # samples that differ from the fixed-point model in any bit
    agreement: float | None  # labels equal to the float model's on the clean rows
    probability_error: float | None  # each row's largest against float, averaged
    accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class SimReport:
    """The timing is measured in the clean run."""

    simulator: str
    clean: RunReport
    noise: tuple[RunReport, ...]
    lanes: int
    latency: int | None
    cycles_per_sample: float | None
    lane_utilization: float | None
    failures: tuple[str, ...]

    @property
    def samples(self) -> int:
        return self.clean.samples

    @property
    def mismatches(self) -> int:
        """In all runs."""
        return sum(run.mismatches for run in (self.clean, *self.noise))

    def summary(self) -> dict[str, Any]:
        """The `sim` object of `summary.json`."""
        fields = asdict(self)
        clean = {k: v for k, v in fields.pop("clean").items() if k not in ("kind", "level")}
        return fields | clean | {"mismatches": self.mismatches}


class SimulationFailed(CheckError):
    """The message is the first failure. `report` has them all, and the figures."""

    def __init__(self, report: SimReport) -> None:
        super().__init__(report.failures[0])
        self.report = report
