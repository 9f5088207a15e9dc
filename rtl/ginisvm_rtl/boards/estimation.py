# amaranth: UnusedElaboratable=no
"""What a core with its serial port takes of a board, and how fast it runs there."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.errors import InputError

from ..datapath.core import Core
from ..datapath.stage import Config
from ..datapath.units import deciding_stages
from ..families.family import Family
from ..families.placement import place
from ..folding import Folding, Schedule
from ..lib.cells import UNTIMED, Cells
from ..links.standalone.standalone_core import StandaloneCore
from ..links.uart.resources import uart_core_resources
from .board import Board

_intervals: WeakKeyDictionary[FixedMachine, int] = WeakKeyDictionary()
_REMEDIES = {
    "front end": "fewer `bands` or `state_bits`",
    "inputs": "a smaller `project`, or fewer `projection_bits`",
    "buffer": "fewer lanes or fewer `input_bits`",
    "lanes": "fewer lanes, `vector_bits` or `input_bits`",
    "kernel": "fewer `kernel_bits`",
    "classes": "fewer classes, `weight_bits` or `kernel_bits`",
    "decoder": "fewer classes or `probability_bits`",
    "port": "fewer lanes",
    "memories": "fewer vectors, `vector_bits` or `weight_bits`",
}


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The build takes about `luts`, and at most `dsps` and `brams`. The cycles are exact."""

    board: Board
    folding: Folding
    luts: int
    dsps: int
    brams: int
    cycles_per_sample: int
    parts: dict[str, int]  # the LUTs of each
    in_block_ram: tuple[str, ...]
    brams_wanted: int  # more than the chip has, if a large memory had to go into LUTs

    @property
    def samples_per_second(self) -> float:
        """The core's. Its serial port is far slower."""
        return self.board.clock_mhz * 1e6 / self.cycles_per_sample

    @property
    def fits(self) -> bool:
        return self.luts <= self.board.chip.luts and self.dsps <= self.board.chip.dsps

    def require_fit(self) -> None:
        """Raise `InputError`, naming what runs out and what to change, unless the design fits."""
        chip = self.board.chip
        if self.fits:
            return
        if self.dsps >= UNTIMED:
            lack = f"multipliers wider than the {chip.family.dsp_bits} bits of a DSP block"
            remedy = "in_luts for them"
        elif self.brams_wanted > chip.brams:
            lack, remedy = f"{self.brams_wanted} block RAMs of {chip.brams}", _REMEDIES["memories"]
        elif self.dsps > chip.dsps:
            lack, remedy = f"{self.dsps} DSP blocks of {chip.dsps}", "fewer lanes, or in_luts"
        else:
            part = max(self.parts, key=self.parts.__getitem__)
            lack = f"about {self.luts:,} LUTs of {chip.luts:,}, most of all for the {part}"
            remedy = _REMEDIES[part]
        raise InputError(
            f"the design does not fit {self.board.name}: it needs {lack}. "
            f"Use {remedy}, or a larger board"
        )


def estimate(
    fixed: FixedMachine, folding: Folding, board: Board, *, writable: bool = False
) -> Estimate:
    schedule, family = Schedule.of(fixed, folding), board.chip.family
    config = Config(fixed, schedule, writable)
    parts = design_resources(config, family)
    for group, multipliers in Core.multipliers(config, family, folding.in_luts).items():
        if (part := "decoder" if group == "gain" else group) in parts:
            parts[part] += multipliers
    total = sum(parts.values(), Cells())
    placement = place(total.rams, board.chip)
    luts = {name: round(family.luts(cells)) for name, cells in parts.items()}
    luts["memories"] = round(placement.luts)
    return Estimate(
        board=board,
        folding=folding,
        luts=sum(luts.values()),
        dsps=total.dsps,
        brams=placement.brams,
        cycles_per_sample=max(schedule.period, least_cycles(fixed)),
        parts=luts,
        in_block_ram=placement.in_block_ram,
        brams_wanted=placement.brams_wanted,
    )


def design_resources(config: Config, family: Family) -> dict[str, Cells]:
    """By part, all that a bitstream holds but the core's multipliers."""
    parts = uart_core_resources(config, family)
    if front_end := config.fixed.inputs.front_end:
        parts["front end"] = StandaloneCore.resources(config.fixed, front_end)
    return parts


def least_cycles(fixed: FixedMachine) -> int:
    """The cycles a sample takes with any number of lanes: to come in, or to be decoded."""
    if fixed not in _intervals:
        config = Config(fixed, Schedule.of(fixed, Folding(1)))
        intervals = [unit(config).interval for unit in deciding_stages(fixed).values()]
        _intervals[fixed] = max(fixed.n_inputs, fixed.n_features, fixed.n_scores, *intervals)
    return _intervals[fixed]
