"""Running cases on a core's compiled benches, and leaving a failed one short enough to replay."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ginisvm.support.files import PathLike
from ginisvm.support.phrases import counted
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.toolchain.processes import scratch_folder
from ginisvm_rtl.verilog import core_verilog

from ..compiled.build import Bench, build_bench
from ..compiled.playing import play
from ..cosim.case import Case
from ..cosim.job import Record
from ..cosim.replay import save_case
from ..cosim.runner import check_verilog
from ..cosim.scoreboard import Comparison, first_difference, judge

_MOST_PROBED_SAMPLES = 1000  # the early stages have a value for each vector


class Checker:
    """For cases of `product` or of its noise build. Each is compiled when it is first needed.

    `verilog` is the text of an exported core, to run in place of a fresh `product`.
    """

    def __init__(
        self, product: Core, verilog: str | None = None, progress: Progress = silent
    ) -> None:
        self._absent = frozenset[str]() if verilog is None else check_verilog(verilog, product)
        self._progress = progress
        self._sources = {False: verilog or core_verilog(product, progress=progress)}
        self._benches: dict[bool, Bench] = {}

    def run(self, cases: Sequence[Case]) -> list[tuple[Comparison, Record]]:
        """Side by side."""
        cases = [replace(case, absent_probes=self._absent) for case in cases]
        with scratch_folder() as work:
            records = play([(self._bench(case), case.job()) for case in cases], work)
        return [(judge(case, record), record) for case, record in zip(cases, records, strict=True)]

    def check(self, case: Case) -> Comparison:
        return self.run([case])[0][0]

    def failure(self, case: Case, where: str, out: PathLike | None, simulator: str) -> str:
        """What went wrong in a failed case, which is left under `out` for cocotb's `simulator`."""
        task = "cutting the failed case down"
        self._progress(task, 0, 0)
        short = shortened(replace(case, absent_probes=self._absent), self.check)
        comparison, count = self.check(short), len(short.rows)
        findings, sample = [comparison.problem], comparison.first_bad_sample
        if sample is not None:
            probed = replace(short, every_probe=count <= _MOST_PROBED_SAMPLES)
            findings.append(first_difference(probed, self.run([probed])[0][1], sample))
        self._progress(task, 1, 1)
        command = save_case(short, self._sources[case.on_noise_build], simulator, out)
        return (
            f"{case.name}, {where}: {'; '.join(filter(None, findings))}. "
            f"Replay {counted(count, 'sample')} with a waveform: {command}"
        )

    def _bench(self, case: Case) -> Bench:
        build = case.on_noise_build
        if build not in self._sources:
            self._sources[build] = core_verilog(case.core, progress=self._progress)
        if build not in self._benches:
            self._benches[build] = build_bench(self._sources[build], progress=self._progress)
        return self._benches[build]


def samples_that_fit(core: Core, numbers: int) -> int:
    """How many samples make a job and a record of about so many numbers."""
    return max(numbers // (core.fixed.n_inputs + 4 * (core.fixed.n_scores + core.n_values)), 1)


def shortened(case: Case, check: Callable[[Case], Comparison]) -> Case:
    """A part of a failed case that fails too: its end cut, then its start, then what it can spare.

    A fault that depends on all that came before it keeps all that.
    """

    def first_failing(trials: Iterable[Case]) -> Case:
        return next((trial for trial in trials if check(trial).problem), case)

    bad, count = check(case).first_bad_sample or 0, len(case.rows)
    case = first_failing(case.window(0, bad + more) for more in _doubling(count - bad))
    count = len(case.rows)
    case = first_failing(case.window(count - kept, count) for kept in _doubling(count))
    for without in ({"resets": ()}, {"input_gaps": None}, {"output_gaps": None}):
        case = first_failing([replace(case, traffic=replace(case.traffic, **without))])
    return case


def _doubling(limit: int) -> list[int]:
    return [1 << power for power in range((limit - 1).bit_length())]
