"""Columns that name rows. Files are often sorted by class, so learning from one leaks the label."""

import re

import numpy as np

from .grid import TEXT, Grid, numbered
from .numbers import is_word, parse

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|index|idx|row([ _]?(no|num|number|names?))?|no\.?|nr\.?|#"
    r"|unnamed: \d+)|.*[a-z](Id|ID)"
)
COUNTS_ROWS = "it counts the rows"
_FEW = 10  # fewer rows than this differ from each other by chance


def why_identifier(grid: Grid, column: int) -> str | None:
    """The evidence that a column is an id, where it is strong enough to leave the column out."""
    whole, words = _whole_numbers(grid, column), _holds_words(grid, column)
    if _has_id_name(grid, column) and (whole is not None or words):
        named = "it is named like one, and differs from row to row"
        return named if _differs(grid, column) else None
    if len(grid) < _FEW:
        return None
    if whole is None:
        return "its text differs from row to row" if words and _differs(grid, column) else None
    return COUNTS_ROWS if column == grid.first_filled and _counts_rows(whole) else None


def why_suspect(grid: Grid, column: int, values: np.ndarray) -> str | None:
    """Weaker evidence, which earns a remark. `values` are the column's numbers."""
    whole = _whole_numbers(grid, column)
    if _has_id_name(grid, column) and (whole is not None or _holds_words(grid, column)):
        return "it is named like one"
    if trend := _trend(values):
        return f"it {trend} from row to row"
    if whole is None or len(grid) < _FEW:
        return None
    if _counts_rows(whole):
        return COUNTS_ROWS
    differs = column == grid.first_filled and len(grid) >= 3 * _FEW and _differs(grid, column)
    return "its whole numbers differ from row to row" if differs else None


def _trend(values: np.ndarray) -> str | None:
    """As of a clock, which may repeat a reading or miss one."""
    for some in (values[: 10 * _FEW], values):  # the first cells settle most columns
        known = some[~np.isnan(some)]
        ups, downs = (known[1:] > known[:-1]).sum(), (known[1:] < known[:-1]).sum()
        if ups and downs:
            return None
    return None if ups + downs < max(_FEW - 1, len(values) / 10) else "rises" if ups else "falls"


def _has_id_name(grid: Grid, column: int) -> bool:
    # pandas and R leave the cell above their row names empty.
    unnamed_first = (
        grid.named and grid.names[column] == numbered(column) and column == grid.first_filled
    )
    return unnamed_first or bool(_ID_NAME.fullmatch(grid.names[column][:100]))


def _whole_numbers(grid: Grid, column: int) -> np.ndarray | None:
    cells = grid.columns[column]
    # The first cells settle most columns, without a pass over all of them.
    head = parse(cells[:_FEW], ".")[0]
    repeats = len(set(head)) < len(head) - 2 and not _has_id_name(grid, column)
    if repeats or (head != np.round(head)).any():
        return None
    values = parse(cells, ".")[0].astype(np.float64)
    return values if (values == np.round(values)).all() else None


def _holds_words(grid: Grid, column: int) -> bool:
    head = grid.columns[column][:100]
    return head.dtype == TEXT and 2 * sum(map(is_word, head)) > len(head)


def _differs(grid: Grid, column: int) -> bool:
    return len(set(grid.columns[column].tolist())) / len(grid) > 0.9


def _counts_rows(whole: np.ndarray) -> bool:
    """In any order, and even if a few rows were removed."""
    count = len(whole)
    return bool(count - 1 <= np.ptp(whole) < 1.1 * count) and len(np.unique(whole)) == count
