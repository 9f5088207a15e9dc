"""An invariant of the sound core: its counters and flags follow from when recent samples started.

After the sequencer nothing stalls. So a shift register of starts, the *ages*, is added to the core,
and clauses that tie its control latches to the ages are guessed from a simulation. Only the
clauses that k-induction then proves are kept, so a wrong guess can lose a proof but not fake one.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from typing import Self

import numpy as np

from ginisvm.support.arrays import Ints, Marks
from ginisvm_rtl.datapath.core import Core

from .aig import FALSE, TRUE, Graph
from .formulas import Budget, Formula, Solver
from .miters import selector_levels
from .stimulus import lone_sample, random_inputs

_DEPTH = 8  # of the induction: enough for a gap to climb the comparator tree
_CONFLICTS = 2_000_000

Clause = tuple[int, ...]
"""One of these holds. Each is twice a latch's index, plus one if that latch is to be low."""


@dataclass(frozen=True)
class Timetable:
    graph: Graph  # the core's, selector and all, with the ages as its last latches
    ages: range  # the n-th is high if a sample started n + 1 cycles ago, with no reset since
    clauses: list[Clause]  # these hold in every state that the sound core can reach
    phases: list[dict[int, int]]  # all the states of the latches that no input can affect
    changing: Marks  # by age and latch: whether its word then takes a value of that sample's

    @classmethod
    def of(cls, graph: Graph, core: Core) -> Self:
        ages = range(graph.n_latches, graph.n_latches + core.latency - core.fixed.n_inputs)
        timed = _with_ages(graph, len(ages))
        sound = timed.tied(selector_levels(graph, 0))
        lone = sound.states(lone_sample(graph, core))
        by_age = lone[lone[:, ages].astype(bool).argmax(axis=0)]
        guesses = _guesses(sound, ages, core.cycles_per_sample, by_age, random_inputs(graph, core))
        changing = _by_word(by_age[1:] != by_age[:-1], graph.latch_names)
        return cls(timed, ages, _proved(sound, list(guesses)), _phases(sound), changing)

    def levels_at(self, age: int) -> dict[int, int]:
        """The latches whose levels follow from that one of `ages` being high."""
        implied = (c[-1] for c in self.clauses if c[:-1] in ((), (2 * age + 1,)))
        return {age: TRUE} | {literal >> 1: ~literal & 1 for literal in implied}


def _with_ages(graph: Graph, count: int) -> Graph:
    timed = Graph(graph.n_inputs, graph.n_latches + count, input_names=graph.input_names)
    own, ages = timed.latches[: graph.n_latches], timed.latches[graph.n_latches :]
    results = graph.results(timed.include(graph, timed.inputs, own))
    [busy] = graph.latches_named("core.sequencer.cycle_running")
    start = timed.both(own[busy] ^ 1, results[busy])
    running = timed.inputs[graph.input_names.index("rst")] ^ 1
    timed.next_states = results[: len(own)] + [timed.both(running, a) for a in (start, *ages[:-1])]
    timed.outputs = results[len(own) :]
    return timed


def _by_word(marks: Marks, latch_names: list[str]) -> Marks:
    """Spreads each latch's column to the other bits of the wires that it is."""
    words, spread = defaultdict(list), marks.copy()
    for latch, names in enumerate(latch_names):
        for name in names.split():
            words[name.rpartition("[")[0] or name].append(latch)
    for latches in words.values():
        spread[:, latches] |= marks[:, latches].any(axis=1, keepdims=True)
    return spread


def _guesses(sound: Graph, ages: range, period: int, by_age: Ints, noise: Ints) -> Iterator[Clause]:
    """From the states of a lone sample's runs, less what `noise` disproves."""
    seen = sound.states(noise).T

    def holds(clause: Clause) -> bool:
        return bool((reduce(np.bitwise_or, (seen[n >> 1] ^ -(n & 1) for n in clause)) == -1).all())

    # Data has no reset, but a data bit may happen to be low in every run.
    reset = sound.tied({sound.input_names.index("rst"): TRUE}).next_states
    unused = np.flatnonzero(~seen.any(axis=1)).tolist()
    yield from ((2 * latch + 1,) for latch in unused if reset[latch] == FALSE)
    for latch in np.flatnonzero(by_age.any(axis=0)).tolist():
        busy = np.flatnonzero(by_age[:, latch]).tolist()
        first, last = busy[0], busy[-1]
        resting = (2 * latch + 1, *(2 * age for age in ages[first : last + 1]))
        if reset[latch] == FALSE and holds(resting):
            yield resting
            near = range(min(first, last - period + 1), max(last + 1, first + period))
            for age in (age for age in near if 0 <= age < len(ages) and ages[age] != latch):
                implied = (2 * ages[age] + 1, 2 * latch + int(by_age[age, latch] == 0))
                if holds(implied):
                    yield implied


def _proved(sound: Graph, clauses: list[Clause]) -> list[Clause]:
    """The largest subset that holds after power-up, and holds on if it has for `_DEPTH` cycles."""
    formula = Formula(sound.n_latches + _DEPTH * sound.n_inputs)
    anything, *inputs = np.split(
        formula.variables, sound.n_latches + sound.n_inputs * np.arange(_DEPTH)
    )

    def unrolled(state: Ints) -> list[Ints]:
        states = [state]
        for each in inputs:
            states.append(formula.step(sound, each, states[-1])[: sound.n_latches])
        return states

    def holding(clauses: list[Clause], state: Ints, given: list[Ints]) -> list[Clause]:
        solver = Solver(formula, Budget(_CONFLICTS))
        for earlier in (each.tolist() for each in given):
            for clause in clauses:
                solver.require(*(earlier[n >> 1] ^ n & 1 for n in clause))
        while True:
            *broken, any_broken = formula.step(_breaking(clauses, len(state)), state, state[:0])
            if not solver.can_be_high(any_broken):
                return clauses
            kept: Marks = ~solver.values(broken)
            clauses = [clause for clause, keep in zip(clauses, kept, strict=True) if keep]

    for state in unrolled(0 * anything)[:-1]:
        clauses = holding(clauses, state, [])
    *before, after = unrolled(anything)
    while len(kept := holding(clauses, after, before)) < len(clauses):
        clauses = kept
    return clauses


def _breaking(clauses: list[Clause], n_latches: int) -> Graph:
    """Of a state: whether it breaks each clause, and then whether it breaks any."""
    graph = Graph(n_latches, 0)
    broken = [
        reduce(graph.both, (graph.inputs[n >> 1] ^ n & 1 ^ 1 for n in clause)) for clause in clauses
    ]
    graph.outputs = [*broken, reduce(graph.either, broken, FALSE)]
    return graph


def _phases(sound: Graph) -> list[dict[int, int]]:
    """The pointers of the delays in RAM run freely, so a sample may start at any value."""
    fed = sound.latches_fed_by(range(sound.n_inputs), stopping_at=())
    free = [latch for latch in range(sound.n_latches) if latch not in fed]
    run, seen = sound.run(repeat(np.zeros(sound.n_inputs, np.int64))), [(FALSE,) * len(free)]
    while (levels := tuple((next(run)[free, 0] & 1).tolist())) not in seen:
        seen.append(levels)
    return [dict(zip(free, levels, strict=True)) for levels in seen]
