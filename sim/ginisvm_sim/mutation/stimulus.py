"""Inputs for a core's graph, with shape (cycles, inputs). Each bit of a word is another run."""

import numpy as np

from ginisvm.support.arrays import Ints
from ginisvm_rtl.datapath.core import Core

from .aig import Graph

_RUNS = 64
_LATENCIES = 20


def input_flag(core: Core, name: str) -> str:
    return f"i__payload[{core.i.p.shape()[name].offset}]"


def random_inputs(graph: Graph, core: Core) -> Ints:
    """Each run has its own pace, and its own share of resets and writes."""
    odds = {
        "rst": [0, 0.2 / core.latency, 1 / core.latency],
        "i__valid": [1, 0.5, core.fixed.n_inputs / (1.5 * core.cycles_per_sample)],
        "o__ready": [1, 0.5, 0.05],
        input_flag(core, "last"): [1 / core.fixed.n_inputs],
        **{f"set_{name}__valid": [0, 0, 0.01] for name in core.fixed.registers},
    }
    rng = np.random.default_rng(0)
    shares = np.array([rng.choice(odds.get(name, [0.5]), _RUNS) for name in graph.input_names])
    ones = rng.random((_LATENCIES * core.latency, *shares.shape)) < shares
    return np.packbits(ones, axis=-1).view(np.int64)[..., 0]


def lone_sample(graph: Graph, core: Core) -> Ints:
    """One whole sample in each run, in the same cycles, and no reset."""
    inputs, words = random_inputs(graph, core)[: 2 * core.latency], core.fixed.n_inputs
    reset, valid, last = map(graph.input_names.index, ("rst", "i__valid", input_flag(core, "last")))
    inputs[:, [reset, valid, last]] = 0
    inputs[:words, valid] = inputs[words - 1, last] = -1
    return inputs
