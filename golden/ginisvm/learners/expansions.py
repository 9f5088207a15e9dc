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
    return packed[second - 1] * (owner == first[:, None]) + packed[first] * (
        owner == second[:, None]
    )


def svm_expansion(svms: Any) -> Expansion:
    """The scores of one fitted SVM, or of several with one kernel, which then share vectors.

    The scores are `decision_function`'s (with decision_function_shape="ovo"), side by side.
    """
    svms = list(svms) if isinstance(svms, Sequence) else [svms]
    if len({svm_kernel(svm) for svm in svms}) != 1:
        raise InputError("the machines differ in kernel or gamma, so they cannot share vectors")
    vectors, weights = merge([dense(svm.support_vectors_) for svm in svms], svms)
    return Expansion(vectors, weights, np.concatenate([svm.intercept_ for svm in svms]))


def merge(keys: Sequence[Any], svms: Sequence[Any]) -> tuple[Any, Floats]:
    """The distinct keys, one given for each support vector, and every score's weights on them."""
    distinct, position = np.unique(np.concatenate(keys), axis=0, return_inverse=True)
    ends = np.cumsum([len(own) for own in keys])
    blocks = []
    for svm, columns in zip(svms, np.split(position.ravel(), ends[:-1]), strict=True):
        own = svm_weights(svm)
        block = np.zeros((len(own), len(distinct)))
        np.add.at(block, (slice(None), columns), own)
        blocks.append(block)
    return distinct, np.vstack(blocks)
