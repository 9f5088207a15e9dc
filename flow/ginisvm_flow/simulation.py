"""The simulations of a run: some rows under cocotb, every row compiled, and any recordings."""

import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

from ginisvm.data.sequences import groups_for
from ginisvm.data.table import Table
from ginisvm.fixed.machine import FixedMachine
from ginisvm.machine import KernelMachine
from ginisvm.support.errors import CheckError
from ginisvm.support.files import write_whole
from ginisvm.support.progress import Progress
from ginisvm_rtl import Folding, to_verilog
from ginisvm_sim import cosimulate
from ginisvm_sim.compiled import build as compiled
from ginisvm_sim.cosim.report import SimulationFailed
from ginisvm_sim.soak.rows import check_rows

from . import run_folder
from .options import RunOptions
from .signal_checks import check_signal
from .summaries import Summary


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """The Verilog is written to `draft`, and any failed case to `out`."""

    fixed: FixedMachine
    folding: Folding | None
    test: Table
    options: RunOptions
    seed: int
    out: Path
    draft: Path
    progress: Progress

    def run(self, reference: KernelMachine) -> Summary:
        """`sim` and any `signal` of summary.json, for the very text that is exported."""
        verilog = to_verilog(self.fixed, folding=self.folding, progress=self.progress)
        write_whole(self.draft / run_folder.CORE, verilog)
        sim = self._some_rows(verilog, reference)
        wanted = self.options.rows.all_rows and sim["samples"] < len(self.test)
        if wanted and not sim["failures"] and compiled.is_available():
            sim |= self._all_rows(verilog)
        if not self.test.signals:
            return {"sim": sim}
        signal = self._recordings()
        sim["failures"] += tuple(run["failure"] for run in signal["runs"] if run["failure"])
        return {"sim": sim, "signal": signal}

    def _some_rows(self, verilog: str, reference: KernelMachine) -> Summary:
        try:
            report = cosimulate(
                self.fixed,
                self.test.X,
                self.test.y,
                groups=groups_for(self.fixed, self.test),
                reference=reference,
                folding=self.folding,
                verilog=verilog,
                seed=self.seed,
                out=self.out,
                progress=self.progress,
                **self.options.simulation.arguments(),
            )
        except SimulationFailed as failure:
            report = failure.report
        return asdict(report) | {"all_rows": None}

    def _all_rows(self, verilog: str) -> Summary:
        """What it changes in a passed simulation's summary. A broken compiler loses no results."""
        try:
            [rows] = check_rows(
                self.fixed,
                self.test.X,
                groups=groups_for(self.fixed, self.test),
                folding=self.folding,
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

    def _recordings(self) -> Summary:
        return check_signal(
            self.fixed,
            self.folding,
            self.test,
            self.draft,
            noise=self.options.simulation.arguments()["noise"],
            all_rows=self.options.rows.all_rows,
            seed=self.seed,
            progress=self.progress,
        )
