"""The kernel MAC lanes: dot products of a sample with a group of vectors.

Lanes lie across the features and meet in an adder tree, so one accumulator serves them all.
A lane for each vector would need an accumulator and a way out of its own, at twice the area.
"""

from amaranth import Module, Signal, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.machine import FixedMachine

from ...families.family import Family
from ...folding import Schedule
from ...lib import cells
from ...lib.arithmetic import accumulated, dot_latency, dot_products, level
from ...lib.cells import Cells
from ...lib.cover import cover
from ...lib.memory import READ_LATENCY, read_port
from ...lib.pipeline import counter, delayed, delayed_flag, flow
from ..stage import Config, Stage, dot_product_cells
from .input_norm import least_norm_latency
from .sequencer import STEP


def dot_stream(fixed: FixedMachine, schedule: Schedule) -> stream.Signature:
    return flow(values=data.ArrayLayout(signed(fixed.dot_bits), schedule.vectors))


def fills(config: Config, group: stream.Interface, slot: int) -> Value:
    """Whether `group` carries a vector's value in `slot`."""
    return group.valid & ~group.p.last if config.may_be_empty(slot) else group.valid


def lanes_latency(config: Config) -> int:
    """A few narrow lanes can be quicker than the square of a wide input, which they must meet."""
    norm_latency = 0 if config.fixed.norms is None else least_norm_latency(config)
    return max(_least_latency(config), norm_latency)


def _least_latency(config: Config) -> int:
    return READ_LATENCY + multiply_latency(config, in_luts="lanes" in config.schedule.in_luts) + 1


def multiply_latency(config: Config, *, in_luts: bool) -> int:
    bits = config.fixed.input_format.bits, config.fixed.vector_format.level_bits
    return dot_latency(config.schedule.feature_lanes, *bits, in_luts=in_luts)


class KernelLanes(Stage):
    """Ports:

    `i`: a step. Its `features` and its row of `vectors` (a memory) arrive `READ_LATENCY` later.
    `o`: a group's dot products, `latency` cycles after its final chunk's step.
    """

    part = multiplier_group = "lanes"

    def __init__(self, config: Config) -> None:
        fixed, s = config.fixed, config.schedule
        self.latency = lanes_latency(config)
        self._wait = self.latency - _least_latency(config)
        chunk = data.ArrayLayout(fixed.vector_format.bits, s.feature_lanes)
        self._row_layout = data.ArrayLayout(chunk, s.vectors)
        super().__init__(
            config,
            i=In(STEP),
            features=In(data.ArrayLayout(signed(fixed.input_format.bits), s.feature_lanes)),
            vectors=Out(read_port(s.groups * s.chunks, self._row_layout.size)),
            o=Out(dot_stream(fixed, s)),
        )
        self.probes["dots"] = self.o

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        fixed, s, bits = config.fixed, config.schedule, config.fixed.dot_bits
        row = s.lanes * fixed.vector_format.bits
        dot = cells.accumulator(bits) if s.chunks > 1 else Cells(registers=bits)
        return config.memory_cells("vectors", row, s.groups * s.chunks) + dot * s.vectors

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        s, fixed = config.schedule, config.fixed
        bits = fixed.input_format.bits, fixed.vector_format.level_bits
        flags = Cells(registers=3 * multiply_latency(config, in_luts=in_luts))
        return dot_product_cells(s.vectors, s.feature_lanes, *bits, family, in_luts) + flags

    def elaborate(self, platform: object) -> Module:
        m = Module()
        s = self.schedule
        row, _ = counter(m, s.groups * s.chunks, self.i.valid, "row")
        m.d.comb += self.vectors.address.eq(row)
        cover(
            m,
            "each row of vectors",
            self.i.valid,
            each=row,
            bins=range(s.groups * s.chunks),
            dense=True,
        )
        first = delayed_flag(m, self.i.p.first_chunk, self.latency - 1, "first")
        sums = [
            [
                (feature, level(word, self.fixed.vector_format))
                for feature, word in zip(self.features, words, strict=True)
            ]
            for words in self._row_layout(self.vectors.data)
        ]
        terms = dot_products(m, sums, "sum", in_luts=self.in_luts)
        for slot, (term, result) in enumerate(zip(terms, self.o.p.values, strict=True)):
            term = delayed(m, term, self._wait, f"waiting_{slot}")
            dot = Signal.like(result, name=f"dot_{slot}", reset_less=True)
            m.d.sync += dot.eq(accumulated(dot, term, anew=first) if s.chunks > 1 else term)
            m.d.comb += result.eq(dot)
            sent = fills(self.config, self.o, slot)
            cover(m, "the greatest dot product", sent & (dot == self.fixed.dot_range[1]))
            cover(m, "a negative dot product", sent & dot[-1])

        complete = self.i.valid & self.i.p.final_chunk
        m.d.comb += [
            self.o.valid.eq(delayed_flag(m, complete, self.latency, "valid")),
            self.o.p.last.eq(delayed_flag(m, complete & self.i.p.last, self.latency, "last")),
        ]
        return m
