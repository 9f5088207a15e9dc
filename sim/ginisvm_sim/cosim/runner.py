"""Running jobs on compiled cores, side by side."""

import re
from collections.abc import Sequence
from pathlib import Path

from joblib import cpu_count

from ginisvm.support.errors import InputError
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.toolchain.processes import run_all

from ..simulators import Compiled, check_bench, compile_design
from .job import JOB_FILE, PROGRESS_FILE, RECORD_FILE, Job, Record


def check_verilog(verilog: str, core: Core) -> frozenset[str]:
    """Refuse a user's file that the bench could not read as `core`.

    Returns the probes after the scores that it lacks, as an earlier release's core may.
    """
    stages = list(core.probes)
    absent = {s for s in stages[stages.index("scores") + 1 :] if f" probe_{s};" not in verilog}
    body = top_module(verilog)["body"]
    wires = {"i__payload": core.i, "o__payload": core.o}
    wires |= {f"probe_{stage}": core.probes[stage] for stage in stages if stage not in absent}
    for name, stream in wires.items():
        bits = stream.p.shape().size
        if f"[{bits - 1}:0] {name};" not in body:
            raise InputError(
                f"that Verilog is not this model's core with this folding: it has no {name} of "
                f"{bits} bits"
            )
    return frozenset(absent)


def compile_core(
    verilog: str, folder: Path, *, simulator: str, waves: bool = False, progress: Progress = silent
) -> Compiled:
    sources, top = {"core.v": verilog}, top_module(verilog)["name"]
    return compile_design(sources, top, folder, simulator=simulator, waves=waves, progress=progress)


def top_module(verilog: str) -> re.Match[str]:
    """The one module whose name is not escaped: inner ones are named `top.inner`."""
    top = re.search(r"^module (?P<name>\w+)\s*\((?P<body>.*?)\bendmodule", verilog, re.M | re.S)
    if top is None:
        raise InputError("that Verilog holds no core")
    return top


def run_jobs(
    jobs: Sequence[tuple[Compiled, Job]], folder: Path, *, progress: Progress = silent
) -> list[Record]:
    """Job n runs in the sub-folder n of `folder`."""
    commands = []
    for number, (compiled, job) in enumerate(jobs):
        command = compiled.bench(f"{__package__}.bench", folder / str(number), timeout=job.timeout)
        job.write(command.folder / JOB_FILE)
        (command.folder / PROGRESS_FILE).write_text("")
        commands.append(command)

    total = sum(job.stop_after for _, job in jobs)

    def report() -> None:
        done = sum((command.folder / PROGRESS_FILE).stat().st_size for command in commands)
        progress("simulating", min(done, total), total)

    # The longest go first, so that no worker is left with one at the end.
    longest = sorted(range(len(jobs)), key=lambda number: -jobs[number][1].stop_after)
    run_all([commands[number] for number in longest], workers=cpu_count(), tick=report)
    for command in commands:
        check_bench(command)
    return [Record.read(command.folder / RECORD_FILE) for command in commands]
