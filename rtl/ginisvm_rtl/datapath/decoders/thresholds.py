# amaranth: UnusedElaboratable=no
"""The alarm threshold and "don't know". They work beside the datapath, and change only the label.

    distances → Nearness ─ far ─┐
    scores, or their sums →   Leads ─ decision ─┐
    answers →                                 Relabel → o

A mean over frames is never divided out: each threshold is added up once a frame instead.
"""

from typing import NamedTuple, cast

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.thresholds import FixedThresholds

from ...families.family import Family
from ...lib import cells
from ...lib.cells import Cells
from ...lib.cover import cover
from ...lib.memory import delay_cells, delayed_in_memory
from ...lib.pipeline import counter, delayed, delayed_flag, flow, pass_flags, registered
from ..blocks.distance import distance_stream
from ..blocks.framer import FRAME_FLAGS
from ..blocks.lanes import fills
from ..stage import Config, Stage, answer_stream, score_stream, word_shape
from .argmax import Argmax
from .integrator import frame_counts

_QUEUE_CELLS = Cells(gates=14, registers=4)  # of a queue between two stages, for each bit


class Nearness(Stage):
    """Passes the distances on, and sends `far` for each sample: none is within `max_distance`."""

    part = "decoder"
    sends = ("far",)
    latency = 0

    def __init__(self, config: Config) -> None:
        distances = distance_stream(config.fixed, config.schedule)
        far = stream.Signature(1, always_ready=True)
        super().__init__(config, i=In(distances), far=Out(far), o=Out(distances))

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        bits = _thresholds(config.fixed).distances.bits
        each = cells.adder(bits) + Cells(gates=2)
        return each * config.schedule.vectors + Cells(gates=6, registers=2 * bits) + _QUEUE_CELLS

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wiring.connect(m, wiring.flipped(self.i), wiring.flipped(self.o))
        requested, last = self.config.registers["max_distance"], self.i.p.last

        # One limit serves a whole sample. It is kept inverted, so a comparison is a carry chain.
        under_way, limit = Signal(), Signal.like(requested, name="limit", init=0)
        with m.If(self.i.valid):
            m.d.sync += under_way.eq(~last)
        with m.If(Mux(self.i.valid, last, ~under_way)):
            m.d.sync += limit.eq(~requested)

        shift, within = _thresholds(self.fixed).distances.shift, []
        for slot, distance in enumerate(self.i.p.values):
            beyond = (distance[shift:] + limit)[-1]
            may_be_empty = self.config.may_be_empty(slot)
            within.append(registered(m, ~beyond & ~(last & may_be_empty), f"within_{slot}"))
            on_it = fills(self.config, self.i, slot) & (distance[shift:] == ~limit)
            cover(m, "a distance exactly at the limit", on_it)
        ended, near = delayed_flag(m, self.i.valid & last, 1, "ended"), Signal()
        with m.If(delayed_flag(m, self.i.valid, 1, "compared")):
            m.d.sync += near.eq(Cat(near, *within).any() & ~ended)
        m.d.comb += [self.far.valid.eq(ended), self.far.p.eq(~Cat(near, *within).any())]
        cover(m, "a near sample and a far one", ended, each=self.far.p, bins=range(2))
        return m


class _Frame(NamedTuple):
    """Of the transfer on `i`."""

    starts: Value
    counts: Value
    fresh: Value  # its frame begins a sequence


class Leads(Stage):
    """Passes on the scores, or a sequence's sums, and sends each sample's label as `decision`.

    It takes `far` from `Nearness`, and the `flags` of sequences.
    """

    part = "decoder"
    sends = ("decision",)
    latency = 0

    def __init__(self, config: Config) -> None:
        fixed = config.fixed
        self._real, self._scale = _thresholds(fixed).real, _thresholds(fixed).leads
        self._count = _evidence_count(fixed)
        members = {"decision": Out(stream.Signature(_label_shape(fixed), always_ready=True))}
        if self._real.max_distance is not None:
            members["far"] = In(stream.Signature(1))
        passed = score_stream(fixed)
        if fixed.integration:
            members["flags"] = In(stream.Signature(FRAME_FLAGS))
            passed = answer_stream(fixed, word_shape(fixed.values))
        super().__init__(config, i=In(passed), o=Out(passed), **members)

    @staticmethod
    def to_biased(fixed: FixedMachine) -> int:
        """A sequence's threshold takes two cycles to be added up."""
        return 3 if fixed.integration else 1

    @classmethod
    def to_gap(cls, fixed: FixedMachine) -> int:
        count = _evidence_count(fixed)
        return cls.to_biased(fixed) + (count + 2 if count > 1 else 1)

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        fixed, count = config.fixed, _evidence_count(config.fixed)
        real, word = _thresholds(fixed).real, _thresholds(fixed).leads.bits
        growth = _growth_bits(fixed)
        bits, label_bits = word + growth + 1, _label_shape(fixed).width
        used = Cells(gates=10, registers=bits + 2 * cls.to_gap(fixed)) + _QUEUE_CELLS * label_bits
        total = cells.adder(word + growth) + Cells(gates=2 * word + growth)
        if count > 1:
            used += Argmax.resources(bits, count, "ranked_leads") + cells.counter(count)
        if real.positive is not None:
            used += Cells(chains=1, registers=2 * word) + total * bool(growth)
        if real.rejects:
            used += cells.comparator(bits) * 2 + Cells(registers=word)
            used += total if growth else Cells(registers=word)
        if fixed.integration:
            used += cells.counter(1 << growth) * 2 + _QUEUE_CELLS * 2
            used += Cells(registers=2 * bits + 2 * cls.to_gap(fixed))
        return used

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wiring.connect(m, wiring.flipped(self.i), wiring.flipped(self.o))
        frame, to_gap = self._frame(m), self.to_gap(self.fixed)
        rank = self._rank_many if self._count > 1 else self._rank_two
        label, gap, of_rival = rank(m, self._biased(m, frame))
        ending = delayed_flag(m, self.i.valid & self.i.p.last, to_gap, "ending")
        ended, label = delayed_flag(m, ending, 1, "ended"), registered(m, label, "label")

        if self._real.rejects:
            least = self._total(m, self._word("min_lead"), frame, to_gap - 1, "least")
            close = registered(m, of_rival & (gap < least), "close")
            rival = delayed_flag(m, self.i.valid, to_gap, "rival") & of_rival
            cover(m, "a lead under the least", rival & (gap < least))
            cover(m, "a lead of exactly the least", rival & (gap == least))
            unsure = Signal()
            with m.If(delayed_flag(m, self.i.valid, to_gap + 1, "compared")):
                m.d.sync += unsure.eq((unsure | close) & ~ended)
            alarm = Const(0) if self._real.positive is None else label == self._real.positive
            unknown = (unsure | close) & ~alarm | self._far(m, frame, ending)
            label = Mux(unknown, len(self.fixed.classes), label)
        m.d.comb += [self.decision.valid.eq(ended), self.decision.p.eq(label)]
        return m

    def _frame(self, m: Module) -> _Frame:
        first, ends = Signal(init=1), self.i.valid & self.i.p.last
        with m.If(self.i.valid):
            m.d.sync += first.eq(self.i.p.last)
        if not self.fixed.integration:
            return _Frame(self.i.valid & first, Const(1), Const(1))
        fresh = Signal(init=1)
        with m.If(ends):
            m.d.sync += fresh.eq(self.flags.p.user)
        m.d.comb += self.flags.ready.eq(ends)
        counts = frame_counts(m, self.flags.p, ends, self.fixed.integration.max_frames)
        return _Frame(self.i.valid & first, counts, fresh)

    def _word(self, name: str) -> Value:
        word: Value = self.config.registers[name]
        if name == "alarm_lead":  # from offset binary
            word = Cat(word[:-1], ~word[-1]).as_signed()
        return word.shift_left(self._scale.coarse_bits)

    def _total(self, m: Module, word: Value, frame: _Frame, cycles: int, name: str) -> Value:
        """`word` once for each frame that has counted, `cycles` + 1 after a frame's start."""
        shape = Shape(len(word) + _growth_bits(self.fixed), word.shape().signed)
        total = Signal(shape, name=name, reset_less=True)
        if self.fixed.integration:
            counts = delayed(m, frame.counts, cycles, f"{name}_counts")
            fresh = delayed(m, frame.fresh, cycles, f"{name}_fresh")
            word = Mux(fresh, 0, total) + Mux(counts, word, 0)
        with m.If(delayed_flag(m, frame.starts, cycles, f"{name}_adding")):
            m.d.sync += total.eq(word)
        return total

    def _biased(self, m: Module, frame: _Frame) -> Value:
        """Each value less any threshold of its class. A single one is class 1's lead over 0."""
        fixed, positive, wait = self.fixed, self._real.positive, self.to_biased(self.fixed) - 1
        value = delayed(m, self.i.p.value, wait, "value").shift_left(self._scale.fraction_bits)
        if self._count == 1 and not fixed.integration and fixed.decoder.score_sign < 0:
            value = -value
        if positive is not None:
            bias = self._word("alarm_lead")
            if fixed.integration:
                bias = self._total(m, bias, frame, wait - 1, "bias")
            if self._count == 1:
                value = value - bias if positive else value + bias
            else:
                index, _ = counter(m, self._count, self.i.valid, "index")
                # A choice after the adder would give the zero fraction bits a reset of their own,
                # which on iCE40 breaks the carry chain.
                value -= Mux(delayed(m, index == positive, wait, "positive"), bias, 0)
        return registered(m, value, "biased")

    def _rank_two(self, m: Module, lead: Value) -> tuple[Value, Value, Value]:
        """The winner, a class's gap below it, and whether that class is another."""
        winner = registered(m, ~lead[-1] & lead.any() if lead.shape().signed else lead.any(), "won")
        return winner, registered(m, abs(lead), "gap"), Const(1)

    def _rank_many(self, m: Module, biased: Value) -> tuple[Value, Value, Value]:
        m.submodules.argmax = argmax = Argmax(biased.shape(), self._count, "ranked_leads")
        m.d.comb += argmax.i.p.value.eq(biased)
        pass_flags(m, self.i, argmax.i, self.to_biased(self.fixed))
        ranked = argmax.o.p
        index, _ = counter(m, self._count, argmax.o.valid, "ranked")
        return (
            registered(m, ranked.label, "winner"),
            registered(m, ranked.best - ranked.value, "gap", len(biased)),
            registered(m, index != ranked.label, "of_rival"),
        )

    def _far(self, m: Module, frame: _Frame, ending: Value) -> Value:
        """A cycle after `ending`: whether the far frames outnumber the near ones."""
        if self._real.max_distance is None:
            return Const(0)
        m.d.comb += self.far.ready.eq(ending)
        if not self.fixed.integration:
            return registered(m, self.far.p, "far")
        counts = delayed(m, frame.counts, self.to_gap(self.fixed), "far_counts")
        fresh = delayed(m, frame.fresh, self.to_gap(self.fixed), "far_fresh")
        # It starts at −1, so that its sign alone says whether the far frames are ahead.
        balance = Signal(signed(_growth_bits(self.fixed) + 2), reset_less=True)
        with m.If(ending):
            step = Mux(counts, Mux(self.far.p, 1, -1), 0)
            m.d.sync += balance.eq(Mux(fresh, -1, balance) + step)
        return ~balance[-1]


class Relabel(Stage):
    """Each answer leaves with the label from `decision`, for which it waits if it must."""

    part = "decoder"

    def __init__(self, config: Config) -> None:
        fixed, label = config.fixed, _label_shape(config.fixed)
        self.latency = self._wait(fixed)
        super().__init__(
            config,
            i=In(answer_stream(fixed, word_shape(fixed.values))),
            decision=In(stream.Signature(label)),
            o=Out(flow(value=word_shape(fixed.values), label=label)),
        )

    @staticmethod
    def _wait(fixed: FixedMachine) -> int:
        """A decision leaves its queue two cycles after the last gap."""
        head_start = fixed.decoder.least_latency(len(fixed.classes))
        if fixed.integration:
            head_start = 1 - fixed.values.length
        return max(Leads.to_gap(fixed) + 2 - head_start, 0)

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        wait = cls._wait(config.fixed)
        return delay_cells("undecided", config.fixed.values.bits, wait) + Cells(registers=2 * wait)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pass_flags(m, self.i, self.o, self.latency)
        m.d.comb += [
            self.o.p.value.eq(delayed_in_memory(m, self.i.p.value, self.latency, "undecided")),
            self.o.p.label.eq(self.decision.p),
            self.decision.ready.eq(self.o.valid & self.o.p.last),
        ]
        return m


def _thresholds(fixed: FixedMachine) -> FixedThresholds:
    return cast(FixedThresholds, fixed.fixed_thresholds)


def _evidence_count(fixed: FixedMachine) -> int:
    return fixed.values.length if fixed.integration else fixed.n_scores


def _growth_bits(fixed: FixedMachine) -> int:
    return (fixed.integration.max_frames - 1).bit_length() if fixed.integration else 0


def _label_shape(fixed: FixedMachine) -> Shape:
    return Shape.cast(range(len(fixed.outcomes)))
