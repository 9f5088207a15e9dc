"""What a proof is made of: a block, a world that may do anything legal, and claims."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from amaranth import Cat, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import ShapeLike

Bug: TypeAlias = Callable[[Any, Module], None]
"""Given a block and its own module, adds statements. Coming last, they override the right ones."""


class Harness:
    """`claims` are one-bit values that must be high in every cycle.

    The reset is free too: it may come in any cycle, for any time, and clears the harness as well.
    """

    def __init__(self) -> None:
        self.m = Module()
        self.claims: dict[str, Value] = {}
        self.cycles = 0
        """The length of the runs that a bounded search tries, if there is to be one."""
        self._free: list[Signal] = []

    def free(self, shape: ShapeLike, name: str) -> Signal:
        """A signal that the prover sets as it likes in each cycle."""
        self._free.append(Signal(shape, name=name))
        return self._free[-1]

    def to_rtlil(self, claims: Sequence[str]) -> str:
        """A design whose one output rises if any of `claims` is broken."""
        broken = Signal()
        self.m.d.sync += broken.eq(~Cat(self.claims[name] for name in claims).all())
        return rtlil.convert(self.m, name="top", ports=[*self._free, broken], emit_src=False)


def implies(premise: Value, conclusion: Value) -> Value:
    return ~premise | conclusion
