"""`ginisvm predict`"""

import csv
import sys
from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from ginisvm.errors import InputError
from ginisvm.tables.options import ReadOptions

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
    reading: ReadOptions,
) -> None:
    """Print each row's label and probabilities as CSV, from a float or a quantized MODEL."""
    from ginisvm.storage.model_file import load

    from .. import steps

    machine: Any = load(model)
    if decode_margin is not None:
        machine = steps.load_fixed(model).with_decode_margin(decode_margin)
    table = steps.read(data, reading, like=machine)
    header, columns = ["label"], [machine.predict(table.X).tolist()]
    with suppress(InputError):  # not every decoder has probabilities
        columns += machine.predict_proba(table.X).T.tolist()
        header += [f"p_{label}" for label in machine.classes]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(zip(*columns, strict=True))
    sys.stdout.flush()
