"""And-inverter graphs, as the AIGER format has them.

A literal is twice its node's number, plus one if inverted. Node 0 is false, and every latch
starts at zero.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numba
import numpy as np

from ginisvm.support.arrays import Ints

FALSE, TRUE = 0, 1


@dataclass
class Graph:
    """The inputs are numbered first, then the latches, then each gate after its operands."""

    n_inputs: int
    n_latches: int
    gates: list[tuple[int, int]] = field(default_factory=list)
    next_states: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    input_names: list[str] = field(default_factory=list)
    latch_names: list[str] = field(default_factory=list)  # all the wires that each one is
    _known: dict[tuple[int, int], int] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From ASCII AIGER with symbols."""
        lines = (line.split() for line in text.splitlines())
        _, n_inputs, n_latches, n_outputs, n_gates = map(int, next(lines)[1:6])

        def block(count: int) -> list[list[int]]:
            return [list(map(int, next(lines))) for _ in range(count)]

        _, latches, outputs, gates = map(block, (n_inputs, n_latches, n_outputs, n_gates))
        symbols = {words[0]: " ".join(words[1:]) for words in lines if words}
        return cls(
            n_inputs,
            n_latches,
            gates=[(a, b) for _, a, b in gates],
            next_states=[latch[1] for latch in latches],
            outputs=[output for [output] in outputs],
            input_names=[symbols[f"i{index}"] for index in range(n_inputs)],
            latch_names=[symbols.get(f"l{index}", "") for index in range(n_latches)],
        )

    @cached_property
    def inputs(self) -> list[int]:
        return [2 * (1 + index) for index in range(self.n_inputs)]

    @cached_property
    def latches(self) -> list[int]:
        return [2 * (1 + self.n_inputs + index) for index in range(self.n_latches)]

    @cached_property
    def arrays(self) -> tuple[Ints, Ints]:
        """Of a finished graph: its gates, and its next states and outputs."""
        gates = np.array(self.gates, np.int64).reshape(-1, 2)
        return gates, np.array([*self.next_states, *self.outputs], np.int64)

    def latches_named(self, wire: str) -> list[int]:
        return [index for index, names in enumerate(self.latch_names) if wire in names]

    def both(self, a: int, b: int) -> int:
        """A gate that is there already is shared, so equal logic gets equal literals."""
        if a < b:
            a, b = b, a
        if b == FALSE or a == b ^ 1:
            return FALSE
        if b in (TRUE, a):
            return a
        if (a, b) not in self._known:
            self.gates.append((a, b))
            self._known[a, b] = 2 * (self.n_inputs + self.n_latches + len(self.gates))
        return self._known[a, b]

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.either(self.both(a, b ^ 1), self.both(a ^ 1, b))

    def include(self, other: Self, inputs: Sequence[int], latches: Sequence[int]) -> list[int]:
        """Copy the gates of `other` onto these literals. Returns the literal of each node."""
        nodes = [FALSE, *inputs, *latches]
        for a, b in other.gates:
            nodes.append(self.both(nodes[a >> 1] ^ a & 1, nodes[b >> 1] ^ b & 1))
        return nodes

    def results(self, nodes: Sequence[int]) -> list[int]:
        """The next states and then the outputs, in a copy that `include` made."""
        return [nodes[each >> 1] ^ each & 1 for each in (*self.next_states, *self.outputs)]

    def tied(self, levels: Mapping[int, int]) -> Self:
        """A copy in which these inputs have those levels, whatever comes to them."""
        copy = type(self)(self.n_inputs, self.n_latches, input_names=self.input_names)
        inputs = [levels.get(*each) for each in enumerate(self.inputs)]
        results = self.results(copy.include(self, inputs, self.latches))
        count = len(self.next_states)
        copy.next_states, copy.outputs = results[:count], results[count:]
        return copy

    def swept(self) -> Self:
        """A copy without the gates that no result reads."""
        first = 1 + self.n_inputs + self.n_latches
        needed = {literal >> 1 for literal in (*self.next_states, *self.outputs)}
        for node, (a, b) in reversed([*enumerate(self.gates, first)]):
            if node in needed:
                needed |= {a >> 1, b >> 1}
        gates = [
            g if node in needed else (FALSE, FALSE) for node, g in enumerate(self.gates, first)
        ]
        return replace(self, gates=gates).tied({})

    def latches_fed_by(self, inputs: Collection[int], *, stopping_at: Collection[int]) -> set[int]:
        """Those that `inputs` can reach in any number of cycles, but not through `stopping_at`."""
        first_latch, readers = 1 + self.n_inputs, defaultdict(list)
        for node, operands in enumerate(self.gates, first_latch + self.n_latches):
            for operand in operands:
                readers[operand >> 1].append(node)
        for index, literal in enumerate(self.next_states):
            if index not in stopping_at:
                readers[literal >> 1].append(first_latch + index)
        reached, waiting = set(), [1 + index for index in inputs]
        while waiting:
            if (node := waiting.pop()) not in reached:
                reached.add(node)
                waiting += readers[node]
        return {index for index in range(self.n_latches) if first_latch + index in reached}

    def to_aiger(self) -> bytes:
        """In the binary form, which is the one that ABC reads."""
        first = self.n_inputs + self.n_latches + 1
        counts = (self.n_inputs, self.n_latches, len(self.outputs), len(self.gates))
        header = f"aig {first - 1 + len(self.gates)} {' '.join(map(str, counts))}"
        content = bytearray(
            "".join(f"{n}\n" for n in (header, *self.next_states, *self.outputs)), "ascii"
        )
        for node, (a, b) in enumerate(self.gates, first):
            for step in (2 * node - a, a - b):
                while step > 127:
                    content.append(step & 127 | 128)
                    step >>= 7
                content.append(step)
        return bytes(content)

    def run(self, stimulus: Iterable[Ints], ties: Ints | None = None) -> Iterator[Ints]:
        """The `results` in each cycle, with shape (results, copies).

        `stimulus` has a word of 64 runs for each cycle and input. To it, each copy adds the ones in
        its own column of `ties`.
        """
        ties = np.zeros((self.n_inputs, 1), np.int64) if ties is None else ties
        (gates, results), first_gate = self.arrays, 1 + self.n_inputs + self.n_latches
        nodes = np.zeros((first_gate + len(gates), ties.shape[1]), np.int64)
        for inputs in stimulus:
            nodes[1 : 1 + self.n_inputs] = inputs[:, None] | ties
            yield (now := evaluate(gates, nodes, results))
            nodes[1 + self.n_inputs : first_gate] = now[: self.n_latches]

    def states(self, stimulus: Ints) -> Ints:
        """After each cycle, with shape (cycles, latches)."""
        return np.array([now[: self.n_latches, 0] for now in self.run(stimulus)])


@numba.njit(cache=True)
def evaluate(gates: Ints, nodes: Ints, literals: Ints) -> Ints:
    """Fills the last rows of `nodes` with the words of the `gates`, and reads `literals` there."""
    for index in range(len(gates)):
        a, b = gates[index, 0], gates[index, 1]
        for copy in range(nodes.shape[1]):
            left, right = nodes[a >> 1, copy] ^ -(a & 1), nodes[b >> 1, copy] ^ -(b & 1)
            nodes[index - len(gates), copy] = left & right
    return nodes[literals >> 1] ^ -(literals & 1).reshape(-1, 1)
