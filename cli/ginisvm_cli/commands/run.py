"""`ginisvm run`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from ginisvm.errors import CheckError
from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import (
    AwareFlags,
    BoardFlags,
    Data,
    FoldingFlags,
    Seed,
    SimulationFlags,
    TestData,
    Threshold,
    TrainingFlags,
    WidthFlags,
)
from ..table_options import reads_tables
from .bitstream import show_build


@reads_tables
def run(
    data: Data,
    *,
    test: TestData = None,
    out: Annotated[
        Path | None, Option(help="The results' folder. By default build/ and the table's name.")
    ] = None,
    threshold: Threshold = None,
    seed: Seed = 0,
    board: BoardFlags,
    training: TrainingFlags,
    widths: WidthFlags,
    aware: AwareFlags,
    folding: FoldingFlags,
    simulation: SimulationFlags,
    reading: ReadOptions,
) -> None:
    """Everything: tune, train, quantize, generate, verify, report; with a board, fit and build."""
    from .. import steps, summaries
    from ..results_folder import results_folder
    from ..whole_run import WholeRun

    train_rows, test_rows = steps.read_split(data, test, reading)
    if board.writable and widths.intercept_bits is None:
        # This model's intercepts may need next to no bits, but the next one's are unknown.
        widths = replace(widths, intercept_bits=8)
    integrated = steps.integrator(train_rows, threshold)
    out = out or Path("build") / (Path(data).name.partition(".")[0] or "run")
    with results_folder(out) as draft, terminal.progress() as progress:
        summary = WholeRun(
            train=train_rows,
            test=test_rows,
            training=training,
            widths=widths,
            aware=aware,
            board=board,
            integrated=integrated,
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
    if "search" in summary:
        terminal.say(
            "\n".join(["", *summary["search"]["setbacks"], summary["search"]["reason"], ""])
        )
    if "build" in summary:
        show_build(summary["build"])
    terminal.say(f"The results are in {out}: open {out / 'report.html'}")
    if summary["sim"]["failures"]:
        raise CheckError(summary["sim"]["failures"][0])
    if board.board and board.program:
        _program(out / summary["build"]["bitstream"], board.board)


def _program(bitstream: Path, board: str) -> None:
    from ginisvm_rtl.boards.catalog import find_board
    from ginisvm_rtl.boards.programming import program_board

    with terminal.progress() as progress:
        program_board(bitstream, find_board(board), progress=progress)
    terminal.say(f"Loaded onto {board}.")
