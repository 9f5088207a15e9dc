"""Comparing what a bench recorded with the fixed-point model, bit for bit."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
from amaranth import Shape
from amaranth.lib import data

from ginisvm.support.arrays import Ints, Marks
from ginisvm_rtl.datapath.core import Core

from .case import Case
from .job import Record

_STAGE_OF_FIELD = {"label": "labels", "value": "values"}  # any other has its stage's name
ANSWER_FLAGS = ("last", "user", "bad_frame")  # all that a bad frame's answer must have right
_NOT_SENT = np.iinfo(np.int64).min  # a value that no stage has


@dataclass(frozen=True)
class Comparison:
    observed: dict[str, Ints]  # the hardware's probes, and the fields of its output
    mismatches: int  # samples that were answered wrongly, or not at all
    first_bad_sample: int | None
    problem: str | None

    @property
    def samples(self) -> int:
        return len(self.observed["labels"])


def judge(case: Case, record: Record) -> Comparison:
    count, allowed = len(record.answers), _allowed(case, record)
    observed = _probed(case, record, count, allowed[0]) | unpack(case.core, record)
    wrong = np.ones(len(case.rows), dtype=bool)
    for wanted in allowed:
        differences = _differences(case, observed, wanted).values()
        wrong[:count] &= np.any([differs.any(axis=1) for differs in differences], axis=0)

    first_bad = int(wrong.argmax()) if wrong.any() else None
    if first_bad is not None and first_bad < count:
        problem: str | None = "the hardware differs from the fixed-point model"
    elif record.fault or first_bad is not None:
        problem = record.fault or f"only {count} of {len(case.rows)} samples were answered"
    else:
        problem = _timing_problem(case, record)
    observed["labels"] = observed["labels"][:, 0]
    return Comparison(observed, int(wrong.sum()), first_bad, problem)


def first_difference(case: Case, record: Record, sample: int) -> str | None:
    """The earliest stage of `sample` that is wrong, among those that it has reached."""
    allowed = _allowed(case, record)
    probed = _probed(case, record, sample + 1, allowed[0])
    observed = {s: values for s, values in probed.items() if len(record.probes[s]) > sample}
    if len(record.answers) > sample:
        observed |= unpack(case.core, record)

    def wrong_values(wanted: dict[str, Ints]) -> list[tuple[str, int]]:
        differences = _differences(case, observed, wanted).items()
        return [(s, index) for s, differs in differences for index in differs[sample].nonzero()[0]]

    nearest = min(allowed, key=lambda wanted: len(wrong_values(wanted)))
    for stage, index in wrong_values(nearest)[:1]:
        return (
            f"the first stage that differs is {stage}: {stage}[{index}] is "
            f"{observed[stage][sample, index]} in the hardware and "
            f"{nearest[stage][sample, index]} in the model"
        )
    return None


def unpack(core: Core, record: Record) -> dict[str, Ints]:
    """Each field of the core's output, with shape (answers, n_values)."""
    layout = core.o.p.shape()
    payloads = _array(record.answers, layout).reshape(-1, core.n_values)
    return {_STAGE_OF_FIELD.get(name, name): _field(payloads, field) for name, field in layout}


def measured_timing(record: Record) -> tuple[int | None, float | None]:
    """The first sample's latency, and the mean cycles from one answer to the next."""
    cycles, began = record.answer_cycles, record.first_input_cycle
    latency = cycles[0] - began if cycles and began is not None else None
    return latency, float(np.diff(cycles).mean()) if len(cycles) > 1 else None


def _timing_problem(case: Case, record: Record) -> str | None:
    """From the start and from each reset, up to the first sample that something holds up."""
    core, answers, delayed = case.core, np.array(record.answer_cycles), case.delayed
    starts = [record.first_input_cycle or 0]  # the cycles of each stretch's first transfer
    for awaited, cycles in case.traffic.resets[: len(record.resets)]:
        starts.append(max(starts[-1] - 1, answers[awaited - 1] if awaited else 0) + cycles + 2)
    # A source that pauses before its very first word hides when the first reset came.
    stretches = zip(starts, pairwise([0, *record.resets, len(answers)]), strict=True)
    for start, (first, stop) in islice(
        stretches, 1 if case.traffic.input_gaps is not None else None
    ):
        steady = answers[first:stop][~np.logical_or.accumulate(delayed[first:stop])]
        after = " after a reset" if start != starts[0] else ""
        for latency in steady[:1] - start:
            if latency != core.latency:
                return f"the latency{after} is {latency} cycles, not the predicted {core.latency}"
        intervals, period = np.diff(steady), core.cycles_per_sample
        for interval in intervals[intervals != period][:1]:
            return f"a sample{after} took {interval} cycles, not the predicted {period}"
    return None


def _allowed(case: Case, record: Record) -> list[dict[str, Ints]]:
    """Each stage with shape (n, width). What the output carries is there for each transfer."""
    count, n_values = len(case.rows), case.core.n_values
    last = np.tile(np.arange(n_values) == n_values - 1, (count, 1))
    flags = {"last": last, "user": case.ends, "bad_frame": case.bad_frames}
    sent = {_STAGE_OF_FIELD.get(name, name) for name, _ in case.core.o.p.shape()}

    def shaped(name: str, values: np.ndarray) -> Ints:
        values = values.reshape(count, -1).astype(np.int64, copy=False)
        return np.broadcast_to(values, last.shape) if name in sent else values

    allowed = (stages | flags for stages in case.allowed(record.resets))
    return [{name: shaped(name, values) for name, values in each.items()} for each in allowed]


def _differences(
    case: Case, observed: dict[str, Ints], wanted: dict[str, Ints]
) -> dict[str, Marks]:
    good, differences = ~case.bad_frames[:, None], {}
    for name, values in observed.items():
        counts = True if name in ANSWER_FLAGS else good[: len(values)]
        differences[name] = (values != wanted[name][: len(values)]) & counts
    return differences


def _probed(case: Case, record: Record, count: int, wanted: dict[str, Ints]) -> dict[str, Ints]:
    """The first `count` samples on each of the case's probes, in the shapes of `wanted`."""
    probes = case.core.probes
    return {
        stage: _values(record.probes[stage], probes[stage].p.shape(), count, wanted[stage].shape[1])
        for stage in case.probes
    }


def _values(samples: list[list[int]], layout: data.Layout, count: int, width: int) -> Ints:
    """A transfer carries one `value`, or several `values`. Slots beyond `width` mean nothing."""
    if "values" in layout.members:
        group = layout["values"]
        fields = [data.Field(slot.shape, group.offset + slot.offset) for _, slot in group.shape]
    else:
        fields = [layout["value"]]
    transfers = -(-width // len(fields))
    whole = [row for row, sample in enumerate(samples[:count]) if len(sample) == transfers]
    payloads = _array([samples[row] for row in whole], layout).reshape(-1, transfers)
    sent = np.stack([_field(payloads, field) for field in fields], axis=-1)
    values = np.full((count, width), _NOT_SENT)
    values[whole] = sent.reshape(len(whole), transfers * len(fields))[:, :width]
    return values


def _array(payloads: Sequence[Sequence[int]], layout: data.Layout) -> np.ndarray:
    return np.array(payloads, dtype=np.int64 if layout.size < 64 else object)


def _field(payloads: np.ndarray, field: data.Field) -> Ints:
    words = (payloads >> field.offset & (1 << field.width) - 1).astype(np.int64)
    return words - (words >> field.width - 1 << field.width) * Shape.cast(field.shape).signed
