"""Playing jobs on compiled benches. The blocks here are in the order that `bench.cpp` has them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from ginisvm_rtl.toolchain.processes import Command, run_all

from ..cosim.job import Change, Job, Record
from .build import Bench

COVERAGE_FILE = "coverage.dat"
_LIMB = np.dtype("<u8")

_Blocks = Iterator[Iterable[int]]


def play(
    jobs: Sequence[tuple[Bench, Job]], folder: Path, *, tick: Callable[[], None] = lambda: None
) -> list[Record]:
    """As the cocotb bench would, but for `Record.covers`. Job n runs in the sub-folder n."""
    commands = []
    for number, (bench, job) in enumerate(jobs):
        place = folder / str(number)
        place.mkdir(parents=True, exist_ok=True)
        _write_blocks(place / "job.bin", _job_blocks(bench, job))
        arguments = [str(bench.program), *[COVERAGE_FILE] * bench.coverage]
        commands.append(Command(arguments, place, "bench.log", timeout=job.timeout))
    run_all(commands, workers=cpu_count(), tick=tick)
    return [
        _record(bench, job, _read_blocks(command.folder / "record.bin"))
        for (bench, job), command in zip(jobs, commands, strict=True)
    ]


def _job_blocks(bench: Bench, job: Job) -> _Blocks:
    def wire(name: str) -> _Blocks:
        scope = "TOP" if name in bench.inputs else bench.top
        yield from (f"TOP.{scope}.{name}".encode(), [bench.widths[name]])

    def port(name: str) -> _Blocks:
        return chain(wire(f"{name}__valid"), wire(f"{name}__payload"))

    def tie(name: str) -> _Blocks:
        return chain(wire(name), [_limbs([bench.ties.get(name, 0)], bench.widths[name])])

    def probe(stage: str) -> _Blocks:
        return chain(wire(f"probe_{stage}_valid"), wire(f"probe_{stage}"))

    def injector(impulses: list[int]) -> _Blocks:
        return chain(wire("impulses__ready"), wire("impulses__payload"), [impulses])

    def poke(memory: str, words: list[tuple[int, int]]) -> _Blocks:
        bits = bench.row_widths[memory]
        yield from (f"TOP.{bench.top}.{memory}_memory.rows".encode(), [bits])
        yield from ([row for row, _ in words], _limbs([word for _, word in words], bits))

    def write(name: str, payloads: list[int]) -> _Blocks:
        return chain(port(name), [_limbs(payloads, bench.widths[f"{name}__payload"])])

    def change(made: Change) -> _Blocks:
        yield from ([made.before], [made.repeat])
        yield from _each(poke(*item) for item in made.pokes.items())
        yield from _each(write(*item) for item in made.writes.items() if item[1])

    yield from ([job.n_values], [job.latency], [job.patience], [job.stop_after])
    yield from chain(*map(wire, ("clk", "rst", "i__ready", "o__ready")), port("i"), port("o"))
    yield from _each(map(tie, bench.inputs))
    yield np.cumsum([0, *map(len, job.frames)])
    for nested in (job.frames, job.input_gaps, job.output_gaps):
        yield chain.from_iterable(nested)
    yield chain.from_iterable(job.resets)
    yield from _each(map(probe, job.probes))
    yield from _each([injector(job.impulses)] if job.impulses else [])
    yield from _each(map(change, job.changes))


def _record(bench: Bench, job: Job, blocks: Iterator[np.ndarray]) -> Record:
    answers = _joined(next(blocks), bench.widths["o__payload"]).reshape(-1, job.n_values)
    answer_cycles, first_input, resets, stalled, fault = (next(blocks).tolist() for _ in range(5))
    probes = {}
    for stage in job.probes:
        bits = bench.widths[f"probe_{stage}"]
        payloads, ends = _joined(next(blocks), bits).tolist(), next(blocks) // _limb_count(bits)
        probes[stage] = [payloads[start:stop] for start, stop in pairwise([0, *ends.tolist()])]
    return Record(
        answers=answers.tolist(),
        answer_cycles=answer_cycles,
        first_input_cycle=next(iter(first_input), None),
        probes=probes,
        stalled_inputs=stalled[0],
        stalled_outputs=stalled[1],
        resets=resets,
        fault=bytes(fault).decode() or None,
    )


def _each(items: Iterable[_Blocks]) -> _Blocks:
    listed = list(items)
    return chain([[len(listed)]], *listed)


def _limb_count(bits: int) -> int:
    return -(-bits // 64)


def _limbs(values: Iterable[int], bits: int) -> np.ndarray:
    size = _limb_count(bits) * _LIMB.itemsize
    return np.frombuffer(b"".join(value.to_bytes(size, "little") for value in values), _LIMB)


def _joined(limbs: np.ndarray, bits: int) -> Any:
    count = _limb_count(bits)
    if count == 1:
        return limbs
    return sum(limbs[index::count].astype(object) << 64 * index for index in range(count))


def _write_blocks(path: Path, blocks: _Blocks) -> None:
    with path.open("wb") as file:
        for block in blocks:
            numbers = np.fromiter(block, _LIMB)
            file.write(len(numbers).to_bytes(_LIMB.itemsize, "little") + numbers.tobytes())


def _read_blocks(path: Path) -> Iterator[np.ndarray]:
    numbers = np.fromfile(path, _LIMB)
    while len(numbers):
        stop = int(numbers[0]) + 1
        yield numbers[1:stop]
        numbers = numbers[stop:]
