"""The steps that more than one command takes."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ginisvm.arrays import Labels
from ginisvm.errors import InputError
from ginisvm.fixed.machine import FixedMachine
from ginisvm.importers.models import as_machine, is_model_file
from ginisvm.machine import KernelMachine
from ginisvm.progress import Progress
from ginisvm.sequences.grouping import Sequences
from ginisvm.sequences.integration import DEFAULT_MAX_FRAMES, MOST_FRAMES, Integration, integrate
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


def train(
    table: Table,
    flags: TrainingFlags,
    *,
    max_vectors: int | None = None,
    seed: int,
    progress: Progress,
) -> "Trained":
    from ginisvm.learners import training
    from ginisvm.tables.scaling import fit_inputs
    from ginisvm.tables.splitting import require_classes

    labels, inputs = require_classes(table), fit_inputs(table)
    return training.train(
        table.X,
        labels,
        inputs=inputs,
        groups=table.groups,
        **asdict(flags),
        max_vectors=max_vectors,
        seed=seed,
        progress=progress,
    )


def integrator(table: Table, threshold: float | None) -> Callable[[Any], Any]:
    """What makes a model decide once for each of `table`'s sequences, if it has any."""
    if table.groups is None:
        if threshold is not None:
            raise InputError("--threshold decides over sequences: name their column with --group")
        return lambda model: model
    sequences = Sequences.of(table.groups, len(table))
    try:
        sequences.labels(table.y)
    except InputError as mixed:
        if threshold is not None:
            raise
        terminal.note(f"note: {mixed}; so rows are decided singly, and groups only kept together")
        return lambda model: model
    max_frames = min(max(DEFAULT_MAX_FRAMES, int(sequences.lengths.max())), MOST_FRAMES)
    Integration(threshold=threshold, max_frames=max_frames)  # refused now, not after training
    return partial(integrate, threshold=threshold, max_frames=max_frames)


def groups_for(model: KernelMachine | FixedMachine, table: Table) -> Labels | None:
    return table.groups if model.integration else None


def load_any(path: Path) -> KernelMachine | FixedMachine:
    """One of our model files, or one of LIBSVM's."""
    return load(path) if is_model_file(path) else as_machine(path)


def load_float(path: Path) -> KernelMachine:
    model = load_any(path)
    if not isinstance(model, KernelMachine):
        raise InputError(f"{path} is quantized already; give the floating-point model")
    return model


def load_fixed(path: Path) -> FixedMachine:
    model = load_any(path)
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
