"""The far end of a `UartCore`'s serial line, in cocotb."""

from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.queue import Queue
from cocotb.triggers import FallingEdge, Timer

CYCLE_NS = 10


class SerialPins:
    """`send` queues bytes for `rx`, and `received` collects those from `tx`. Call `start` first."""

    def __init__(self, dut: Any, divisor: int) -> None:
        self._dut = dut
        self._divisor = divisor
        self._outgoing: Queue[int] = Queue()
        self.received = bytearray()

    async def start(self) -> None:
        self._dut.rx.value = self._dut.rst.value = 1
        # A rising edge at time zero would latch X, for good where a register has no reset.
        Clock(self._dut.clk, CYCLE_NS, "ns", impl="gpi").start(start_high=False)
        await self.reset()
        cocotb.start_soon(self._drive())
        cocotb.start_soon(self._listen())

    async def reset(self) -> None:
        for level in (1, 0):
            await FallingEdge(self._dut.clk)
            self._dut.rst.value = level
            await self.cycles(2)

    @property
    def sending(self) -> bool:
        return not self._outgoing.empty()

    def send(self, data: bytes) -> None:
        for byte in data:
            self._outgoing.put_nowait(byte)

    async def cycles(self, count: int) -> None:
        await Timer(count * CYCLE_NS, "ns")

    async def _drive(self) -> None:
        bit_time = Timer(self._divisor * CYCLE_NS, "ns")
        while True:
            bits = 1 << 9 | await self._outgoing.get() << 1
            for place in range(10):
                self._dut.rx.value = bits >> place & 1
                await bit_time

    async def _listen(self) -> None:
        bit_time = Timer(self._divisor * CYCLE_NS, "ns")
        while True:
            await FallingEdge(self._dut.tx)
            await Timer(self._divisor * CYCLE_NS // 2 - 1, "ns")
            byte = 0
            for place in range(8):
                await bit_time
                byte |= int(self._dut.tx.value) << place  # an X or a Z fails the bench
            self.received.append(byte)
