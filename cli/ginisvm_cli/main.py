"""The command line, and what every failure becomes: one line, and exit code 1 or 2."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from ginisvm.errors import CheckError, InputError

from . import terminal
from .commands.bitstream import bitstream
from .commands.doctor import doctor
from .commands.estimate import estimate
from .commands.export import export
from .commands.import_model import import_model
from .commands.load import load
from .commands.predict import predict
from .commands.quantize import quantize
from .commands.run import run
from .commands.sim import sim
from .commands.sweep import sweep
from .commands.train import train
from .commands.verilog import verilog
from .commands.virtual_board import virtual_board

COMMANDS: dict[str, Callable[..., None]] = {
    "run": run,
    "train": train,
    "quantize": quantize,
    "predict": predict,
    "verilog": verilog,
    "sim": sim,
    "sweep": sweep,
    "estimate": estimate,
    "bitstream": bitstream,
    "export": export,
    "load": load,
    "virtual-board": virtual_board,
    "import": import_model,
    "doctor": doctor,
}

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in COMMANDS.items():
    app.command(name)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ginisvm {version('ginisvm')}")
        raise typer.Exit


@app.callback()
def _ginisvm(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """From a labelled table to a verified classifier on a small FPGA. Try: ginisvm run iris"""


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return app(list(arguments) or ["--help"], "ginisvm", standalone_mode=False) or 0
    except InputError as error:
        return _fail(error, 2)
    except typer.TyperException as error:
        return _fail(getattr(error, "format_message", error.__str__)(), 2)
    except CheckError as error:
        return _fail(error, 1)
    except BrokenPipeError:  # as in `ginisvm predict … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 2)
    except MemoryError:
        return _fail("out of memory: use fewer rows or features, or a larger machine", 2)
    except (KeyboardInterrupt, typer.Abort):
        return 130


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # labels come back as written, whatever the locale
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Ended from outside, a run cleans up as it does on Ctrl-C.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    code = execute(sys.argv[1:])
    if code == 130:
        terminal.note("interrupted; earlier results are as they were")
    sys.exit(code)


def _fail(cause: object, code: int) -> int:
    terminal.note(f"error: {' '.join(str(cause).splitlines())}")
    return code


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    terminal.note(f"warning: {message}")
