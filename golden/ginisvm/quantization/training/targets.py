"""What a teacher and the labels say of rows: their class shares, and the odds of drawing each."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...decoders.water_filling import water_fill
from ...kernels import Kernel, Singles
from ...machine import KernelMachine, labels_of, probabilities_of, scores_of
from ...support.arrays import Floats, Ints, in_chunks
from ...support.errors import InputError
from ...support.threads import one_thread
from ..sampling import rare_boost

_NEAR_MISSES = 4  # for each row of a rare class


def teacher_labels(teacher: KernelMachine, features: Floats) -> Ints:
    """A regression's rows are all of one class."""
    return labels_of(teacher, teacher_scores(teacher, features)) * bool(len(teacher.classes))


def drawing_odds(
    teacher: KernelMachine, features: Any, shares: Any, weights: Floats | None
) -> Floats:
    """Rare classes are drawn more often, and so are the rows that are most nearly taken for one.

    The former alone would move the boundary outward, and multiply the false alarms.
    """
    labels = teacher_labels(teacher, features) if shares is None else shares.argmax(axis=1)
    boost = rare_boost(labels)
    rare = boost > boost.min()
    if rare.any():
        ranks = teacher.decoder.class_scores(teacher_scores(teacher, features))
        if ranks.shape[1] == 1:
            ranks = np.hstack([-ranks, ranks])
        best_rare = ranks[:, np.unique(labels[rare])].max(axis=1)
        leads = ranks[np.arange(len(labels)), labels] - best_rare
        others = np.flatnonzero(~rare)
        labels[others[np.argsort(leads[others], kind="stable")[: _NEAR_MISSES * rare.sum()]]] = -1
    return rare_boost(labels, weights)


def teacher_scores(teacher: KernelMachine, features: Floats) -> Floats:
    with one_thread():  # training magnifies a difference in the last digit
        return scores_of(teacher, features)


def teacher_shares(teacher: KernelMachine, scores: Floats) -> Floats:
    if teacher.decoder.margin:
        # The training margin keeps more of the scores than the sharper one that decodes.
        rows = scores.reshape(-1, len(teacher.classes))
        return water_fill(rows, teacher.decoder.margin).reshape(scores.shape)
    return decoded_shares(teacher, scores)


def decoded_shares(teacher: KernelMachine, scores: Floats) -> Floats:
    """Its probabilities, or else its labels one-hot."""
    if teacher.has_probabilities:
        return probabilities_of(teacher, scores)
    return np.eye(len(teacher.classes))[labels_of(teacher, scores)]


def label_shares(teacher: KernelMachine, y: Any, n_rows: int) -> Floats:
    y = np.asarray(y)
    if y.shape == (n_rows, len(teacher.classes)):
        return y.astype(float)
    if y.shape != (n_rows,):
        raise InputError(f"there are {n_rows} rows, but the labels' shape is {y.shape}")
    shares = y.astype(object)[:, None] == teacher.classes.astype(object)
    for row in np.flatnonzero(~shares.any(axis=1))[:1]:
        raise InputError(f"row {row + 1}: the model has no class {y.tolist()[row]!r}")
    return shares.astype(float)


def quick_shares(
    teacher: KernelMachine, kernel: Kernel, origin: Singles
) -> Callable[[Singles], Singles]:
    """The teacher's shares for rows that lack `origin`, in single precision."""
    centre, weights = teacher.projected(origin[None]), teacher.weights.T.astype(np.float32)
    # A distance keeps its digits if the vectors move instead of the rows.
    shift = centre if kernel.formula.radial else 0 * centre
    vectors, centre = (
        part.astype(np.float32) for part in (teacher.vectors - shift, centre - shift)
    )
    matrix = teacher.projection.matrix.T.astype(np.float32) if teacher.projection else None

    def scores(rows: Singles) -> Singles:
        features = (rows if matrix is None else rows @ matrix) + centre
        return kernel.formula.forward(features, vectors)[0] @ weights

    def shares(rows: Singles) -> Singles:
        own = in_chunks(scores, rows, cells_per_row=len(vectors)) + teacher.intercepts
        return teacher_shares(teacher, own).astype(np.float32)

    return shares
