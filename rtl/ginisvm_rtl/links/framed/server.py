"""Reads one request, acts on it, replies, and only then reads the next.

Taking turns lets both directions share one shift register, bit counter and CRC. Features go
straight into the core, which a bad checksum resets. Any other request waits for a good checksum.
"""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...datapath.core import Core
from ...host.frames import CHECK_BITS, Bits
from ...host.loading import IDENTITY_BITS, SHAPE_BITS, row_fields
from ...host.protocol import ABOUT, ACCEPTED, HEADER, REFUSED, VERSION, About, Kind, set_fields
from ...lib.pipeline import registered
from ..control import Control
from .framing import REPLY_BITS, REQUEST_BITS
from .shifter import Shifter

_REPLIES = {Kind.HELLO: "about", Kind.SAMPLE: "await", Kind.SHAPE: "shape"}


class Server(wiring.Component):
    """Drives `core.i`, `core.o` and `control`. Hold the core in reset while `synced` is low."""

    def __init__(self, core: Core, control: Control, about: About) -> None:
        self._core, self._control, self._about = core, control, about
        # The layout of each request's payload. A sample's is that of each of its words.
        payloads: dict[Kind, dict[str, int]] = {
            Kind.HELLO: {},
            Kind.SAMPLE: {"word": len(core.i.p.word)},
        }
        if control.registers:
            payloads[Kind.SET] = set_fields(control.registers)
        if control.writable:
            payloads[Kind.SHAPE] = {}
            payloads[Kind.ROW] = row_fields(control.images)
            payloads[Kind.IDENTITY] = {"identity": IDENTITY_BITS}
        self._payloads = {kind: data.StructLayout(fields) for kind, fields in payloads.items()}
        self._kind = {kind: Signal(name=f"is_{kind.name.lower()}") for kind in payloads}
        super().__init__({"i": In(REQUEST_BITS), "o": Out(REPLY_BITS), "synced": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, kind, about = self._core, self._kind, self._about
        header = data.StructLayout(HEADER)
        answer = Cat(core.o.p.value, core.o.p.label, core.o.p.user)
        width = max(header.size, len(answer), *(p.size for p in self._payloads.values()))
        longest = max(width, sum(ABOUT.values()), SHAPE_BITS * about.writable)
        shifter = Shifter(m, self.i, self.o, width=width, longest=longest)
        payload = {k: shifter.received(layout) for k, layout in self._payloads.items()}
        settings = [k for k in (Kind.SET, Kind.ROW, Kind.IDENTITY) if k in kind]
        unknown_register = self._names_no_register(m, payload)

        def read(bits: int) -> Value:
            with m.If(shifter.truncated):
                m.next = "refuse"
            return shifter.read(bits)

        with m.FSM() as fsm:
            with m.State("hunt"):
                with m.If(shifter.hunt()):
                    m.next = "header"
            with m.State("header"):
                with m.If(read(header.size)):
                    m.next = "decode"
            with m.State("decode"):
                self._decode(m, shifter.received(header))
                m.next = "dispatch"
            with m.State("dispatch"):
                m.next = "refuse"
                for each, layout in self._payloads.items():
                    with m.If(kind[each]):
                        m.next = each.name if layout.size else "check"

            with m.State(Kind.SAMPLE.name):
                with m.If(read(len(core.i.p.word))):
                    m.next = "push"
            with m.State("push"):
                m.d.comb += core.i.valid.eq(1)
                with m.If(core.i.ready & core.i.p.last):
                    m.next = "check"
                with m.Elif(core.i.ready):
                    m.next = Kind.SAMPLE.name
            for each in settings:
                with m.State(each.name):
                    with m.If(read(self._payloads[each].size)):
                        m.next = "check"
            with m.State("check"):
                m.d.comb += shifter.in_checksum.eq(1)
                with m.If(kind[Kind.HELLO]):
                    m.d.sync += self.synced.eq(0)
                with m.If(read(CHECK_BITS)):
                    with m.If(shifter.corrupt | unknown_register):
                        m.next = "refuse"
                    with m.Else():
                        m.next = "act"
            with m.State("act"):
                m.d.sync += self.synced.eq(1)
                m.next = "accept"

            with m.State("accept"):
                with m.If(shifter.send_word(_constant(ACCEPTED))):
                    m.next = "send_checksum"
                    for each, reply in _REPLIES.items():
                        if each in kind:
                            with m.If(kind[each]):
                                m.next = reply
            with m.State("about"):
                fixed_part = _constant(about.to_bits())[IDENTITY_BITS:]
                with m.If(shifter.send_word(Cat(self._control.identity, fixed_part))):
                    m.next = "send_checksum"
            if about.writable:
                with m.State("shape"):
                    with m.If(shifter.send_word(_constant(self._control.built_shape.to_bits()))):
                        m.next = "send_checksum"
            with m.State("await"):
                m.d.comb += core.o.ready.eq(1)
                m.d.sync += shifter.field[: len(answer)].eq(answer)
                with m.If(core.o.valid & core.o.p.last):
                    m.next = "last_value"
                with m.Elif(core.o.valid):
                    m.next = "value"
            with m.State("value"):
                with m.If(shifter.send(about.value_bits, shifter.field[0])):
                    m.next = "await"
            with m.State("last_value"):
                with m.If(shifter.send(len(answer), shifter.field[0])):
                    m.next = "send_checksum"
            with m.State("send_checksum"):
                m.d.comb += [shifter.in_checksum.eq(1), shifter.ends_frame.eq(1)]
                with m.If(shifter.send(CHECK_BITS, shifter.crc[0])):
                    m.next = "hunt"
            with m.State("refuse"):
                m.d.comb += shifter.ends_frame.eq(1)
                m.d.sync += self.synced.eq(0)
                with m.If(shifter.send_word(_constant(REFUSED))):
                    m.next = "hunt"

        self._feed_core(m, payload[Kind.SAMPLE].word, restart=fsm.ongoing("decode"))
        self._drive_control(m, payload, acting=fsm.ongoing("act"))
        return m

    def _decode(self, m: Module, header: data.View) -> None:
        """Until the next HELLO, no other kind is recognized."""
        m.d.sync += self._core.i.p.user.eq(header.user)
        for kind, chosen in self._kind.items():
            allowed = 1 if kind == Kind.HELLO else self.synced
            m.d.sync += chosen.eq((header.version == VERSION) & (header.kind == kind) & allowed)

    def _names_no_register(self, m: Module, payload: dict[Kind, data.View]) -> ValueLike:
        count = len(self._control.registers)
        if count.bit_count() <= 1:  # every number that the field can hold is a register's
            return 0
        return registered(m, self._kind[Kind.SET] & (payload[Kind.SET].number >= count), "unknown")

    def _feed_core(self, m: Module, word: Value, *, restart: Value) -> None:
        i, n_inputs = self._core.i, self._core.fixed.n_inputs
        words_left = Signal(range(n_inputs), reset_less=True)
        with m.If(restart):
            m.d.sync += words_left.eq(n_inputs - 1)
        with m.Elif(i.valid & i.ready):
            m.d.sync += words_left.eq(words_left - 1)
        m.d.sync += i.p.last.eq(words_left == 0)
        m.d.comb += i.p.word.eq(word)

    def _drive_control(self, m: Module, payload: dict[Kind, data.View], *, acting: Value) -> None:
        """The strobes are registered. The payload holds still until the reply's first bit."""
        control, kind = self._control, self._kind
        if control.registers:
            m.d.comb += control.word.eq(payload[Kind.SET].word)
            for number, strobe in enumerate(control.set):
                chosen = kind[Kind.SET] & (payload[Kind.SET].number == number)
                m.d.sync += strobe.eq(acting & chosen)
        if control.writable:
            for name, _ in self._payloads[Kind.ROW]:
                m.d.comb += control.write.p[name].eq(payload[Kind.ROW][name])
            m.d.comb += control.finish.p.eq(payload[Kind.IDENTITY].identity)
            m.d.sync += [
                control.write.valid.eq(acting & kind[Kind.ROW]),
                control.finish.valid.eq(acting & kind[Kind.IDENTITY]),
            ]


def _constant(bits: Bits) -> Value:
    return Const(bits.value, bits.length)
