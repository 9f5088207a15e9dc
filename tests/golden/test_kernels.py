import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from ginisvm.kernels import KERNELS, Kernel


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("degree", [1, 2, 5])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_kernels_are_scikit_learns(kind, degree, form):
    X, vectors = np.split(np.random.default_rng(0).normal(size=(12, 4)), [7])
    settings = {"gamma": 0.3, "degree": degree, "coef0": -0.5}
    expected = pairwise_kernels(X, vectors, kind, filter_params=True, **settings)
    np.testing.assert_allclose(Kernel(kind, **settings)(form(X), vectors), expected)


def test_distances_far_from_the_origin_keep_their_digits():
    X = 1e9 + np.array([[0.0], [1], [3]])
    np.testing.assert_array_equal(Kernel("rbf")(X, X), np.exp(-((X - X.T) ** 2)))
