"""NumPy's .npy and .npz files."""

import io
import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...inputs import InputSteps
from ...storage.archive import read_array, stated_shapes, unpack
from ...support.errors import InputError
from ...support.phrases import counted, listed
from ..grid import LABEL_WORDS, Grid, numbered, text_column
from ..limits import MAX_BYTES, check_shape
from ..options import ReadOptions


def check_stated_shape(path: Path, options: ReadOptions, like: InputSteps | None) -> None:
    """Too many images, or too large ones, are refused before any is read."""
    shapes = stated_shapes(path, most_bytes=MAX_BYTES) if path.is_file() else {}
    if tables := [name for name, shape in shapes.items() if len(shape) > 1 and not is_label(name)]:
        with suppress(InputError):  # `read_arrays` asks for the right one
            tables = [choose_arrays(tables, options, training=like is None)[0]]
        if len(tables) == 1:
            check_shape(shapes[tables[0]][0], math.prod(shapes[tables[0]][1:]))


def arrays_in(content: bytes, budget: int) -> dict[str, np.ndarray]:
    """The one array of a .npy file is named X."""
    try:
        if content.startswith(b"PK"):
            return unpack(io.BytesIO(content), most_bytes=budget)
        return {"X": read_array(content)}
    except InputError as error:
        raise InputError(f"the file {error}") from error


def read_arrays(
    arrays: dict[str, np.ndarray], options: ReadOptions, like: InputSteps | None
) -> Grid:
    """One array of rows. Arrays with one value a row are columns that the flags can name."""
    if "format_version" in arrays and "manifest" in arrays:
        raise InputError("this is a model file, where a table is expected")
    tables = [name for name, array in arrays.items() if array.ndim > 1 and not is_label(name)]
    chosen, test = choose_arrays(tables, options, training=like is None)
    rows, part = arrays[chosen], chosen.partition("_")[2]
    beside = {
        name.removesuffix(f"_{part}"): array.reshape(-1)
        for name, array in arrays.items()
        if name != chosen and array.shape in ((len(rows),), (len(rows), 1))
        if len(tables) == 1 or name.endswith(f"_{part}") or "_" not in name
    }
    label = _label(beside, options, like)
    if label is None and like is None and len(arrays) > 1:
        if beside:
            raise InputError(f"name the labels with `label`, as one of {listed(beside)}")
        raise InputError(
            f"no array holds one label for each of the {len(rows):,} rows of {chosen}; "
            "save X and y, or X_train, y_train, X_test and y_test"
        )
    asked = beside.keys() & {label, options.group, *options.keep, *options.drop}
    names = sorted(asked, key=lambda name: (name == label, name))
    width = math.prod(rows.shape[1:])  # an image is one row
    check_shape(len(rows), width)
    grid = Grid(
        columns=[*map(as_column, [*rows.reshape(len(rows), width).T, *(beside[n] for n in names)])],
        names=[*map(numbered, range(width)), *names],
        named=False,
        label=None if label is None else width + len(names) - 1,
    )
    if test:
        grid.test = partial(read_arrays, arrays, replace(options, sheet=test))
        grid.notes.append(
            f"{chosen} is for training, and the {counted(len(arrays[test]), 'row')} of {test} "
            "for the test, unless `test` names others"
        )
    elif len(tables) > 1 and options.sheet is None:
        grid.notes.append(f"read {chosen} of the tables {listed(tables)}; `sheet` names another")
    return grid


def is_label(name: str) -> bool:
    return name.lower().partition("_")[0] in {"y", *LABEL_WORDS}


def choose_arrays(
    tables: list[str], options: ReadOptions, *, training: bool
) -> tuple[str, str | None]:
    """The one to read and, for training, the one that holds the file's own test."""
    if not tables:
        raise InputError("no array has two or more dimensions, so none holds rows of features")
    wanted = options.sheet or ("train" if training or options.training_rows else "test")
    matches = [name for name in tables if name == wanted or name.endswith(f"_{wanted}")]
    if not matches and (options.sheet is not None or len(tables) > 1):
        raise InputError(f"name one of the tables {listed(tables)} with `sheet`")
    chosen = (matches or tables)[0]
    test = chosen.removesuffix("train") + "test"
    return chosen, test if training and options.sheet is None and test in tables else None


def _label(
    beside: dict[str, np.ndarray], options: ReadOptions, like: InputSteps | None
) -> str | None:
    if options.label is not None:
        return options.label if options.label in beside else None
    if like is not None and like.label_name in beside:
        return like.label_name
    rest = [name for name in beside if name != options.group]
    likely = [name for name in rest if is_label(name)] or rest
    return likely[0] if len(likely) == 1 else None


def as_column(cells: np.ndarray) -> np.ndarray:
    if cells.dtype.kind not in "US":
        return cells
    try:
        return text_column(cells.astype(np.dtypes.StringDType()))
    except (TypeError, ValueError) as error:
        raise InputError("an array holds text that is not Unicode") from error
