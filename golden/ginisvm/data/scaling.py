"""The range of each feature, which the commands fit on training rows and store in the model.

Least to greatest suits a clean column. One sentinel or a long tail squashes the other values
into a corner of that range, but a tail may also be the very evidence for a class. So this module
only proposes ranges, and cross-validation chooses among them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..inputs import InputSteps
from ..support.arrays import Floats
from ..support.checks import check_choice
from ..support.encoding import encode
from ..support.phrases import counted, listed
from . import SCALINGS
from .table import Table

_TAIL = 0.05  # the bulk is what lies between this quantile and its mirror image
_FAR = 4  # a gap of so many times the range of the values before it isolates those beyond
_LONG = 8  # a tail is long if it ends so many spreads from the median
_MARGIN = 0.25  # of the range, left beyond it so that far cells differ from all the others
_SPREADS = {"bulk": 4, "tight": 1}  # to each side of the median
_LEAST_STEPS = 4  # a spread is taken as at least so many of the column's smallest steps
_LEAST_ROWS = 10  # that differ from the commonest value; fewer show no spread
_MOST_REMARKS = 5


class _Column(NamedTuple):
    least: float
    most: float
    low: float  # of the values that are not far from the rest
    high: float
    median: float
    spread: float  # of the bulk; infinite if it is unknown

    @property
    def has_far_cells(self) -> bool:
        return self.least < self.low or self.high < self.most

    @property
    def has_long_tail(self) -> bool:
        return max(self.high - self.median, self.median - self.low) > _LONG * self.spread


def fit_inputs(table: Table) -> InputSteps:
    """Map each feature's range to [−1, 1], and fill missing numbers with the median."""
    categories = table.categories()
    numbers = table.X if table.X.dtype.kind in "iu" else encode(table.X, categories)
    known = (column[~np.isnan(column)] for column in numbers.T)
    least, median, most = np.array(
        [(c.min(), np.median(c), c.max()) if len(c) else (0.0, 0.0, 0.0) for c in known]
    ).T
    return InputSteps(
        **_spanning(least, most),
        names=table.feature_names,
        categories=categories,
        fill=median,
        label_name=table.label_name,
        decimal=table.decimal,
        front_end=table.front_end,
    )


def candidate_inputs(inputs: InputSteps, X: Any, scaling: str = "auto") -> dict[str, InputSteps]:
    """The scalings that are worth a trial on rows `X`, the preferred one first.

    `inputs` is "min-max", and the only candidate for a clean table.
    """
    check_choice("`scaling`", scaling, SCALINGS)
    if scaling == "min-max":
        return {scaling: inputs}
    if scaling == "shared":
        return {scaling: _shared(inputs)}
    columns = [_survey(column) for column in inputs.numbers(X).T]
    far = any(column.has_far_cells for column in columns)
    if scaling != "auto":
        names = [scaling]
    elif any(column.has_long_tail for column in columns):
        names = ["bulk", "tight", *["trimmed"] * far, "min-max"]
    else:
        names = ["trimmed", "bulk", "min-max"] if far else ["min-max"]
    return {
        name: inputs if name == "min-max" else replace(inputs, **_spanning(*_limits(columns, name)))
        for name in names
    }


def wide_candidates(
    inputs: InputSteps, X: Any, scaling: str = "auto", *, pictures: bool = False
) -> dict[str, InputSteps]:
    """`candidate_inputs`, and one range for all if the columns are of one kind, such as pixels.

    Their own ranges would magnify the columns that are nearly always blank.
    """
    if scaling != "auto":
        return candidate_inputs(inputs, X, scaling)
    shared, (least, most) = _shared(inputs), _ranges(inputs)
    (low, *_), (high, *_) = _ranges(shared)
    inside = (least >= low - _MARGIN * (high - low)) & (most <= high + _MARGIN * (high - low))
    alike = inputs.categories is None and np.median(most - least) >= (high - low) / 2 > 0
    if pictures or (alike and inside.all()):
        return {"shared": shared}
    return ({"shared": shared} if alike else {}) | candidate_inputs(inputs, X)


def _shared(inputs: InputSteps) -> InputSteps:
    """A few columns may reach beyond it, so that a glitch in one does not squash them all."""
    least, most = _ranges(inputs)
    low = np.quantile(least, 2 * _TAIL, method="lower")
    high = np.quantile(most, 1 - 2 * _TAIL, method="higher")
    if high <= low:
        low, high = least.min(), most.max()
    return replace(inputs, **_spanning(np.full_like(least, low), np.full_like(most, high)))


def _ranges(inputs: InputSteps) -> Floats:
    """Each feature's least and greatest, from steps that map those to ±1."""
    varies = inputs.scale != 0
    ends = ([[-1], [1]] - inputs.offset) / np.where(varies, inputs.scale, 1)
    return np.where(varies, ends, 0.0 if inputs.fill is None else inputs.fill)


def far_cell_remarks(
    columns: Iterable[np.ndarray], titles: Sequence[str], lines: Sequence[int] = ()
) -> Iterator[str]:
    """A line for each column of numbers that holds what may be sentinels or glitches."""
    count = 0
    for title, cells in zip(titles, columns, strict=True):
        if isinstance(cells[0], str):
            continue
        values = np.asarray(cells, np.float64)
        if _is_broad(values):
            continue
        column = _survey(values)
        count += column.has_far_cells
        if column.has_far_cells and count <= _MOST_REMARKS:
            rows = np.flatnonzero((values < column.low) | (values > column.high))
            numbers = lines or range(1, len(values) + 1)
            named = listed((f"{values[row]:g} in row {numbers[row]}" for row in rows[:5]), 4)
            yield (
                f"{title} has {counted(len(rows), 'cell')} far outside the others' "
                f"{column.low:g} to {column.high:g} ({named}); empty any that is not a reading"
            )
    if count > _MOST_REMARKS:
        yield f"such far cells are in {counted(count - _MOST_REMARKS, 'more column')}"


@np.errstate(all="ignore")
def _is_broad(values: Floats) -> bool:
    """Whether the bulk leaves no room for a far cell. This is much quicker than a survey."""
    least, most, middle = values.min(), values.max(), values.mean()
    reach = (most - least) / (2 * _FAR + 2)
    below = np.count_nonzero((least < values) & (values <= middle - reach))
    above = np.count_nonzero((middle + reach <= values) & (values < most))
    return bool(min(below, above) > _TAIL * len(values))


def _spanning(least: Floats, most: Floats) -> dict[str, Any]:
    """A constant feature maps to 0 whatever it later holds: no unit could be chosen for it."""
    middle, reach = least / 2 + most / 2, most / 2 - least / 2  # halved first, against overflow
    # A spread of a few last bits is rounding, such as 0.1 + 0.2 against 0.3.
    varies = reach > np.maximum(4 * np.spacing(np.abs(middle)), np.finfo(float).tiny)
    scale = np.divide(1, reach, out=np.zeros_like(reach), where=varies)
    ones = np.ones_like(scale)
    return {"scale": scale, "offset": -middle * scale, "low": -ones, "high": ones}


@np.errstate(over="ignore")
def _limits(columns: list[_Column], scaling: str) -> tuple[Floats, Floats]:
    least, most, low, high, median, spread = np.transpose(columns)
    if scaling == "trimmed":
        low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    else:
        low, high = median - _SPREADS[scaling] * spread, median + _SPREADS[scaling] * spread
    return np.maximum(low, least), np.minimum(high, most)


@np.errstate(over="ignore")
def _survey(cells: Floats) -> _Column:
    values, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
    if len(values) < 3:
        least, most = (values[0], values[-1]) if len(values) else (0.0, 0.0)
        return _Column(least, most, least, most, least, np.inf)
    gaps = np.diff(values)
    floor = _LEAST_STEPS * gaps.min()
    first, _, last = _bulk(counts)
    # A sentinel is a single value at one end, and may be more frequent than any tail.
    first = max(first, int(2 * counts[0] < counts.sum()))
    last = min(last, len(values) - 1 - int(2 * counts[-1] < counts.sum()))
    above = gaps[last:] > _FAR * np.maximum(values[last:-1] - values[first], floor)
    last += np.append(above, True).argmax()
    below = gaps[:first] > _FAR * np.maximum(values[last] - values[1 : first + 1], floor)
    first -= np.append(below[::-1], True).argmax()

    least, most = values[0], values[-1]
    values, counts = values[first : last + 1], counts[first : last + 1]
    if counts.sum() - counts.max() < _LEAST_ROWS:
        return _Column(least, most, least, most, least, np.inf)
    start, median, end = values[_bulk(counts)]
    return _Column(least, most, values[0], values[-1], median, max(end - start, floor))


def _bulk(counts: np.ndarray) -> np.ndarray:
    """Among sorted distinct values, where the bulk starts, its median, and where it ends.

    The commonest value counts for at most half, or a sparse column would have no spread.
    """
    totals = np.minimum(counts, counts.sum() - counts.max()).cumsum()
    return np.searchsorted(totals, totals[-1] * np.array([_TAIL, 0.5, 1 - _TAIL]))
