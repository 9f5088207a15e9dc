# amaranth: UnusedElaboratable=no
"""Decoders that pass the scores on, each beside the label."""

from typing import cast

from amaranth import Module, signed
from amaranth.lib import wiring

from ginisvm.fixed.decoders.scores import FixedScores

from ...families.family import Family
from ...lib.cells import Cells
from ...lib.cover import cover
from ...lib.pipeline import pass_flags, registered
from ..stage import Config, DecoderUnit
from .argmax import Argmax


class SignUnit(DecoderUnit):
    """The label is 1 for a positive score, 0 for a negative one, and for zero the rule's choice."""

    latency = 1

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        return Cells(gates=config.fixed.score_bits / 3, registers=config.fixed.score_bits + 2)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        score = self.i.p.value
        zero_class = getattr(cast(FixedScores, self.fixed.decoder).rule, "zero_class", 0)
        label = ~score[-1] if zero_class else ~score[-1] & score.any()
        m.d.comb += [
            self.o.p.value.eq(registered(m, score, "score")),
            self.o.p.label.eq(registered(m, label, "label")),
        ]
        pass_flags(m, self.i, self.o, self.latency)
        cover(m, "a score of zero", self.i.valid & (score == 0))
        return m


class LargestScoreUnit(DecoderUnit):
    """The label is the lowest index that has the largest score."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        fixed = config.fixed
        self._argmax = Argmax(signed(fixed.score_bits), fixed.n_scores)
        self.latency = self._argmax.latency
        self.interval = fixed.n_scores

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        return Argmax.resources(config.fixed.score_bits, config.fixed.n_scores)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.argmax = argmax = self._argmax
        wiring.connect(m, wiring.flipped(self.i), argmax.i)
        m.d.comb += [
            self.o.p.value.eq(argmax.o.p.value),
            self.o.p.label.eq(argmax.o.p.label),
        ]
        pass_flags(m, argmax.o, self.o, 0)
        return m
