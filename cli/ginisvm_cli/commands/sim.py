"""`ginisvm sim`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ginisvm.errors import CheckError, InputError
from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import DATA_HELP, FoldingFlags, Seed, SimulationFlags
from ..table_options import reads_tables


@reads_tables
def sim(
    model: Annotated[Path | None, Argument(metavar="MODEL", help="A quantized model.")] = None,
    data: Annotated[str | None, Argument(metavar="DATA", help=DATA_HELP)] = None,
    *,
    reference: Annotated[
        Path | None,
        Option("--float", help="The float model to compare with: float.npz beside fixed.npz."),
    ] = None,
    verilog: Annotated[
        Path | None, Option(help="Simulate this exported core, with the folding that it has.")
    ] = None,
    out: Annotated[Path, Option(help="Where a failed case is left.")] = Path("build"),
    replay: Annotated[
        Path | None, Option(help="Run a failed case's folder again, and write its waveform.")
    ] = None,
    seed: Seed = 0,
    simulation: SimulationFlags,
    folding: FoldingFlags,
    reading: ReadOptions,
) -> None:
    """Check MODEL's Verilog against it on rows of DATA, bit for bit, clean and under noise."""
    from ginisvm_sim.cosim.cosimulation import cosimulate
    from ginisvm_sim.cosim.report import SimulationFailed

    from .. import steps, summaries

    if replay is not None:
        return _replay(replay)
    if model is None or data is None:
        raise InputError("give a quantized MODEL and DATA, or --replay with a failed case")
    fixed = steps.load_fixed(model)
    if reference is None and model.name == "fixed.npz" and model.with_name("float.npz").exists():
        reference = model.with_name("float.npz")
    machine = None if reference is None else steps.load_float(reference)
    table = steps.read(data, reading, like=fixed)
    try:
        with terminal.progress() as progress:
            report = cosimulate(
                fixed,
                table.X,
                table.y,
                groups=steps.groups_for(fixed, table),
                reference=machine,
                folding=folding.folding(),
                verilog=None if verilog is None else verilog.read_text(errors="replace"),
                seed=seed,
                out=out,
                progress=progress,
                **simulation.arguments(),
            )
    except SimulationFailed as failure:
        summaries.show_simulation(failure.report.summary())
        raise
    summaries.show_simulation(report.summary())


def _replay(folder: Path) -> None:
    from ginisvm_sim.cosim.replay import replay

    with terminal.progress() as progress:
        problem, waveform = replay(folder, progress=progress)
    terminal.say(f"The waveform is {waveform}; each stage is a probe_* signal of the top module.")
    if problem:
        raise CheckError(problem)
    terminal.say("PASS: the case no longer fails.")
