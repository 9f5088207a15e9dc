"""The rows below a table's header. pandas cuts and converts them.

pandas pads a short row in silence, and knows no line numbers. So it is given the user's own text
only if each line is one full row. Otherwise the rows are first checked and written out anew.
"""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from ...support.errors import InputError
from ...support.phrases import counted, listed
from ..grid import Grid, Row, text_column
from ..limits import check_shape
from ..numbers import GAPS


@dataclass(frozen=True, kw_only=True)
class Body:
    grid: Grid  # which has its names, and is to be filled
    rows: Iterable[Row]
    numeric: Collection[int]  # converted if all of them hold nothing but plain numbers and gaps
    shortest: int  # a row may lack the cells after so many
    first_line: int = 1
    header: Sequence[str] = ()
    comments: tuple[str, ...] = ()  # how they begin

    def read_text(self, text: str, separator: str, n_lines: int) -> Grid:
        """`rows` come from `text`, which is the whole file."""
        grid, width = self.grid, len(self.grid.names)
        body = text.split("\n", self.first_line - 1)[-1].encode()
        grid.lines = range(self.first_line, n_lines + 1)
        separators = np.count_nonzero(np.frombuffer(body, np.uint8) == ord(separator))
        if separators == len(grid.lines) * (width - 1):
            with suppress(pd.errors.ParserError):
                self._convert(body, separator)
                # A row that is short or empty ends in nothing. If none is short, none is long.
                ends = {"", *self.header[width - 1 : width]}
                if len(grid) == len(grid.lines) and ends.isdisjoint(grid.texts(width - 1)):
                    return grid
        return self.read_rows()

    def read_rows(self) -> Grid:
        grid, width = self.grid, len(self.grid.names)
        writer = csv.writer(body := io.StringIO())
        lines, repeats, skipped = [], [], []
        for line, cells in self.rows:
            first = cells[0].strip()
            if first in self.header[:1] and [*map(str.strip, cells)] == self.header:
                repeats.append(line)  # files were joined end to end
            elif len(cells) >= self.shortest and not "".join(cells[width:]).strip():
                writer.writerow(cells[:width] + [""] * (width - len(cells)))
                lines.append(line)
            elif f"{cells[0].lstrip()} ".startswith(self.comments):
                skipped.append(line)
            else:
                raise InputError(
                    f"row {line} has {counted(len(cells), 'cell')} where the table has {width}, "
                    f"and begins {first[:30]!r}; correct it, or see `separator`"
                )
        if repeats:
            grid.notes.append(f"skipped the header where it stands again, in row {listed(repeats)}")
        if skipped:
            comments = counted(len(skipped), "comment")
            grid.notes.append(f"skipped {comments}, in row {listed(skipped)}")
        if not lines:
            raise InputError("there are no rows of data")
        grid.lines = lines
        self._convert(body.getvalue().encode(), ",")
        return grid

    def _convert(self, body: bytes, separator: str) -> None:
        grid, every = self.grid, range(len(self.grid.names))
        check_shape(len(grid.lines), len(every) - 1)
        read = partial(_columns, body, separator, every)
        try:
            grid.columns = read(every, self.numeric)
            grid.spelling = cache(lambda column: read([column])[0]) if self.numeric else None
        except ValueError:
            grid.columns, grid.spelling = read(every), None


def _columns(
    body: bytes, separator: str, every: range, wanted: Sequence[int], numeric: Collection[int] = ()
) -> list[np.ndarray]:
    frame = pd.read_csv(
        io.BytesIO(body),
        sep=r"\s+" if separator == " " else separator,
        names=every,
        usecols=wanted,
        dtype={column: float if column in numeric else object for column in wanted},
        na_values=dict.fromkeys(numeric, GAPS),
        keep_default_na=False,
        skipinitialspace=b" " in body,  # which slows pandas
        skip_blank_lines=False,
    )
    columns = [c.to_numpy() if i in numeric else text_column(c.tolist()) for i, c in frame.items()]
    if any(np.isinf(columns[column]).any() for column in numeric):
        raise ValueError("infinity is no plain number")
    return columns
