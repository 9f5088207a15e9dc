"""What every link offers beside the samples: the model's identity, its registers, and loading."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ginisvm.support.errors import InputError

from ..datapath.core import Core
from ..host.images import Image
from ..host.loading import IDENTITY_BITS, NO_IDENTITY, BuiltShape, identity_of

MOST_REGISTER_BITS = 32


class Control(wiring.Component):
    """Drives `core`'s `set_<name>` and `write` ports. A reset changes nothing here.

    `identity`: the model's, or `NO_IDENTITY` while `loading`.
    `set`: a strobe for each of the model's `registers`, which then takes `word`.
    `words`: what each register holds.

    If the core is `writable`:

    `begin`: starts a load. So does any transfer on `write`.
    `write`: one row, as the core takes it.
    `finish`: ends the load, with the new model's identity.

    Synthesis removes whatever a link leaves unread.
    """

    def __init__(self, core: Core) -> None:
        self._core = core
        self.registers = core.fixed.registers
        self.writable = "write" in core.signature.members
        self.built_identity = identity_of(core.fixed)
        self.built_shape = BuiltShape.of(core.fixed, core.schedule)
        for name, register in self.registers.items():
            if register.bits > MOST_REGISTER_BITS:
                raise InputError(
                    f"a link sets registers of up to {MOST_REGISTER_BITS} bits, "
                    f"and {name} has {register.bits}"
                )
        widest = max((register.bits for register in self.registers.values()), default=1)
        members = {
            "identity": Out(IDENTITY_BITS),
            "loading": Out(1),
            "set": In(1).array(len(self.registers)),
            "word": In(widest),
            "words": Out(widest).array(len(self.registers)),
        }
        if self.writable:
            members["begin"] = In(1)
            members["write"] = core.signature.members["write"]
            members["finish"] = In(stream.Signature(IDENTITY_BITS, always_ready=True))
        super().__init__(members)

    @property
    def images(self) -> dict[str, Image]:
        return self._core.store.images

    def has_row(self, memory: Value, row: Value) -> Value:
        images = enumerate(self.images.values())
        return Cat((memory == number) & (row < len(image.rows)) for number, image in images).any()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for number, (name, register) in enumerate(self.registers.items()):
            port = getattr(self._core, f"set_{name}")
            copy = Signal(register.bits, init=register.word, name=name, reset_less=True)
            m.d.comb += [port.valid.eq(self.set[number]), port.p.eq(self.word)]
            m.d.comb += self.words[number].eq(copy)
            with m.If(port.valid):
                m.d.sync += copy.eq(port.p)

        identity = Signal(IDENTITY_BITS, init=self.built_identity, reset_less=True)
        loading = Signal(reset_less=True)
        m.d.comb += [self.identity.eq(identity), self.loading.eq(loading)]
        if self.writable:
            wiring.connect(m, wiring.flipped(self.write), self._core.write)
            with m.If(self.begin | self.write.valid):
                m.d.sync += [loading.eq(1), identity.eq(NO_IDENTITY)]
            with m.Elif(self.finish.valid):
                m.d.sync += [loading.eq(0), identity.eq(self.finish.p)]
        return m
