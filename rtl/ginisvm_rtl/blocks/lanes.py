"""The kernel MAC lanes: dot products of a sample with a group of vectors.

Lanes lie across the features and meet in an adder tree, so one accumulator serves them all.
A lane for each vector would need an accumulator and a way out of its own, at twice the area.
"""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.machine import FixedMachine

from ..folding import Schedule
from .arithmetic import level, product, product_latency, sum_latency, sum_tree
from .memory import READ_LATENCY
from .pipeline import delayed_flag, flow
from .sequencer import STEP


def dot_stream(fixed: FixedMachine, schedule: Schedule) -> stream.Signature:
    return flow(values=data.ArrayLayout(signed(fixed.dot_bits), schedule.vectors))


class KernelLanes(wiring.Component):
    """Ports:

    `i`: a step. Its `features` and `vectors` arrive from their memories `READ_LATENCY` later.
    `o`: a group's dot products, `latency` cycles after its final chunk's step.
    """

    def __init__(self, fixed: FixedMachine, schedule: Schedule) -> None:
        self._fixed = fixed
        self._in_luts = "lanes" in schedule.in_luts
        lanes, input_bits = schedule.feature_lanes, fixed.input_format.bits
        multiply = product_latency(
            input_bits, fixed.vector_format.level_bits, in_luts=self._in_luts
        )
        self.latency = READ_LATENCY + multiply + sum_latency(lanes) + 1
        vector_chunk = data.ArrayLayout(fixed.vector_format.bits, lanes)
        super().__init__(
            {
                "i": In(STEP),
                "features": In(data.ArrayLayout(signed(input_bits), lanes)),
                "vectors": In(data.ArrayLayout(vector_chunk, schedule.vectors)),
                "o": Out(dot_stream(fixed, schedule)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        first = delayed_flag(m, self.i.p.first_chunk, self.latency - 1, "first")
        for slot, (words, result) in enumerate(zip(self.vectors, self.o.p.values, strict=True)):
            products = [
                product(
                    m,
                    feature,
                    level(word, self._fixed.vector_format),
                    f"product_{slot}_{lane}",
                    in_luts=self._in_luts,
                )
                for lane, (feature, word) in enumerate(zip(self.features, words, strict=True))
            ]
            dot = Signal.like(result, name=f"dot_{slot}", reset_less=True)
            m.d.sync += dot.eq(Mux(first, 0, dot) + sum_tree(m, products, f"sum_{slot}"))
            m.d.comb += result.eq(dot)

        complete = self.i.valid & self.i.p.final_chunk
        m.d.comb += [
            self.o.valid.eq(delayed_flag(m, complete, self.latency, "valid")),
            self.o.p.last.eq(delayed_flag(m, complete & self.i.p.last, self.latency, "last")),
        ]
        return m
