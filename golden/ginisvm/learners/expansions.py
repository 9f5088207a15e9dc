"""Fitted scikit-learn SVMs as one kernel expansion."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..kernels import KERNELS, Kernel, dense


class Expansion(NamedTuple):
    vectors: Floats  # (n_vectors, n_features)
    weights: Floats  # (n_scores, n_vectors)
    intercepts: Floats  # (n_scores,)


def svm_kernel(svm: Any) -> Kernel:
    """The kernel of a fitted SVC, NuSVC, SVR, NuSVR or OneClassSVM."""
    if svm.kernel not in KERNELS:
        name = svm.kernel if isinstance(svm.kernel, str) else "callable"
        raise InputError(f"the {name} kernel has no hardware; use one of {', '.join(KERNELS)}")
    # What gamma="scale" came to is kept nowhere else.
    return Kernel(svm.kernel, float(svm._gamma), int(svm.degree), float(svm.coef0))


def svm_weights(svm: Any) -> Floats:
    """Shape (n_scores, n_support): one score, or one for each pair in the order of `one_vs_one`."""
    packed = dense(svm.dual_coef_)
    if len(packed) == 1:
        return packed
    owner = np.repeat(np.arange(len(svm.n_support_)), svm.n_support_)
    first, second = np.triu_indices(len(svm.n_support_), k=1)
    of_first, of_second = owner == first[:, None], owner == second[:, None]
    return packed[second - 1] * of_first + packed[first] * of_second


def svm_expansion(svms: Any) -> Expansion:
    """The scores of one fitted SVM, or of several with one kernel, which then share vectors.

    The scores are `decision_function`'s (with decision_function_shape="ovo"), side by side.
    """
    svms = list(svms) if isinstance(svms, Sequence) else [svms]
    if len({svm_kernel(svm) for svm in svms}) != 1:
        raise InputError("the machines differ in kernel or gamma, so they cannot share vectors")
    stacked = np.vstack([dense(svm.support_vectors_) for svm in svms])
    vectors, position = np.unique(stacked, axis=0, return_inverse=True)
    blocks = [svm_weights(svm) for svm in svms]
    ends = np.cumsum([block.shape[1] for block in blocks])
    weights = [np.zeros((len(block), len(vectors))) for block in blocks]
    for wide, block, columns in zip(weights, blocks, np.split(position, ends[:-1]), strict=True):
        np.add.at(wide.T, columns, block.T)
    return Expansion(vectors, np.vstack(weights), np.concatenate([svm.intercept_ for svm in svms]))
