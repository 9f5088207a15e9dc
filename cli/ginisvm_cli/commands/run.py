"""`ginisvm run`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from ginisvm.errors import CheckError
from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import Data, FoldingFlags, Seed, SimulationFlags, TrainingFlags, WidthFlags
from ..table_options import reads_tables


@reads_tables
def run(
    data: Data,
    *,
    test: Annotated[
        str | None,
        Option(metavar="DATA", help="The test rows. Otherwise a stratified 30 % is held out."),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The results' folder. By default build/ and the table's name.")
    ] = None,
    seed: Seed = 0,
    training: TrainingFlags,
    widths: WidthFlags,
    folding: FoldingFlags,
    simulation: SimulationFlags,
    reading: ReadOptions,
) -> None:
    """Everything: tune, train, quantize, generate the Verilog and verify it under noise."""
    from .. import steps, summaries
    from ..results_folder import results_folder
    from ..whole_run import WholeRun

    train_rows, test_rows = steps.read_split(data, test, reading)
    out = out or Path("build") / (Path(data).name.partition(".")[0] or "run")
    with results_folder(out) as draft, terminal.progress() as progress:
        summary = WholeRun(
            train=train_rows,
            test=test_rows,
            training=training,
            widths=widths,
            folding=folding,
            simulation=simulation,
            seed=seed,
            out=out,
            draft=draft,
            progress=progress,
        ).execute()

    terminal.say()
    summaries.show_models(summary)
    summaries.show_simulation(summary["sim"])
    terminal.say(f"The results are in {out}.")
    if summary["sim"]["failures"]:
        raise CheckError(summary["sim"]["failures"][0])
