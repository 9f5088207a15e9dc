"""`ginisvm train`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from ginisvm.support.errors import InputError
from ginisvm.support.folders import check_file

from .. import displays, terminal
from ..flags.models import ProjectionFlags, ThresholdFlags, TrainingFlags
from ..flags.shared import Data, OutFile, Seed, Threshold, whole
from ..flags.tables import TableFlags


def train(
    data: Data,
    *,
    out: OutFile,
    max_vectors: Annotated[
        int | None, whole(min=1, help="A budget: at most so many vectors, which move freely.")
    ] = None,
    like: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Keep that model's front end, for a board that has it."),
    ] = None,
    threshold: Threshold = None,
    seed: Seed = 0,
    training: TrainingFlags,
    projection: ProjectionFlags,
    thresholds: ThresholdFlags,
    reading: TableFlags,
) -> None:
    """Scale the features, tune, and train a floating-point model on every row of DATA."""
    from ... import steps, summaries
    from .. import inputs

    check_file(out, data, like)
    built = None if like is None else inputs.load_any(like)
    if built and not built.inputs.front_end:
        raise InputError(f"{like} has no front end; a table's model needs `like` only to quantize")
    table = inputs.read(data, reading, like=built, training_rows=built is not None)
    integrated = steps.integrator(table, threshold, training.learner)
    table = steps.training_rows(table, training.learner)
    with terminal.progress() as progress:
        trained = steps.train(
            table,
            training,
            thresholds,
            projection,
            max_vectors=max_vectors,
            dimensions=projection.project,
            seed=seed,
            progress=progress,
        )
    machine = steps.with_thresholds(integrated(trained.machine), trained.folds, table, thresholds)
    machine.save(out)
    terminal.say(f"{out}: {displays.describe_training(summaries.of_training(trained))}")
    if machine.thresholds:
        terminal.say(
            f"Thresholds: {displays.describe_thresholds(summaries.of_thresholds(machine))}"
        )
