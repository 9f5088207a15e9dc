"""`ginisvm verilog`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from .. import terminal
from ..flag_groups import with_flag_groups
from ..options import FixedModel, FoldingFlags, Output


@with_flag_groups
def verilog(
    model: FixedModel,
    *,
    output: Output = Path("core.v"),
    name: Annotated[str, Option(help="The top module's name.")] = "ginisvm_core",
    writable: Annotated[bool, Option("--writable", help="Add the memory-write port.")] = False,
    score_output: Annotated[bool, Option("--score-output", help="Add the scores' port.")] = False,
    folding: FoldingFlags,
) -> None:
    """Write the core as one stand-alone Verilog-2005 file. Its header describes the ports."""
    from ginisvm.files import write_whole
    from ginisvm_rtl.core import Core
    from ginisvm_rtl.verilog import check_module_name, core_verilog

    from .. import steps

    check_module_name(name)
    steps.refuse_to_overwrite(output, model)
    fixed = steps.load_fixed(model)
    core = Core(fixed, folding=folding.folding(), writable=writable, score_output=score_output)
    with terminal.progress() as progress:
        write_whole(output, core_verilog(core, name=name, progress=progress))
    terminal.say(
        f"{output}: module {name}, {core.schedule.lanes} lanes; predicted: a sample every "
        f"{core.cycles_per_sample:,} cycles, latency {core.latency:,}"
    )
