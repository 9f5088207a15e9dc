"""`ginisvm train`"""

from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import Data, Output, Seed, TrainingFlags
from ..table_options import reads_tables


@reads_tables
def train(
    data: Data, *, output: Output, seed: Seed = 0, training: TrainingFlags, reading: ReadOptions
) -> None:
    """Scale the features, tune, and train a floating-point model on every row of DATA."""
    from .. import steps, summaries

    steps.refuse_to_overwrite(output, data)
    table = steps.read(data, reading)
    with terminal.progress() as progress:
        trained = steps.train(table, training, seed=seed, progress=progress)
    trained.machine.save(output)
    terminal.say(f"{output}: {summaries.describe_training(summaries.of_training(trained))}")
