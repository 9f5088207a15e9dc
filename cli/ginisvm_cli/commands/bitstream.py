"""`ginisvm bitstream`"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import DATA_HELP, FixedModel, FoldingFlags
from ..table_options import reads_tables

BOARD_HELP = "icebreaker, ulx3s-25f, ulx3s-85f, or a TOML file that describes your own."
RESOURCES = {"luts": "LUTs", "dsps": "DSP blocks", "brams": "block RAMs"}

Program = Annotated[bool, Option("--program", help="Load it onto the board, with openFPGALoader.")]
Writable = Annotated[bool, Option("--writable", help="Take new weights over the serial port.")]
_BITSTREAM_SAMPLES = 2


@reads_tables
def bitstream(
    model: FixedModel,
    data: Annotated[
        str | None,
        Argument(metavar="DATA", help=f"Rows to check the netlist on. {DATA_HELP}"),
    ] = None,
    *,
    board: Annotated[str, Option(help=BOARD_HELP)],
    out: Annotated[Path, Option(help="The folder for the bitstream and build.json.")] = Path(
        "build"
    ),
    program: Program = False,
    writable: Writable = False,
    simulate: Annotated[
        bool, Option("--simulate", help="Also unpack an iCE40 bitstream, and simulate that.")
    ] = False,
    folding: FoldingFlags,
    reading: ReadOptions,
) -> None:
    """Build a bitstream that meets its clock, and check its netlist against MODEL."""
    from ginisvm.files import write_whole
    from ginisvm_rtl.boards.catalog import find_board
    from ginisvm_rtl.boards.programming import loader_arguments, program_board
    from ginisvm_sim.bitstream.checked_build import build_bitstream
    from ginisvm_sim.bitstream.samples import telling_codes
    from ginisvm_sim.bitstream.unpacked import check_bitstream, require_icebox

    from .. import steps

    target, fixed = find_board(board), steps.load_fixed(model)
    if program:
        loader_arguments(target)
    if simulate:
        require_icebox(target)
    X = None if data is None else steps.read(data, reading, like=fixed).X
    out.mkdir(parents=True, exist_ok=True)
    with terminal.progress() as progress:
        report = build_bitstream(
            fixed,
            X,
            target,
            folding=folding.folding(),
            writable=writable,
            out=out,
            progress=progress,
        )
        summary = report.summary()
        if simulate:
            codes = telling_codes(fixed, X, _BITSTREAM_SAMPLES)
            check_bitstream(report.bitstream, report.uart, target, codes, progress=progress)
            summary["bitstream_samples"] = len(codes)
    write_whole(out / "build.json", json.dumps(summary, indent=2) + "\n")
    show_build(summary)
    terminal.say(f"The bitstream is {report.bitstream}.")
    if program:
        with terminal.progress() as progress:
            program_board(report.bitstream, target, progress=progress)
        terminal.say(f"Loaded onto {target.name}.")


def show_build(build: dict[str, Any]) -> None:
    """`build` is a `BuildReport`'s summary."""
    terminal.table(
        [f"{build['board']}, routed", "used", "of", "share"],
        [
            [title, f"{build[key]:,}", f"{whole:,}", terminal.share(build[key] / whole)]
            for key, title in RESOURCES.items()
            for whole in [build["capacity"][key]]
        ],
    )
    terminal.say(
        f"It runs at {build['clock_mhz']:g} MHz, and is routed for {build['fmax_mhz']:.1f}. "
        f"With {build['lanes']} lanes the core takes {build['samples_per_second']:,.0f} samples/s; "
        f"its UART carries {build['uart_samples_per_second']:,.0f}, at {build['baud']:,} baud."
    )
    checks = [f"the netlist on {build['netlist_samples']} samples"]
    if "bitstream_samples" in build:
        checks.append(f"the bitstream itself on {build['bitstream_samples']}")
    terminal.say(f"PASS: in simulation, {' and '.join(checks)} gave the model's every bit.")
