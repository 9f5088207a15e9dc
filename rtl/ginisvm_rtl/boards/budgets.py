"""The folding of an exported block, for a board or for so many DSP blocks."""

from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.checks import check_range
from ginisvm.support.errors import InputError

from ..datapath.core import Core
from ..datapath.stage import Config
from ..families.family import Chip
from ..folding import MAX_LANES, Folding, Schedule
from .board import Board
from .catalog import find_board
from .estimation import estimate
from .fitting import adapt_folding, candidate_foldings

_ANY_CHIP = "ulx3s-85f"  # for its prices, and its DSP blocks of 18 by 18 bits
_MOST_DSPS = 100_000


@dataclass(frozen=True, kw_only=True)
class _Inferring(Board):
    """A board as another tool fills it from plain Verilog: one multiplier to each of `dsps`."""

    dsps: int

    @classmethod
    def of(cls, board: Board, dsps: int) -> Self:
        return cls(**{f.name: getattr(board, f.name) for f in fields(board)}, dsps=dsps)

    @cached_property
    def chip(self) -> Chip:
        chip = super().chip
        family = copy(chip.family)
        family.paired_bits = 0
        return replace(chip, family=family, dsps=self.dsps)


def budgeted_folding(
    fixed: FixedMachine,
    folding: Folding | None,
    *,
    board: Board | None,
    dsps: int | None,
    writable: bool,
) -> Folding | None:
    """Without `folding`, the fastest that fits `board`, or else that needs only `dsps` multipliers.

    Multipliers for which no DSP block is left are built of shifts and adds.
    """
    if dsps is not None:
        check_range("dsps", dsps, 0, _MOST_DSPS)
    fixed = replace(fixed, inputs=replace(fixed.inputs, front_end=None))  # the block holds none
    if board is not None:
        board = _Inferring.of(board, min(board.chip.dsps, _MOST_DSPS if dsps is None else dsps))
        folding = adapt_folding(fixed, folding, board, writable=writable)
        estimate(fixed, folding, board, writable=writable).require_fit()
    elif dsps is not None:
        board = _Inferring.of(find_board(_ANY_CHIP), dsps)
        folding = folding or _fastest_within(fixed, board.chip)
        folding = adapt_folding(fixed, folding, board, writable=writable)
        if estimate(fixed, folding, board, writable=writable).dsps > dsps:
            raise InputError(f"with its in_luts, this folding needs more than {dsps} DSP blocks")
    return folding


def _fastest_within(fixed: FixedMachine, chip: Chip) -> Folding:
    """If no folding has so few multipliers, the one with the fewest."""
    family = copy(chip.family)
    family.dsp_bits = 128  # so that a multiplier too wide for a block counts as one

    def rank(candidate: tuple[int, Folding]) -> tuple[int, int, int]:
        cycles, folding = candidate
        groups = Core.multipliers(Config(fixed, Schedule.of(fixed, folding)), family, in_luts=())
        multipliers = sum(cells.dsps for cells in groups.values())
        return max(multipliers, chip.dsps), cycles, multipliers

    return min(candidate_foldings(fixed, MAX_LANES), key=rank)[1]
