"""LIBSVM's sparse rows: `label index:value index:value …`."""

import io
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from ...inputs import InputSteps
from ...support.errors import InputError
from ..grid import Grid, text_column
from ..limits import check_shape

_ROW = re.compile(r"\s*([^\s:;]+\s+)?(qid:\d+\s+)?\d+:\s*[^\s:,;]+(\s+\d+:|\s*$|\s+#)")
_PADDED = re.compile(r":[ \t]+")  # svm-train allows a gap before a value
_NAME = re.compile(r"feature (\d{1,9})")


def is_libsvm(lines: Iterable[str]) -> bool:
    """A row of zeros is its label alone, so such rows say nothing."""
    head = [line for line in islice(lines, 100) if ":" in line or len(line.split()) > 1]
    head = [line for line in head if not line.lstrip().startswith("#")]
    return bool(head) and 2 * sum(bool(_ROW.match(line[:200])) for line in head) > len(head)


def read_libsvm(lines: Iterable[str], like: InputSteps | None, budget: int) -> Grid:
    stated = {n: line.partition("#")[0].strip() for n, line in enumerate(lines, start=1)}
    rows = {number: line for number, line in stated.items() if line}
    # Labels are cut off first: scikit-learn would turn +1 into 1.0, and refuse a word.
    firsts = [line.split(maxsplit=1)[0] for line in rows.values()]
    labels = ["" if ":" in first else first for first in firsts]
    pairs = [line[len(label) :] for label, line in zip(labels, rows.values(), strict=True)]
    sparse = _parse(pairs, list(rows))
    indices = _indices(sparse.indices, like)
    check_shape(len(rows), len(indices))
    if 8 * len(rows) * len(indices) > budget:
        raise InputError(
            f"{len(rows):,} rows of {len(indices):,} features would take more than "
            f"{budget >> 20} MiB, the limit for a file of its size"
        )
    notes = []
    if sparse.shape[1] > indices.stop:
        notes.append(f"the model does not use features beyond {indices[-1]}")
    sparse.resize(len(rows), indices.stop)
    by_name = like is None or all(map(_NAME.fullmatch, like.names or [""]))
    return Grid(
        columns=[*sparse.toarray(order="F").T[indices.start :], text_column(labels)],
        names=[*(f"feature {index}" for index in indices), "label"],
        named=by_name,
        lines=list(rows),
        label=len(indices),
        notes=notes,
    )


def _indices(used: np.ndarray, like: InputSteps | None) -> range:
    """They start at 1 unless a 0 occurs. A file for a model need not reach its last feature."""
    first, last = min(1, int(used.min(initial=1))), int(used.max(initial=1))
    if like is None:
        return range(first, last + 1)
    named = [int(match[1]) for match in map(_NAME.fullmatch, like.names or ()) if match]
    if len(named) == like.n_columns:
        return range(min(first, *named), max(named) + 1)
    if last >= first + like.n_columns:
        raise InputError(f"there is a feature {last}, and the model takes {like.n_columns}")
    return range(first, first + like.n_columns)


def _parse(pairs: list[str], numbers: list[int]) -> Any:
    """A sparse matrix. A failure is narrowed down to its row by halving."""
    from sklearn.datasets import load_svmlight_file

    text = _PADDED.sub(":", "\n".join(f"0 {line}" for line in pairs))
    try:
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
    except (OverflowError, ValueError) as error:
        half = len(pairs) // 2
        if half:
            _parse(pairs[:half], numbers[:half])
            _parse(pairs[half:], numbers[half:])
        raise InputError(
            f"row {numbers[0]}: expected index:number pairs in rising order ({str(error)[:80]})"
        ) from None
