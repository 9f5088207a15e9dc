# amaranth: UnusedElaboratable=no
"""Forward decoding: one water-filling unit serves the M rows in turn, and one multiplier the sums.

M² scores → RAM → a row → water-filling → P_ij → × α_j → Σ over j → α_i → argmax
                                                   ↑                 │
                                                   └─────────────────┘
"""

from typing import cast

from amaranth import Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ginisvm.decoders.forward import STATE_BITS, first_beliefs
from ginisvm.fixed.decoders.transitions import FixedTransitions

from ...families.family import Family
from ...lib import cells
from ...lib.arithmetic import accumulator_ring, product, product_latency
from ...lib.cells import Cells, Ram
from ...lib.memory import READ_LATENCY, ram, read_row
from ...lib.pipeline import burst, counter, delayed_flag, registered
from ..blocks.framer import FRAME_FLAGS
from ..stage import Config, DecoderUnit, Stage, answer_stream, dot_product_cells, word_shape
from .argmax import Argmax
from .integrator import cover_sequences
from .water_filling import WaterFillingUnit

_BELIEF = unsigned(STATE_BITS + 1)
_SETTLING = 10  # cycles after the last transition, in which any multiplier has made the new beliefs


class TransitionsUnit(DecoderUnit):
    """`o` carries the M rows of probabilities, with a pause after each. Its label means nothing."""

    multiplier_group = WaterFillingUnit.multiplier_group

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._count = count = len(config.fixed.classes)
        self._gain = Signal.like(config.registers["gain"], name="frame_gain")
        self._row = row = WaterFillingUnit(config, gain=self._gain)
        self.interval = count * row.interval
        last_score = 1 + READ_LATENCY + (count - 1) * (row.interval + 1)
        self.latency = last_score - (count**2 - 1) + row.latency

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        fixed, count = config.fixed, len(config.fixed.classes)
        scores = Ram("transition_scores", fixed.score_bits, fixed.n_scores)
        held = fixed.score_bits + fixed.registers["gain"].bits
        used = cells.counter(count**2) * 3 + cells.counter(3 * count) * 2
        used += Cells(registers=held, rams=(scores,))
        return WaterFillingUnit.resources(config, family) + used

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        return WaterFillingUnit.multipliers(config, family, in_luts=in_luts)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.row = row = self._row
        count, shape = self._count, signed(self.fixed.score_bits)
        m.submodules.scores = scores = ram("transition_scores", shape, count**2)
        writer = scores.write_port()
        m.d.comb += [
            writer.en.eq(self.i.valid),
            writer.addr.eq(counter(m, count**2, self.i.valid, "written")[0]),
            writer.data.eq(self.i.p.value),
        ]

        busy = delayed_flag(m, self.i.valid, 1, "busy")
        start = delayed_flag(m, self.i.valid & ~busy, 1, "start")
        with m.If(start):
            m.d.sync += self._gain.eq(self.config.registers["gain"])
        running, _, _ = burst(m, self.interval, start, "cycle")
        step, _ = counter(m, row.interval, running, "step")
        reading = running & (step < count)
        address, _ = counter(m, count**2, reading, "read")
        m.d.comb += [
            row.i.p.value.eq(read_row(m, scores, address, "score", direct=False)),
            row.i.valid.eq(delayed_flag(m, reading, READ_LATENCY, "reading")),
            row.i.p.last.eq(delayed_flag(m, step == count - 1, READ_LATENCY, "row_ends")),
        ]

        _, last_row = counter(m, count, row.o.valid & row.o.p.last, "rows_done")
        m.d.comb += [
            self.o.valid.eq(row.o.valid),
            self.o.p.value.eq(row.o.p.value),
            self.o.p.last.eq(row.o.p.last & last_row),
        ]
        return m


class ForwardUnit(Stage):
    """Ports:

    `i`: a frame's transitions, row by row.
    `flags`: that frame's. After `user` the beliefs are equal again, as they are after a reset.
    A `bad_frame` leaves them as they were.
    `o`: the new beliefs, beside the index of the largest.
    """

    part, multiplier_group = "decoder", WaterFillingUnit.multiplier_group

    def __init__(self, config: Config) -> None:
        fixed = config.fixed
        self._count, self._bits = len(fixed.classes), cast(FixedTransitions, fixed.decoder).bits
        self._argmax = Argmax(_BELIEF, self._count, "ranked_beliefs")
        super().__init__(
            config,
            i=In(answer_stream(fixed, word_shape(fixed.decoded_values))),
            flags=In(stream.Signature(FRAME_FLAGS)),
            o=Out(answer_stream(fixed, _BELIEF)),
        )
        self._multiplied = 1 + product_latency(self._bits + 1, _BELIEF.width, in_luts=self.in_luts)
        self.latency = self._multiplied + 2 + self._argmax.latency
        self.interval = TransitionsUnit(config).interval + _SETTLING
        self.probes["terms"] = self.i

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        count, bits = len(config.fixed.classes), _BELIEF.width + config.fixed.decoded_values.bits
        used = cells.accumulator(bits) + cells.adder(bits) + cells.counter(count) * 2
        used += Cells(gates=_BELIEF.width + 20, registers=(count - 1) * (bits + _BELIEF.width) + 45)
        return used + Argmax.resources(_BELIEF.width, count, "ranked_beliefs")

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        bits = config.fixed.decoded_values.bits
        return dot_product_cells(1, 1, bits, _BELIEF.width, family, in_luts)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.argmax = argmax = self._argmax
        i, first = self.i, first_beliefs(self._count).tolist()
        beliefs = [Signal(_BELIEF, init=word, name=f"belief_{j}") for j, word in enumerate(first)]
        _, last_class = counter(m, self._count, i.valid, "class")
        row_ends = i.valid & last_class
        row, last_row = counter(m, self._count, row_ends, "previous")

        def later(flag: Value, cycles: int, name: str) -> Value:
            return delayed_flag(m, flag, self._multiplied + cycles, name)

        # The last row's belief is set aside, since the ring is renewed while that row goes by.
        in_row, weight = delayed_flag(m, i.valid, 1, "in_row"), Signal(_BELIEF, reset_less=True)
        with m.If(~in_row):
            m.d.sync += weight.eq(beliefs[0])
        term = product(m, registered(m, i.p.value, "share"), weight, "term", in_luts=self.in_luts)
        adding, first_row = later(i.valid, 0, "adding"), later(row == 0, 0, "first_row")
        shape = unsigned(_BELIEF.width + self._bits)
        *_, total = accumulator_ring(
            m, term, self._count, shape, "sum", adding=adding, anew=first_row
        )
        # Each class takes over the fraction of the one before. None is left after the last.
        carried, summed = Signal.like(total, name="carried"), later(i.valid & last_row, 1, "summed")
        m.d.sync += carried.eq(Mux(summed, total + carried[: self._bits], 0))
        belief, ready = carried[self._bits :], delayed_flag(m, summed, 1, "ready")
        done = later(i.valid & i.p.last, 2, "done")
        m.d.comb += [
            argmax.i.valid.eq(ready),
            argmax.i.p.value.eq(belief),
            argmax.i.p.last.eq(done),
            self.o.valid.eq(argmax.o.valid),
            self.o.p.value.eq(argmax.o.p.value),
            self.o.p.label.eq(argmax.o.p.label),
            self.o.p.last.eq(argmax.o.p.last),
        ]

        flags = Signal(FRAME_FLAGS, reset_less=True)
        m.d.comb += self.flags.ready.eq(i.valid & i.p.last)
        with m.If(i.valid):
            m.d.sync += flags.eq(self.flags.p)
        # The ring turns after each row but the last. It then takes the new beliefs, or turns home.
        renewing = ready & ~flags.bad_frame
        with m.If(delayed_flag(m, done & flags.user, 1, "restart")):
            m.d.sync += [each.eq(each.init) for each in beliefs]
        with m.Elif(row_ends & ~last_row | renewing | done):
            successors = [*beliefs[1:], Mux(renewing, belief, beliefs[0])]
            m.d.sync += [old.eq(new) for old, new in zip(beliefs, successors, strict=True)]
        self._cover(m, flags, done)
        return m

    def _cover(self, m: Module, flags: data.View, done: Value) -> None:
        inside = Signal()
        with m.If(done):
            m.d.sync += inside.eq(~flags.user)
        cover_sequences(m, flags, done, inside=inside)
