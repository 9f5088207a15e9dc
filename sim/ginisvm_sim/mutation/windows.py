"""Proving a mutant equivalent by following one sample through both cores, from any state.

As in a miter, the mutant has latches of its own only where it may differ, and the next state of
every shared latch, and every output, must be shown equal. That takes two parts:

1. The *window* starts one cycle after some sample does, in any state, and follows it to the end.
   The timetable gives the control's levels in each cycle, so the selects fold away, and with them
   any words that are computed between samples. A result that folds to the same gate in both cores
   is equal at that age.
2. One *step* from any state that keeps the timetable shows that a result can differ at no other
   time than those ages.

A shared latch for which that fails becomes the mutant's own, and both parts are done again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ginisvm.support.arrays import Ints, Marks

from .aig import FALSE, TRUE, Graph
from .formulas import Budget, Formula, Solver, Undecided
from .miters import comparison, selector_levels
from .timetable import Timetable


@dataclass
class _Search:
    look_back: Sequence[int]
    budget: Budget
    is_low: dict[int, bool] = field(default_factory=dict)  # whether each literal was proved to be


class Windows:
    """The sound core's window is unrolled once, and serves for all its mutants."""

    def __init__(self, timetable: Timetable) -> None:
        graph, ages = timetable.graph, timetable.ages
        self._timetable, self._sound = timetable, graph.tied(selector_levels(graph, 0)).swept()
        self._formula = Formula(2 * graph.n_latches + len(ages) * graph.n_inputs)
        states, inputs = np.split(self._formula.variables, [2 * graph.n_latches])
        self._any_state, self._own_state = states.reshape(2, -1)
        self._any_inputs = inputs[: graph.n_inputs]
        # A reset would end the window.
        self._inputs = inputs.reshape(len(ages), -1) * [n != "rst" for n in graph.input_names]
        self._levels = [timetable.levels_at(age) for age in ages]
        self._unrolled: dict[int, Ints] = {}

    def prove(self, number: int, differs: Marks, look_back: Sequence[int], conflicts: int) -> bool:
        """`differs` marks the core's latches that are known to. False means only: not proved.

        Where the cores compute the same word in different ways, a solver is shown the last few
        cycles of the window, for each number in `look_back`. The fewer, the quicker it is.
        """
        ages, phases = self._timetable.ages, range(len(self._timetable.phases))
        own, search = np.pad(differs, (0, len(ages))), _Search(look_back, Budget(conflicts))
        try:
            # One phase is enough to find most of the latches that cannot be shared.
            for tried in (phases[:1], phases):
                while unproved := self._unproved(number, own, tried, search):
                    if max(unproved) >= ages.start:  # an output, or when samples start
                        return False
                    own[unproved] = True
        except Undecided:
            return False
        return True

    def _unproved(self, number: int, own: Marks, phases: range, search: _Search) -> list[int]:
        """The shared latches and the outputs that may differ, though none has before."""
        pair, exposed = comparison(self._timetable.graph, number, own)
        state = np.append(self._any_state, self._own_state[own])
        with_reset, without = (
            self._formula.step(pair, inputs, state)[2 * own.sum() :]
            for inputs in (self._any_inputs, self._inputs[0])
        )
        may_differ = np.any([self._window(pair, own, phase, search) for phase in phases], axis=0)

        step, ages = Solver(self._formula, search.budget), state[self._timetable.ages]
        for clause in self._timetable.clauses:
            step.require(*(state[n >> 1] ^ n & 1 for n in clause))
        for age, result in np.argwhere(~may_differ):
            step.require(ages[age] ^ 1, without[result] ^ 1)
        return [index for index, n in zip(exposed, with_reset, strict=True) if step.can_be_high(n)]

    def _window(self, pair: Graph, own: Marks, phase: int, search: _Search) -> Ints:
        """Whether each exposed result of a `comparison` differs, with shape (ages, results)."""
        states, words, differences = self._states(phase), self._own_state[own], []
        for age, inputs in enumerate(self._inputs):
            results = self._formula.step(pair, inputs, np.append(states[age], words))
            words, unequal, exposed = np.split(results, [len(words), 2 * len(words)])
            differences.append(exposed)
            if search.look_back and age + 1 < len(states):
                asked = self._timetable.changing[age, own]
                asked[asked] = self._low(unequal[asked], states[: age + 1], search)
                words[asked] = states[age + 1, own][asked]
        return np.array(differences)

    def _low(self, literals: Ints, states: Ints, search: _Search) -> Marks:
        """Which of them are proved to be, in the last of the window's `states`."""
        unseen = literals[~self._formula.seen_high(literals)]
        unknown = sorted(set(unseen.tolist()) - {FALSE, *search.is_low})
        for cycles in search.look_back:
            if not (hopeful := unknown):
                break
            hidden = set(np.unique(states[: max(len(states) - cycles, 0)] >> 1).tolist())
            solver = Solver(self._formula, search.budget, hidden)
            while hopeful:
                solver.require(*hopeful)
                if not solver.can_be_high(TRUE):
                    break
                hopeful = np.array(hopeful)[~solver.values(hopeful)].tolist()
            search.is_low |= {literal: literal in hopeful for literal in unknown}
            unknown = [literal for literal in unknown if literal not in hopeful]
        return np.array([search.is_low.get(n, n == FALSE) for n in literals.tolist()], bool)

    def _states(self, phase: int) -> Ints:
        """The sound core's, with shape (ages, latches)."""
        if phase not in self._unrolled:
            state, free, states = self._any_state.copy(), self._timetable.phases[phase], []
            state[list(free)] = list(free.values())
            for inputs, levels in zip(self._inputs, self._levels, strict=True):
                state[list(levels)] = list(levels.values())
                states.append(state)
                state = self._formula.step(self._sound, inputs, state)[: len(state)]
            self._unrolled[phase] = np.array(states)
        return self._unrolled[phase]
