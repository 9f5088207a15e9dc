"""`ginisvm train`"""

from typing import Annotated

from typer import Option

from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import Data, Output, Seed, Threshold, TrainingFlags
from ..table_options import reads_tables


@reads_tables
def train(
    data: Data,
    *,
    output: Output,
    max_vectors: Annotated[
        int | None, Option(min=1, help="A budget: at most so many vectors, which move freely.")
    ] = None,
    threshold: Threshold = None,
    seed: Seed = 0,
    training: TrainingFlags,
    reading: ReadOptions,
) -> None:
    """Scale the features, tune, and train a floating-point model on every row of DATA."""
    from .. import steps, summaries

    steps.refuse_to_overwrite(output, data)
    table = steps.read(data, reading)
    integrated = steps.integrator(table, threshold)
    with terminal.progress() as progress:
        trained = steps.train(
            table, training, max_vectors=max_vectors, seed=seed, progress=progress
        )
    integrated(trained.machine).save(output)
    terminal.say(f"{output}: {summaries.describe_training(summaries.of_training(trained))}")
