# amaranth: UnusedElaboratable=no
"""Where utterances begin and end in a signal that never does."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ginisvm.front_end.filter_bank import FrontEnd

from ...lib import cells
from ...lib.cells import Cells


class Gate(wiring.Component):
    """Does what `FrontEnd.utterances` does. Unless `listening`, it passes every frame.

    Ports:

    `loud`: a pulse for any loud band of a window. `judge`: a pulse after that window's last.
    `passes`: until then, whether its frame is to be sent.
    `open`: an utterance is under way. `over`: it has reached its end. `close`: end it.
    """

    def __init__(self, front_end: FrontEnd, *, listening: bool) -> None:
        self._front_end, self._listening = front_end, listening
        inputs, outputs = ("loud", "judge", "close"), ("passes", "open", "over")
        super().__init__(dict.fromkeys(inputs, In(1)) | dict.fromkeys(outputs, Out(1)))

    @staticmethod
    def resources(front_end: FrontEnd) -> Cells:
        counts = cells.counter(front_end.utterance_frames) + cells.counter(front_end.hang_frames)
        return counts + Cells(gates=8)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        f = self._front_end
        heard = Signal()
        frames, quiet = Signal(range(f.utterance_frames)), Signal(range(f.hang_frames))
        m.d.sync += heard.eq(self.loud | heard & ~self.judge)
        m.d.comb += self.passes.eq(heard | (not self._listening))
        with m.If(self.close):
            m.d.sync += [self.open.eq(0), self.over.eq(0), frames.eq(0), quiet.eq(0)]
        with m.Elif(self.judge & (self.open | self.passes)):
            fades = ~heard & (quiet == f.hang_frames - 1)
            m.d.sync += [
                self.open.eq(1),
                self.over.eq((fades | (frames == f.utterance_frames - 1)) & self._listening),
                frames.eq(frames + 1),
                quiet.eq(Mux(heard, 0, quiet + 1)),
            ]
        return m
