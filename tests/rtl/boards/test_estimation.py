# amaranth: UnusedElaboratable=no
import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from ginisvm import quantize
from ginisvm.importers.models import integrate
from ginisvm.quantization.scaling import taking_frames
from ginisvm.support.errors import InputError
from ginisvm_rtl import Core, Folding
from ginisvm_rtl.boards.budgets import budgeted_folding
from ginisvm_rtl.boards.catalog import find_board
from ginisvm_rtl.boards.estimation import estimate
from ginisvm_rtl.boards.fitting import adapt_folding, fit_folding
from ginisvm_rtl.boards.top import Top
from ginisvm_rtl.datapath.stage import Config
from ginisvm_rtl.folding import MULTIPLIER_GROUPS
from ginisvm_rtl.links.uart.resources import uart_core_resources
from tests.models import random_fixed, random_machine, random_rows
from tests.signals import front_end

ICEBREAKER, ULX3S = find_board("icebreaker"), find_board("ulx3s-25f")


def compact(n_vectors, n_features=64, n_classes=10, vector_bits=3, input_bits=4, weight_bits=5):
    return random_fixed(**locals(), probability_bits=6)


def of_a_signal(n_vectors):
    fixed = compact(n_vectors, n_features=(bank := front_end()).gives.length)
    return taking_frames(replace(fixed, inputs=replace(fixed.inputs, front_end=bank)))


def voting():
    X = random_rows(5, 60)
    return quantize(SVC().fit(X, np.arange(60) % 7), X)


def integrating():
    return quantize(integrate(random_machine(n_classes=7)), random_rows(5, 50))


def memories_of(design):
    """(name, width, depth) of each memory of a design in RTLIL. One that has no name gets ""."""
    found = re.findall(r"((?:  attribute .*\n)*)  memory width (\d+) size (\d+)", design)
    return [
        ("".join(re.findall(r'ginisvm_ram "(\w+)"', attributes)), int(width), int(depth))
        for attributes, width, depth in found
    ]


@pytest.mark.parametrize(
    ("make", "folding"),
    [
        (random_fixed, Folding(3)),
        (lambda: random_fixed(n_classes=2, n_vectors=3), Folding(15)),
        (lambda: random_fixed(n_classes=9, kernel="poly", degree=3), Folding(4, 2, 1)),
        (lambda: random_fixed(n_classes=9, weights_per_vector=3), Folding(10, 2, 2)),
        (voting, Folding(2)),
        (integrating, Folding(5)),
    ],
)
def test_the_estimate_knows_the_designs_memories_dsp_blocks_and_cycles(make, folding):
    fixed = make()
    folding = adapt_folding(fixed, folding, ICEBREAKER)
    top = Top(fixed, folding, ICEBREAKER)
    design, core = top.rtlil(), top.framed.core
    built = memories_of(design)
    parts = uart_core_resources(Config(fixed, core.schedule), ICEBREAKER.chip.family)
    counted = {ram.name: ram for part in parts.values() for ram in part.rams}
    assert sorted(counted) == sorted(name for name, _, _ in built if name)
    for name, width, depth in built:
        if name:
            assert counted[name].width >= width and counted[name].depth >= depth, name
        else:
            assert width * depth < 64

    cost = estimate(fixed, folding, ICEBREAKER)
    assert cost.dsps == design.count(r"cell \SB_MAC16")
    assert cost.cycles_per_sample == core.cycles_per_sample
    assert cost.samples_per_second == 40.5e6 / core.cycles_per_sample


@pytest.mark.parametrize(
    ("fixed", "board", "most_cycles"),
    [
        (compact(128), ICEBREAKER, 160),
        (compact(80, input_bits=5, weight_bits=6), ICEBREAKER, 160),
        (compact(128, input_bits=5, weight_bits=6), ULX3S, 64),
        (compact(480, 16, 26, 4), ICEBREAKER, 5000),
    ],
)
def test_compact_models_fit_at_their_rates(fixed, board, most_cycles):
    cost = estimate(fixed, fit_folding(fixed, board), board)
    assert cost.fits
    assert cost.cycles_per_sample <= most_cycles


def test_no_folding_that_fits_is_faster_than_the_chosen_one():
    fixed = random_fixed(n_features=13, n_vectors=90, n_classes=5)
    chosen = fit_folding(fixed, ICEBREAKER, headroom=0)
    cycles = Core(fixed, folding=chosen).cycles_per_sample
    rivals = [
        estimate(fixed, adapt_folding(fixed, Folding(lanes, vectors), ICEBREAKER), ICEBREAKER)
        for lanes in range(4, 80)
        for vectors in range(1, 5)
    ]
    assert min(rival.cycles_per_sample for rival in rivals if rival.fits) == cycles
    assert min(rival.cycles_per_sample for rival in rivals) < cycles


def test_headroom_costs_speed():
    fixed = compact(128)
    tight, roomy = (
        estimate(fixed, fit_folding(fixed, ICEBREAKER, headroom=share), ICEBREAKER)
        for share in (0, 0.4)
    )
    assert roomy.luts <= 0.6 * 5280 < tight.luts
    assert roomy.cycles_per_sample > tight.cycles_per_sample


def test_a_fitted_folding_leaves_the_front_end_its_room():
    fixed = of_a_signal(100)
    cost = estimate(fixed, fit_folding(fixed, ICEBREAKER), ICEBREAKER)
    assert cost.fits and cost.parts["front end"] > 0
    assert cost.luts <= 5280 * (1 - ICEBREAKER.chip.family.headroom)


def test_an_exported_block_spends_no_dsp_block_on_a_front_end():
    folding = budgeted_folding(of_a_signal(8), None, board=None, dsps=0, writable=False)
    assert set(folding.in_luts) == set(MULTIPLIER_GROUPS)


def test_what_cannot_fit_is_refused_with_the_resource_and_a_remedy():
    with pytest.raises(InputError, match=r"\d+ block RAMs of 30\. Use fewer vectors"):
        fit_folding(compact(600, vector_bits=5), ICEBREAKER)
    with pytest.raises(InputError, match=r"LUTs of 5,280, most of all .* Use fewer classes"):
        fit_folding(compact(20, n_classes=64, weight_bits=12), ICEBREAKER)
    with pytest.raises(InputError, match=r"\d+ DSP blocks of 8\. Use fewer lanes"):
        estimate(compact(20), Folding(16), ICEBREAKER).require_fit()


def test_a_multiplier_too_wide_for_a_dsp_block_goes_into_luts():
    fixed = random_fixed(probability_bits=14)
    folding = fit_folding(fixed, ICEBREAKER)
    assert "gain" in folding.in_luts
    others = tuple(group for group in MULTIPLIER_GROUPS if group != "gain")
    with pytest.raises(InputError, match="wider than the 16 bits"):
        estimate(fixed, replace(folding, in_luts=others), ICEBREAKER).require_fit()


def test_a_deep_memory_gets_block_ram_before_those_that_would_save_more_luts():
    shape = {"n_features": 16, "n_classes": 26, "vector_bits": 6, "input_bits": 8}
    fixed = random_fixed(n_vectors=640, weights_per_vector=4, **shape)
    cost = estimate(fixed, adapt_folding(fixed, Folding(2), ICEBREAKER), ICEBREAKER)
    assert "destinations" in cost.in_block_ram and not cost.fits
