"""Scenes for the datapath up to the scores: the ends of every sum, and the kernel's corners."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.arrays import Ints

from .goals import Goals, kernel_goals, narrow_features, word_goals
from .scenes import PATTERNS, Scene, kernel_values
from .search import Rng, search_arguments

_RANDOM_SCENES = 24
_MARKS = {"least": "greatest", "greatest": "greatest", "random": "ends"}  # unsigned words enable


def basic_scenes(built: Scene, rng: Rng) -> list[Scene]:
    """Those that are always sent: the model itself, both ends of a dot product, and noise."""
    ends = [built.filled(rng, inputs="least", vectors=e, norms=e) for e in ("least", "greatest")]
    noise = built.filled(rng, **dict.fromkeys([*built.machine.memories, "inputs"], "random"))
    # A norm of zero is at odds with any vector, and most of all for the shortest input along it.
    negative = ends[0].with_features(np.full(built.machine.n_features, -1))
    return [built, *ends, negative, noise]


def input_stage_scenes(built: Scene, rng: Rng) -> Iterator[Scene]:
    """Each input stage's memories at their ends and at random, under words at theirs."""
    earlier: list[str] = []
    for stage in built.machine.input_stages.values():
        for words, end in (*product(("least", "greatest"), repeat=2), *[("random", "mixed")] * 2):
            own = {name: end if m.signed else _MARKS[words] for name, m in stage.memories.items()}
            yield built.filled(rng, codes=words, **dict.fromkeys(earlier, words) | own)
        earlier += stage.memories


def candidate_scenes(
    built: Scene, arguments: Ints, *, slots: int, count: int, rng: Rng
) -> Iterator[Scene]:
    """To choose `count` from. `arguments` are any that the kernel can be given."""
    fixed = built.machine
    values = kernel_values(fixed, arguments)

    # Each of the kernel's corners goes to each of the `slots` in which the hardware computes it.
    room = count * -(-fixed.n_vectors // slots)
    corners = np.repeat(search_arguments(fixed, arguments, room), slots)
    needed = -(-len(corners) // fixed.n_vectors)
    wanted = [*np.resize(corners, (min(needed + 1, count), fixed.n_vectors))]
    wanted += [*rng.choice(arguments[(values != 0) | ~values.any()], (3, fixed.n_vectors))]
    for each, inputs in product(wanted, ("small", "random", "least")):
        steered = built.filled(rng, inputs=inputs, vectors="random").with_arguments(each)
        pattern = str(rng.choice(["random", "mixed"]))
        yield steered
        if fixed.destinations is not None:  # the destination of a weight of zero cannot show
            yield steered.filled(rng, weights="ends")
        yield steered.filled(rng, weights=pattern, intercepts=pattern, destinations="small")

    # The greatest and the least kernel value at every vector, under the heaviest weights.
    tables = dict.fromkeys(fixed.kernel.memories, "greatest")
    for peak, inputs in product((values.argmax(), values.argmin()), ("zero", "least")):
        level = np.full(fixed.n_vectors, arguments[peak])
        steered = built.filled(rng, inputs=inputs, **tables).with_arguments(level)
        for end, places in (("least", "zero"), ("greatest", "zero"), *[("mixed", "ends")] * 2):
            yield steered.filled(rng, weights=end, intercepts=end, destinations=places)

    features = narrow_features(fixed)
    sweep = np.resize(features, (-(-len(features) // fixed.n_features), fixed.n_features))
    yield from map(built.with_features, sweep)

    for port in ("inputs", "codes")[: 1 + bool(fixed.input_stages)]:
        for _ in range(_RANDOM_SCENES):
            patterns = {name: str(rng.choice(PATTERNS)) for name in [*fixed.memories, port]}
            yield built.filled(rng, **patterns)


def changes(fixed: FixedMachine, scene: Scene) -> list[bool]:
    """Whether the scene rewrites the parts' tables, the destinations, the weights and the rest.

    Scenes are sent in the order of these lists. Rewriting a memory mends any fault in its words,
    so those that test it as it was built must come first.
    """
    held, built = scene.machine.memories, fixed.memories
    changed = {name for name in built if (built[name].words != held[name].words).any()}
    later = (part for field, part in fixed.parts.items() if field not in fixed.input_stages)
    tables = {name for part in later for name in part.memories}
    return [bool(changed & names) for names in (tables, {"destinations"}, {"weights"}, {*built})]


def scene_goals(fixed: FixedMachine, scene: Scene, slots: int) -> Goals:
    """A word of `fixed` counts as read only before any scene has rewritten it."""
    stages = scene.machine.trace(scene.codes[None])
    tables, destinations, weights, _ = changes(fixed, scene)
    goals = kernel_goals(fixed, stages, slots)
    if tables:
        goals = {name: met for name, met in goals.items() if not name.startswith("kernel:")}
    if tables or destinations or weights:
        del goals["each vector's weights"]
    if fixed.destinations is not None and not (tables or destinations):
        counted = (stages["kernels"] != 0) & scene.machine.weights.all(axis=0)
        goals["each vector's destinations"] = counted
    return goals | word_goals("scores", stages["scores"], fixed.n_scores)
