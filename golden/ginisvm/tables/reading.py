"""One reader for every command."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Labels
from ..errors import InputError
from ..files import PathLike
from ..inputs import InputSteps
from .options import BUILT_IN, ReadOptions
from .table import Table

__all__ = ["ReadOptions", "read_table"]


def read_table(
    source: PathLike,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    *,
    like: InputSteps | None = None,
    classes: Labels | None = None,
) -> Table:
    """Read a CSV file with a header, or a built-in table."""
    path = Path(source)
    if path.is_file():
        frame = pd.read_csv(path)
    elif str(source) in BUILT_IN:
        from sklearn import datasets

        frame = getattr(datasets, f"load_{source}")(as_frame=True).frame
    else:
        raise InputError(f"{source}: no such file")
    frame = frame.drop(columns=list(options.drop))
    groups = None if options.group is None else frame.pop(options.group).to_numpy()
    label, y = options.label or frame.columns[-1], None
    if like is None or frame.shape[1] > like.n_columns:
        y = np.array(frame.pop(label).tolist(), dtype=None if classes is None else classes.dtype)
    if like is not None and like.names is not None:
        frame = frame[list(like.names)]
    X = InputSteps.identity(frame.shape[1])(frame)
    names = tuple(frame.columns)
    return Table(name=path.name, X=X, y=y, feature_names=names, label_name=label, groups=groups)
