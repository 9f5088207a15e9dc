# amaranth: UnusedElaboratable=no
"""Voting through a code matrix: one-vs-one, and Hamming decoding.

    scores → signs ─┬→ a counter for each class → tallies, one a cycle → argmax → label
      code's column ┘

The counters are also the shift register that sends them on. That spares a second bank, and
costs one cycle a class between samples, in which the lanes are busy anyway.
"""

from itertools import product
from typing import cast

import numpy as np
from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib.memory import Memory
from amaranth.utils import ceil_log2

from ginisvm.decoders.code_voting import CodeVoting
from ginisvm.fixed.decoders.scores import FixedScores
from ginisvm.fixed.integers import signed_bits

from ...families.family import Family
from ...lib import cells
from ...lib.cells import RAM_NAME, Cells, Ram
from ...lib.cover import cover
from ...lib.memory import delay_cells, delayed_in_memory
from ...lib.pipeline import burst, counter, delayed, delayed_flag, pass_flags, registered
from ..stage import Config, DecoderUnit
from .argmax import Argmax

_COLUMN_LATENCY = 2  # the ROM's own register, and one after it
_TO_COUNT = _COLUMN_LATENCY + 2
_TO_KEY = 2
_MOST_VOTES_TRIED = 12


class VotingUnit(DecoderUnit):
    """Sends each class's tally, or the scores if the host is to make probabilities of them."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        decoder = cast(FixedScores, config.fixed.decoder)
        self._rule = rule = cast(CodeVoting, decoder.rule)
        self._sends_tallies = decoder.sends_tallies
        n_classes, n_scores = rule.code.shape
        # The argmax favours the lowest index. Any other order rides in bits below the tally.
        order = np.arange(n_classes) if rule.priority is None else rule.priority
        self._rank_bits = ceil_log2(n_classes) if (np.diff(order) < 0).any() else 0
        self._ranks = np.argsort(order[::-1]) % (1 << self._rank_bits)
        self._argmax = Argmax(
            signed(signed_bits(n_scores) + self._rank_bits), n_classes, may_tie=self._may_tie
        )
        to_label = _TO_COUNT + _TO_KEY + self._argmax.latency
        self.latency = to_label + (n_classes - 1 if self._sends_tallies else n_scores)
        self.interval = n_scores + n_classes

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        fixed, count = config.fixed, len(config.fixed.classes)
        bits = fixed.n_scores.bit_length() + 1
        code = Ram("code", 2 * count, max(fixed.n_scores, 2), lanes=0)
        used = (cells.accumulator(count.bit_length()) + Cells(gates=5, registers=2)) * count
        used += Argmax.resources(bits, count) + Cells(gates=60, registers=4 * bits, rams=(code,))
        if cast(FixedScores, fixed.decoder).sends_tallies:
            return used
        return used + delay_cells("waiting", fixed.score_bits, fixed.n_scores + count + 7)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.argmax = argmax = self._argmax
        counted = delayed_flag(m, self.i.valid & self.i.p.last, _TO_COUNT, "counted")
        sending, index, sent = burst(m, len(self._rule.code), counted, "class")
        wins = self._count(m, self._winners(m), sending)
        m.d.comb += [
            argmax.i.valid.eq(delayed_flag(m, sending, _TO_KEY, "sending")),
            argmax.i.p.last.eq(delayed_flag(m, sent, _TO_KEY, "sent")),
            argmax.i.p.value.eq(self._key(m, wins, index)),
        ]
        if self._sends_tallies:
            m.d.comb += [
                self.o.p.value.eq(argmax.o.p.value.shift_right(self._rank_bits)),
                self.o.p.label.eq(argmax.o.p.label),
            ]
            pass_flags(m, argmax.o, self.o, 0)
        else:
            self._send_scores(m)
        return m

    def _may_tie(self) -> bool:
        """Whether a key can equal the greatest before it. Few votes are tried in every way."""
        code = self._rule.code
        if self._rank_bits or code.shape[1] > _MOST_VOTES_TRIED:
            return not self._rank_bits
        tallies = np.array(list(product((-1, 1), repeat=code.shape[1]))) @ code.T
        return bool((tallies[:, 1:] == np.maximum.accumulate(tallies, axis=1)[:, :-1]).any())

    def _winners(self, m: Module) -> Value:
        """One bit a class: the score's sign is the one that the code has for it."""
        code, score = self._rule.code, self.i.p.value
        sides = np.vstack([code > 0, code < 0]).T
        columns = [sum(1 << int(bit) for bit in np.flatnonzero(side)) for side in sides]
        m.submodules.code = rom = Memory(
            shape=2 * len(code), depth=max(len(sides), 2), init=columns, attrs={RAM_NAME: "code"}
        )
        port = rom.read_port()
        index, _ = counter(m, len(sides), self.i.valid, "index")
        m.d.comb += port.addr.eq(index)
        column = registered(m, port.data, "column")

        positive = ~score[-1] if self._rule.zero_sign > 0 else ~score[-1] & score.any()
        positive = delayed(m, positive, _COLUMN_LATENCY, "positive")
        side = Mux(positive, column[: len(code)], column[len(code) :])
        winners = Signal(len(code))
        m.d.sync += winners.eq(Mux(delayed_flag(m, self.i.valid, _COLUMN_LATENCY, "cast"), side, 0))
        cover(m, "a score of zero", self.i.valid & (score == 0))
        votes = range(2 * len(sides))
        cover(m, "each vote, either way", self.i.valid, each=Cat(score[-1], index), bins=votes)
        return winners

    def _count(self, m: Module, winners: Value, sending: Value) -> Value:
        """Returns the counter that all the others pass through while `sending`."""
        most = int(np.count_nonzero(self._rule.code, axis=1).max())
        wins = [Signal(range(most + 1), name=f"wins_{k}") for k in range(len(winners))]
        for own, behind, won in zip(wins, [*wins[1:], 0], winners, strict=True):
            with m.If(sending | won):
                m.d.sync += own.eq(Mux(sending, behind, own + 1))
        return wins[0]

    def _key(self, m: Module, wins: Value, index: Value) -> Value:
        """The tally, wins less losses, is twice the wins less the class's contests."""
        contests = np.count_nonzero(self._rule.code, axis=1)
        offsets = Array((self._ranks - (contests << self._rank_bits)).tolist())
        offset = registered(m, offsets[index], "offset")
        doubled = registered(m, wins, "wins").shift_left(self._rank_bits + 1)
        return registered(m, doubled + offset, "key", self._argmax.i.p.value.shape())

    def _send_scores(self, m: Module) -> None:
        """The scores wait until their label is known."""
        ranked = self._argmax.o
        label = Signal.like(ranked.p.label, name="label", reset_less=True)
        with m.If(ranked.valid):
            m.d.sync += label.eq(ranked.p.label)
        busy = delayed_flag(m, ranked.valid, 1, "busy")
        known = delayed_flag(m, ranked.valid & ~busy, 1, "known")
        sending, _, sent = burst(m, self.n_values, known, "score")
        m.d.comb += [
            self.o.valid.eq(sending),
            self.o.p.last.eq(sent),
            self.o.p.value.eq(delayed_in_memory(m, self.i.p.value, self.latency, "waiting")),
            self.o.p.label.eq(label),
        ]
