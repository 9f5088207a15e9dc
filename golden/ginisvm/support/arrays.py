"""Array types, and the array habits that every model shares."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Labels: TypeAlias = NDArray[Any]
Marks: TypeAlias = NDArray[np.bool_]
"""One a frame: whether it is the last of its sequence."""

_CHUNK_CELLS = 1 << 17  # a chunk's kernel values stay in the processor's cache


def frozen(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A read-only copy, so that a frozen dataclass is frozen all the way down."""
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array


def in_chunks(
    function: Callable[[NDArray[Any]], NDArray[Any]], rows: NDArray[Any], *, cells_per_row: int
) -> NDArray[Any]:
    """`function(rows)`, a few rows at a time, so that memory does not grow with rows × vectors."""
    step = max(32, _CHUNK_CELLS // max(1, cells_per_row))
    starts = range(0, max(1, rows.shape[0]), step)
    return np.concatenate([function(rows[start : start + step]) for start in starts])


def take_rows(X: Any, rows: Ints) -> Any:
    """Some rows of an array, a list, a sparse matrix or a DataFrame, as the same kind."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if hasattr(X, "tocsr"):  # not every sparse format can be indexed
        return X.tocsr()[rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
