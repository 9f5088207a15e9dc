"""Many cycles of a graph as one formula, and a SAT solver that reads only what it is asked about.

Literals are as in `aig`. A formula has millions of gates, so compiled code builds it.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass

import numba
import numpy as np
from pysat.solvers import Cadical195

from ginisvm.support.arrays import Ints, Marks

from .aig import FALSE, TRUE, Graph, evaluate


class Undecided(Exception):
    """The solver has used up its conflicts."""


class Formula:
    """Gates over `variables`. Constants are folded, and equal logic gets equal literals."""

    def __init__(self, n_variables: int) -> None:
        self.variables = 2 * np.arange(1, 1 + n_variables)
        self.first_gate = 1 + n_variables
        self.gates = np.zeros((0, 2), np.int64)
        self._known = numba.typed.Dict.empty(numba.int64, numba.int64)
        self._words = np.random.default_rng(0).integers(-(2**63), 2**63, (self.first_gate, 1))
        self._words[0], self._simulated = FALSE, 0

    def step(self, graph: Graph, inputs: Ints, state: Ints) -> Ints:
        """The graph's next states and then its outputs."""
        gates, results = graph.arrays
        if (needed := len(self._known) + len(gates)) > len(self.gates):
            self.gates = np.vstack([self.gates, np.zeros((needed, 2), np.int64)])
            self._words = np.vstack([self._words, np.zeros((needed, 1), np.int64)])
        nodes = np.hstack([FALSE, inputs, state, gates[:, 0]])
        _include(self._known, self.gates, self.first_gate, gates, nodes)
        return nodes[results >> 1] ^ results & 1

    def seen_high(self, literals: Ints) -> Marks:
        """In any of 64 runs, with random values in the variables."""
        gates, self._simulated = self.gates[self._simulated : len(self._known)], len(self._known)
        return (
            evaluate(gates, self._words[: self.first_gate + self._simulated], literals)[:, 0] != 0
        )


@dataclass
class Budget:
    """Of solvers that share it. Unlike time, it runs out at the same point on any machine."""

    conflicts: int


class Solver:
    """The gates in `free` may take any value, which hides the logic behind them."""

    def __init__(self, formula: Formula, budget: Budget, free: Container[int] = ()) -> None:
        self._formula, self._budget, self._free = formula, budget, free
        self._numbers = {0: 1}  # CaDiCaL's variable for each node that it has been given
        self._cadical = Cadical195(bootstrap_with=[[-1]])

    def require(self, *any_of: int) -> None:
        self._cadical.add_clause([self._load(literal) for literal in any_of])

    def can_be_high(self, literal: int) -> bool:
        """Raises `Undecided` at the limit."""
        wanted, before = self._load(literal), self._spent
        self._cadical.conf_budget(max(self._budget.conflicts, 1))
        found = self._cadical.solve_limited([wanted])
        self._budget.conflicts -= self._spent - before
        if found is None:
            raise Undecided
        return bool(found)

    def values(self, literals: Iterable[int]) -> Marks:
        """In the assignment that was just found. A node that was never loaded is low."""
        high = set(self._cadical.get_model())
        return np.array([(self._numbers.get(n >> 1) in high) != n & 1 for n in literals], bool)

    @property
    def _spent(self) -> int:
        return int(self._cadical.accum_stats()["conflicts"])

    def _load(self, literal: int) -> int:
        formula, numbers, waiting = self._formula, self._numbers, list[int]()

        def number(literal: int) -> int:
            if (node := literal >> 1) not in numbers:
                numbers[node] = len(numbers) + 1
                waiting.append(node)
            return -numbers[node] if literal & 1 else numbers[node]

        loaded = number(int(literal))
        while waiting:
            if (node := waiting.pop()) >= formula.first_gate and node not in self._free:
                gate = numbers[node]
                a, b = map(number, formula.gates[node - formula.first_gate].tolist())
                self._cadical.append_formula([[-gate, a], [-gate, b], [gate, -a, -b]])
        return loaded


@numba.njit(cache=True)
def _both(known: dict[int, int], gates: Ints, first_gate: int, one: int, other: int) -> int:
    a, b = max(one, other), min(one, other)
    if b == FALSE or a == b ^ 1:
        return FALSE
    if b in (TRUE, a):
        return a
    key, count = a << 32 | b, len(known)
    index = known.get(key, count)
    if index == count:
        known[key], gates[count, 0], gates[count, 1] = count, a, b
    return 2 * (first_gate + index)


@numba.njit(cache=True)
def _include(known: dict[int, int], gates: Ints, first_gate: int, new: Ints, nodes: Ints) -> None:
    """Fills the end of `nodes` with the literals of the `new` gates."""
    for index in range(len(new)):
        a, b = new[index, 0], new[index, 1]
        a, b = nodes[a >> 1] ^ a & 1, nodes[b >> 1] ^ b & 1
        nodes[index - len(new)] = _both(known, gates, first_gate, a, b)
