"""Numbers as people write them: decimal commas, grouped thousands, % and $, and gaps."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .grid import TEXT, Grid

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n"})
_GAP_AS_NAN = {form: "nan" for text in MISSING for form in (text, text.upper())}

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
_FRACTION = re.compile(r"\.(?!\d{3}\b)|\b0\.")
_HUNDREDS = re.compile(r"^-?\d{3}$", re.MULTILINE)


def number(cell: str, mark: str = ".") -> float | None:
    if not _NUMBER[mark].fullmatch(cell):
        return None
    value = float(cell.translate(_TO_PYTHON[mark]))
    return value / 100 if cell.endswith("%") else value


def is_number(cell: str) -> bool:
    """Under either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def decimal_mark(grid: Grid, columns: Iterable[int]) -> str:
    """The mark that most cells demand. `1,234` alone demands neither, and is not guessed at."""
    written = [column for column in columns if grid.columns[column].dtype == TEXT]
    doubtful = {column for column in written if _is_doubtful("\n".join(grid.texts(column)))}
    if not doubtful:
        return "."
    votes: Counter[str] = Counter()
    doubt = None
    for column in written:
        cells = grid.texts(column)
        marked = (row for row, cell in enumerate(cells) if "," in cell or "." in cell)
        for row in islice(marked, 1000):
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cells[row])]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and doubt is None and column in doubtful:
                name = "comma" if "," in cells[row] else "point"
                doubt = f"{grid.place(row, column)}: the {name} in {cells[row]!r}"
    if doubt and not votes:
        raise InputError(
            f"{doubt} may mark decimals or thousands; give --decimal ',' or --decimal '.'"
        )
    if votes[","] <= votes["."]:
        return "."
    grid.notes.append("numbers are read with a decimal comma")
    return ","


def _is_doubtful(lines: str) -> bool:
    """Whether a column has commas, or the likes of 950 beside 1.050 and no plain fraction."""
    if "," in lines:
        return True
    return "." in lines and not _FRACTION.search(lines) and bool(_HUNDREDS.search(lines))


def parse(cells: np.ndarray, mark: str) -> tuple[Floats, np.ndarray]:
    """The numbers, NaN elsewhere, and a mask of the cells that are neither numbers nor missing."""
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
        symbols = {text: _symbols(text) for text in texts if math.isfinite(known[text])}
        usual = Counter(symbols[text] for text in texts if text in symbols).most_common(1)
        known |= {text: math.inf for text, own in symbols.items() if own != usual[0][0]}
    return np.fromiter(map(known.__getitem__, texts), np.float64)


def _symbols(cell: str) -> str:
    return "".join(symbol for symbol in _SYMBOLS if symbol in cell)


def _number_or_flag(cell: str, mark: str) -> float:
    value = number(cell, mark)
    return value if value is not None else math.nan if is_missing(cell) else math.inf
