"""CSV, TSV and columns between spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from ...inputs import InputSteps
from ...support.errors import InputError
from ...support.text import lines_in
from ..grid import Grid, Row
from ..limits import MAX_FEATURES, SPARE_LINES, check_shape
from ..numbers import is_number, points_may_group
from ..options import ReadOptions
from .head import find_body

_SEPARATORS = ("\t", ";", ",", "|", " ")  # a tie goes to the one least likely inside a cell
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[^\S\n]*\n')
_QUOTED = re.compile(r'"[^"\n]*"?')
_SINGLY_QUOTED = re.compile(r"(?:^|,)'(?:[^'\\\n]|\\.)*'(?=,|$)", re.MULTILINE)
_LONGEST_LINE = 100 * MAX_FEATURES
_SHORT_LINES = re.compile(rf"(?:.{{0,{_LONGEST_LINE}}}\n)*+", re.DOTALL)


def read_delimited(text: str, n_lines: int, options: ReadOptions, like: InputSteps | None) -> Grid:
    start = options.skip_rows or 0
    separator = _NAMED.get(options.separator or "", options.separator)
    if hint := _EXCEL_HINT.match(text):
        separator, start = separator or hint[1], max(start, 1)
    if separator is not None and (len(separator) != 1 or separator in '"\n\r'):
        raise InputError(f"`separator` takes one character, tab or space, not {separator!r}")
    if not _SHORT_LINES.fullmatch(text):
        raise InputError(f"a line is longer than the limit of {_LONGEST_LINE:,} characters")
    filled = (line for line in islice(lines_in(text), start, None) if line.strip(" \t;,|"))
    first_lines = list(islice(filled, 60))
    separator = separator or max(_SEPARATORS, key=lambda each: _fitness(first_lines, each))
    # As Weka saves CSV: there are apostrophes, all of them around whole cells, and no quotes.
    weka = separator == "," and "'" in text and '"' not in text
    weka = weka and "'" not in _SINGLY_QUOTED.sub("", text)
    # Where a decimal comma is possible, 1.234 cannot be converted before the mark is known.
    in_cells = text if separator != "," else "".join(_QUOTED.findall(text)) if '"' in text else ""
    commas = weka or separator == ";" or "," in in_cells
    pointed = options.decimal == "." or not (options.decimal or commas or points_may_group(text))
    rows = split_rows(lines_in(text), start, separator, "'" if weka else None)
    body = find_body(rows, options, like, pointed=pointed)
    body.grid.separator = separator
    check_shape(n_lines - SPARE_LINES, len(body.grid.names) - 1)
    if weka or not separator.isascii() or (separator == " " and "\t" in text):
        return body.read_rows()
    return body.read_text(text, separator, n_lines)


def split_rows(
    lines: Iterable[str], start: int, separator: str, weka_quote: str | None
) -> Iterator[Row]:
    """The rows after `start` lines that hold anything. A space stands for any gap.

    Weka may quote with apostrophes, and escapes by backslashes.
    """
    rest: Iterator[str] = islice(lines, start, None)
    if separator == " ":
        rest = (line.replace("\t", " ").strip() for line in rest)
    reader = csv.reader(
        chain((line + "\n" for line in rest), ["\0"]),  # no text holds a NUL, so it marks the end
        delimiter=separator,
        skipinitialspace=True,
        quotechar=weka_quote or '"',
        escapechar=weka_quote and "\\",
    )
    line = start + 1
    with suppress(csv.Error):
        for cells in reader:
            if cells == ["\0"]:
                return
            if len(cells) > MAX_FEATURES + 100:
                check_shape(1, len(cells) - 1)
            if any(map(str.strip, cells)):
                if cells[-1].endswith("\0"):
                    break
                yield line, cells
            line = start + reader.line_num + 1
    raise InputError(f"row {line}: a quote is never closed, or a cell is huge")


def _fitness(lines: list[str], separator: str) -> float:
    """High if the separator cuts the lines into equally many cells, and those are numbers."""
    if separator == " " and all(";" in line for line in lines):
        return 0.0  # the spaces are inside cells, as in Jan 2, 2024
    rows = [
        line.split() if separator == " " else re.sub(r'"[^"]*"', "0", line).split(separator)
        for line in lines
    ]
    if not (widths := Counter(len(row) for row in rows if len(row) > 1)):
        return 0.01 if separator == "," else 0.0
    width, count = widths.most_common(1)[0]
    cells = [own for row in rows if len(row) == width for c in row[:40] if (own := c.strip(' "'))]
    numbers = sum(map(is_number, cells)) / max(1, len(cells))
    return count / len(rows) * (0.5 + numbers) * (0.75 if separator == " " else 1)
