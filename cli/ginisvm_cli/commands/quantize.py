"""`ginisvm quantize`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import AwareFlags, Data, Model, Output, Seed, WidthFlags
from ..table_options import reads_tables


@reads_tables
def quantize(
    model: Model,
    data: Data,
    *,
    output: Output,
    like: Annotated[
        Path | None, Option(help="Take the shape of this quantized model, for a writable core.")
    ] = None,
    room: Annotated[
        int, Option(min=0, max=1 << 20, help="Pad to so many vectors, to load larger models later.")
    ] = 0,
    seed: Seed = 0,
    widths: WidthFlags,
    aware: AwareFlags,
    reading: ReadOptions,
) -> None:
    """Turn MODEL into fixed point. DATA, its training rows, sets ranges and open widths."""
    from ginisvm.fixed import quantization
    from ginisvm.fixed.fidelity import Fidelity
    from ginisvm.fixed.matching import padded

    from .. import steps, summaries

    steps.refuse_to_overwrite(output, model, data)
    machine = steps.load_float(model)
    built = None if like is None else steps.load_fixed(like)
    table = steps.read(data, reading, like=machine)
    with terminal.progress() as progress:
        fixed = quantization.quantize(
            machine,
            table.X,
            table.y,
            **asdict(widths),
            **aware.arguments(),
            like=built,
            seed=seed,
            progress=progress,
        )
    fixed = padded(fixed, room)
    fixed.save(output)
    fidelity = Fidelity.of(fixed, machine, table.X)
    terminal.say(f"{output}: {summaries.describe_quantization(summaries.of_quantization(fixed))}")
    terminal.say(
        f"On these rows it agrees with float on {terminal.share(fidelity.agreement)} of labels, "
        f"with a mean largest probability error of {fidelity.probability_error:.4f}."
    )
