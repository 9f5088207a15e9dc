"""`ginisvm predict`"""

import csv
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from typer import Option

from ginisvm.errors import InputError
from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import Data, Model
from ..table_options import reads_tables


@reads_tables
def predict(
    model: Model,
    data: Data,
    *,
    decode_margin: Annotated[
        float | None, Option(help="Decode a quantized model with this margin. No label changes.")
    ] = None,
    port: Annotated[
        str | None, Option(help="Ask the board on this serial port, which must hold MODEL.")
    ] = None,
    baud: Annotated[int, Option(help="As the board was built.")] = 1_000_000,
    timeout: Annotated[float, Option(help="Seconds of the board's silence before a retry.")] = 3.0,
    reading: ReadOptions,
) -> None:
    """Print each row's label and probabilities as CSV; with --group, each sequence's."""
    from ginisvm.sequences.grouping import Sequences
    from ginisvm.sequences.integration import integrate

    from .. import steps

    needs_fixed = port is not None or decode_margin is not None
    machine: Any = steps.load_fixed(model) if needs_fixed else steps.load_any(model)
    table = steps.read(data, reading, like=machine)
    if decode_margin is not None:
        machine = machine.with_decode_margin(decode_margin)
    if port is None:
        if table.groups is not None and machine.integration is None:
            machine = integrate(machine)
        labels = machine.predict(table.X, groups=table.groups)
        probabilities: Callable[[], Any] = partial(
            machine.predict_proba, table.X, groups=table.groups
        )
    else:
        from ginisvm_rtl.host.device import Device

        with (
            terminal.progress() as progress,
            Device(port, machine, baud=baud, timeout=timeout, progress=progress) as device,
        ):
            indices, values = device.answers(table.X, groups=table.groups)
        labels = machine.predictions_of(indices, values)
        probabilities = partial(machine.probabilities_of, values)

    columns = [("label", labels)]
    with suppress(InputError):  # not every decoder has probabilities
        columns += zip((f"p_{name}" for name in machine.classes), probabilities().T, strict=True)
    if table.groups is not None:
        columns.append(("group", Sequences.of(table.groups, len(table)).names))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(name for name, _ in columns)
    writer.writerows(zip(*(column.tolist() for _, column in columns), strict=True))
    sys.stdout.flush()
