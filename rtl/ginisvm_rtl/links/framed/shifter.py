"""The shift register, bit counter and CRC that a server's two directions share."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from ...host.frames import CHECK_BITS, CHECK_INIT, CHECK_POLYNOMIAL
from ...lib.pipeline import registered


class Shifter:
    """Moves a field a bit at a time, in either direction, and keeps the CRC of what has moved.

    A state calls `hunt`, `read`, `send` or `send_word`, and is over when the result is high.
    A bit moves every third cycle at most, so the next state has begun before the next bit moves.

    `truncated`: a new frame began inside the field that is being read.
    `in_checksum`: set it while a checksum moves. `corrupt` then says whether one that was read
    differs from `crc`, which only rotates, so that the reply's runs on from the request's.
    `ends_frame`: set it while a reply's last field is sent.
    """

    def __init__(
        self, m: Module, i: stream.Interface, o: stream.Interface, *, width: int, longest: int
    ) -> None:
        self._m, self._i = m, i
        self.field = Signal(width, reset_less=True)
        self.crc = Signal(CHECK_BITS, init=CHECK_INIT, reset_less=True)
        self.corrupt = Signal(reset_less=True)
        self.truncated = Signal()
        self.in_checksum = Signal()
        self.ends_frame = Signal()
        self._count = Signal(range(longest), reset_less=True)
        self._done = Signal()
        # The state sets these.
        self._hunting = Signal()
        self._reading = Signal()
        self._sending = Signal()
        self._at_last_bit = Signal()
        self._next_bit = Signal()

        took, gave, moved = Signal(name="took"), Signal(name="gave"), Signal(name="moved")
        step = took | gave
        settled = ~(step | moved | self.truncated)
        offered = settled & self._reading & i.valid
        bit, last = registered(m, self._next_bit, "bit"), registered(m, self._at_last_bit, "last")
        m.d.sync += [
            took.eq(offered & ~i.p.start),
            self.truncated.eq(offered & i.p.start),
            gave.eq(settled & self._sending & o.ready),
            moved.eq(step),
            self._done.eq(step & last),
        ]
        m.d.comb += [
            i.ready.eq(took | self._hunting),
            o.valid.eq(gave),
            o.p.bit.eq(bit),
            o.p.last.eq(last & self.ends_frame),
        ]

        with m.If(step & last | self.truncated | self._hunting):
            m.d.sync += self._count.eq(0)
        with m.Elif(step):
            m.d.sync += self._count.eq(self._count + 1)
        with m.If(step & ~self.in_checksum):
            m.d.sync += self.field.eq(Cat(self.field[1:], bit))

        differs = bit ^ self.crc[0]
        with m.If(self._hunting):
            m.d.sync += [self.crc.eq(CHECK_INIT), self.corrupt.eq(0)]
        with m.Elif(step):
            divided = self.crc[1:] ^ Mux(differs, CHECK_POLYNOMIAL, 0)
            m.d.sync += [
                self.crc.eq(Mux(self.in_checksum, self.crc.rotate_right(1), divided)),
                self.corrupt.eq(self.corrupt | self.in_checksum & differs),
            ]

    def hunt(self) -> Value:
        """Discard bits until a frame starts."""
        self._m.d.comb += self._hunting.eq(1)
        return self._i.valid & self._i.p.start

    def read(self, bits: int) -> Value:
        return self._move(self._reading, bits, self._i.p.bit)

    def send(self, bits: int, next_bit: Value) -> Value:
        return self._move(self._sending, bits, next_bit)

    def send_word(self, word: Value) -> Value:
        index = self._count[: (len(word) - 1).bit_length()]
        return self.send(len(word), word.bit_select(index, 1))

    def received(self, layout: data.StructLayout) -> data.View:
        """The field that was read last. Bits enter at the top."""
        return layout(self.field[len(self.field) - layout.size :])

    def _move(self, direction: Signal, bits: int, next_bit: Value) -> Value:
        self._m.d.comb += [
            direction.eq(1),
            self._at_last_bit.eq(self._count == bits - 1),
            self._next_bit.eq(next_bit),
        ]
        return self._done
