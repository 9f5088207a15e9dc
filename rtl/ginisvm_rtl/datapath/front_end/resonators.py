# amaranth: UnusedElaboratable=no
"""The band-pass filters of one channel, in turn, through one multiplier of 16 × 16 bits.

A band takes eight products. Its state x + iy is twice as wide as the multiplier, so each part is
read in halves, and the sum of the low products is shifted down before the high ones join it:

    step     0       1        2        3        4       5       6        7
    product  a·x_lo  −b·y_lo  a·x_hi   −b·y_hi  b·x_lo  a·y_lo  b·x_hi   a·y_hi
    result                             new x                             new y
"""

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ginisvm.front_end.filter_bank import POLE_FRACTION_BITS, FrontEnd

from ...lib import cells
from ...lib.arithmetic import product
from ...lib.cells import Cells, Ram
from ...lib.memory import READ_LATENCY, ram, read_row
from ...lib.multipliers import Multipliers
from ...lib.pipeline import counter, delayed, delayed_flag, flow, registered

_STEPS = 8
_HALF = signed(POLE_FRACTION_BITS + 1)
_SUM = signed(2 * _HALF.width)
_MULTIPLIED = READ_LATENCY + Multipliers.LATENCY


def feature_cycles(front_end: FrontEnd) -> int:
    """Between two terms. The windows need a cycle for each that is open."""
    return max(_STEPS, front_end.overlap)


def term_shape(front_end: FrontEnd) -> Shape:
    """Of a band's magnitude, which is never narrower than a sample."""
    return signed(front_end.state_bits - front_end.magnitude_shift)


class Resonators(wiring.Component):
    """Ports:

    `start`: filter the next channel's `word`. Hold that, `difference` and `fresh` until the end.
    `difference`: the word less that of two time steps before.
    `fresh`: the states count as zero.
    `o`: each band's magnitude, and then the word itself with `mean`, if the frame has means. The
    first follows `start` by `LATENCY` cycles, and each is held for `feature_cycles`.
    """

    LATENCY = 1 + _STEPS + _MULTIPLIED + 2

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        super().__init__(
            {
                "start": In(1),
                "word": In(signed(front_end.sample_bits)),
                "difference": In(signed(front_end.sample_bits + 1)),
                "fresh": In(1),
                "o": Out(flow(value=term_shape(front_end), mean=1)),
            }
        )

    @staticmethod
    def resources(front_end: FrontEnd) -> Cells:
        f = front_end
        rams = (
            Ram("poles", _HALF.width, 4 * f.features_per_channel, lanes=0),
            Ram("states", f.state_bits, 2 * f.n_features),
        )
        used = cells.accumulator(_SUM.width) + cells.adder(f.state_bits)
        used += cells.counter(f.n_features) * 3 + cells.counter(feature_cycles(f))
        gates = _SUM.width + _HALF.width + f.sample_bits + term_shape(f).width
        return used + Cells(gates=gates, registers=_HALF.width + 30, dsps=1, rams=rams)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        f = self._front_end
        # A channel's mean takes its turn as a band without a pole, whose result is not used.
        poles = [*f.poles.tolist(), [0, 0]][: f.features_per_channel]
        factors = [factor for a, b in poles for factor in (a, -b, b, a)]
        m.submodules.poles = rom = ram("poles", _HALF, len(factors), factors)
        m.submodules.states = states = ram("states", signed(f.state_bits), 2 * f.n_features)

        running = Signal()
        step, band_ends = counter(m, feature_cycles(f), running, "step")
        band, last_band = counter(m, f.features_per_channel, running & band_ends, "band")
        row, _ = counter(m, f.n_features, running & band_ends, "row")
        m.d.sync += running.eq(self.start | running & ~(band_ends & last_band))
        of_y, high, for_y = step[0], step[1], step[2]

        def at(number: int, cycles: int, name: str) -> Value:
            return delayed_flag(m, running & (step == number), cycles, name)

        reader = states.read_port()
        m.d.comb += reader.addr.eq(Cat(of_y, row))
        halves = reader.data >> POLE_FRACTION_BITS, reader.data[:POLE_FRACTION_BITS]
        half = Mux(self.fresh, 0, Mux(registered(m, high, "high"), *halves))
        factor = read_row(m, rom, Cat(of_y, for_y, band), "factor", direct=False)
        term = product(m, registered(m, half, "half", _HALF), factor, "term", in_luts=False)

        total = Signal(_SUM, reset_less=True)
        anew = delayed(m, ~of_y & ~high, _MULTIPLIED, "anew")
        shifting = delayed(m, ~of_y & high, _MULTIPLIED, "shifting")
        kept = Mux(shifting, total.shift_right(POLE_FRACTION_BITS), total)
        m.d.sync += total.eq(Mux(anew, term, kept + term))

        # One more for a negative sum cuts it toward zero. Only x takes the input.
        x_is_due, y_is_summed = at(3, _MULTIPLIED, "x_due"), at(7, _MULTIPLIED + 1, "y_summed")
        drive = registered(m, Mux(x_is_due, self.difference, 0), "drive")
        drive = drive.shift_left(f.fraction_bits)
        state = registered(m, total + drive + total[-1], "state", signed(f.state_bits))
        x_is_new, y_is_new = delayed_flag(m, x_is_due, 2, "x"), delayed_flag(m, y_is_summed, 1, "y")
        writer = states.write_port()
        m.d.comb += [
            writer.en.eq(x_is_new | y_is_new),
            writer.addr.eq(counter(m, 2 * f.n_features, writer.en, "written")[0]),
            writer.data.eq(state),
        ]

        _, last = counter(m, f.features_per_channel, y_is_new, "sent")
        mean = last & (not f.sound)
        magnitude = Mux(state[-1], ~state, state)[f.magnitude_shift : -1]
        m.d.sync += self.o.valid.eq(y_is_new)
        with m.If(y_is_new):
            m.d.sync += [
                self.o.p.value.eq(Mux(mean, self.word, magnitude)),
                self.o.p.mean.eq(mean),
                self.o.p.last.eq(last),
            ]
        return m
