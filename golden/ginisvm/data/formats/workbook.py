"""Excel workbooks, through openpyxl. A formula counts as the value that Excel last saved for it."""

import io
import unicodedata
import warnings
from collections.abc import Iterator
from typing import Any

from ...inputs import InputSteps
from ...support.encoding import as_text
from ...support.errors import InputError
from ...support.phrases import listed
from ..grid import Grid, Row
from ..limits import check_shape
from ..options import ReadOptions
from .head import find_body


def read_workbook(
    content: bytes, options: ReadOptions, like: InputSteps | None, budget: int
) -> Grid:
    try:
        import openpyxl
    except ImportError:
        raise InputError(
            "reading .xlsx needs openpyxl: pip install openpyxl, or save the sheet as CSV"
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            rows = list(_rows(_sheet(book, options.sheet, budget), budget))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl share no narrower class
        raise InputError("the workbook is truncated or damaged") from error
    width = max((len(cells) for _, cells in rows), default=0)
    _check_size(len(rows), width, len(rows) * width, budget)
    start = options.skip_rows or 0
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in rows if line > start)
    grid = find_body(padded, options, like, pointed=True).read_rows()
    grid.decimal = "."  # as `_text` writes numbers
    return grid


def _sheet(book: Any, name: str | None, budget: int) -> Any:
    """The named sheet, or the only visible one that holds a table."""
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is not None:
        if name not in sheets:
            raise InputError(f"`sheet`: there is no sheet {name!r}, only {listed(sheets)}")
        return sheets[name]
    visible = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if _holds_table(sheet, budget)]
    if len(tables) > 1:
        raise InputError(f"name one of the sheets {listed(s.title for s in tables)} with `sheet`")
    return (tables or visible)[0]


def _holds_table(sheet: Any, budget: int) -> bool:
    wide = (cells for _, cells in _rows(sheet, budget) if sum(map(bool, cells)) > 1)
    return next(wide, None) is not None and next(wide, None) is not None


def _rows(sheet: Any, budget: int) -> Iterator[Row]:
    sheet.reset_dimensions()  # the size that a sheet states is often wrong
    seen = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        seen += len(values)
        _check_size(line, 0, seen, budget)
        cells = ["" if value is None else _text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells


def _check_size(rows: int, width: int, cells: int, budget: int) -> None:
    """One cell far to the right makes a whole row of empty ones."""
    check_shape(rows, width - 1)
    if 16 * cells > budget:
        raise InputError(f"the sheet spans over {budget // 16:,} cells, the limit for its size")


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()  # as Excel shows it, and saves it in CSV
    return unicodedata.normalize("NFC", as_text(value))
