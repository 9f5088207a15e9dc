"""Sparse λ in the Verilog: sums in RAM, with every way in which two of them can meet."""

from dataclasses import replace

import numpy as np
import pytest

from ginisvm_rtl import Folding
from tests.models import random_fixed
from tests.sim.test_random_shapes import check

DISTURBANCES = ["stalls=0.4", "resets=6", "bit-flips=0.2"]


def check_random_design(seed):
    rng = np.random.default_rng(seed)
    n_classes, lanes = int(rng.integers(3, 12)), int(rng.integers(1, 13))
    fixed = random_fixed(
        n_features=int(rng.integers(1, 7)),
        n_vectors=int(rng.integers(1, 15)),
        n_classes=n_classes,
        weights_per_vector=int(rng.integers(1, n_classes)),
        kernel=("rbf", "poly")[seed // 4 % 2],
        weight_bits=int(rng.integers(3, 17)),
        kernel_bits=int(rng.integers(2, 17)),
        seed=seed,
    )
    folding = Folding(
        lanes,
        vectors=int(rng.integers(1, min(lanes, 3) + 1)),
        class_lanes=int(rng.integers(1, 4)),
        in_luts=("classes",) * (seed % 2),
        direct_reads=bool(seed // 2 % 2),
    )
    check(fixed, folding, DISTURBANCES)


@pytest.mark.parametrize("seed", range(4))
def test_random_designs(seed):
    check_random_design(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4, 12))
def test_more_random_designs(seed):
    check_random_design(seed)


@pytest.mark.parametrize("direct_reads", [False, True])
def test_one_sum_is_added_to_again_after_one_to_four_cycles(direct_reads):
    destinations = [0, 0, 1, 0, 1, 2, 0, 1, 2, 3, 0, 0, 0, 3, 3]
    fixed = random_fixed(n_features=1, n_vectors=15, n_classes=4, weights_per_vector=1)
    fixed = replace(fixed, destinations=[destinations])
    check(fixed, Folding(1, direct_reads=direct_reads), ["mismatch=1"])
