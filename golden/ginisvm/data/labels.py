"""Labels keep their spelling, and sort by value if all of them are numbers."""

import re
from collections import Counter
from decimal import Decimal
from typing import Self

import numpy as np

from ..support.arrays import Labels
from ..support.encoding import as_text
from ..support.errors import InputError
from ..support.phrases import counted, listed
from .grid import Grid, plain
from .limits import MAX_CLASSES
from .numbers import is_missing
from .spelling import match_texts, note_near_twins, value_of

_LONGEST = 200  # characters; an array of text gives every row the width of the longest
_SUMMARY = re.compile(r"(grand |sub)?totals?|(sum|mean|average|median):?|total\b.*|.* total")
_FULL_CLASS = 10  # rows; beside classes of this size, one of a single row is probably a slip


class Numeral(str):
    """A label such as +1, 007 or 2.50: text, so that it comes back as written, in numeric order."""

    value: Decimal | float

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, text)
        self.value = value_of(text) or 0.0
        return self

    def __lt__(self, other: str) -> bool:
        return self.value < other.value if isinstance(other, Numeral) else str(self) < other

    def __gt__(self, other: str) -> bool:
        return self.value > other.value if isinstance(other, Numeral) else str(self) > other


def labels_for(
    grid: Grid,
    column: int,
    classes: Labels | None,
    *,
    optional: bool,
    named: bool = True,
    as_written: bool = False,
) -> Labels | None:
    """To compare with a model's `classes`, or else to train on.

    Labels that are `optional` and unusable give None. `named` says that the user chose the column.
    """
    texts = grid.texts(column)
    sizes = Counter(texts)
    row = _first_unlabelled(texts, set(sizes))
    matches = {} if classes is None else match_texts(sizes, classes)
    if row is not None and not optional:
        raise InputError(
            f"{grid.place(row, column)}: the label is missing; "
            "fill it in, remove the row, or name another column with `label`"
        )
    if row is not None:
        why = f"{grid.place(row, column)} has no label"
    elif classes is None:
        return _to_train_on(grid, column, texts, sizes, named=named, as_written=as_written)
    elif matches or not len(classes):
        return _as_classes(grid, column, texts, matches, np.asarray(classes))
    else:
        found = listed(sizes, 3)
        why = f"{grid.title(column)} holds {found}, where the model has {listed(classes, 3)}"
    grid.notes.append(f"{why}, so no label is used")
    return None


def _to_train_on(
    grid: Grid, column: int, texts: list[str], sizes: Counter[str], *, named: bool, as_written: bool
) -> Labels:
    spellings, count = list(sizes), len(sizes)
    measured = count > max(20, len(texts) // 2) or count == len(texts) > 4
    if count > MAX_CLASSES or (measured and not named):
        limit = f" (the limit is {MAX_CLASSES:,})" if count > MAX_CLASSES else ""
        raise InputError(
            f"{grid.title(column)} has {count:,} different values in {len(texts):,} rows, "
            f"too many for classes{limit}; name the label column with `label`"
        )
    _note_stray_classes(grid, column, texts, sizes)
    if as_written or any(value_of(text) is None for text in spellings):
        note_near_twins(grid, column, spellings)
        for gap in (gap for gap in ("NA", "?") if gap in spellings):
            grid.notes.append(
                f"the label {gap} counts as a class; if it is missing, remove its rows"
            )
        return _texts(grid, column, texts)
    if all(map(_is_plain_integer, spellings)):
        return np.fromiter(map({t: int(t) for t in spellings}.get, texts), np.int64, len(texts))
    by_value: dict[Decimal | float | None, Numeral] = {}
    numerals = {text: by_value.setdefault(value_of(text), Numeral(text)) for text in spellings}
    for text, numeral in numerals.items():
        if text != numeral:
            grid.notes.append(
                f"the labels {numeral!r} and {text!r} are one class; "
                f"`text={grid.flag(column)!r}` keeps them apart"
            )
    return np.array([numerals[text] for text in texts], dtype=object)


def _note_stray_classes(grid: Grid, column: int, texts: list[str], sizes: Counter[str]) -> None:
    """A spreadsheet's totals become a class of their own, and stretch every column's range."""
    usual = len(texts) / len(sizes)
    strays = [
        text
        for text, size in sizes.items()
        if (size == 1 and usual >= _FULL_CLASS)
        or (size < usual and _SUMMARY.fullmatch(plain(text)))
    ]
    for text in strays[:3]:
        grid.notes.append(
            f"{grid.place(texts.index(text), column)}: the class {text[:40]!r} has only "
            f"{counted(sizes[text], 'row')}; remove any that holds totals, means or a slip"
        )


def _as_classes(
    grid: Grid, column: int, texts: list[str], matches: dict[str, int], classes: Labels
) -> Labels:
    """Labels that compare equal with a model's classes, however the file spells them."""
    if not len(classes):  # regression
        return _numbers(grid, column, texts, {})
    unknown = [text for text in dict.fromkeys(texts) if text not in matches]
    if not unknown:
        return classes[[matches[text] for text in texts]]
    grid.notes.append(f"the model has no class {listed(unknown)}, so those rows count as wrong")
    if classes.dtype.kind not in "biuf":
        names = [as_text(classes[matches[text]]) if text in matches else text for text in texts]
        return _texts(grid, column, names)
    labels = _numbers(grid, column, texts, {text: classes[i] for text, i in matches.items()})
    whole = (labels == np.round(labels)).all() and np.abs(labels).max() < 2**53
    return labels.astype(np.int64) if whole else labels


def _first_unlabelled(texts: list[str], spellings: set[str]) -> int | None:
    """NA or ? can name a class, except among numbers."""
    gaps = {text for text in spellings if is_missing(text)}
    if gaps == spellings or any(value_of(text) is None for text in spellings - gaps):
        gaps &= {"", "?"} if len(spellings) == 1 else {""}
    return min(map(texts.index, gaps), default=None)


def read_groups(grid: Grid, column: int) -> Labels:
    texts = grid.texts(column)
    if "" in texts:
        raise InputError(f"{grid.place(texts.index(''), column)}: the group is missing")
    if all(map(_is_plain_integer, set(texts))):
        return np.array(texts, dtype=np.int64)
    return _texts(grid, column, texts)


def _numbers(grid: Grid, column: int, texts: list[str], known: dict[str, float]) -> Labels:
    values = [known[text] if text in known else value_of(text) for text in texts]
    for row in (row for row, value in enumerate(values) if value is None):
        raise InputError(
            f"{grid.place(row, column)}: the label {texts[row][:40]!r} is not a number, "
            "as the model's are"
        )
    return np.array(values, dtype=np.float64)


def _texts(grid: Grid, column: int, texts: list[str]) -> Labels:
    longest = max(texts, key=len)
    if len(longest) > _LONGEST:
        raise InputError(
            f"{grid.place(texts.index(longest), column)}: {len(longest):,} characters are too "
            f"many for a name, and the limit is {_LONGEST}; is a quote left open?"
        )
    return np.array(texts)


def _is_plain_integer(text: str) -> bool:
    return len(text) < 19 and text.removeprefix("-").isdecimal() and str(int(text)) == text
