"""Deciding whether a mutant can ever differ from the sound core at its ports.

Equivalent means: from power-up, for ever, and whatever comes to any input, the same `i.ready` and
`o.valid` in every cycle, and the same `o.payload` while it is valid. Of a bad frame's answer only
the flags count. The memories hold the model that the core was built with.

A random simulation shows where each mutant differs, which its miter needs to know. A counterexample
is simulated in turn: it shows a difference at the ports, or more latches that differ, or nothing,
and then the miter was too coarse. A fault that stirs much of the datapath between samples is beyond
a model checker, and is left to `windows`.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from pathlib import Path

import numpy as np

from ginisvm.support.arrays import Ints, Marks
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.toolchain.processes import scratch_folder
from ginisvm_rtl.toolchain.yowasp import run_tool

from ..compiled.build import Bench
from ..cosim.scoreboard import ANSWER_FLAGS
from .aig import FALSE, Graph
from .miters import exact_miter, selector_levels, taint_miter
from .stimulus import input_flag, random_inputs
from .timetable import Timetable
from .windows import Windows

_LONGER = 4  # times, in each further round of the attempts
_MOST_COUNTEREXAMPLES = 6  # in one attempt

# What Verilog leaves undefined is zero, as in an FPGA's RAM.
_TO_GRAPH = """
read_verilog core.v; hierarchy -top observed; proc -norom; flatten; opt_clean
wreduce -keepdc; opt_clean
memory_collect; memory_map; setundef -undriven -zero -init; opt_expr -fine; opt_clean
techmap; opt_expr; opt_clean; dffunmap; setundef -zero; aigmap; opt_clean
write_aiger -ascii -zinit -symbols core.aag
"""
# Yosys starts ABC only to map logic, so it gets a gate to map.
_GATE = "module gate(input a, b, output y); assign y = a & b; endmodule\n"


def decide(
    core: Core,
    verilog: str,
    bench: Bench,
    numbers: Sequence[int],
    *,
    rounds: int = 1,
    progress: Progress = silent,
) -> dict[int, bool | None]:
    """Whether each of those mutants in `verilog` is equivalent, or None if that is unknown."""
    if not numbers:
        return {}
    prover = Prover(core, verilog, bench, progress)
    prover.simulate(numbers)
    for longer in (_LONGER**turn for turn in range(rounds)):
        prover.model_check("pdr", 2 * longer)
        prover.follow(look_back=(), conflicts=5000 * longer)
        prover.follow(look_back=(4, 12, 30), conflicts=100_000 * longer)
        prover.model_check("scorr; pdr", 10 * longer, taint=True)
        prover.model_check("pdr", 5 * longer, loose_credits=False)
        prover.model_check("pdr -t", 8 * longer)
    return {number: prover.equivalent.get(number) for number in numbers}


class Prover:
    """Each attempt works on the mutants in `open`, and moves those it decides to `equivalent`."""

    def __init__(self, core: Core, verilog: str, bench: Bench, progress: Progress = silent) -> None:
        self._core, self._yosys = core, _Yosys(progress)
        self.graph = self._yosys.graph_of(_observed(core, bench) + verilog)
        self._noise = random_inputs(self.graph, core)
        self.open: dict[int, Marks] = {}  # which latches have been seen to differ
        self.equivalent: dict[int, bool] = {}

    def simulate(self, numbers: Sequence[int], stimulus: Ints | None = None) -> None:
        """Opens those mutants, or decides them if their ports differ. By default, on noise."""
        seen = _differences(self.graph, self._noise if stimulus is None else stimulus, numbers)
        for number, row in zip(numbers, seen, strict=True):
            latches, outputs = np.split(row, [self.graph.n_latches])
            self.open[number] = latches | self.open.get(number, False)
            if outputs.any():
                self._close(number, equivalent=False)

    def follow(self, *, look_back: Sequence[int], conflicts: int) -> None:
        for number, differs in list(self.open.items()):
            if self._windows.prove(number, differs, look_back, conflicts):
                self._close(number, equivalent=True)

    def model_check(
        self, engine: str, seconds: int, *, taint: bool = False, loose_credits: bool = True
    ) -> None:
        """With ABC's `engine`, for so many `seconds` of the processor on each miter.

        The credits lead from the last stage back to the first. With them loose, far less matters.
        """
        loose = self.graph.latches_named("core.credits.level") if loose_credits else []
        numbers = list(self.open)
        for _ in range(_MOST_COUNTEREXAMPLES):
            miters = {number: self._miter(number, loose, taint=taint) for number in numbers}
            for number in [n for n in numbers if miters[n].outputs == [FALSE]]:
                self._close(number, equivalent=True)  # the fault lies in logic that nothing reads
                del miters[number]
            known = dict(self.open)
            for number, words in self._yosys.model_check(miters, engine, seconds).items():
                if words[0] == "snl_UNSAT":
                    self._close(number, equivalent=True)
                elif words[0] == "snl_SAT":
                    trace = -np.array(list(words[-1]), dtype=np.int64)
                    trace = trace.reshape(-1, miters[number].n_inputs)[:, : self.graph.n_inputs]
                    self.simulate(
                        [number], np.vstack([trace, self._noise[: 4 * self._core.latency]])
                    )
            numbers = [n for n, differs in self.open.items() if (differs != known[n]).any()]

    @cached_property
    def _windows(self) -> Windows:
        return Windows(Timetable.of(self.graph, self._core))

    def _close(self, number: int, *, equivalent: bool) -> None:
        del self.open[number]
        self.equivalent[number] = equivalent

    def _miter(self, number: int, loose: Sequence[int], *, taint: bool) -> Graph:
        graph = self.graph
        differs = np.pad(self.open[number], (0, len(graph.outputs)))
        if not taint:
            return exact_miter(graph, number, differs, loose)
        flags = [input_flag(self._core, name) for name in ("last", "user")]
        names = enumerate(graph.input_names)
        data = {index for index, name in names if "__payload" in name and name not in flags}
        return taint_miter(graph, number, differs, loose, data, self._noise)


def _observed(core: Core, bench: Bench) -> str:
    """A module around the core, whose outputs are all that a user may rely on."""
    layout = core.o.p.shape()
    flags = sum(1 << layout[name].offset for name in ANSWER_FLAGS)
    inputs = ", ".join(f"input [{bench.widths[name] - 1}:0] {name}" for name in bench.inputs)
    wires = (*bench.inputs, "i__ready", "o__valid", "o__payload")
    return f"""
module observed({inputs}, output i__ready, output o__valid, output [{layout.size - 1}:0] answer);
  wire [{layout.size - 1}:0] o__payload;
  {bench.top} core({", ".join(f".{name}({name})" for name in wires)});
  wire bad_frame = o__payload[{layout["bad_frame"].offset}];
  assign answer = !o__valid ? 0 : bad_frame ? o__payload & {layout.size}'h{flags:x} : o__payload;
endmodule
"""


def _differences(graph: Graph, stimulus: Ints, numbers: Sequence[int]) -> Marks:
    """For each mutant, which latches and outputs ever differ from the sound core's."""
    selector, stimulus = list(selector_levels(graph, 0)), stimulus.copy()
    ties = np.zeros((graph.n_inputs, 1 + len(numbers)), dtype=np.int64)
    stimulus[:, selector] = 0
    ties[selector, 1:] = -np.array([list(selector_levels(graph, n).values()) for n in numbers]).T
    differences = (now[:, 1:] ^ now[:, :1] for now in graph.run(stimulus, ties))
    return reduce(np.bitwise_or, differences).T != 0


class _Yosys:
    """ABC's limits are in time on the wall, so they are stretched by how busy the machine is."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._slowdown = 1.0

    def graph_of(self, verilog: str) -> Graph:
        with scratch_folder() as folder:
            (folder / "core.v").write_text(verilog)
            self._run(_TO_GRAPH, folder, "making gates")
            return Graph.parse((folder / "core.aag").read_text())

    def model_check(
        self, miters: Mapping[int, Graph], engine: str, seconds: int
    ) -> dict[int, list[str]]:
        """The words of ABC's status: its verdict first, and any counterexample's inputs last."""
        if not miters:
            return {}
        with scratch_folder() as folder:
            script = ["write_blif gate.blif"]
            engine += f" -T {round(seconds * self._slowdown)}"
            for number, miter in miters.items():
                (folder / f"{number}.aig").write_bytes(miter.to_aiger())
                script.append(
                    f"read_aiger {number}.aig; scleanup; {engine}; write_status {number}.log"
                )
            (folder / "check.abc").write_text("\n".join([*script, "read_blif gate.blif\n"]))
            (folder / "gate.v").write_text(_GATE)
            self._run("read_verilog gate.v; techmap; abc -script check.abc", folder, "proving")
            return {number: (folder / f"{number}.log").read_text().split() for number in miters}

    def _run(self, script: str, folder: Path, task: str) -> None:
        (folder / "run.ys").write_text(script)
        before = os.times()
        run_tool("yosys", ["-q", "run.ys"], folder, task=task, progress=self._progress)
        after = os.times()
        used = sum(after[2:4]) - sum(before[2:4])
        self._slowdown = min(max((after.elapsed - before.elapsed) / max(used, 0.1), 1), 10)
