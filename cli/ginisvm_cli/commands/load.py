"""`ginisvm load`"""

from typing import Annotated

from typer import Option

from .. import terminal
from ..options import FixedModel


def load(
    model: FixedModel,
    *,
    port: Annotated[str, Option(help="The board's serial port, such as /dev/ttyUSB1.")],
    baud: Annotated[int, Option(help="As the board was built.")] = 1_000_000,
    timeout: Annotated[float, Option(help="Seconds of silence before a retry.")] = 3.0,
) -> None:
    """Write MODEL into a board built with --writable. `quantize --like` gives it that shape."""
    from ginisvm_rtl.host.device import Device
    from ginisvm_rtl.host.identity import identity_of

    from .. import steps

    fixed = steps.load_fixed(model)
    with terminal.progress() as progress:
        Device(port, fixed, baud=baud, timeout=timeout, load=True, progress=progress).close()
    terminal.say(f"{port} now holds {model} ({identity_of(fixed):08x}), until it is switched off")
