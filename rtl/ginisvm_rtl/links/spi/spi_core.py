# amaranth: UnusedElaboratable=no
"""A core behind four SPI pins, with the frames of the serial port."""

from dataclasses import dataclass
from typing import Any

from amaranth import Module
from amaranth.lib import stream
from amaranth.lib.wiring import In

from ginisvm.fixed.machine import FixedMachine

from ...folding import Folding
from ...host import frames, protocol
from ..framed.framed_core import FramedCore
from ..framed.link import Link
from ..rendering import render
from .target import PINS, Target, fastest_sck_hz

DRIVER = "ginisvm.h"
_MOST_UNANSWERED = 4  # requests; more would only wait in the inbox
_LEAST_CYCLES_A_BYTE = 32


class SpiCore(FramedCore):
    """Its pins are those of a `Target`."""

    def __init__(
        self, fixed: FixedMachine, *, folding: Folding | None = None, writable: bool = False
    ) -> None:
        super().__init__(fixed, folding=folding, writable=writable, pins=PINS)

    def attach_pins(self, m: Module) -> tuple[stream.Interface, stream.Interface]:
        m.submodules.target = target = Target()
        for name, member in PINS.items():
            pin, port = getattr(self, name), getattr(target, name)
            m.d.comb += port.eq(pin) if member.flow == In else pin.eq(port)
        return target.o, target.i


@dataclass(frozen=True, kw_only=True)
class SpiLink(Link):
    """The controller chooses the clock, so `baud` is unused."""

    name, ports, pulled_up, bits_a_byte = "spi", ("cs_n", "sck", "copi", "cipo"), "cs_n", 8
    file_names = (DRIVER,)

    @property
    def bits_per_second(self) -> int:
        """The fastest clock, rounded down to two digits."""
        hz = int(fastest_sck_hz(self.clock_mhz))
        return hz - hz % 10 ** (len(str(hz)) - 2)

    def framed_core(self, fixed: FixedMachine, folding: Folding, *, writable: bool) -> SpiCore:
        return SpiCore(fixed, folding=folding, writable=writable)

    def summary(self, framed: FramedCore) -> dict[str, Any]:
        return {
            "spi_hz": self.bits_per_second,
            "spi_samples_per_second": self.samples_per_second(framed),
            "spi_pins": dict(self.sites),
        }

    def host_files(self, framed: FramedCore) -> dict[str, str]:
        return {DRIVER: c_driver(framed, self.bits_per_second)}


def c_driver(framed: FramedCore, max_hz: int) -> str:
    fixed = framed.core.fixed
    hello = protocol.hello()
    sample = protocol.sample([0] * fixed.n_inputs, fixed.word_bits, framed.about)
    longest_wait = framed.core.latency // _LEAST_CYCLES_A_BYTE + 2 * protocol.INBOX_BYTES
    return render(
        str(__package__),
        "driver.h",
        fixed,
        DRIVER.removesuffix(".h"),
        frames=frames,
        protocol=protocol,
        about=framed.about,
        hello=hello,
        sample=sample,
        max_hz=max_hz,
        window=min(max(protocol.WINDOW_BYTES // len(sample.wire), 1), _MOST_UNANSWERED),
        stale_replies=protocol.INBOX_BYTES // len(sample.wire) + 2,
        patience=longest_wait + sample.reply_length,
    )
