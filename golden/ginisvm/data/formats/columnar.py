"""Parquet and Feather, through pyarrow."""

from typing import Any

import numpy as np

from ...support.encoding import as_text
from ...support.errors import InputError
from ..grid import Grid, text_column, unique_names
from ..limits import check_shape


def read_columnar(content: bytes, budget: int) -> Grid:
    try:
        import pyarrow.dataset as arrow
        from pyarrow import ArrowException, py_buffer
    except ImportError:
        raise InputError(
            "reading Parquet and Feather needs pyarrow: pip install pyarrow, or save it as CSV"
        ) from None
    kind = arrow.ParquetFileFormat() if content.startswith(b"PAR1") else arrow.IpcFileFormat()
    try:
        file = kind.make_fragment(py_buffer(content))
        rows, width = file.count_rows(), len(file.physical_schema)
        check_shape(rows, width - 1)
        if 8 * rows * width > budget:
            raise InputError(f"it unpacks to over {budget >> 20} MiB, the limit for its size")
        table = file.to_table()
        table.validate(full=True)  # a damaged offset would crash the process
        frame = table.to_pandas()
    except InputError:
        raise
    except (ArrowException, KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"the file is truncated or damaged ({str(error)[:80]})") from error
    # An index is a column only if its user named it.
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    notes: list[str] = []
    return Grid(
        columns=[_cells(column) for _, column in frame.items()],
        names=unique_names(list(map(str, frame.columns)), frame.shape[1], notes),
        text={index for index, kind in enumerate(frame.dtypes) if kind == "category"},
        decimal=".",
        notes=notes,
    )


def _cells(column: Any) -> np.ndarray:
    if column.dtype.kind == "f":
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind in "iu" and not column.hasnans:
        return np.asarray(column.to_numpy(getattr(column.dtype, "numpy_dtype", None)))
    cells = list(column.astype(object))
    if any(isinstance(cell, np.ndarray | list | dict) for cell in cells):
        raise InputError(f"column {column.name!r} holds lists; give each value its own column")
    return text_column(map(as_text, cells))
