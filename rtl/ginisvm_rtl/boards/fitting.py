"""The fastest folding that fits a board, or the smallest that is fast enough."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, product

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.errors import InputError

from ..datapath.core import Core
from ..datapath.stage import Config
from ..families.placement import place
from ..folding import MAX_LANES, MULTIPLIER_GROUPS, Folding, Schedule
from .board import Board
from .estimation import design_resources, estimate, least_cycles

_MOST_VECTORS = 32
_LEAST_LUTS_A_LANE = 8


def fit_folding(
    fixed: FixedMachine,
    board: Board,
    *,
    writable: bool = False,
    headroom: float | None = None,
    must_fit: bool = True,
) -> Folding:
    """The fastest that leaves `headroom`, a share of the LUTs, free; of equals, the smallest.

    By default that share is the family's. If no folding leaves it, this is the smallest of all,
    and if that does not fit either but `must_fit`, `InputError` says what to change.
    """
    headroom = board.chip.family.headroom if headroom is None else headroom
    if not 0 <= headroom < 1:
        raise InputError(f"the headroom is a share from 0 up to 1, not {headroom:g}")
    most_luts = board.chip.luts * (1 - headroom)
    most_lanes = min(board.chip.luts // _LEAST_LUTS_A_LANE, MAX_LANES)
    tried: list[tuple[int, Folding]] = []
    ranked = sorted(candidate_foldings(fixed, most_lanes), key=lambda candidate: candidate[0])
    for _, equals in groupby(ranked, key=lambda candidate: candidate[0]):
        sized = [_cheapest(fixed, folding, board, writable) for _, folding in equals]
        tried.append(min(sized, key=lambda pair: pair[0]))
        if tried[-1][0] <= most_luts:
            return tried[-1][1]
    _, smallest = min(tried, key=lambda pair: pair[0])
    if must_fit:
        estimate(fixed, smallest, board, writable=writable).require_fit()
    return smallest


def smallest_folding(
    fixed: FixedMachine, board: Board, cycles: float, *, writable: bool = False
) -> Folding | None:
    """The one with the fewest LUTs that takes at most `cycles` a sample, if any does."""
    leanest: dict[tuple[int, int | None], Folding] = {}
    for needed, folding in candidate_foldings(fixed, MAX_LANES):
        if needed <= cycles:  # more vectors at once would only add lanes
            leanest.setdefault(
                (folding.lanes // (folding.vectors or 1), folding.class_lanes), folding
            )
    sized = (_cheapest(fixed, folding, board, writable) for folding in leanest.values())
    return min(sized, key=lambda pair: pair[0], default=(0, None))[1]


def adapt_folding(
    fixed: FixedMachine, folding: Folding | None, board: Board, *, writable: bool = False
) -> Folding:
    """The same lanes, built as is cheapest on `board`. Without a folding, the fastest that fits.

    One that already sets `in_luts` or `direct_reads` is left as it is.
    """
    if folding is None:
        return fit_folding(fixed, board, writable=writable)
    if folding.in_luts or folding.direct_reads:
        return folding
    return _cheapest(fixed, folding, board, writable)[1]


def candidate_foldings(fixed: FixedMachine, most_lanes: int) -> Iterator[tuple[int, Folding]]:
    """Cycles and a folding for each length of a group that wastes no lane."""
    floor, sizes = least_cycles(fixed), (fixed.n_features, fixed.weights_per_vector)
    lengths = {-(-size // lanes) for size in sizes for lanes in range(1, size + 1)}
    for length in sorted(lengths):
        feature_lanes, class_lanes = (-(-size // length) for size in sizes)
        for vectors in range(1, min(fixed.n_vectors, _MOST_VECTORS) + 1):
            if feature_lanes * vectors > most_lanes:
                break
            folding = Folding(feature_lanes * vectors, vectors, class_lanes)
            cycles = Schedule.of(fixed, folding).period
            yield max(cycles, floor), folding
            if cycles <= floor:
                break


def _cheapest(
    fixed: FixedMachine, folding: Folding, board: Board, writable: bool
) -> tuple[int, Folding]:
    """Its LUTs and the folding, with the DSP blocks given to the groups where they save most."""
    chip, family = board.chip, board.chip.family
    folding = replace(folding, direct_reads=family.direct_reads)
    config = Config(fixed, Schedule.of(fixed, folding), writable)
    parts = design_resources(config, family).values()
    free_dsps = chip.dsps - sum(part.dsps for part in parts)
    in_dsps = Core.multipliers(config, family, in_luts=())
    in_logic = Core.multipliers(config, family, in_luts=MULTIPLIER_GROUPS)
    ways = [
        [
            (family.luts(in_dsps[group]), in_dsps[group].dsps, ()),
            (family.luts(in_logic[group]), in_logic[group].dsps, (group,)),
        ]
        for group in MULTIPLIER_GROUPS
    ]
    multiplier_luts, in_luts = min(
        (sum(luts), sum(groups, ()))
        for luts, dsps, groups in (zip(*choice, strict=True) for choice in product(*ways))
        if sum(dsps) <= free_dsps
    )
    placement = place([ram for part in parts for ram in part.rams], chip)
    total = multiplier_luts + sum(map(family.luts, parts)) + placement.luts
    return round(total), replace(folding, in_luts=in_luts)
