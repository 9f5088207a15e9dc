"""One run of the bench: a core, what it is sent, and what it must answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from typing import Self

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.noise import Damaged
from ginisvm.support.arrays import Ints, Marks
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.host.images import Image, memory_images

from .job import Change, Job
from .traffic import Traffic

NO_ROW = -1
"""In `Case.rows`, a sample that is none of the user's."""

_TURNS = (1, 0, 0, 1, 0, 1, 1)  # of a rival. Any shift by under seven cycles changes four of them.


@dataclass(frozen=True, eq=False)
class Rewrite:
    """From `sample` on, which must begin a sequence, the core holds the words of `machine`.

    A register that has a word in `rivals` is written in every cycle, with that or with its
    own. Each sample must then be answered wholly with the one or with the other.
    """

    sample: int
    machine: FixedMachine
    rivals: Mapping[str, int] = field(default_factory=dict)

    def machines(self) -> Iterator[FixedMachine]:
        """All that may answer a sample."""
        yield self.machine
        for count in range(1, len(self.rivals) + 1):
            for words in combinations(self.rivals.items(), count):
                yield self.machine.with_registers(**dict(words))


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """`damaged.machine`, and that of each rewrite, has the shape of `core.fixed`."""

    kind: str
    level: float
    core: Core
    damaged: Damaged
    rows: Ints  # which of the user's rows the samples are
    ends: Marks  # each sample's `user`
    seed: int
    traffic: Traffic = field(default_factory=Traffic)
    lengths: Ints | None = None  # of the frames, if any is cut short or runs on
    rewrites: tuple[Rewrite, ...] = ()
    every_probe: bool = False  # also those that carry a value for each vector
    absent_probes: frozenset[str] = frozenset()  # from the Verilog of an earlier release

    @property
    def name(self) -> str:
        return self.kind if self.kind == "clean" or self.aimed else f"{self.kind}={self.level:g}"

    @property
    def aimed(self) -> bool:
        return self.kind.startswith("aimed-")

    @property
    def on_noise_build(self) -> bool:
        return "impulses" in self.core.signature.members

    @property
    def delayed(self) -> Marks:
        """The samples that something holds up, so that their timing cannot be predicted."""
        delayed, traffic = self.bad_frames, self.traffic
        delayed[[rewrite.sample for rewrite in self.rewrites if rewrite.sample]] = True
        if traffic.input_gaps is not None:
            delayed |= (
                np.add.reduceat(
                    traffic.input_gaps, self.frame_lengths.cumsum() - self.frame_lengths
                )
                > 0
            )
        if traffic.output_gaps is not None:
            delayed |= traffic.output_gaps.any(axis=1)
        return delayed

    @property
    def frame_lengths(self) -> Ints:
        whole = np.full(len(self.rows), self.core.fixed.n_inputs)
        return whole if self.lengths is None else self.lengths

    @property
    def bad_frames(self) -> Marks:
        return self.frame_lengths != self.core.fixed.n_inputs

    @property
    def probes(self) -> list[str]:
        """The stages that are compared, beside the output."""
        stages = [stage for stage in self.core.probes if stage not in self.absent_probes]
        return stages if self.every_probe else stages[stages.index("scores") :]

    def expected(self, resets: Sequence[int] = ()) -> dict[str, Ints]:
        """`resets` are the samples before which a reset came. Each ends a sequence."""
        return self.allowed(resets)[0]

    def allowed(self, resets: Sequence[int] = ()) -> list[dict[str, Ints]]:
        """`expected`, and then what each choice of rivals gives. A bad frame's stages are zero."""
        ends = self.ends | np.isin(np.arange(len(self.ends)) + 1, resets)
        spans = [
            [self._stages(machine, span, ends) for machine in rewrite.machines()]
            for rewrite, span in self._spans()
        ]
        return [
            {
                stage: np.concatenate([each[choice % len(each)][stage] for each in spans])
                for stage in spans[0][0]
            }
            for choice in range(max(map(len, spans)))
        ]

    def window(self, start: int, stop: int) -> Self:
        """The case of those samples alone."""
        kept, impulses = slice(start, stop), self.damaged.impulses
        first, *later = (
            replace(rewrite, sample=max(span.start - start, 0))
            for rewrite, span in self._spans()
            if span.start < stop and span.stop > start
        )
        return replace(
            self,
            damaged=Damaged(
                first.machine,
                self.damaged.codes[kept],
                None if impulses is None else impulses[kept],
            ),
            rows=self.rows[kept],
            ends=self.ends[kept],
            traffic=self.traffic.window(self.frame_lengths, start, stop),
            lengths=None if self.lengths is None else self.lengths[kept],
            rewrites=(first, *later) if first.rivals else tuple(later),
        )

    def job(self, *, stop_after: int | None = None) -> Job:
        core, traffic, impulses = self.core, self.traffic, self.damaged.impulses
        lengths, changes = self.frame_lengths, self.changes()
        waits = [gaps for gaps in (traffic.input_gaps, traffic.output_gaps) if gaps is not None]
        busy = core.latency + lengths.max() + core.cycles_per_sample
        stalled = sum(2 * gaps.max() + 8 * gaps.mean() * busy for gaps in waits)
        writing = max((sum(map(len, change.writes.values())) for change in changes), default=0)
        score_mask = (1 << core.fixed.score_bits) - 1
        return Job(
            frames=_split(self._payloads(), lengths),
            n_values=core.n_values,
            latency=core.latency,
            patience=int(8 * busy + stalled + writing),
            probes=self.probes,
            stop_after=stop_after or len(self.rows),
            ports=[f"set_{name}" for name in core.fixed.registers] + ["write"] * self._writable,
            changes=changes,
            impulses=[] if impulses is None else (impulses.ravel() & score_mask).tolist(),
            input_gaps=[] if traffic.input_gaps is None else _split(traffic.input_gaps, lengths),
            output_gaps=[] if traffic.output_gaps is None else traffic.output_gaps.tolist(),
            resets=list(traffic.resets),
        )

    def changes(self) -> list[Change]:
        """What takes the core from the words that it was built with to each span's."""
        changes, before = [], Rewrite(0, self.core.fixed)
        held = memory_images(before.machine, self.core.schedule)
        for rewrite, _ in self._spans():
            wanted = memory_images(rewrite.machine, self.core.schedule)
            change = self._memory_change(rewrite.sample, held, wanted)
            registers, earlier = rewrite.machine.registers, before.machine.registers
            for name, register in registers.items():
                if register.word != earlier[name].word or name in before.rivals:
                    change.writes[f"set_{name}"] = [register.word]
            changes.append(change)
            if rewrite.rivals:
                turns = {
                    f"set_{name}": [rival if turn else registers[name].word for turn in _TURNS]
                    for name, rival in rewrite.rivals.items()
                }
                changes.append(Change(rewrite.sample, writes=turns, repeat=True))
            before, held = rewrite, wanted
        return [change for change in changes if change.pokes or change.writes]

    @property
    def _writable(self) -> bool:
        return "write" in self.core.signature.members

    def _memory_change(
        self, sample: int, held: Mapping[str, Image], wanted: Mapping[str, Image]
    ) -> Change:
        """Without a `write` port, the words go straight into the simulated memories."""
        change = Change(sample)
        for number, (name, image) in enumerate(wanted.items()):
            for row, (word, old) in enumerate(zip(image.rows, held[name].rows, strict=True)):
                if word != old and self._writable:
                    fields = {"memory": number, "row": row, "data": word}
                    payload = self.core.write.p.shape().const(fields).as_bits()
                    change.writes.setdefault("write", []).append(payload)
                elif word != old:
                    change.pokes.setdefault(name, []).append((row, word))
        return change

    def _spans(self) -> list[tuple[Rewrite, slice]]:
        rewrites = [Rewrite(0, self.damaged.machine), *self.rewrites]
        edges = pairwise([*(rewrite.sample for rewrite in rewrites), len(self.rows)])
        spans = zip(rewrites, edges, strict=True)
        return [(rewrite, slice(start, stop)) for rewrite, (start, stop) in spans if start < stop]

    def _stages(self, machine: FixedMachine, span: slice, ends: Marks) -> dict[str, Ints]:
        """A bad frame adds nothing to its sequence, but may end it."""
        good = np.flatnonzero(~self.bad_frames[span])
        sent = good if len(good) else np.arange(1)  # a span of bad frames still has shapes
        codes, impulses = self.damaged.codes[span][sent], self.damaged.impulses
        impulses = None if impulses is None else impulses[span][sent]
        last = np.logical_or.reduceat(ends[span], sent)
        stages = (machine.trace if self.every_probe else machine.respond)(codes, impulses, last)
        if self.kind == "dry-impulses":  # the claim is that they change nothing
            clean = machine.respond(codes, ends=last)
            stages["values"] = clean["values"]
            if machine.thresholds is None:  # which judge leads, and so see dry scores too
                stages["labels"] = clean["labels"]
        for name, values in stages.items():
            stages[name] = np.zeros((span.stop - span.start, *values.shape[1:]), np.int64)
            stages[name][good] = values[: len(good)]
        return stages

    def _payloads(self) -> Ints:
        """What `i` carries, in one row. A frame that runs on repeats its words."""
        layout, lengths, codes = self.core.i.p.shape(), self.frame_lengths, self.damaged.codes
        stops = lengths.cumsum()
        positions = np.arange(stops[-1]) - np.repeat(stops - lengths, lengths)
        words = codes[np.repeat(np.arange(len(codes)), lengths), positions % codes.shape[1]]
        payloads = (words & (1 << layout["word"].width) - 1) << layout["word"].offset
        payloads[stops - 1] |= 1 << layout["last"].offset | self.ends << layout["user"].offset
        return payloads


def _split(values: Ints, lengths: Ints) -> list[list[int]]:
    flat = values.tolist()
    return [flat[start:stop] for start, stop in pairwise([0, *lengths.cumsum().tolist()])]
