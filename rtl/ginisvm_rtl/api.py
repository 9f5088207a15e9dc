# amaranth: UnusedElaboratable=no
"""The public functions: a quantized model's Verilog, its cost on a board, and its AXI block."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.checks import check_range
from ginisvm.support.errors import InputError
from ginisvm.support.files import PathLike, write_whole
from ginisvm.support.folders import check_folder, draft_folder, publish
from ginisvm.support.progress import Progress, silent

from .boards import estimation
from .boards.board import Board
from .boards.budgets import budgeted_folding
from .boards.catalog import find_board
from .boards.fitting import adapt_folding, fit_folding
from .datapath.core import Core, check_design
from .folding import Folding
from .links.axi.axi_core import AxiCore
from .links.axi.export import exported_files
from .links.axi.vectors import made_up_codes
from .verilog import DEFAULT_NAME, check_module_name, core_verilog


def to_verilog(
    fixed: FixedMachine,
    *,
    folding: Folding | None = None,
    name: str = DEFAULT_NAME,
    writable: bool = False,
    score_output: bool = False,
    progress: Progress = silent,
) -> str:
    """The text of one stand-alone Verilog-2005 file, whose header describes the ports.

    `name` is the top module's. `writable` and `score_output` add ports, as they do to a `Core`.
    """
    check_module_name(name)
    core = Core(fixed, folding=folding, writable=writable, score_output=score_output)
    return core_verilog(core, name=name, progress=progress)


def estimate(
    fixed: FixedMachine,
    board: PathLike | Board,
    *,
    folding: Folding | None = None,
    writable: bool = False,
) -> estimation.Estimate:
    """What the core and its serial port take of `board`, a name or a TOML file. No tool is run.

    Without `folding`, this is the fastest design that fits. If none does, it is the smallest:
    `fits` is then false, and `require_fit()` raises an `InputError` that says what to change.
    """
    check_design(fixed, folding)
    board = _board(board)
    if folding is None:
        folding = fit_folding(fixed, board, writable=writable, must_fit=False)
    else:
        folding = adapt_folding(fixed, folding, board, writable=writable)
    return estimation.estimate(fixed, folding, board, writable=writable)


def export(
    fixed: FixedMachine,
    out: PathLike,
    *,
    X: Any = None,
    samples: int = 32,
    folding: Folding | None = None,
    name: str = "ginisvm_axi",
    writable: bool = False,
    batch: bool = False,
    board: PathLike | Board | None = None,
    dsps: int | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Write the core as an AXI block into the folder `out`, with C headers and a Verilog bench.

    The bench checks up to `samples` rows, spread over `X` or else made up. `name` names the
    module, the files and everything in the headers. With `batch`, a packet holds many samples, as
    a DMA sends them. Without `folding`, it is the fastest that fits `board`, or that takes at most
    `dsps` DSP blocks. Returns the paths of the files.
    """
    check_module_name(name)
    check_design(fixed, folding)
    check_range("samples", samples, 1, 100_000)
    board = None if board is None else _board(board)
    folding = budgeted_folding(fixed, folding, board=board, dsps=dsps, writable=writable)
    folder = Path(out)
    check_folder(folder)
    if X is None:
        codes = made_up_codes(fixed, samples, seed=0)
    else:
        codes = fixed.encode(X)
        codes = codes[np.linspace(0, len(codes) - 1, min(samples, len(codes)), dtype=int)]
    progress("generating Verilog", 0, 0)
    block = AxiCore(fixed, folding=folding, writable=writable, batch=batch)
    files = exported_files(block, codes, name=name)
    progress("generating Verilog", 1, 1)
    loader = f"{name}_model.h"  # an earlier export's would pass for this model's
    with draft_folder(folder) as draft:
        for file, content in files.items():
            write_whole(draft / file, content)
        publish(draft, folder, stale=[loader])
    return [folder / file for file in files]


def _board(board: PathLike | Board) -> Board:
    if not isinstance(board, str | os.PathLike | Board):
        raise InputError(f"board is a board's name or a TOML file, not {type(board).__name__}")
    return find_board(board)
