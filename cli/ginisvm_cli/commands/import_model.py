"""`ginisvm import`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ginisvm.errors import InputError
from ginisvm.tables.options import ReadOptions

from .. import terminal
from ..options import Output, Seed, WidthFlags
from ..table_options import reads_tables


@reads_tables
def import_model(
    model: Annotated[
        Path,
        Argument(
            metavar="MODEL",
            help="A model file of LIBSVM's, or one saved by ginisvm.as_machine(svm).save(path).",
        ),
    ],
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Its training rows, to quantize it on.")
    ] = None,
    *,
    output: Output,
    ranges: Annotated[
        Path | None,
        Option("--range", help="The file of svm-scale -s. The model then takes unscaled rows."),
    ] = None,
    features: Annotated[
        int | None, Option(help="How many there are, if the last are zero in every vector.")
    ] = None,
    max_vectors: Annotated[
        int | None, Option(min=1, help="Distil it into a GiniSVM of at most so many vectors.")
    ] = None,
    seed: Seed = 0,
    widths: WidthFlags,
    reading: ReadOptions,
) -> None:
    """Import an SVM that was trained elsewhere: in floating point, or with DATA in fixed point."""
    from ginisvm.fixed.fidelity import Fidelity
    from ginisvm.fixed.quantization import quantize
    from ginisvm.fixed.rounding import check_quantizable
    from ginisvm.importers.models import as_machine

    from .. import steps, summaries

    if data is None and (max_vectors or widths != WidthFlags()):
        raise InputError("widths and distillation need training rows: give DATA after MODEL")
    steps.refuse_to_overwrite(output, model, data or model, ranges or model)
    source = machine = as_machine(model, ranges=ranges, n_features=features)
    check_quantizable(source)
    if data is None:
        source.save(output)
        answers = f"{len(source.classes)} classes" if len(source.classes) else "regression"
        terminal.say(
            f"{output}: {len(source.vectors):,} vectors of {source.inputs.n_features} features, "
            f"{answers}, in floating point"
        )
        return

    table = steps.read(data, reading, like=source)
    with terminal.progress() as progress:
        if max_vectors:
            from ginisvm.compact.budget import distill

            machine = distill(
                source, table.X, max_vectors=max_vectors, seed=seed, progress=progress
            )
        fixed = quantize(machine, table.X, **asdict(widths), progress=progress)
    fixed.save(output)
    if max_vectors:
        agreement = (fixed.predict(table.X) == source.predict(table.X)).mean()
    else:
        agreement = Fidelity.of(fixed, source, table.X).agreement
    terminal.say(f"{output}: {summaries.describe_quantization(summaries.of_quantization(fixed))}")
    terminal.say(f"It agrees with its source on {terminal.share(agreement)} of these rows.")
