"""The largest of a sample's scores. They come one a cycle, so one comparator finds it."""

from amaranth import Module, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..blocks.pipeline import burst, counter, delayed_flag, delayed_in_memory, flow


class Leader(wiring.Component):
    """`count` values in a row on `i` leave on `o`, `latency` cycles later.

    Beside each are `best`, the largest of them, and `label`, the lowest index that has it.
    """

    def __init__(self, shape: Shape, count: int) -> None:
        self._count = count
        self.latency = count + 1
        ranked = flow(value=shape, best=shape, label=range(max(count, 2)))
        super().__init__({"i": In(flow(value=shape)), "o": Out(ranked)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        value = self.i.p.value
        index, _ = counter(m, self._count, self.i.valid, "index")
        first = Signal(init=1)
        best = Signal.like(value, name="best_so_far", reset_less=True)
        label = Signal.like(self.o.p.label, name="label_so_far", reset_less=True)
        with m.If(self.i.valid):
            m.d.sync += first.eq(self.i.p.last)
            with m.If(first | (value > best)):
                m.d.sync += [best.eq(value), label.eq(index)]

        settled = delayed_flag(m, self.i.valid & self.i.p.last, 1, "settled")
        final_best = Signal.like(best, name="best", reset_less=True)
        final_label = Signal.like(label, name="label", reset_less=True)
        with m.If(settled):
            m.d.sync += [final_best.eq(best), final_label.eq(label)]

        sending, _, sent = burst(m, self._count, delayed_flag(m, settled, 1, "held"), "sent")
        m.d.comb += [
            self.o.valid.eq(sending),
            self.o.p.last.eq(sent),
            self.o.p.value.eq(delayed_in_memory(m, value, self.latency, "value")),
            self.o.p.best.eq(final_best),
            self.o.p.label.eq(final_label),
        ]
        return m
