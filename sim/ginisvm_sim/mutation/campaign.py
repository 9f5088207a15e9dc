"""Running the default co-simulation on the mutants of one core, and sorting the survivors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from ginisvm.fixed.noise import GUARD_BITS
from ginisvm.support.errors import CheckError
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.toolchain.processes import scratch_folder
from ginisvm_rtl.verilog import core_verilog

from ..compiled.build import Bench, build_bench
from ..compiled.playing import play
from ..cosim.case import Case
from ..cosim.plan import default_cases
from ..cosim.scoreboard import judge
from ..soak.batches import Batches
from .equivalence import decide
from .mutants import SELECTOR, Mutant, with_selector

_SOAK_SAMPLES = 20_000


class Fate(StrEnum):
    CAUGHT = "caught"
    EQUIVALENT = "proved equivalent"
    HOLE = "hole"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Finding:
    mutant: Mutant
    fate: Fate
    reason: str


def try_mutants(
    core: Core,
    X: Any,
    mutants: Sequence[Mutant],
    *,
    verilog: str | None = None,
    cases: Sequence[Case] | None = None,
    rounds: int = 1,
    progress: Progress = silent,
) -> list[Finding]:
    """A mutant is caught if a case of `ginisvm sim` on rows `X` fails, and in no other way.

    The compiled bench plays those `cases` in the same cycles as cocotb. A mutant takes the place
    of the exported `verilog`, so the cases of the noise build cannot catch it. The prover has
    `rounds` at each survivor, each longer than the last.
    """
    selecting = with_selector(verilog or core_verilog(core, progress=progress), mutants)
    bench, numbers = build_bench(selecting, progress=progress), range(1, len(mutants) + 1)
    caught = _failures(bench, default_cases(core, X) if cases is None else cases, numbers)
    survivors = [number for number in numbers if number not in caught]
    equivalent = decide(core, selecting, bench, survivors, rounds=rounds, progress=progress)
    soak = Batches(
        core, core.fixed.encode(X), _SOAK_SAMPLES, noise=None, guard_bits=GUARD_BITS, seed=0
    )
    soaked = _failures(bench, soak, [number for number in survivors if not equivalent[number]])

    def fate(number: int) -> tuple[Fate, str]:
        if number in caught:
            return Fate.CAUGHT, caught[number]
        if equivalent[number]:
            return Fate.EQUIVALENT, "no input can make its ports differ"
        if number in soaked:
            return Fate.HOLE, f"a soak catches it under {soaked[number]}"
        missed = f"a soak of {_SOAK_SAMPLES:,} samples misses it too"
        if equivalent[number] is None:
            return Fate.UNDECIDED, f"the prover reached its limits, and {missed}"
        return Fate.HOLE, f"some inputs make its ports differ, but {missed}"

    return [Finding(mutant, *fate(number)) for number, mutant in zip(numbers, mutants, strict=True)]


def _failures(bench: Bench, cases: Iterable[Case], numbers: Sequence[int]) -> dict[int, str]:
    """The first failure of each mutant that has one."""
    failures: dict[int, str] = {}
    for case in cases:
        if not (alive := [number for number in numbers if number not in failures]):
            break
        if case.on_noise_build:
            continue
        job = case.job()
        with scratch_folder() as work:
            benches = [replace(bench, ties={SELECTOR: number}) for number in (0, *alive)]
            sound, *records = play([(each, job) for each in benches], work)
        if problem := judge(case, sound).problem:
            raise CheckError(f"the core fails without any mutant: {case.name}: {problem}")
        for number, record in zip(alive, records, strict=True):
            if record != sound and (problem := judge(case, record).problem):
                failures[number] = f"{case.name}: {problem}"
    return failures
