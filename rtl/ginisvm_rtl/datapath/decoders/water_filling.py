# amaranth: UnusedElaboratable=no
"""Reverse water-filling: scores in, a label and probabilities that sum to exactly one out.

    scores → argmax → gaps · gain ─┬→ comparator tree → water level ─┐
                                   └──────────── delay ──────────────┴→ shares

Working on gaps below the best score, capped at one margin, keeps the comparators as narrow as
a probability, however wide the scores are.
"""

from typing import cast

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring

from ginisvm.fixed.decoders.water_filling import FixedWaterFilling

from ...families.family import Family
from ...lib import cells
from ...lib.cells import Cells
from ...lib.cover import cover
from ...lib.memory import delay_cells, delayed_in_memory
from ...lib.pipeline import burst, delayed, delayed_flag, pass_flags, registered
from ..blocks.scaler import scaled, scaler_cells, scaler_latency
from ..stage import Config, DecoderUnit, dot_product_cells
from .argmax import Argmax
from .comparator_tree import ComparatorTree
from .water_level import WaterLevel


class WaterFillingUnit(DecoderUnit):
    """The register `gain` sets the decoding margin. Each sample is decoded with one gain.

    If `gain` is given, it is read in place of that register.
    """

    multiplier_group = "gain"

    def __init__(self, config: Config, gain: Value | None = None) -> None:
        super().__init__(config)
        fixed, count = config.fixed, len(config.fixed.classes)
        self._gain = gain
        self._decoder = decoder = cast(FixedWaterFilling, fixed.decoder)
        self._single_score = fixed.n_scores == 1
        self._argmax = Argmax(signed(fixed.score_bits), count)
        self._tree = ComparatorTree(count, ceiling=decoder.one)
        self._level = WaterLevel(count, bits=decoder.bits)
        self._to_gap = scaler_latency(decoder.gain, in_luts=self.in_luts) + 2
        self._gap_to_share = count - 1 + self._tree.latency + self._level.latency
        self.latency = (
            self._single_score + self._argmax.latency + self._to_gap + self._gap_to_share + 2
        )
        self.interval = max(self._tree.interval, self._level.interval)
        self.probes["gaps"] = self._tree.i
        self.probes["sorted_gaps"] = self._tree.o

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        decoder = cast(FixedWaterFilling, config.fixed.decoder)
        count, score_bits = len(config.fixed.classes), config.fixed.score_bits
        bits, rank = decoder.bits + 1, count.bit_length()
        scaler = scaler_cells(decoder.gain, score_bits, writable=config.writable)
        used = Argmax.resources(score_bits, count) + cells.comparator(score_bits)
        used += scaler + Cells(gates=bits + 3, registers=2 * decoder.gain.factor_bits + 10 * rank)
        used += ComparatorTree.resources(count, bits) + cells.counter(count) * 2
        used += WaterLevel.resources(count, bits)
        used += cells.adder(bits) * 2 + Cells(gates=2 * bits + rank, registers=30)
        return used + delay_cells("waiting", bits + rank, 3 * count + bits + rank + 6)

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        gain = cast(FixedWaterFilling, config.fixed.decoder).gain
        return dot_product_cells(1, 1, gain.operand_bits, gain.factor_bits, family, in_luts)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.argmax = argmax = self._argmax
        m.submodules.tree = tree = self._tree
        m.submodules.level = level = self._level

        if self._single_score:
            self._put_zero_first(m)
        else:
            wiring.connect(m, wiring.flipped(self.i), argmax.i)
        m.d.comb += tree.i.p.value.eq(self._gap(m))
        pass_flags(m, argmax.o, tree.i, self._to_gap)
        wiring.connect(m, tree.o, level.i)
        self._share_out(m, tree.i.p.value, delayed(m, argmax.o.p.label, self._to_gap, "label"))
        return m

    def _put_zero_first(self, m: Module) -> None:
        """Two classes share one score: the second's, measured from the first's."""
        second = delayed_flag(m, self.i.valid, 1, "second")
        m.d.comb += [
            self._argmax.i.valid.eq(self.i.valid | second),
            self._argmax.i.p.last.eq(second),
            self._argmax.i.p.value.eq(
                registered(m, Mux(self.i.valid, self.i.p.value, 0), "difference")
            ),
        ]

    def _gap(self, m: Module) -> Value:
        ranked, scaler, one = self._argmax.o, self._decoder.gain, self._decoder.one
        requested = self.config.registers["gain"]
        gain = Signal.like(requested, name="gain")
        # The first gap is still on its way to the multiplier, and the last sample's are through.
        with m.If(ranked.valid & ~delayed_flag(m, ranked.valid, 1, "under_way")):
            m.d.sync += gain.eq(requested if self._gain is None else self._gain)

        shortfall = registered(m, ranked.p.best - ranked.p.value, "shortfall", len(ranked.p.value))
        valid = delayed_flag(m, ranked.valid, 1, "short")
        gap = scaled(
            m,
            shortfall,
            scaler,
            "scaled",
            shift=self.config.parameters["gain_shift"],
            factor=gain,
            rounding=self.fixed.rounding,
            in_luts=self.in_luts,
            valid=valid,
            reach=(0, self.fixed.score_bound << (not self._single_score)),
        )
        scaling = delayed_flag(m, valid, self._to_gap - 2, "scaling")
        for name, when in (
            ("under", gap.any() & (gap < one)),
            ("exactly at", gap == one),
            ("beyond", gap > one),
        ):
            cover(m, f"a gap {name} the margin", scaling & when)
        cover(m, "a new gain in the middle of a sample", valid & (requested != gain))
        return registered(m, Mux(gap[self._decoder.bits :].any(), one, gap), "gap", range(one + 1))

    def _share_out(self, m: Module, gap: Value, label: Value) -> None:
        """Each class gets the water above it, and the label what the division left over."""
        level = self._level
        waited = delayed_in_memory(m, Cat(gap, label), self._gap_to_share, "waiting")
        gap, label = waited[: len(gap)], waited[len(gap) :]
        sharing, index, shared = burst(m, len(self.fixed.classes), level.done, "index")
        water = registered(m, level.depth - gap, "water")
        left_over = registered(m, Mux(index == label, level.remainder, 0), "left_over")
        share = registered(m, Mux(water[-1], 0, water[:-1]) + left_over, "share")
        m.d.comb += [
            self.o.valid.eq(delayed_flag(m, sharing, 2, "sharing")),
            self.o.p.last.eq(delayed_flag(m, shared, 2, "shared")),
            self.o.p.value.eq(share),
            self.o.p.label.eq(delayed(m, label, 2, "answer")),
        ]
