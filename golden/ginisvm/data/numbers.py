"""Numbers as people write them: decimal commas, grouped thousands, % and $, and gaps."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import numpy as np

from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.phrases import listed
from .grid import TEXT, Grid

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n"})
GAPS = sorted({"NaN", *MISSING, *map(str.upper, MISSING), *map(str.title, MISSING)})
_GAP_AS_NAN = dict.fromkeys(GAPS, "nan")

_SPACERS = "'’ \u00a0\u2009\u202f"  # these group thousands under either decimal mark
_GROUPING = {".": "," + _SPACERS, ",": "." + _SPACERS}
_SYMBOLS = "$€£¥%"  # a spreadsheet saves a cell as it shows it
_BEFORE = rf"(?:[-+−]?(?:[$€£¥][{_SPACERS}]?)?|[$€£¥][{_SPACERS}]?[-+−])"
_NUMBER = {
    mark: re.compile(
        rf"{_BEFORE}(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        rf"(?:[eE][-+−]?\d+)?(?:[{_SPACERS}]?[{_SYMBOLS}])?"
    )
    for mark, grouping in _GROUPING.items()
}
_TO_PYTHON = {
    mark: str.maketrans({**dict.fromkeys(grouping + _SYMBOLS), mark: ".", "−": "-"})
    for mark, grouping in _GROUPING.items()
}
_UNGROUPED = re.compile(r"\.(?!\d{3}\b)|\b0\.|\d{4}")
_BELOW_THOUSAND = re.compile(r"^[^\d.\n]*[1-9]\d{0,2}[^\d.\n]*$", re.MULTILINE)
# 0.125, 2.5 or 1.0625, but not the date 1.2.2024. A pattern that begins with the point is fast.
_FRACTION = re.compile(r"\.(?:(?<=\b0\.)\d|(?<!\.\d\.)(?<!\.\d\d\.)(?:\d\d?|\d{4,})(?![\d.]))")
_GROUP = re.compile(r"\.\d{3}\b")


def number(cell: str, mark: str = ".") -> float | None:
    if not _NUMBER[mark].fullmatch(cell):
        return None
    value = float(cell.translate(_TO_PYTHON[mark]))
    return value / 100 if cell.endswith("%") else value


def is_number(cell: str) -> bool:
    """Under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def points_may_group(text: str) -> bool:
    """Whether a file has the likes of 1.050, and no number that demands a decimal point."""
    return "." in text and not _FRACTION.search(text) and bool(_GROUP.search(text))


def decimal_mark(
    grid: Grid, columns: Iterable[int], stated: str | None, trained: str | None
) -> str | None:
    """The mark that most cells demand, or else the training file's. None if nothing is in doubt."""
    if grid.decimal:  # the format's mark says nothing of how its user writes numbers
        return None
    if stated or grid.spelling:  # numbers are converted early only if the mark is plain
        return stated
    written = [column for column in columns if grid.columns[column].dtype == TEXT]
    doubtful = {c for c in written if _is_doubtful("\n".join(grid.texts(c)), trained)}
    if not doubtful:
        return None
    votes: Counter[str] = Counter()
    doubts = {}  # a cell such as 1,234 from each column that cannot speak for itself
    for column in written:
        own, either = _votes(grid.texts(column))
        votes += own
        if either and not own and column in doubtful:
            doubts[column] = either
    commas = {column: doubt for column, doubt in doubts.items() if "," in doubt[1]}
    if votes or not doubts:
        mark = "," if votes[","] > votes["."] else "."
    elif trained and (commas or grid.separator != ","):
        mark = trained
    elif commas or grid.separator == ";":
        column, (row, cell) = next(iter((commas or doubts).items()))
        raise InputError(
            f"{grid.place(row, column)}: the {'comma' if commas else 'point'} in {cell!r} may mark "
            "decimals or thousands; give `decimal=','` or `decimal='.'`"
        )
    else:
        mark = "."
    if mark == ",":
        grid.notes.append("numbers are read with a decimal comma")
        doubts = {column: doubt for column, doubt in doubts.items() if column not in commas}
    elif votes and grid.separator != ";":
        doubts = commas
    for _, cell in islice(doubts.values(), 1):
        grid.notes.append(
            f"in {listed(grid.names[column] for column in doubts)}, the likes of {cell!r} are read "
            f"as {number(cell, mark):g}; if that is wrong, see `decimal`"
        )
    return mark if votes or doubts or commas else None


def _is_doubtful(lines: str, trained: str | None) -> bool:
    """Whether a column has commas, or the likes of 1.050 and a reason to take them for 1050."""
    if "," in lines:
        return True
    grouped = "." in lines and not _UNGROUPED.search(lines)
    return grouped and (trained == "," or bool(_BELOW_THOUSAND.search(lines)))


def _votes(cells: list[str]) -> tuple[Counter[str], tuple[int, str] | None]:
    """How many cells demand each mark, and the first that fits both, with its row."""
    votes: Counter[str] = Counter()
    either = None
    marked = ((row, cell) for row, cell in enumerate(cells) if "," in cell or "." in cell)
    for row, cell in islice(marked, 1000):
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks:
            either = either or (row, cell)
    return votes, either


def parse(cells: np.ndarray, mark: str) -> tuple[Floats, np.ndarray]:
    """The numbers, NaN elsewhere, and a mask of the cells that are neither numbers nor missing."""
    if cells.dtype.kind in "iu":  # not copied, since images would grow eightfold
        return cells, np.zeros(len(cells), bool)
    values = _from_text(cells.tolist(), mark) if cells.dtype == TEXT else cells.astype(np.float64)
    wrong = np.isinf(values)
    values[wrong] = np.nan
    return values, wrong


def _from_text(texts: list[str], mark: str) -> Floats:
    # `float` is much faster than the patterns, but reads 1_2 as 12 and 1.234 as a fraction.
    joined = "\0".join(texts)
    if "_" not in joined and (mark == "." or "." not in joined):
        pointed = texts if mark == "." else joined.replace(",", ".").split("\0")
        with suppress(ValueError):
            return np.fromiter(map(float, map(_GAP_AS_NAN.get, pointed, pointed)), np.float64)
    known = {text: _number_or_flag(text, mark) for text in set(texts)}
    if any(symbol in joined for symbol in _SYMBOLS):  # 5 beside 5%, or $5 beside €5, is a slip
        signs = {t: frozenset(_SYMBOLS) & {*t} for t, v in known.items() if math.isfinite(v)}
        for usual, _ in Counter(signs[text] for text in texts if text in signs).most_common(1):
            known |= {text: math.inf for text, own in signs.items() if own != usual}
    return np.fromiter(map(known.__getitem__, texts), np.float64)


def _number_or_flag(cell: str, mark: str) -> float:
    value = number(cell, mark)
    return value if value is not None else math.nan if is_missing(cell) else math.inf
