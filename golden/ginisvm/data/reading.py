"""One reader for every command: file → grid of cells → roles of the columns → table."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..fixed.machine import FixedMachine
from ..front_end.design import SignalOptions
from ..inputs import InputSteps
from ..machine import KernelMachine
from ..support.arrays import Labels
from ..support.errors import InputError
from ..support.files import PathLike
from .features import features_for_model, features_for_training
from .formats.detection import read_grid
from .grid import TEXT, Grid
from .labels import labels_for, read_groups
from .options import ReadOptions
from .roles import roles_for_model, roles_for_training
from .scaling import far_cell_remarks, fit_inputs
from .signals.reading import is_signal, read_signal
from .table import Table

_BLOCK_ROWS = 2048
_Columns = str | int | Iterable[str | int] | None


def read_table(
    source: PathLike,
    *,
    like: Table | KernelMachine | FixedMachine | None = None,
    label: str | int | None = None,
    drop: _Columns = (),
    group: str | int | None = None,
    keep: _Columns = (),
    text: _Columns = (),
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    training_rows: bool = False,
    **signal: Any,
) -> Table:
    """Read a file or a built-in table, as the commands do. The keywords are their table flags.

    A column is given by its name or by its number, counted from 1. `like` is a machine, or the
    table that one is trained on: `X` then has its columns in its order, the labels compare equal
    with its classes, and the label column may be absent.

    Of a file with its own split, the table holds the training rows, and its `test` the others.
    With `like` it holds the test rows, unless `training_rows` is set.

    A folder of WAV files is a signal, and so is any source with one of the keywords `signal`, such
    as `window`, or `like` a model of signals. The rows are then its frames: see docs/signals.md.
    """
    framing = SignalOptions(**signal)
    options = ReadOptions(
        label=None if label is None else str(label),
        drop=_names(drop),
        group=None if group is None else str(group),
        keep=_names(keep),
        text=_names(text),
        header=header,
        skip_rows=skip_rows,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        training_rows=training_rows,
    )
    inputs, classes, per_frame = None, None, False
    if isinstance(like, Table):
        inputs, classes = fit_inputs(like), None if like.y is None else np.unique(like.y)
        per_frame = bool(like.signals and like.signals.per_frame)
    elif like is not None:
        inputs, classes = like.inputs, like.classes
        per_frame = not like.integration or like.integration.per_frame

    def read_rows(columns: InputSteps | None) -> Table:
        grid = read_grid(source, options, columns)
        table = _table(Path(source).name, grid, options, columns, classes)
        return _with_test_rows(table, grid, options)

    try:
        if not is_signal(source, framing, inputs):
            return read_rows(inputs)
        return read_signal(
            Path(source), options, framing, read_rows, inputs, classes, per_frame=per_frame
        )
    except InputError as error:
        raise InputError(" ".join(f"{source}: {error}".splitlines())) from error


def _names(columns: _Columns) -> tuple[str, ...]:
    return tuple(map(str, [columns] if isinstance(columns, str | int) else columns or ()))


def _with_test_rows(table: Table, grid: Grid, options: ReadOptions) -> Table:
    if grid.test is None or table.y is None:
        return table
    like = fit_inputs(table)
    try:
        rows = replace(grid.test(like), compact=grid.compact)
        test = _table(table.name, rows, options, like, np.unique(table.y))
        if test.y is None:
            raise InputError("they have no usable labels")
    except InputError as error:
        return replace(table, notes=(*table.notes, f"the test rows are not used: {error}"))
    notes = (f"in the test rows, {note}" for note in test.notes if note not in table.notes)
    return replace(table, test=test, notes=(*table.notes, *notes))


def _table(
    name: str, grid: Grid, options: ReadOptions, like: InputSteps | None, classes: Labels | None
) -> Table:
    if not len(grid):
        raise InputError("there are no rows of data")
    if like is None:
        roles = roles_for_training(grid, options)
        features, mark = features_for_training(grid, roles.features, options)
    else:
        roles = roles_for_model(grid, options, like, classes)
        features, mark = features_for_model(grid, roles.features, options, like), like.decimal
    label, y = roles.label, None
    if label is not None:
        named = options.label is not None or grid.label is not None or like is not None
        as_written = label in grid.find_all(options.text)
        y = labels_for(
            grid, label, classes, optional=bool(like), named=named, as_written=as_written
        )
    columns = list(features.values())
    if like is None and not grid.compact:
        grid.notes += far_cell_remarks(columns, [*map(grid.title, features)], grid.lines)
    return Table(
        name=name,
        X=_side_by_side(columns, compact=grid.compact),
        y=y,
        feature_names=tuple(grid.names[column] for column in features),
        label_name=None if label is None or y is None else grid.names[label],
        groups=None if roles.group is None else read_groups(grid, roles.group),
        decimal=mark,
        notes=tuple(grid.notes),
    )


def _side_by_side(columns: list[np.ndarray], *, compact: bool) -> np.ndarray:
    if has_text := any(column.dtype == TEXT for column in columns):
        columns = [c if c.dtype == TEXT else c.astype(np.float64) for c in columns]
    kind = TEXT if has_text else np.result_type(*columns) if compact else np.float64
    X = np.empty((len(columns[0]), len(columns)), kind)
    for start in range(0, len(X), _BLOCK_ROWS):  # within the cache, which is several times as fast
        rows = slice(start, start + _BLOCK_ROWS)
        X[rows] = np.transpose([column[rows] for column in columns])
    return X
