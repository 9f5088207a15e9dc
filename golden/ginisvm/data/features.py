"""Feature columns become numbers or categories, or are refused by row and column."""

import math
import re
from typing import TypeAlias

import numpy as np

from ..inputs import InputSteps
from ..support.errors import InputError
from ..support.phrases import counted, listed
from .grid import TEXT, Grid, text_column
from .identifiers import why_identifier, why_suspect
from .limits import MAX_CATEGORIES, check_shape
from .numbers import decimal_mark, is_number, number, parse
from .options import ReadOptions
from .spelling import match_texts, note_near_twins

_AMOUNT = re.compile(r"[-+(]?[$€£¥]?\s?[-+]?\d[\d.,' ]{0,24}[^\d]{0,8}")  # 5.1 cm, (3)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}|\d\d?:\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d+|{_MONTH} \d\d?,? \d{{4}})([T :].*)?",
    re.IGNORECASE,
)

Features: TypeAlias = dict[int, np.ndarray]
"""By their column in the grid: numbers, or else `TEXT`."""


def features_for_training(
    grid: Grid, columns: list[int], options: ReadOptions
) -> tuple[Features, str | None]:
    """The features, and the decimal mark if it had to be settled."""
    asked = grid.find_all(options.text, "`text`")
    text, keep = grid.text | asked, grid.find_all(options.keep, "`keep`") | asked
    settled = decimal_mark(grid, [c for c in columns if c not in text], options.decimal, None)
    mark, features = settled or ".", {}
    for column in columns:
        title, flag = grid.title(column), grid.flag(column)
        values, wrong = parse(grid.columns[column], mark)
        if not wrong.any() and np.isnan(values).all():
            grid.notes.append(f"{title} holds no values and is left out")
            continue
        is_text = column in text or (wrong.any() and not _meant_as_numbers(grid, column, wrong))
        if column not in keep and (is_text or not wrong.any()):
            if len(columns) > 1 and (why := why_identifier(grid, column)):
                grid.notes.append(f"{title} is left out as an id: {why}; `keep={flag!r}` keeps it")
                continue
            if why := why_suspect(grid, column, values):
                grid.notes.append(f"{title} may be an id: {why}; `drop={flag!r}` leaves it out")
        if is_text:
            values = _categories(grid, column, asked=column in text)
        else:
            remedy = f"write a plain number or nothing, or give `text={flag!r}` or `drop={flag!r}`"
            _refuse_words(grid, column, wrong, mark, remedy)
        features[column] = values
    if not features:
        raise InputError("no column is left to learn from; see `separator`, `drop` and `keep`")
    sizes = (len(set(own) - {""}) if own.dtype == TEXT else 1 for own in features.values())
    check_shape(len(grid), sum(sizes))
    _note_gaps(grid, features)
    return features, settled


def features_for_model(
    grid: Grid, columns: list[int], options: ReadOptions, like: InputSteps
) -> Features:
    check_shape(len(grid), like.n_features)
    kinds = dict(zip(columns, like.categories or [None] * len(columns), strict=True))
    numeric = [column for column in columns if kinds[column] is None]
    mark = decimal_mark(grid, numeric, options.decimal, like.decimal) or "."
    features, outside, index = {}, [], 0
    for column, categories in kinds.items():
        if categories is None:
            values, wrong = parse(grid.columns[column], mark)
            _refuse_words(grid, column, wrong, mark, "the model takes numbers there")
            if (like.fill is None or np.isnan(like.fill[index])) and np.isnan(values).any():
                place = grid.place(int(np.isnan(values).argmax()), column)
                raise InputError(f"{place}: the value is missing, and this model fills in none")
            outside += [grid.names[column]] * _is_mostly_outside(values, like, index)
        elif categories:
            values = _as_in_training(grid, column, categories)
        else:  # an imported pipeline drops the column
            values = np.zeros(len(grid))
        features[column] = values
        index += 1 if categories is None else len(categories)
    _note_gaps(grid, features)
    if outside:
        grid.notes.append(
            f"most values of {listed(outside)} lie outside the training range, and count as its "
            "ends: is the unit the same?"
        )
    return features


@np.errstate(over="ignore", invalid="ignore")
def _is_mostly_outside(values: np.ndarray, like: InputSteps, index: int) -> bool:
    low, high = like.low[index], like.high[index]
    scaled = values * like.scale[index] + like.offset[index]
    return bool(np.mean(np.maximum(low - scaled, scaled - high) > (high - low) / 20) > 0.5)


def _as_in_training(grid: Grid, column: int, categories: tuple[str, ...]) -> np.ndarray:
    values = _texts(grid, column)
    known = {text: categories[index] for text, index in match_texts(values, categories).items()}
    if new := sorted(set(values) - {"", *known}):
        grid.notes.append(
            f"{grid.title(column)} holds text that training did not, "
            f"which counts as missing: {listed(new)}"
        )
    return np.array([known.get(text, text) for text in values], TEXT)


def _meant_as_numbers(grid: Grid, column: int, wrong: np.ndarray) -> bool:
    """Whether words in the column are slips. As categories, measurements would lose their order."""
    cells = grid.texts(column)
    words = [cells[row] for row in np.flatnonzero(wrong)[:1000]]
    numbers = [cell for cell in cells if is_number(cell)]
    if len(numbers) >= wrong.sum() or any("." in cell for cell in numbers):
        return True
    if all(word.lstrip("+-").lower() in ("inf", "infinity") for word in words):
        return True
    amounts = [word for word in words if _AMOUNT.fullmatch(word) and not _DATE.fullmatch(word)]
    measured = len(set(amounts)) > 10 or any(set(word) & set(".,%$€£¥") for word in amounts)
    return measured and 2 * len(amounts) > len(words)  # unlike 1st, 2nd and 3rd


def _refuse_words(grid: Grid, column: int, wrong: np.ndarray, mark: str, remedy: str) -> None:
    if not wrong.any():
        return
    row = int(wrong.argmax())
    cell = str(grid.columns[column][row])
    if (value := number(cell, mark)) is not None and math.isfinite(value):
        remedy = "the column's other cells have another % or currency sign, or none"
    elif is_number(cell) and ("," in cell or "." in cell) and "e" not in cell.lower():
        differs = "the file's decimal mark differs; see `decimal`"
        remedy = "write it with a point" if grid.decimal else differs
    elif row == 0 and not grid.named and grid.lines:
        remedy += "; if that row names the columns, give `header=True`"
    others = f" (and {wrong.sum() - 1:,} more)" if wrong.sum() > 1 else ""
    raise InputError(f"{grid.place(row, column)}: {cell[:40]!r} is not a number{others}; {remedy}")


def _texts(grid: Grid, column: int) -> np.ndarray:
    return text_column("" if text == "?" else text for text in grid.texts(column))


def _categories(grid: Grid, column: int, *, asked: bool) -> np.ndarray:
    values = _texts(grid, column)
    title, flag, texts = grid.title(column), grid.flag(column), sorted(set(values) - {""})
    if not asked and all(_DATE.fullmatch(text) for text in texts):
        raise InputError(f"{title} holds dates or times; give `drop={flag!r}` or `text={flag!r}`")
    if len(texts) > MAX_CATEGORIES:
        raise InputError(
            f"{title} holds {len(texts):,} different texts, and the limit for categories is "
            f"{MAX_CATEGORIES}; give `drop={flag!r}`"
        )
    grid.notes.append(f"{title} is text, read as one feature for each of: {listed(texts)}")
    note_near_twins(grid, column, texts)
    return values


def _note_gaps(grid: Grid, features: Features) -> None:
    for is_text, noun, remedy in (
        (False, "missing number", "filled with the training rows' median"),
        (True, "missing text", "counted as none of the categories"),
    ):
        gaps = {
            grid.names[column]: int((values == "" if is_text else np.isnan(values)).sum())
            for column, values in features.items()
            if (values.dtype == TEXT) == is_text
        }
        if total := sum(gaps.values()):
            names = listed(name for name, count in gaps.items() if count)
            grid.notes.append(f"{counted(total, noun)} in {names}: {remedy}")
