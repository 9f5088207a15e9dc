"""‖x − v‖² = ‖x‖² − 2·x·v + ‖v‖², so that the RBF kernel needs no lanes of its own."""

from typing import cast

from amaranth import Module, Mux, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.kernels import Exponential
from ginisvm.fixed.machine import FixedMachine

from ...families.family import Family
from ...folding import Schedule
from ...lib import cells
from ...lib.cells import Cells
from ...lib.cover import cover
from ...lib.memory import READ_LATENCY, read_port
from ...lib.pipeline import counter, delayed, flow, pass_flags, registered
from ..stage import Config, Stage, dot_product_cells, feature_stream
from .input_norm import MAX_TABULATED_BITS, InputNorm
from .lanes import dot_stream, fills, lanes_latency, multiply_latency


def distance_stream(fixed: FixedMachine, schedule: Schedule) -> stream.Signature:
    return flow(values=data.ArrayLayout(fixed.distance_bits, schedule.vectors))


class Distances(Stage):
    """Ports: `i` (dot products), `words` and `start` (for ‖x‖²), `norms` (a memory), `o`."""

    part, multiplier_group = "kernel", "lanes"
    latency = READ_LATENCY + 2

    def __init__(self, config: Config) -> None:
        fixed, s = config.fixed, config.schedule
        self._kernel = cast(Exponential, fixed.kernel)
        self._norms_layout = data.ArrayLayout(fixed.norm_bits, s.vectors)
        super().__init__(
            config,
            i=In(dot_stream(fixed, s)),
            words=In(feature_stream(fixed)),
            start=In(1),
            norms=Out(read_port(s.groups, self._norms_layout.size)),
            o=Out(distance_stream(fixed, s)),
        )
        self.probes["distances"] = self.o

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        fixed, s, bits = config.fixed, config.schedule, config.fixed.distance_bits
        norms = config.memory_cells("norms", s.vectors * fixed.norm_bits, s.groups)
        each = cells.adder(bits) * 2 + Cells(gates=bits, registers=bits + fixed.dot_bits)
        return norms + InputNorm.resources(config, family) + each * s.vectors

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        """The square of an input word, and the registers in which it waits for the lanes."""
        bits = config.fixed.input_format.bits
        square = dot_product_cells(1, 1, bits, bits, family, in_luts) * (bits > MAX_TABULATED_BITS)
        return square + Cells(registers=(bits + 2) * multiply_latency(config, in_luts=in_luts))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.input_norm = square = InputNorm(
            self.config, latency=lanes_latency(self.config)
        )
        wiring.connect(m, wiring.flipped(self.words), square.i)
        m.d.comb += square.start.eq(self.start)

        left, right = self._kernel.input_shift, self._kernel.vector_shift
        group, _ = counter(m, self.schedule.groups, self.i.valid, "group")
        m.d.comb += self.norms.address.eq(group)
        cover(
            m,
            "each row of norms",
            self.i.valid,
            each=group,
            bins=range(self.schedule.groups),
            dense=True,
        )

        norms = self._norms_layout(self.norms.data)
        for slot, (dot, norm) in enumerate(zip(self.i.p.values, norms, strict=True)):
            partial = square.norm.shift_left(2 * left) - dot.shift_left(left + right + 1)
            partial = delayed(m, partial, READ_LATENCY, f"partial_{slot}")
            total = registered(m, partial + norm.shift_left(2 * right), f"total_{slot}")
            # A flipped bit leaves a vector at odds with its stored norm, so the sum can be < 0.
            distance = registered(m, Mux(total[-1], 0, total[:-1]), f"distance_{slot}")
            m.d.comb += self.o.p.values[slot].eq(distance)
            self._cover(m, slot, negative=registered(m, total[-1], f"negative_{slot}"))
        pass_flags(m, self.i, self.o, self.latency)
        return m

    def _cover(self, m: Module, slot: int, *, negative: Value) -> None:
        fixed, sent, distance = self.fixed, fills(self.config, self.o, slot), self.o.p.values[slot]
        vector_reach = fixed.vector_format.max_level << fixed.kernel.vector_shift
        cover(
            m,
            "a negative distance is held at zero",
            sent & negative,
            possible=1 << fixed.kernel.input_shift < 2 * vector_reach,
            because="one step of an input is twice any vector's word or more",
        )
        cover(
            m,
            "the top bit of a distance",
            sent & distance[-1],
            possible=fixed.argument_range[1].bit_length() == len(distance),
            because="the greatest distance is a bit shorter than its bound",
        )
