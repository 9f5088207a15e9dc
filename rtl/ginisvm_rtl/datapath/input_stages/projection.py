"""The projection: each word meets one row of weights, and adds a term to every dimension's sum.

i → used? → row of weights → a term for each dimension → accumulators → shift register → o

The shift register takes the sums when their sample is admitted, so the accumulators are free for
the next sample's first word, and no cycle is lost.
"""

from typing import cast

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data
from amaranth.lib.wiring import Out

from ginisvm.fixed.input_stages.projection import FixedProjection
from ginisvm.fixed.machine import FixedMachine

from ...families.family import Family
from ...lib import cells
from ...lib.arithmetic import accumulated, product, product_latency
from ...lib.cells import Cells
from ...lib.cover import cover
from ...lib.memory import READ_LATENCY, read_port
from ...lib.pipeline import burst, delayed, delayed_flag, position, registered
from ..stage import Config, InputUnit, dot_product_cells

_MOST_CHOOSING_BITS = 3
"""Weights this narrow choose among the word's few multiples, which all dimensions share."""


class ProjectionUnit(InputUnit):
    """Ports: those of an `InputUnit`, and the memories `projection` and `used`."""

    def __init__(self, config: Config) -> None:
        self._projection = projection = self.specification(config.fixed)
        rows, self.interval = projection.weights.shape
        self._row_layout = data.ArrayLayout(signed(projection.weight_bits), self.interval)
        members = {"projection": Out(read_port(rows, self._row_layout.size))}
        self._lookup = 0  # the cycles that it takes to learn whether a word is used
        if projection.used is not None:
            members["used"] = Out(read_port(projection.takes.length, 1))
            self._lookup = READ_LATENCY
        self._adding = self._lookup + READ_LATENCY + _term_latency(projection)
        self.latency = self._adding + 2 + self.interval
        super().__init__(config, **members)

    @staticmethod
    def specification(fixed: FixedMachine) -> FixedProjection:
        return cast(FixedProjection, fixed.projection)

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        projection = cls.specification(config.fixed)
        (rows, dimensions), bits = projection.weights.shape, projection.weight_bits
        word_bits, sum_bits = projection.takes.bits, projection.gives.bits
        used = config.memory_cells("projection", dimensions * bits, rows)
        if projection.used is not None:
            used += config.memory_cells("used", 1, projection.takes.length)
        if bits <= _MOST_CHOOSING_BITS:
            term = Cells(gates=projection.term_bits * (1 if bits < _MOST_CHOOSING_BITS else 3))
            used += cells.adder(projection.term_bits) * (1 << bits - 1)
        else:
            term = dot_product_cells(1, 1, word_bits + 1, bits + 1, family, in_luts=True)
        used += (term + cells.accumulator(sum_bits) + Cells(gates=sum_bits)) * dimensions
        return (
            used + cells.counter(dimensions) + Cells(gates=sum_bits, registers=4 * word_bits + 20)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        projection, counted = self._projection, self._find_row(m)
        word = delayed(m, self.i.p.value, self._lookup + READ_LATENCY - 1, "word")
        terms = self._terms(m, word, self._row_layout(self.projection.data))

        adding = delayed_flag(m, counted, self._adding - self._lookup, "adding")
        early = delayed_flag(m, self.admit, self._adding, "admit")
        loading = delayed_flag(m, early, 1, "loading")
        # `anew` stays high from `loading` until a term comes. It has its own register, for fan-out.
        anew, empty = Signal(init=1), Signal(init=1)
        m.d.sync += [anew.eq(early | anew & ~adding), empty.eq((empty | loading) & ~adding)]

        layout = data.ArrayLayout(signed(projection.gives.bits), len(terms))
        sums, leaving = (Signal(layout, name=name, reset_less=True) for name in ("sums", "leaving"))
        with m.If(adding):
            m.d.sync += [
                total.eq(accumulated(total, term, anew=anew))
                for total, term in zip(sums, terms, strict=True)
            ]
        m.d.sync += leaving.eq(Mux(loading, sums, leaving.as_value()[projection.gives.bits :]))

        # Only a bad frame or a damaged `used` has no term at all, and its sums are zero.
        none = Signal(reset_less=True)
        with m.If(loading):
            m.d.sync += none.eq(empty)
        sending, _, final = burst(m, len(terms), delayed_flag(m, loading, 1, "loaded"), "dimension")
        m.d.sync += [self.o.valid.eq(sending), self.admitted.eq(final)]
        m.d.comb += [
            self.o.p.value.eq(registered(m, Mux(none, 0, leaving[0]), "sum")),
            self.o.p.last.eq(self.admitted),
        ]
        cover(m, "the least sum", self.o.valid & (self.o.p.value == projection.least_sum))
        return m

    def _find_row(self, m: Module) -> Value:
        """Address each word's weights. Returns whether it has any, `_lookup` cycles after `i`."""
        i, projection = self.i, self._projection
        place = position(m, projection.takes.length, i.valid, i.p.last, "place")
        if projection.used is None:
            m.d.comb += self.projection.address.eq(place)
            return i.valid
        rows = len(projection.weights)
        row, full = Signal(range(max(rows, 2))), Signal()
        marked = delayed_flag(m, i.valid, self._lookup, "valid") & self.used.data
        m.d.comb += [self.used.address.eq(place), self.projection.address.eq(row)]
        with m.If(delayed_flag(m, i.valid & i.p.last, self._lookup, "last")):
            m.d.sync += [row.eq(0), full.eq(0)]
        with m.Elif(marked & (row == rows - 1)):
            m.d.sync += full.eq(1)
        with m.Elif(marked):
            m.d.sync += row.eq(row + 1)
        surplus = rows < projection.takes.length
        cover(m, "a mark beyond the last row", marked & full, possible=surplus, because="none is")
        return marked & ~full

    def _terms(self, m: Module, word: Value, weights: data.View) -> list[Value]:
        """level · word + weight, for each weight. `word` comes a cycle before them."""
        bits, shape = self._projection.weight_bits, signed(self._projection.term_bits)
        if bits > _MOST_CHOOSING_BITS:  # that is half of (2 · weight + 1)(2 · word + 1)
            odd = Cat(Const(1), registered(m, word, "word")).as_signed()
            doubled = (
                product(m, odd, Cat(Const(1), weight).as_signed(), f"term_{n}", in_luts=True)
                for n, weight in enumerate(weights)
            )
            return [term[1 : shape.width + 1].as_signed() for term in doubled]
        multiples = Array(
            registered(m, _times(word, 2 * size + 1) + size, f"times_{2 * size + 1}", shape)
            for size in range(1 << bits - 1)
        )
        terms = []
        for n, weight in enumerate(weights):
            negative = weight[-1]
            size = weight[:-1] ^ negative.replicate(bits - 1)
            term = multiples[size] ^ negative.replicate(shape.width)
            terms.append(cast(Value, registered(m, term, f"term_{n}", shape)))
        return terms


def _term_latency(projection: FixedProjection) -> int:
    if projection.weight_bits <= _MOST_CHOOSING_BITS:
        return 1
    return product_latency(projection.takes.bits + 1, projection.weight_bits + 1, in_luts=True)


def _times(word: Value, odd: int) -> Value:
    """1, 3, 5 or 7 times `word`, with one adder at most. A `*` might become a DSP block."""
    if odd == 7:
        return word.shift_left(3) - word
    return word + word.shift_left(odd.bit_length() - 1) if odd > 1 else word
