"""The class MACs: each kernel value, weighted by λ, is added to every class's sum."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.arrays import Ints

from ...families.family import Family
from ...folding import Schedule
from ...lib import cells
from ...lib.arithmetic import accumulated, accumulator_ring, dot_latency, dot_products, level
from ...lib.cells import Cells, Ram
from ...lib.cover import cover
from ...lib.memory import READ_LATENCY, ram, read_port, read_row
from ...lib.pipeline import burst, counter, delayed_flag, flow, registered
from ..stage import Config, Stage, dot_product_cells
from .kernel_functions import by_trying, kernel_stream


def sum_stream(fixed: FixedMachine) -> stream.Signature:
    return flow(value=signed(fixed.sum_bits))


def weight_row(bits: int, schedule: Schedule) -> data.ArrayLayout:
    return data.ArrayLayout(data.ArrayLayout(bits, schedule.class_lanes), schedule.vectors)


def held_kernels(m: Module, config: Config, i: stream.Interface) -> list[Value]:
    """A group's kernel values, held for its steps and in time with their weights."""
    kernels: list[Value] = []
    for slot, value in enumerate(i.p.values):
        held = Signal.like(value, name=f"held_{slot}", reset_less=True)
        # One-bit weights have no zero, so an empty slot of the last group is silenced here.
        with m.If(i.valid):
            m.d.sync += held.eq(Mux(i.p.last, 0, value) if config.may_be_empty(slot) else value)
        kernels.append(registered(m, held, f"kernel_{slot}"))
    return kernels


def cover_weighing(
    m: Module, config: Config, *, stepping: Value, row: Value, sums: stream.Interface
) -> None:
    fixed, s, total = config.fixed, config.schedule, sums.p.value

    def fills_the_width(arguments: Ints) -> bool:
        kernel, peak = fixed.kernel, fixed.kernel.max_value
        if not kernel.memories:
            operands = kernel.scaler.operands(arguments)
            peak = int(abs(kernel.of_operands(operands, fixed.rounding)).max())
        return fixed.greatest_weight_sum * peak >= 1 << len(total) - 2

    cover(
        m,
        "each row of weights",
        stepping,
        each=row,
        bins=range(s.groups * s.class_steps),
        dense=True,
    )
    cover(m, "a sum of each sign", sums.valid, each=total[-1], bins=range(2))
    cover(
        m,
        "a sum that needs all its bits",
        sums.valid & (total[-1] != total[-2]),
        possible=by_trying(config, fills_the_width),
        because="no kernel value is large enough",
    )


def weighing_cells(config: Config) -> Cells:
    """The weights, the held kernel values and the counters, which sparse MACs have too."""
    fixed, s = config.fixed, config.schedule
    row = s.class_macs * fixed.weight_format.bits
    used = config.memory_cells("weights", row, s.groups * s.class_steps)
    used += Cells(registers=2 * s.vectors * fixed.kernel.bits + 25) + cells.counter(s.class_steps)
    return used + cells.counter(fixed.n_scores)


def _sums_in_ram(config: Config) -> bool:
    """The M² sums of forward decoding would fill a small chip's registers."""
    fixed = config.fixed
    return fixed.decoder.conditional and fixed.n_scores > 4 and config.schedule.class_lanes == 1


class ClassMacs(Stage):
    """Ports:

    `i`: a group's kernel values, at most once in `class_steps` cycles.
    `weights`: the λ memory.
    `o`: the sums, one a cycle in class order. The last is `latency` cycles after the last group,
    and samples must be at least `interval` apart.
    """

    part = multiplier_group = "classes"

    def __init__(self, config: Config) -> None:
        fixed, schedule = config.fixed, config.schedule
        self._row_layout = weight_row(fixed.weight_format.bits, schedule)
        self._rows = schedule.groups * schedule.class_steps
        super().__init__(
            config,
            i=In(kernel_stream(fixed, schedule)),
            weights=Out(read_port(self._rows, self._row_layout.size)),
            o=Out(sum_stream(fixed)),
        )
        self._to_adder = READ_LATENCY + dot_latency(
            schedule.vectors,
            fixed.kernel.bits,
            fixed.weight_format.level_bits,
            in_luts=self.in_luts,
        )
        queued = 0 if _sums_in_ram(config) else fixed.n_scores
        self.latency = schedule.class_steps + self._to_adder + queued
        self.interval = fixed.n_scores

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        s, bits = config.schedule, config.fixed.sum_bits
        if _sums_in_ram(config):
            sums = Cells(registers=bits + 10, rams=(Ram("class_sums", bits, s.class_steps),))
            return (
                weighing_cells(config)
                + cells.accumulator(bits)
                + cells.counter(s.class_steps)
                + sums
            )
        ring = cells.accumulator(bits) + Cells(registers=bits * (s.class_steps - 1))
        queue = Cells(gates=bits * (config.fixed.n_scores - 1), registers=bits)
        return weighing_cells(config) + ring * s.class_lanes + queue

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        s, bits = config.schedule, (config.fixed.kernel.bits, config.fixed.weight_format.level_bits)
        return dot_product_cells(s.class_lanes, s.vectors, *bits, family, in_luts)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        s = self.schedule
        stepping, _, group_ends = burst(m, s.class_steps, self.i.valid, "step")
        row, final_row = counter(m, self._rows, stepping, "row")
        first_group = Signal(init=1)
        with m.If(group_ends):
            m.d.sync += first_group.eq(final_row)
        m.d.comb += self.weights.address.eq(row)

        adding = delayed_flag(m, stepping, self._to_adder, "adding")
        first = delayed_flag(m, first_group, self._to_adder, "first")
        terms = self._weigh(m)
        complete = delayed_flag(m, stepping & final_row, self._to_adder + 1, "complete")
        if _sums_in_ram(self.config):
            self._accumulate_in_ram(m, *terms, stepping=stepping, first=first)
            m.d.comb += self.o.p.last.eq(complete)
        else:
            count, shape = s.class_steps, signed(self.fixed.sum_bits)
            rings = [
                accumulator_ring(m, term, count, shape, f"sum_{lane}", adding=adding, anew=first)
                for lane, term in enumerate(terms)
            ]
            sums = [ring[step] for step in range(s.class_steps) for ring in rings]
            self._send(m, sums[: self.fixed.n_scores], complete)
        cover_weighing(m, self.config, stepping=stepping, row=row, sums=self.o)
        return m

    def _weigh(self, m: Module) -> list[Value]:
        """For each lane, the group's kernel values times one class's weights."""
        s, row = self.schedule, self._row_layout(self.weights.data)
        kernels = held_kernels(m, self.config, self.i)
        sums = [
            [
                (kernel, level(weights[lane], self.fixed.weight_format))
                for kernel, weights in zip(kernels, row, strict=True)
            ]
            for lane in range(s.class_lanes)
        ]
        return dot_products(m, sums, "term", in_luts=self.in_luts)

    def _accumulate_in_ram(self, m: Module, term: Value, *, stepping: Value, first: Value) -> None:
        """In the last group the sums leave the one adder in order, and so need no queue."""
        count, shape = self.schedule.class_steps, signed(self.fixed.sum_bits)
        m.submodules.sums = sums = ram("class_sums", shape, count)
        reading = delayed_flag(m, stepping, self._to_adder - READ_LATENCY, "reading")
        before = read_row(m, sums, counter(m, count, reading, "read")[0], "before", direct=False)
        total = registered(m, accumulated(before, term, anew=first), "total", shape)
        writer = sums.write_port()
        last_group, _, _ = burst(m, count, self.i.valid & self.i.p.last, "last_group")
        m.d.comb += [
            writer.en.eq(delayed_flag(m, reading, READ_LATENCY + 1, "writing")),
            writer.addr.eq(counter(m, count, writer.en, "written")[0]),
            writer.data.eq(total),
            self.o.valid.eq(delayed_flag(m, last_group, self._to_adder + 1, "summed")),
            self.o.p.value.eq(total),
        ]

    def _send(self, m: Module, sums: list[Signal], complete: Value) -> None:
        """The sums move to a shift register, and the next sample's can begin at once."""
        queue = [
            Signal.like(total, name=f"queued_{index}", reset_less=True)
            for index, total in enumerate(sums)
        ]
        for index, total in enumerate(sums):
            behind = queue[index + 1] if index + 1 < len(queue) else total
            m.d.sync += queue[index].eq(Mux(complete, total, behind))
        sending, _, sent = burst(m, len(sums), delayed_flag(m, complete, 1, "queued"), "sent")
        m.d.comb += [self.o.valid.eq(sending), self.o.p.value.eq(queue[0]), self.o.p.last.eq(sent)]
