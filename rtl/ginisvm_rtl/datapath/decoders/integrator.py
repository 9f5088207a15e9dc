# amaranth: UnusedElaboratable=no
"""Score integration: the decoder's values, summed over the frames of a sequence.

Every frame is answered, with the sums and the decision so far. The core's timing, and the buses
around it, are thus the same with and without sequences.
"""

from functools import partial
from typing import cast

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ginisvm.decoders.integration import THRESHOLD_BITS, Integration

from ...families.family import Family
from ...lib import cells
from ...lib.arithmetic import accumulator_ring
from ...lib.cells import Cells
from ...lib.cover import cover, resetting
from ...lib.pipeline import delayed, delayed_flag, pass_flags, registered
from ..blocks.framer import FRAME_FLAGS
from ..stage import Config, Stage, answer_stream, word_shape
from .argmax import Argmax

_TO_SUM = 2


def frame_counts(m: Module, flags: data.View, frame_ends: Value, most: int) -> Value:
    """Whether the frame that has those `flags` is whole, and among its sequence's first `most`."""
    frames = Signal(range(max(most, 2)))
    full = Signal()
    counts = ~full & ~flags.bad_frame
    with m.If(frame_ends & flags.user):
        m.d.sync += [frames.eq(0), full.eq(0)]
    with m.Elif(frame_ends & counts):
        m.d.sync += [frames.eq(frames + 1), full.eq(frames == most - 1)]

    cover_sequences(m, flags, frame_ends, inside=frames.any() | full)
    cover(m, "a frame beyond the limit on length", frame_ends & full, traffic=True)
    return counts


def cover_sequences(m: Module, flags: data.View, frame_ends: Value, *, inside: Value) -> None:
    """`inside`: an earlier frame has begun the sequence."""
    point = partial(cover, m, traffic=True)
    point("a sequence of one frame", frame_ends & flags.user & ~inside)
    point("a sequence of several frames", frame_ends & inside)
    point("a bad frame inside a sequence", frame_ends & inside & flags.bad_frame)
    point("a reset inside a sequence", inside & resetting())


class Integrator(Stage):
    """Ports:

    `i`: what the decoder sends for a frame.
    `flags`: that frame's, taken with its last value. After `user` the sums start afresh, as they
    do after a reset. A `bad_frame` adds nothing, nor does a frame beyond the limit on length.
    `o`: the sums, each `latency` cycles after its term, beside the decision.
    """

    part = "decoder"

    def __init__(self, config: Config) -> None:
        fixed = config.fixed
        self._integration = cast(Integration, fixed.integration)
        self._count, term = fixed.decoded_values.length, word_shape(fixed.decoded_values)
        self._shape = word_shape(fixed.values)
        self._argmax = None
        if self._count > 1 and self._integration.threshold is None:
            self._argmax = Argmax(self._shape, self._count, "ranked_sums")
        self.latency = _TO_SUM + (self._argmax.latency if self._argmax else self._count)
        super().__init__(
            config,
            i=In(answer_stream(fixed, term)),
            flags=In(stream.Signature(FRAME_FLAGS)),
            o=Out(answer_stream(fixed, self._shape)),
        )
        self.probes["terms"] = self.i

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        length, bits, _ = config.fixed.values
        used = cells.accumulator(bits) + Cells(gates=50, registers=bits * length)
        if length > 1 and cast(Integration, config.fixed.integration).threshold is None:
            return used + Argmax.resources(bits, length, "ranked_sums")
        return used + cells.accumulator(30) * (length > 1) + Cells(registers=bits * length)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        frame_ends = self.i.valid & self.i.p.last
        m.d.comb += self.flags.ready.eq(frame_ends)
        counts = frame_counts(m, self.flags.p, frame_ends, self._integration.max_frames)

        adding = delayed_flag(m, self.i.valid, 1, "adding")
        added = delayed_flag(m, frame_ends, 1, "added")
        fresh = Signal(init=1)
        ends_sequence = registered(m, self.flags.p.user, "ends_sequence")
        with m.If(added):
            m.d.sync += fresh.eq(ends_sequence)
        term = registered(m, Mux(counts, self.i.p.value, 0), "term")
        ring = accumulator_ring(m, term, self._count, self._shape, "sum", adding=adding, anew=fresh)

        if self._argmax:
            m.submodules.argmax = argmax = self._argmax
            m.d.comb += argmax.i.p.value.eq(ring[-1])
            pass_flags(m, self.i, argmax.i, _TO_SUM)
            value, label = argmax.o.p.value, argmax.o.p.label
        else:
            lead = ring[-1] if self._count == 1 else self._excess(m, counts, added, fresh)
            value = delayed(m, ring[-1], self._count, "waiting")
            label = registered(m, ~lead[-1] & lead.any(), "label")
        m.d.comb += [self.o.p.value.eq(value), self.o.p.label.eq(label)]
        pass_flags(m, self.i, self.o, self.latency)
        return m

    def _excess(self, m: Module, counts: Value, added: Value, fresh: Value) -> Value:
        """The sum of class 1's probability less the threshold, which needs no division."""
        probability = self.i.p.value.shift_left(THRESHOLD_BITS + 1 - len(self.i.p.value))
        step = registered(m, Mux(counts, probability - self._integration.threshold_word, 0), "step")
        excess = Signal(signed(THRESHOLD_BITS + 2 + self._integration.growth_bits), reset_less=True)
        with m.If(added):
            # Some bits of a step are always zero. A choice after the adder would give those a
            # reset of their own, and on iCE40 each change of reset breaks the carry chain.
            m.d.sync += excess.eq(Mux(fresh, 0, excess) + step)
        return excess
