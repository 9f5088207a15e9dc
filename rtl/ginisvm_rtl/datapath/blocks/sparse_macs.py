"""The class MACs for sparse λ: each product is added to the one sum that its weight names.

The sums lie in RAM, a bank for each multiplier, so the logic does not grow with the scores. The
price is a pause between samples, in which the banks are read out.
"""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...families.family import Family
from ...lib import cells
from ...lib.arithmetic import dot_products, level, product_latency, sum_latency, sum_tree
from ...lib.cells import Cells, Ram
from ...lib.cover import Possible, cover
from ...lib.memory import READ_LATENCY, ram, read_port, read_row, reads_directly
from ...lib.pipeline import burst, counter, delayed, delayed_flag, registered
from ..stage import Config, Stage, dot_product_cells
from .class_macs import cover_weighing, held_kernels, sum_stream, weighing_cells, weight_row
from .kernel_functions import kernel_stream


class SumBank(wiring.Component):
    """Sums in a RAM, one read and rewritten in every cycle.

    `index` names a sum. With `add`, the `term` of `READ_LATENCY` cycles later is added to it.
    `total` shows that sum `latency` cycles after `index`. From the cycle after `clear`, all are 0.
    """

    latency = READ_LATENCY + 1

    def __init__(
        self, name: str, *, index_bits: int, bits: int, direct: bool, apart: Possible = True
    ) -> None:
        """`apart`, for the cover points, is how many cycles may lie between two additions."""
        self._name, self._direct, self._apart = name, direct, apart
        super().__init__(
            {
                "index": In(index_bits),
                "add": In(1),
                "clear": In(1),
                "term": In(signed(bits)),
                "total": Out(signed(bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depth, shape = 1 << len(self.index), self.total.shape()
        m.submodules.sums = sums = ram(self._name, shape, depth)
        indices = [self.index]
        for age in range(1, self.latency + 1):
            indices.append(registered(m, indices[-1], f"index_{age}"))

        # The newest sums have not reached the RAM when it is read, so they bypass it.
        newest = [self.total]
        for age in range(1, bypassed_sums(depth, direct=self._direct)):
            newest.append(registered(m, newest[-1], f"total_{age}"))
        before = read_row(m, sums, self.index, "stored", direct=self._direct)
        same = {}
        for age, total in reversed(list(enumerate(newest, 1))):
            same[age] = delayed(m, indices[age] == self.index, READ_LATENCY, f"same_{age}")
            before = Mux(same[age], total, before)

        # No reset reaches a RAM, so a flag for each row says whether it has been written.
        written = Signal(depth)
        with m.If(self.clear):
            m.d.sync += written.eq(0)
        with m.Elif(self.add):
            m.d.sync += written.eq(written | 1 << self.index)
        counts = delayed(m, written.bit_select(self.index, 1), READ_LATENCY, "counts")
        before = Mux(counts, before, 0)

        adding = delayed_flag(m, self.add, READ_LATENCY, "adding")
        after = Mux(adding, before + self.term, before)
        port = sums.write_port()
        m.d.comb += [
            self.total.eq(registered(m, after, "after", shape)),
            port.en.eq(delayed_flag(m, adding, 1, "writing")),
            port.addr.eq(indices[-1]),
            port.data.eq(self.total),
        ]
        for age, meets in same.items():
            cover(
                m,
                "a sum is added to again at each age of the bypass",
                adding & counts & meets & delayed_flag(m, adding, age, f"added_{age}"),
                each=age,
                bins=range(1, len(same) + 1),
                possible=self._apart,
                because="no two additions are that many cycles apart",
            )
        return m


def bypassed_sums(depth: int, *, direct: bool) -> int:
    """A direct read happens a cycle later, and so misses one write fewer."""
    return SumBank.latency - reads_directly(depth, direct=direct)


class SparseMacs(Stage):
    """The ports of `ClassMacs`, and `destinations`: a memory whose rows match the weights'."""

    part = multiplier_group = "classes"

    def __init__(self, config: Config) -> None:
        fixed, schedule = config.fixed, config.schedule
        self._rows = schedule.groups * schedule.class_steps
        self._weight_row = weight_row(fixed.weight_format.bits, schedule)
        self._destination_row = data.ArrayLayout(fixed.destination_bits, schedule.class_macs)
        super().__init__(
            config,
            i=In(kernel_stream(fixed, schedule)),
            weights=Out(read_port(self._rows, self._weight_row.size)),
            destinations=Out(read_port(self._rows, self._destination_row.size)),
            o=Out(sum_stream(fixed)),
        )
        multiply = product_latency(
            fixed.kernel.bits, fixed.weight_format.level_bits, in_luts=self.in_luts
        )
        # A destination is registered and its sum fetched while the product is made.
        self._index_wait = max(multiply - SumBank.latency, 0)
        self._term_wait = max(SumBank.latency - multiply, 0)
        self._to_index = READ_LATENCY + self._index_wait
        self._to_output = 1 + SumBank.latency + sum_latency(schedule.class_macs)
        self.latency = schedule.class_steps + self._to_index + fixed.n_scores - 1 + self._to_output
        self.interval = schedule.period

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        fixed, s, bits = config.fixed, config.schedule, config.fixed.sum_bits
        index_bits, banks = fixed.destination_bits, s.class_macs
        depth = 1 << index_bits
        bypassed = bypassed_sums(depth, direct=s.direct_reads)
        term_bits = fixed.kernel.bits + fixed.weight_format.level_bits
        bank = cells.accumulator(bits) + Cells(
            gates=2.2 * depth + (index_bits + 1) * (bypassed + 1)
        )
        bank += Cells(gates=bits * bypassed, registers=bits * (2 * bypassed - 3) + term_bits)
        bank += Cells(registers=3 * index_bits + 2 * bypassed + 2)
        rams = tuple(Ram(f"bank_{number}", bits, depth) for number in range(banks))
        used = config.memory_cells("destinations", banks * index_bits, s.groups * s.class_steps)
        used += bank * banks + cells.adder(bits) * (banks - 1) + Cells(registers=15, rams=rams)
        return weighing_cells(config) + used

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        bits = config.fixed.kernel.bits, config.fixed.weight_format.level_bits
        return dot_product_cells(config.schedule.class_macs, 1, *bits, family, in_luts)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fixed, s = self.fixed, self.schedule
        stepping, _, _ = burst(m, s.class_steps, self.i.valid, "step")
        row, final_row = counter(m, self._rows, stepping, "row")
        m.d.comb += [self.weights.address.eq(row), self.destinations.address.eq(row)]

        complete = delayed_flag(m, stepping & final_row, self._to_index + 1, "complete")
        reading, score, final_score = burst(m, fixed.n_scores, complete, "score")
        adding = delayed_flag(m, stepping, self._to_index + 1, "adding")
        clearing = delayed_flag(m, final_score, 1, "clearing")

        totals = []
        destinations = self._destination_row(self.destinations.data)
        for number, (term, destination) in enumerate(
            zip(self._weigh(m), destinations, strict=True)
        ):
            m.submodules[f"bank_{number}"] = bank = SumBank(
                f"bank_{number}",
                index_bits=fixed.destination_bits,
                bits=fixed.sum_bits,
                direct=s.direct_reads,
                apart=self._cycles_between_additions,
            )
            destination = delayed(m, destination, self._index_wait, f"destination_{number}")
            m.d.comb += [
                bank.index.eq(registered(m, Mux(reading, score, destination), f"index_{number}")),
                bank.add.eq(adding),
                bank.clear.eq(clearing),
                bank.term.eq(delayed(m, term, self._term_wait, f"term_{number}_late")),
            ]
            totals.append(bank.total)
        m.d.comb += [
            self.o.valid.eq(delayed_flag(m, reading, self._to_output, "valid")),
            self.o.p.last.eq(delayed_flag(m, final_score, self._to_output, "last")),
            self.o.p.value.eq(sum_tree(m, totals, "sum")),
        ]
        cover_weighing(m, self.config, stepping=stepping, row=row, sums=self.o)
        return m

    def _cycles_between_additions(self) -> set[int]:
        """Among the first few of a sample, whose pattern the others repeat."""
        s, few = self.schedule, SumBank.latency + 1
        groups, steps = range(min(s.groups, few)), range(s.class_steps)
        times = [group * s.group_cycles + step for group in groups for step in steps]
        return {age for age in range(1, few) for time in times if time + age in times}

    def _weigh(self, m: Module) -> list[Value]:
        """Each kernel value of the group times each of its weights in this step."""
        kernels = held_kernels(m, self.config, self.i)
        products = [
            [(kernel, level(weight, self.fixed.weight_format))]
            for kernel, weights in zip(kernels, self._weight_row(self.weights.data), strict=True)
            for weight in weights
        ]
        return dot_products(m, products, "term", in_luts=self.in_luts)
