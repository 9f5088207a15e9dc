"""The steps that more than one command takes."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ginisvm.errors import InputError
from ginisvm.fixed.machine import FixedMachine
from ginisvm.machine import KernelMachine
from ginisvm.progress import Progress
from ginisvm.storage.model_file import load
from ginisvm.tables.options import ReadOptions
from ginisvm.tables.table import Table

from . import terminal
from .options import TrainingFlags

if TYPE_CHECKING:
    from ginisvm.learners.training import Trained


def read(
    source: str, reading: ReadOptions, *, like: KernelMachine | FixedMachine | None = None
) -> Table:
    """Read a table, with the columns of `like` if that is given, and say what was read."""
    from ginisvm.tables.reading import read_table

    if like is None:
        return _announced(read_table(source, reading))
    return _announced(read_table(source, reading, like=like.inputs, classes=like.classes))


def read_split(data: str, test: str | None, reading: ReadOptions) -> tuple[Table, Table]:
    """Training and test rows: from two tables, or a stratified 30 % held out of one."""
    import numpy as np

    from ginisvm.tables.reading import read_table
    from ginisvm.tables.scaling import fit_inputs
    from ginisvm.tables.splitting import hold_out, require_classes

    table = read_table(data, reading)
    classes = np.unique(require_classes(table))
    _announced(table)
    if test is None:
        return hold_out(table)
    held = _announced(read_table(test, reading, like=fit_inputs(table), classes=classes))
    if held.y is None:
        raise InputError(f"{test} has no column {table.label_name!r} to score against")
    return table, held


def train(table: Table, flags: TrainingFlags, *, seed: int, progress: Progress) -> "Trained":
    from ginisvm.learners import training
    from ginisvm.tables.scaling import fit_inputs
    from ginisvm.tables.splitting import require_classes

    labels, inputs = require_classes(table), fit_inputs(table)
    return training.train(
        table.X, labels, inputs=inputs, **asdict(flags), seed=seed, progress=progress
    )


def load_float(path: Path) -> KernelMachine:
    model = load(path)
    if not isinstance(model, KernelMachine):
        raise InputError(f"{path} is quantized already; give the floating-point model")
    return model


def load_fixed(path: Path) -> FixedMachine:
    model = load(path)
    if not isinstance(model, FixedMachine):
        raise InputError(f"{path} is a floating-point model; run `ginisvm quantize` on it first")
    return model


def refuse_to_overwrite(output: Path, *inputs: str | Path) -> None:
    if output.exists() and any(Path(path).exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command; write to another file")


def _announced(table: Table) -> Table:
    for line in (table.describe(), *table.notes):
        terminal.note(line)
    return table
