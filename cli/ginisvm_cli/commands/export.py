"""`ginisvm export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import FixedModel, FoldingFlags, Seed
from ..table_options import reads_tables


@reads_tables
def export(
    model: FixedModel,
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Rows for the bench. By default, made up.")
    ] = None,
    *,
    out: Annotated[Path, Option("--out", "-o", help="The folder to write in.")] = Path("export"),
    name: Annotated[str, Option(help="Of the module, the files and all in C.")] = "ginisvm_axi",
    writable: Annotated[bool, Option("--writable", help="Let it take new weights.")] = False,
    samples: Annotated[int, Option(min=1, max=100_000, help="Rows in the bench.")] = 32,
    seed: Seed = 0,
    folding: FoldingFlags,
    reading: ReadOptions,
) -> None:
    """Write the core as an AXI block, with a C header, test vectors and a Verilog bench."""
    import numpy as np

    from ginisvm.errors import InputError
    from ginisvm.files import write_whole
    from ginisvm_rtl.axi.axi_core import AxiCore
    from ginisvm_rtl.axi.export import exported_files
    from ginisvm_rtl.axi.vectors import made_up_codes
    from ginisvm_rtl.verilog import check_module_name

    from .. import steps

    check_module_name(name)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and the export needs a folder")
    fixed = steps.load_fixed(model)
    block = AxiCore(fixed, folding=folding.folding(), writable=writable)
    if data is None:
        codes = made_up_codes(fixed, samples, seed)
    else:
        codes = fixed.encode(steps.read(data, reading, like=fixed).X)
        codes = codes[np.sort(np.random.default_rng(seed).permutation(len(codes))[:samples])]
    with terminal.progress() as progress:
        progress("generating Verilog", 0, 0)
        files = exported_files(block, codes, name=name)
        progress("generating Verilog", 1, 1)
    for file, content in files.items():
        terminal.say(str(write_whole(out / file, content)))
    if not writable:  # an earlier export's loader would pass for this model's
        (out / f"{name}_model.h").unlink(missing_ok=True)
    terminal.note(
        f"To check it, in that folder: iverilog -g2005 -o bench.vvp {name}_tb.v {name}.v "
        "&& vvp bench.vvp"
    )
