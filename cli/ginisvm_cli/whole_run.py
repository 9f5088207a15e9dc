"""The chain of steps behind `ginisvm run`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ginisvm.files import write_whole
from ginisvm.fixed.machine import FixedMachine, check_hardware_size
from ginisvm.fixed.quantization import quantize
from ginisvm.machine import KernelMachine
from ginisvm.progress import Progress
from ginisvm.tables.scaling import fit_inputs
from ginisvm.tables.table import Table
from ginisvm_rtl.core import Core
from ginisvm_rtl.folding import Folding
from ginisvm_rtl.verilog import core_verilog
from ginisvm_sim.cosim.cosimulation import cosimulate
from ginisvm_sim.cosim.report import SimulationFailed
from ginisvm_sim.simulators import require_simulator

from . import steps, summaries
from .options import FoldingFlags, SimulationFlags, TrainingFlags, WidthFlags
from .results_folder import SUMMARY
from .summaries import Summary

SUMMARY_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class WholeRun:
    """Files are written to `draft`, which becomes `out`."""

    train: Table
    test: Table
    training: TrainingFlags
    widths: WidthFlags
    folding: FoldingFlags
    simulation: SimulationFlags
    seed: int
    out: Path
    draft: Path
    progress: Progress

    def execute(self) -> Summary:
        self._refuse_early()
        trained = steps.train(self.train, self.training, seed=self.seed, progress=self.progress)
        machine = trained.machine
        fixed = quantize(
            machine,
            self.train.X,
            **asdict(self.widths),
            folds=trained.folds,
            progress=self.progress,
        )
        machine.save(self.draft / "float.npz")
        fixed.save(self.draft / "fixed.npz")
        summary = {
            "version": SUMMARY_VERSION,
            "data": self._data_summary(),
            "float": summaries.of_accuracy(machine, self.test) | summaries.of_training(trained),
            "fixed": summaries.of_accuracy(fixed, self.test)
            | summaries.of_fidelity(fixed, machine, self.test)
            | summaries.of_quantization(fixed),
            "sim": self._simulate(fixed, machine, self.folding.folding()),
        }
        write_whole(self.draft / SUMMARY, json.dumps(summary, indent=2) + "\n")
        return summary

    def _refuse_early(self) -> None:
        """What would fail after minutes of training fails now."""
        n_classes = len(np.unique(np.asarray(self.train.y)))
        check_hardware_size(n_features=fit_inputs(self.train).n_features, n_classes=n_classes)
        require_simulator(self.simulation.simulator, self.progress)

    def _data_summary(self) -> Summary:
        return {
            "name": self.train.name,
            "training_rows": len(self.train),
            "test_rows": len(self.test),
            "features": self.train.X.shape[1],
            "label": self.train.label_name,
            "seed": self.seed,
        }

    def _simulate(
        self, fixed: FixedMachine, machine: KernelMachine, folding: Folding | None
    ) -> Summary:
        """The very text that is exported is the one simulated."""
        verilog = core_verilog(Core(fixed, folding=folding), progress=self.progress)
        write_whole(self.draft / "core.v", verilog)
        try:
            return cosimulate(
                fixed,
                self.test.X,
                self.test.y,
                reference=machine,
                folding=folding,
                verilog=verilog,
                seed=self.seed,
                out=self.out,
                progress=self.progress,
                **self.simulation.arguments(),
            ).summary()
        except SimulationFailed as failure:
            return failure.report.summary()
