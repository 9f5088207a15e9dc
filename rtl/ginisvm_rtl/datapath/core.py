# amaranth: UnusedElaboratable=no
"""The whole datapath for one fixed-point model.

i → framer → input stages (scaling, projection), if any
                  ↓
    sample buffer → kernel lanes → distances → kernel function → class MACs → intercepts
         ↑               ↑             ↑              ↑               ↑            ↓
     sequencer        vectors        norms          table          weights      decoder
         ↑                                                                         ↓
         └──────────────────────── credits ─────────────────────────────────── queue → o
"""

from collections.abc import Collection
from itertools import pairwise
from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.errors import InputError

from ..families.family import Family
from ..folding import MULTIPLIER_GROUPS, Folding, Schedule
from ..lib import cells
from ..lib.cells import Cells, Ram
from ..lib.cover import cover, resetting
from ..lib.memory import Queue
from .blocks.framer import FRAME_FLAGS, Framer, input_stream
from .blocks.sample_buffer import SampleBuffer
from .blocks.scores import ScoreInjector
from .blocks.sequencer import Sequencer
from .model_store import ModelStore
from .stage import Config, Stage, score_stream
from .units import deciding_stages, every_stage, input_stages, scoring_stages

_QUEUE_LATENCY = 2


class Core(wiring.Component):
    """Computes exactly what `fixed` does, in the `sync` domain.

    Ports, all streams:

    `i`: `word`, `last`, `user`. One input word (`fixed.encode`) a transfer, `last` on a sample's
    final one.
    `o`: `value`, `label`, `last`, `user`, `bad_frame`. `n_values` transfers a sample: for
    water-filling, each class's probability, and otherwise scores or tallies of votes. `user`
    repeats the input's, and `bad_frame` says that the sample had the wrong length, so its answer
    means nothing. With `fixed.integration`, these are the sums and the decision of a sequence so
    far, and `user` ends the sequence. `label` is an index in `fixed.outcomes`.
    `set_<name>`, for each of `fixed.registers`: its new word, which outlasts a reset. That of
    `set_gain`, for water-filling, is `fixed.with_decode_margin(margin).decoder.gain.factor`.
    `write`, if `writable`: `memory`, `row`, `data`, as in `ginisvm_rtl.host.images`.
    `impulses`, with `score_injection`: one word is added to each score.
    `scores`, with `score_output`: the scores that the decoder gets.

    `latency`: cycles from a sample's first transfer in to its last transfer out, in an idle core.
    `cycles_per_sample`: with a steady input and a ready output.
    """

    def __init__(
        self,
        fixed: FixedMachine,
        *,
        folding: Folding | None = None,
        writable: bool = False,
        score_injection: bool = False,
        score_output: bool = False,
    ) -> None:
        check_design(fixed, folding)
        self.fixed = fixed
        self.folding = folding or Folding()
        self.schedule = schedule = Schedule.of(fixed, self.folding)
        self._config = config = Config(fixed, schedule, writable)
        self.store = ModelStore(config)
        injector: dict[str, type[Stage]] = {"injector": ScoreInjector} if score_injection else {}
        units = scoring_stages(fixed) | injector | deciding_stages(fixed)
        self._inputs = {name: unit(config) for name, unit in input_stages(fixed).items()}
        self._pipeline = {name: unit(config) for name, unit in units.items()}
        self._stages: dict[str, Stage] = {**self._inputs, **self._pipeline}
        self._interval = max(stage.interval for stage in self._stages.values())

        self.n_values: int = fixed.values.length
        self.cycles_per_sample: int = max(fixed.n_inputs, schedule.busy_cycles, self._interval)
        final_step = (schedule.groups - 1) * schedule.group_cycles + schedule.chunks - 1
        in_flight = final_step + sum(s.latency for s in self._stages.values()) + _QUEUE_LATENCY
        self.latency: int = fixed.n_inputs + in_flight
        self.samples_in_flight: int = in_flight // self.cycles_per_sample + 1

        answer = data.StructLayout({**self._decided.p.shape().members, **FRAME_FLAGS.members})
        members = {"i": In(input_stream(fixed.input_words)), "o": Out(stream.Signature(answer))}
        for name, register in config.registers.items():
            members[f"set_{name}"] = In(stream.Signature(register.shape(), always_ready=True))
        if writable:
            members["write"] = In(self.store.write_stream())
        for stage in self._stages.values():
            members |= {name: stage.signature.members[name] for name in stage.side_ports}
        if score_output:
            members["scores"] = Out(score_stream(fixed))
        super().__init__(members)

    @property
    def lane_utilization(self) -> float:
        """The share of lane cycles that multiply a real feature, with a steady input."""
        return self.fixed.vectors.size / (self.schedule.lanes * self.cycles_per_sample)

    @property
    def probes(self) -> dict[str, stream.Interface]:
        """The inner streams, by the stage of `FixedMachine.trace` that each carries.

        In Verilog they are the wires `probe_<stage>` and `probe_<stage>_valid`.
        """
        return {name: p for stage in self._stages.values() for name, p in stage.probes.items()}

    @staticmethod
    def resources(config: Config, family: Family) -> dict[str, Cells]:
        """By part, without the multipliers."""
        fixed, length = config.fixed, config.fixed.values.length
        front = (block.resources(config, family) for block in (Framer, SampleBuffer, Sequencer))
        parts = {"buffer": sum(front, Cells())}
        for unit in every_stage(fixed):
            parts[unit.part] = parts.get(unit.part, Cells()) + unit.resources(config, family)
        # Samples are at least as far apart as their values take, and the decoder holds a few.
        period = max(config.schedule.busy_cycles, fixed.n_inputs, 2 * length)
        in_flight = 2 + (60 + 6 * length) // period
        answers = Ram("answers", answer_bits(fixed), max(in_flight * length, 2))
        queue = Cells(gates=4 * in_flight, rams=(answers,)) + cells.counter(in_flight * length) * 3
        return parts | {"port": queue}

    @staticmethod
    def multipliers(config: Config, family: Family, in_luts: Collection[str]) -> dict[str, Cells]:
        """By group, with those of `in_luts` in logic."""
        groups = dict.fromkeys(MULTIPLIER_GROUPS, Cells())
        for unit in every_stage(config.fixed):
            if group := unit.multiplier_group:
                groups[group] += unit.multipliers(config, family, in_luts=group in in_luts)
        return groups

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.framer = framer = Framer(self.fixed.input_words)
        m.submodules.buffer = buffer = SampleBuffer(self.fixed, self.schedule)
        m.submodules.sequencer = sequencer = Sequencer(self.schedule, interval=self._interval)
        for name, stage in self._stages.items():
            m.submodules[name] = stage

        wiring.connect(m, wiring.flipped(self.i), framer.i)
        wiring.connect(m, framer.o, sequencer.i)
        words, start = framer.words, sequencer.started.valid & sequencer.started.ready
        for unit in self._inputs.values():
            wiring.connect(m, words, unit.i)
            m.d.comb += unit.admit.eq(start)
            words, start = unit.o, unit.admitted
        chain: list[wiring.Component] = [sequencer, *self._pipeline.values()]
        for before, after in pairwise(chain):
            wiring.connect(m, before.o, after.i)
        m.d.comb += [buffer.chunk.eq(sequencer.chunk), buffer.finished.eq(sequencer.finished)]
        m.d.comb += [port.eq(buffer.features) for port in self._ports("features")]
        m.d.comb += [p.eq(start) for p in (sequencer.start, buffer.start, *self._ports("start"))]
        for port in (buffer.words, *self._ports("words")):
            wiring.connect(m, words, port)
        for number, port in enumerate(self._ports("flags")):
            self._queue(m, sequencer.started, port, f"flags_{number}")
        for stage in self._stages.values():
            for name in stage.sends:
                sender, receiver = self._ports(name)
                self._queue(m, sender, receiver, f"{name}_queue")

        readers = {name: self._ports(name) for name in self.fixed.memories}
        self.store.attach(m, readers, getattr(self, "write", None))
        self._queue_answers(m, sequencer)
        self._attach_side_ports(m)
        return m

    @property
    def _decided(self) -> stream.Interface:
        return list(self._stages.values())[-1].o

    def _ports(self, name: str) -> list[Any]:
        """Each stage's port of that name, with arrays flattened."""
        ports = [getattr(s, name) for s in self._stages.values() if name in s.signature.members]
        return [one for port in ports for one in (port if isinstance(port, list) else [port])]

    def _queue_answers(self, m: Module, sequencer: Sequencer) -> None:
        """A sample takes a credit to start, and returns it once its answer has left."""
        decoded = self._decided
        m.submodules.credits = credits = SyncFIFO(
            width=FRAME_FLAGS.size, depth=self.samples_in_flight
        )
        m.submodules.answers = answers = Queue(
            "answers",
            width=decoded.p.shape().size,
            depth=self.samples_in_flight * self.n_values + 1,
        )
        m.d.comb += [
            credits.w_en.eq(sequencer.started.valid),
            credits.w_data.eq(sequencer.started.p),
            sequencer.started.ready.eq(credits.w_rdy),
            answers.w_en.eq(decoded.valid),
            answers.w_data.eq(decoded.p),
            self.o.valid.eq(answers.r_rdy),
            self.o.p.as_value()[: answers.width].eq(answers.r_data),
            self.o.p.as_value()[answers.width :].eq(credits.r_data),
            answers.r_en.eq(self.o.ready),
            credits.r_en.eq(self.o.valid & self.o.ready & self.o.p.last),
        ]
        labels, refused = range(len(self.fixed.outcomes)), self.o.valid & ~self.o.ready
        if len(labels) > 1:
            cover(m, "each label", self.o.valid, each=self.o.p.label, bins=labels)
        cover(m, "an answer's end is refused", refused & self.o.p.last, traffic=True)
        cover(m, "a reset while an answer waits", refused & resetting(), traffic=True)

    def _queue(
        self, m: Module, sent: stream.Interface, wanted: stream.Interface, name: str
    ) -> None:
        """One word a sample, for a stage that needs it before the credit has come to the front."""
        width = len(Value.cast(sent.p))
        m.submodules[name] = queue = SyncFIFO(width=width, depth=self.samples_in_flight)
        m.d.comb += [
            queue.w_en.eq(sent.valid & sent.ready),
            queue.w_data.eq(sent.p),
            wanted.valid.eq(queue.r_rdy),
            wanted.p.eq(queue.r_data),
            queue.r_en.eq(wanted.ready),
        ]

    def _attach_side_ports(self, m: Module) -> None:
        for name, register in self._config.registers.items():
            port = getattr(self, f"set_{name}")
            with m.If(port.valid):
                m.d.sync += register.eq(port.p)
            cover(m, f"a new word for {name}", port.valid & (port.p != register))
        for stage in self._stages.values():
            for name in stage.side_ports:
                wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(stage, name))
        if hasattr(self, "scores"):
            scores = self.probes["scores"]
            m.d.comb += [self.scores.valid.eq(scores.valid), self.scores.p.eq(scores.p)]
        for name, probed in self.probes.items():
            m.d.comb += [
                Signal(probed.p.shape().size, name=f"probe_{name}").eq(probed.p),
                Signal(name=f"probe_{name}_valid").eq(probed.valid),
            ]


def check_design(fixed: object, folding: object) -> None:
    if not isinstance(fixed, FixedMachine):
        raise InputError(
            f"fixed must be a quantized model, not {type(fixed).__name__}: use ginisvm.quantize"
        )
    if not isinstance(folding, Folding | None):
        raise InputError(f"folding is written like Folding(lanes=8), not {folding!r}")


def answer_bits(fixed: FixedMachine) -> int:
    """Of a value, its label and `last`."""
    return fixed.values.bits + max(len(fixed.outcomes) - 1, 1).bit_length() + 1
