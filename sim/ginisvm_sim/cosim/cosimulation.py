# amaranth: UnusedElaboratable=no
"""The generated Verilog against the fixed-point model, bit for bit, and against float."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ginisvm.decoders.sequences import Sequences
from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.noise import GUARD_BITS
from ginisvm.importers.models import as_machine
from ginisvm.machine import KernelMachine
from ginisvm.quantization.fidelity import Reference, integrating_like
from ginisvm.support.arrays import take_rows
from ginisvm.support.checks import check_range
from ginisvm.support.errors import InputError
from ginisvm.support.files import PathLike
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.folding import Folding
from ginisvm_rtl.toolchain.processes import scratch_folder
from ginisvm_rtl.verilog import core_verilog

from ..simulators import check_simulator
from .case import Case
from .coverage import CoverPlan
from .plan import default_cases
from .replay import explain, save_case
from .report import AimedReport, RunReport, SimReport, SimulationFailed
from .runner import check_verilog, compile_core, run_jobs
from .scoreboard import Comparison, judge, measured_timing


def cosimulate(
    fixed: FixedMachine,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    reference: Any = None,
    folding: Folding | None = None,
    noise: str | Sequence[str] | None = None,
    samples: int = 100,
    noise_samples: int | None = 20,
    aimed_samples: int | None = None,
    min_agreement: float | None = None,
    guard_bits: int = GUARD_BITS,
    seed: int = 0,
    simulator: str = "icarus",
    verilog: str | None = None,
    out: PathLike | None = None,
    progress: Progress = silent,
) -> SimReport:
    """Send `samples` rows of `X` through the core, and `noise_samples` under each `noise`.

    `noise` lists texts such as "mismatch=1"; None is every kind at a usual level. `reference`,
    the float model, and `y` add agreement and accuracy to the report. `verilog` is the text of an
    exported core, to simulate in place of a fresh one.

    About `aimed_samples` more are searched for, to reach the core's cover points; 0 is none. They
    count in no agreement or accuracy. None is 100 to 300 of them, or 8 to 20 `noise_samples`, as
    the core's speed allows.

    For a model that integrates, `groups` names each row's sequence. Sequences are sent whole, but
    for the last of a run, and agreement and accuracy count their decisions.

    Raises `CheckError`, with the report as `.report`, on a difference in any bit, an X, a hang,
    timing other than predicted, or clean agreement under `min_agreement`. The first failed case
    is left in a folder under `out` for `ginisvm sim --replay`.
    """
    product = Core(fixed, folding=folding)
    machine = None if reference is None else as_machine(reference)
    n_rows = len(fixed.encode(X))
    _check_request(n_rows, y, samples, noise_samples, min_agreement, machine)
    if machine is not None:
        _check_reference(fixed, machine)
    if aimed_samples is not None:
        check_range("`aimed_samples`", aimed_samples, 0, 100_000)
    absent = frozenset[str]() if verilog is None else check_verilog(verilog, product)
    check_simulator(simulator)
    check_range("the seed", seed, 0, 2**32 - 1)

    progress("choosing the samples", 0, 0)
    cases = default_cases(
        product,
        X,
        groups=groups,
        noise=noise,
        samples=samples,
        noise_samples=noise_samples,
        aimed_samples=aimed_samples,
        guard_bits=guard_bits,
        seed=seed,
    )
    cases = [replace(case, absent_probes=absent) for case in cases]
    progress("choosing the samples", 1, 1)
    if y is not None:
        Sequences.of(groups, n_rows).labels(y, fixed.integration)  # refuses one of two labels
    if fixed.integration and groups is None:
        y = None  # the rows will be joined at random, into sequences that have no label
    if machine is not None:
        machine = integrating_like(fixed, machine)

    with scratch_folder() as work:
        sources = _sources(cases, verilog, progress)
        builds = {
            core: compile_core(text, work / f"build-{n}", simulator=simulator, progress=progress)
            for n, (core, text) in enumerate(sources.items())
        }
        points = CoverPlan(product, sources[product]) if cases[-1].aimed else None
        jobs = [
            replace(case.job(), covers=points.watched(case) if points and case.aimed else {})
            for case in cases
        ]
        pairs = [(builds[case.core], job) for case, job in zip(cases, jobs, strict=True)]
        records = run_jobs(pairs, work, progress=progress)
        comparisons = list(map(judge, cases, records))
        failed = [pair for pair in zip(cases, comparisons, strict=True) if pair[1].problem]
        failures = [f"{case.name}: {comparison.problem}" for case, comparison in failed]
        for case, comparison in failed[:1]:
            command = save_case(case, sources[case.core], simulator, out)
            finding = explain(case, comparison, builds[case.core], work)
            failures[0] = f"{finding}. Replay it with a waveform: {command}"

    results = list(zip(cases, comparisons, strict=True))
    clean, *runs = (
        _measure(case, found, X, y, machine) for case, found in results if not case.aimed
    )
    coverage = points.measure(records) if points and not failures else None
    if min_agreement is not None and (clean.agreement or 0) < min_agreement:
        failures.append(
            f"the hardware agrees with float on {clean.agreement or 0:.2%} of {clean.samples} "
            f"clean samples, under the {min_agreement:.2%} required: give the model more bits"
        )
    latency, cycles = measured_timing(records[0])
    lanes = product.schedule.lanes
    report = SimReport(
        simulator=simulator,
        samples=clean.samples,
        mismatches=sum(comparison.mismatches for comparison in comparisons),
        agreement=clean.agreement,
        probability_error=clean.probability_error,
        accuracy=clean.accuracy,
        noise=tuple(runs),
        aimed=tuple(
            AimedReport(kind=case.kind, samples=found.samples, mismatches=found.mismatches)
            for case, found in results
            if case.aimed
        ),
        coverage=coverage,
        lanes=lanes,
        latency=latency,
        cycles_per_sample=cycles,
        lane_utilization=cycles and fixed.vectors.size / (lanes * cycles),
        failures=tuple(failures),
    )
    if failures:
        raise SimulationFailed(report)
    return report


def _check_request(
    n_rows: int,
    y: Any,
    samples: int,
    noise_samples: int | None,
    min_agreement: float | None,
    reference: KernelMachine | None,
) -> None:
    if 0 in (n_rows, samples, noise_samples):
        raise InputError("a simulation of no samples would check nothing")
    check_range("samples", samples, 1, 10**9)
    if noise_samples is not None:
        check_range("noise_samples", noise_samples, 1, 10**9)
    if y is not None and len(y) != n_rows:
        raise InputError(f"there are {n_rows} rows and {len(y)} labels")
    if min_agreement is not None and not 0 <= min_agreement <= 1:
        raise InputError(f"the least agreement is a share from 0 to 1, not {min_agreement:g}")
    if min_agreement is not None and reference is None:
        raise InputError("a least agreement needs the float model to agree with")


def _check_reference(fixed: FixedMachine, reference: KernelMachine) -> None:
    same_rows = reference.inputs.n_columns == fixed.inputs.n_columns
    if not (same_rows and np.array_equal(reference.classes, fixed.classes)):
        raise InputError("the float model has other features or classes than the quantized one")


def _sources(cases: list[Case], product_verilog: str | None, progress: Progress) -> dict[Core, str]:
    cores = list(dict.fromkeys(case.core for case in cases))
    sources = {cores[0]: product_verilog} if product_verilog is not None else {}
    for core in cores[len(sources) :]:
        sources[core] = core_verilog(core, progress=progress)
    return sources


def _measure(
    case: Case, comparison: Comparison, X: Any, y: Any, reference: KernelMachine | None
) -> RunReport:
    fixed, rows = case.damaged.machine, case.rows[: comparison.samples]
    ends = case.ends[: len(rows)] | (fixed.integration is None)
    fidelity = accuracy = None
    if ends.any() and reference is not None:
        fidelity = Reference.of(reference, take_rows(X, rows), ends).compare(
            fixed, comparison.observed
        )
    if ends.any() and y is not None and len(fixed.classes):
        # Broken hardware may name a class that does not exist.
        named = fixed.outcomes.take(comparison.observed["labels"], mode="clip")
        decided = ends | bool(fixed.integration and fixed.integration.per_frame)
        accuracy = float(np.mean((named == np.asarray(y)[rows])[decided]))
    return RunReport(
        kind=case.kind,
        level=case.level,
        samples=comparison.samples,
        mismatches=comparison.mismatches,
        agreement=fidelity.agreement if fidelity else None,
        probability_error=fidelity.probability_error if fidelity else None,
        accuracy=accuracy,
    )
