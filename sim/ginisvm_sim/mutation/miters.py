"""Circuits whose one output stays low only if a mutant is equivalent to the sound core.

Two whole cores side by side are too much for a model checker. So the mutant gets latches of its
own only where it is known to differ, and shares the rest. The output goes high if an output of the
core, or the next state of a shared latch, differs. If it never does, then by induction the sharing
was right, and the mutant is equivalent.
"""

import re
from collections.abc import Collection, Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from ginisvm.support.arrays import Ints, Marks

from .aig import FALSE, Graph
from .mutants import SELECTOR


def selector_levels(graph: Graph, number: int) -> dict[int, int]:
    """For each input that is a bit of the selector."""
    found = (re.fullmatch(rf"{SELECTOR}\[(\d+)\]", name) for name in graph.input_names)
    return {index: number >> int(bit[1]) & 1 for index, bit in enumerate(found) if bit}


def exact_miter(graph: Graph, number: int, differs: Marks, loose: Collection[int] = ()) -> Graph:
    """`differs` marks the mutant's own latches. A shared latch in `loose` may take any value."""
    miter, own = _frame(graph, differs, loose)
    sound, faulty = _both_cores(miter, graph, number, own)
    broken = [miter.differ(sound[i], faulty[i]) for i in np.flatnonzero(~differs)]
    return _closed(miter, graph, sound, {i: faulty[i] for i in own}, loose, broken)


def comparison(graph: Graph, number: int, differs: Marks) -> tuple[Graph, list[int]]:
    """One cycle of the exact miter, and which of the core's other results it compares.

    Its outputs are the next states of the mutant's own latches, whether each of those differs from
    the sound core's, and whether each of the other results does.
    """
    miter, own = _frame(graph, differs, ())
    sound, faulty = _both_cores(miter, graph, number, own)
    exposed = [i for i in range(len(sound)) if i not in own and sound[i] != faulty[i]]
    miter.outputs = [faulty[i] for i in own]
    miter.outputs += [miter.differ(sound[i], faulty[i]) for i in (*own, *exposed)]
    return miter.swept(), exposed


def _both_cores(miter: Graph, graph: Graph, number: int, own: dict[int, int]) -> list[list[int]]:
    """The results of the sound core and of the mutant, whose gates are added to `miter`."""

    def results(selected: int, latches: dict[int, int]) -> list[int]:
        levels = selector_levels(graph, selected)
        inputs = [levels.get(index, miter.inputs[index]) for index in range(graph.n_inputs)]
        state = [latches.get(*each) for each in enumerate(miter.latches[: graph.n_latches])]
        return graph.results(miter.include(graph, inputs, state))

    return [results(0, {}), results(number, own)]


class _Known(NamedTuple):
    """When a node is sure to be low or high in each core, and when the two might differ."""

    low: tuple[int, int] = (FALSE, FALSE)
    high: tuple[int, int] = (FALSE, FALSE)
    tainted: int = FALSE


def taint_miter(
    graph: Graph,
    number: int,
    differs: Marks,
    loose: Collection[int],
    data_inputs: Collection[int],
    stimulus: Ints,
) -> Graph:
    """Forgets each value that depends on `data_inputs`, and tracks only whether it may differ.

    That proves a wrong word harmless if it is never taken, with no arithmetic to reason about.
    Taint spreads further than real differences do, and `stimulus` is simulated to see how far.
    """
    data = graph.latches_fed_by(data_inputs, stopping_at=[i for i in loose if not differs[i]])
    tainted = differs | np.isin(np.arange(len(differs)), list(data))
    widest = _taint_miter(graph, number, tainted, loose, data_inputs, data)
    free = np.random.default_rng(0).integers(-(2**63), 2**63, (len(stimulus), len(loose)))
    seen = widest.states(np.hstack([stimulus, free]))[:, graph.n_latches :]
    tainted[tainted.copy()] = seen.any(axis=0)
    return _taint_miter(graph, number, differs | tainted, loose, data_inputs, data)


def _taint_miter(
    graph: Graph,
    number: int,
    differs: Marks,
    loose: Collection[int],
    data_inputs: Collection[int],
    data: Collection[int],
) -> Graph:
    """For a latch in `data`, the mutant's own holds the taint in place of a value."""
    miter, own = _frame(graph, differs, loose)
    levels = selector_levels(graph, number)

    def control(sound: int, faulty: int) -> _Known:
        return _Known((sound ^ 1, faulty ^ 1), (sound, faulty), miter.differ(sound, faulty))

    def of(literal: int) -> _Known:
        low, high, tainted = node = nodes[literal >> 1]
        return _Known(high, low, tainted) if literal & 1 else node

    nodes = [control(FALSE, FALSE)]
    for index, literal in enumerate(miter.inputs[: graph.n_inputs]):
        both = (FALSE, levels[index]) if index in levels else (literal, literal)
        nodes.append(_Known() if index in data_inputs else control(*both))
    for index, literal in enumerate(miter.latches[: graph.n_latches]):
        unknown = _Known(tainted=own.get(index, FALSE))
        nodes.append(unknown if index in data else control(literal, own.get(index, literal)))
    for a, b in (map(of, gate) for gate in graph.gates):
        low = miter.either(a.low[0], b.low[0]), miter.either(a.low[1], b.low[1])
        high = miter.both(a.high[0], b.high[0]), miter.both(a.high[1], b.high[1])
        equal = miter.either(miter.both(*low), miter.both(*high))
        nodes.append(_Known(low, high, miter.both(miter.either(a.tainted, b.tainted), equal ^ 1)))

    results = [of(literal) for literal in (*graph.next_states, *graph.outputs)]
    faulty = {i: results[i].tainted if i in data else results[i].high[1] for i in own}
    broken = [results[i].tainted for i in np.flatnonzero(~differs)]
    return _closed(miter, graph, [each.high[0] for each in results], faulty, loose, broken)


def _frame(graph: Graph, differs: Marks, loose: Collection[int]) -> tuple[Graph, dict[int, int]]:
    """The core's inputs and latches come first. Also returns the mutant's own latches."""
    own = np.flatnonzero(differs).tolist()
    miter = Graph(graph.n_inputs + len(loose), graph.n_latches + len(own))
    return miter, dict(zip(own, miter.latches[graph.n_latches :], strict=True))


def _closed(
    miter: Graph,
    graph: Graph,
    sound: list[int],
    faulty: dict[int, int],
    loose: Collection[int],
    broken: Iterable[int],
) -> Graph:
    miter.next_states = [*sound[: graph.n_latches], *faulty.values()]
    for index, free in zip(loose, miter.inputs[graph.n_inputs :], strict=True):
        if index not in faulty:
            miter.next_states[index] = free
    miter.outputs = [reduce(miter.either, broken, FALSE)]
    return miter
