# amaranth: UnusedElaboratable=no
"""The designs, and their runs. Each leaves its Verilog and Verilator's counts in a folder.

A core gets what `ginisvm sim` sends it by default. A link gets the cocotb benches of its tests.
"""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from amaranth.lib import wiring

from ginisvm import integrate
from ginisvm.decoders.code_voting import CodeVoting, one_vs_one
from ginisvm.decoders.largest_score import LargestScore
from ginisvm.decoders.signed_score import SignedScore
from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.scaler import Scaler
from ginisvm.quantization.matching import quantize_like
from ginisvm.support.errors import CheckError
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.folding import MULTIPLIER_GROUPS, Folding
from ginisvm_rtl.host.images import memory_images
from ginisvm_rtl.host.loading import row_fields
from ginisvm_rtl.links.axi.axi_core import AxiCore
from ginisvm_rtl.links.spi.spi_core import SpiCore
from ginisvm_rtl.links.uart.uart_core import UartCore
from ginisvm_rtl.toolchain.processes import run, scratch_folder
from ginisvm_rtl.verilog import component_verilog
from ginisvm_sim.compiled.build import build_bench
from ginisvm_sim.compiled.playing import COVERAGE_FILE, play
from ginisvm_sim.cosim.case import Case, Rewrite
from ginisvm_sim.cosim.plan import default_cases
from ginisvm_sim.cosim.scoreboard import judge
from ginisvm_sim.simulators import check_bench, compile_design
from tests.models import random_fixed, random_machine, random_rows
from tests.thresholds import decoding_with, thresholded

VERILOG = "design.v"
_TOP = "top"
_DIVISOR = 10  # cycles in a bit on the serial line

Design = Callable[[Path], None]


def _core(
    make: Callable[[], FixedMachine], folding: Folding, folder: Path, **options: bool
) -> None:
    core = Core(make(), folding=folding, **options)
    rows = random_rows(core.fixed.n_inputs, 100)
    cases = [case for case in default_cases(core, rows) if case.core is core]
    if options.get("writable"):
        cases.append(_with_other_parameters(cases[0]))
    verilog = component_verilog(core, name=_TOP)
    bench = build_bench(verilog, coverage=True)
    with scratch_folder() as work:
        records = play([(bench, case.job()) for case in cases], work)
        for number, (case, record) in enumerate(zip(cases, records, strict=True)):
            if problem := judge(case, record).problem:
                raise CheckError(f"{folder.name}, {case.name}: {problem}")
            shutil.move(work / str(number) / COVERAGE_FILE, folder / f"{case.kind}.dat")
    (folder / VERILOG).write_text(verilog)


def _with_other_parameters(clean: Case) -> Case:
    """Only a writable core can be loaded with other shifts and factors."""
    fixed, rng = clean.core.fixed, np.random.default_rng(0)

    def shifted(scaler: Scaler) -> Scaler:
        return replace(scaler, shift=int(rng.integers(-scaler.operand_bits, scaler.shift + 8)))

    rewrites = []
    for sample in range(0, len(clean.rows), 2):
        factor = int(rng.integers(1 << fixed.kernel.scaler.factor_bits))
        machine = replace(
            fixed,
            kernel=replace(
                fixed.kernel, scaler=shifted(replace(fixed.kernel.scaler, factor=factor))
            ),
            decoder=replace(fixed.decoder, gain=shifted(fixed.decoder.gain)),
            intercept_shift=int(rng.integers(fixed.score_bits - fixed.intercept_bits)),
        )
        rewrites.append(Rewrite(sample, machine))
    return replace(clean, kind="parameters", rewrites=tuple(rewrites), every_probe=True)


def _link(
    link: Callable[..., wiring.Component],
    bench: str,
    runs: Sequence[str],
    folder: Path,
    *,
    n_vectors: int,
) -> None:
    """Each of `runs` chooses tests of `bench`, and starts from power-up."""
    built = random_fixed(n_vectors=n_vectors, kernel_bits=5)
    retrained = quantize_like(random_machine(n_vectors=4, seed=4), random_rows(5, 50), built)
    component = link(built, writable=True)
    sources = {VERILOG: component_verilog(component, name=_TOP)}
    row_bits = sum(row_fields(memory_images(built, component.core.schedule)).values())
    settings = {"DIVISOR": _DIVISOR, "ROW_BITS": row_bits, "LATENCY": component.core.latency}
    env = {name: str(value) for name, value in settings.items()}
    with scratch_folder() as work:
        built.save(work / "built.npz")
        retrained.save(work / "retrained.npz")
        compiled = compile_design(sources, _TOP, work, simulator="verilator", coverage=True)
        for number, tests in enumerate(runs):
            command = compiled.bench(bench, work, env=env | {"COCOTB_TEST_FILTER": tests})
            run(command)
            check_bench(command)
            shutil.move(work / COVERAGE_FILE, folder / f"{number}.dat")
    (folder / VERILOG).write_text(sources[VERILOG])


def _with_thresholds() -> FixedMachine:
    return thresholded(
        random_fixed(n_vectors=15, n_classes=4), random_rows(5, 100), positive=1, reject=0.2
    )


CORES: dict[str, Design] = {
    "rbf": partial(
        _core, partial(random_fixed, n_vectors=21, n_classes=7, input_bits=7), Folding(3)
    ),
    "polynomial-in-luts": partial(
        _core,
        partial(random_fixed, n_vectors=15, n_classes=2, kernel="poly", degree=3, rounding="even"),
        Folding(6, vectors=2, in_luts=MULTIPLIER_GROUPS),
    ),
    "sparse-voting": partial(
        _core,
        partial(decoding_with, CodeVoting(one_vs_one(4)), 4, n_vectors=21, weights_per_vector=2),
        Folding(5, direct_reads=True),
    ),
    "linear-sign": partial(
        _core,
        partial(
            decoding_with, SignedScore(), 2, 1, kernel="linear", rounding="floor", vector_bits=1
        ),
        Folding(35, vectors=7),
    ),
    "sequences": partial(
        _core,
        lambda: integrate(decoding_with(LargestScore(), 3, n_vectors=15), max_frames=8),
        Folding(2),
    ),
    "thresholds": partial(_core, _with_thresholds, Folding(3)),
    "input-stages": partial(
        _core, partial(random_fixed, n_vectors=15, n_inputs=20, used=13, raw=True), Folding(3)
    ),
    "forward": partial(_core, partial(random_fixed, n_vectors=15, forward=True), Folding(5, 1, 1)),
    "writable": partial(_core, partial(random_fixed, n_vectors=15), Folding(3), writable=True),
}

LINKS: dict[str, Design] = {
    "axi": partial(
        _link,
        partial(AxiCore, folding=Folding(10, vectors=2)),  # rows of two words
        "tests.rtl.links.axi.axi_bench,tests.rtl.links.axi.mailbox_bench",
        ["axi_bench", "interrupt|side"],
        n_vectors=5,
    ),
    "uart": partial(
        _link,
        partial(UartCore, folding=Folding(1), divisor=_DIVISOR),
        "tests.rtl.links.uart.uart_bench",
        ["answers|damaged_requests|a_flood|refusals", "cut_short", "another_uart"],
        n_vectors=140,  # so slow that the server must wait for an answer
    ),
    "spi": partial(
        _link,
        partial(SpiCore, folding=Folding(5)),
        "tests.rtl.links.spi.spi_bench",
        ["python_driver|fuzzed|new_weights"],
        n_vectors=5,
    ),
}

COUNTED_ELSEWHERE = {
    "axi": ("core",),
    "uart": ("core",),
    "spi": ("core", "inbox", "unpacker", "server", "packer", "control"),  # the UART has the same
}
"""The blocks inside each link that its benches do not aim at."""
