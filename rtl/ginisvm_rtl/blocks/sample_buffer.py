"""Two banks of features: one sample arrives while the lanes work on the one before."""

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.machine import FixedMachine

from ..folding import Schedule
from .pipeline import delayed, delayed_flag, registered

FRAME_FLAGS = data.StructLayout({"user": 1, "bad_frame": 1})
MAX_TABULATED_SQUARE_BITS = 6


def feature_stream(fixed: FixedMachine) -> stream.Signature:
    """One input word a transfer. `last` ends a sample, and `user` with it ends a sequence."""
    word = signed(fixed.input_format.bits)
    return stream.Signature(data.StructLayout({"word": word, "last": 1, "user": 1}))


class SampleBuffer(wiring.Component):
    """Ports:

    `i`: the features. `last` alone ends a sample. If it comes early or late, the sample is marked
    `bad_frame`, and the next one is read correctly.
    `o`: valid while a whole sample waits. A transfer frees its bank.
    `chunk` → `features`: that sample's chunk, 2 cycles later. Lanes past its end read zero.
    `norm`: its sum of squares, `NORM_LATENCY` cycles later.
    """

    NORM_LATENCY = 4

    def __init__(self, fixed: FixedMachine, schedule: Schedule) -> None:
        self._fixed = fixed
        self._schedule = schedule
        self._chunk_layout = data.ArrayLayout(
            signed(fixed.input_format.bits), schedule.feature_lanes
        )
        super().__init__(
            {
                "i": In(feature_stream(fixed)),
                "o": Out(stream.Signature(FRAME_FLAGS)),
                "chunk": In(range(max(schedule.chunks, 2))),
                "features": Out(self._chunk_layout),
                "norm": Out(fixed.input_norm_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, chunks = self._schedule.feature_lanes, self._schedule.chunks
        final_chunk, final_lane = divmod(self._fixed.n_features - 1, lanes)
        # The writer and the reader are never in the same bank while the reader's data counts.
        m.submodules.banks = banks = Memory(
            shape=self._chunk_layout, depth=2 * chunks, init=[], attrs={"no_rw_check": 1}
        )
        writer, reader = banks.write_port(granularity=1), banks.read_port()

        full = Signal(2)
        flags = Array(Signal(FRAME_FLAGS.size, name=f"flags_{bank}") for bank in range(2))
        write_bank, read_bank = Signal(), Signal()
        lane = Signal(lanes, init=1)  # one-hot, and all zero once the frame has run too long
        chunk = Signal.like(self.chunk, name="write_chunk")
        at_final = lane[final_lane] & (chunk == final_chunk)
        taken = self.i.valid & self.i.ready

        m.d.comb += [
            self.i.ready.eq(~full.bit_select(write_bank, 1)),
            writer.addr.eq(Cat(write_bank, chunk)),
            writer.data.eq(self.i.p.word.replicate(lanes)),
            writer.en.eq(Mux(taken, lane, 0)),
        ]
        with m.If(taken & self.i.p.last):
            m.d.sync += [
                full.bit_select(write_bank, 1).eq(1),
                flags[write_bank].eq(Cat(self.i.p.user, ~at_final)),
                write_bank.eq(~write_bank),
                lane.eq(1),
                chunk.eq(0),
            ]
        with m.Elif(taken & at_final):
            m.d.sync += lane.eq(0)
        with m.Elif(taken):
            m.d.sync += [lane.eq(lane.rotate_left(1)), chunk.eq(chunk + lane[-1])]

        m.d.comb += [
            self.o.valid.eq(full.bit_select(read_bank, 1)),
            self.o.p.eq(flags[read_bank]),
            reader.addr.eq(Cat(read_bank, self.chunk)),
            self.features.eq(registered(m, reader.data, "chunk_read")),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [full.bit_select(read_bank, 1).eq(0), read_bank.eq(~read_bank)]

        if self._fixed.norms is not None:
            self._sum_squares(m, taken, write_bank, read_bank)
        return m

    def _sum_squares(self, m: Module, taken: Value, write_bank: Value, read_bank: Value) -> None:
        word = registered(m, self.i.p.word, "word")
        if len(word) <= MAX_TABULATED_SQUARE_BITS:  # not worth a DSP block
            magnitudes = (min(code, 2 ** len(word) - code) for code in range(2 ** len(word)))
            square = Array(magnitude**2 for magnitude in magnitudes)[word.as_unsigned()]
        else:
            square = word * word
        square = registered(m, square, "square", 2 * len(word) - 1)

        adding = delayed_flag(m, taken, 2, "adding")
        complete = delayed_flag(m, taken & self.i.p.last, 3, "complete")
        total = Signal.like(self.norm, name="total")
        m.d.sync += total.eq(Mux(complete, 0, total) + Mux(adding, square, 0))

        norms = Array(Signal.like(self.norm, name=f"norm_{bank}") for bank in range(2))
        summed_bank = delayed(m, write_bank, 3, "summed_bank")
        with m.If(complete):
            m.d.sync += norms[summed_bank].eq(total)
        m.d.sync += self.norm.eq(norms[delayed(m, read_bank, 3, "norm_bank")])
