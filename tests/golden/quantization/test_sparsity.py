from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from ginisvm import FidelityWarning, InputError, load, quantize
from ginisvm.fixed import limits
from ginisvm.fixed.noise import Noise
from ginisvm.fixed.shape import shape_of
from ginisvm.quantization.matching import padded
from ginisvm.quantization.sparsity import packed
from tests.models import USUAL_WIDTHS, random_fixed, random_machine, random_rows

X = random_rows(5, 120)


def scores(fixed):
    return fixed.trace(fixed.encode(X))["scores"]


def one_vs_one(seed=0):
    return SVC().fit(X, np.random.default_rng(seed).permutation(len(X)) % 8)


def test_each_vector_keeps_its_largest_weights():
    dense = replace(
        random_fixed(n_vectors=2, n_classes=4), weights=[[1, 0], [-7, 0], [0, 3], [2, 0]]
    )
    sparse = packed(dense, 2)
    assert sparse.weights.tolist() == [[-7, 0], [2, 3]]
    assert sparse.destinations.tolist() == [[1, 0], [3, 2]]
    assert (
        scores(sparse) == scores(replace(dense, weights=[[0, 0], [-7, 0], [0, 3], [2, 0]]))
    ).all()


def test_the_zeros_of_one_vs_one_are_left_out_and_no_score_changes(tmp_path):
    sparse = quantize(one_vs_one(), X, **USUAL_WIDTHS)
    dense = quantize(one_vs_one(), X, **USUAL_WIDTHS, weights_per_vector=28)
    assert (sparse.weights_per_vector, dense.weights_per_vector) == (7, 28)
    assert dense.model_bits - sparse.model_bits == dense.n_vectors * (28 * 6 - 7 * (6 + 5))
    assert (scores(load(sparse.save(tmp_path / "sparse.npz"))) == scores(dense)).all()


def test_weights_without_zeros_stay_dense():
    assert quantize(random_machine(n_classes=20), X, **USUAL_WIDTHS).destinations is None


def test_damaged_destinations_may_meet_or_lead_nowhere_and_nothing_overflows():
    fixed = random_fixed(n_vectors=4, n_classes=5, weights_per_vector=4)
    meeting = replace(fixed, weights=np.full((4, 4), -32), destinations=np.full((4, 4), 2))
    worst = meeting.scoring.weigh(np.full((1, 4), fixed.kernel.max_value))[0]
    sums = worst - (fixed.intercepts << fixed.intercept_shift)
    assert sums.tolist() == [0, 0, -16 * 32 * 255, 0, 0] and sums[2] >= -(2 ** (fixed.sum_bits - 1))
    assert not replace(fixed, destinations=np.full((4, 4), 7)).weight_levels.any()


def test_memory_faults_reach_the_destinations():
    fixed = random_fixed(n_classes=9, weights_per_vector=3)
    flipped = Noise("bit-flips", 0.2).apply(fixed, X, seed=0).machine
    assert (flipped.destinations != fixed.destinations).any()


def test_a_sparse_core_takes_another_model_and_says_what_it_drops():
    built = padded(quantize(one_vs_one(), X, **USUAL_WIDTHS), 130)
    assert shape_of(quantize(one_vs_one(seed=1), X, like=built)) == shape_of(built)

    with pytest.warns(
        FidelityWarning, match="sparse weights: give `weights_per_vector` over 3.*aware"
    ):
        built = padded(quantize(one_vs_one(), X, **USUAL_WIDTHS, weights_per_vector=3), 130)
    with pytest.warns(FidelityWarning, match="sparse weights: build the core with"):
        fixed = quantize(one_vs_one(seed=1), X, like=built)
    assert shape_of(fixed) == shape_of(built)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"weights_per_vector": 0}, "whole number"), ({"weight_bits": 2}, "have no zero")],
)
def test_what_cannot_be_sparse_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        quantize(random_machine(), X, **{"weights_per_vector": 2} | options)


def test_a_few_sparse_weights_cannot_claim_a_huge_matrix(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPARSE_CELLS", 62)
    with pytest.raises(InputError, match="at most 62 scores × vectors"):
        random_fixed(n_classes=9, n_vectors=7, weights_per_vector=1)
