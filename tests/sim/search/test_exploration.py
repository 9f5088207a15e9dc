"""The path through the designs, on a board and a table that are both simple formulas."""

from types import SimpleNamespace

import numpy as np
import pytest

from ginisvm_sim.search.designs import Design, ladder
from ginisvm_sim.search.exploration import Exploration
from ginisvm_sim.search.goal import Goal
from ginisvm_sim.search.rules import Rules
from ginisvm_sim.search.sizing import Layout
from ginisvm_sim.search.trials import Verdict

ROWS, LINE_CYCLES, CAPACITY = 100_000, 16, 3600


class Sizing:
    """It holds CAPACITY vector bits, and works through four a cycle."""

    board = SimpleNamespace(clock_mhz=1)

    def __init__(self, goal):
        self.goal = goal

    def line_cycles(self, widths):
        return LINE_CYCLES

    def most_vectors(self, widths, cycles):
        return int(min(CAPACITY, 4 * cycles) // widths.vector_bits)

    def blank(self, widths, vectors):
        return SimpleNamespace(model_bits=vectors * widths.vector_bits)

    def lay_out(self, fixed):
        cycles = max(LINE_CYCLES, fixed.model_bits / 4)
        cost = SimpleNamespace(cycles_per_sample=cycles, samples_per_second=1e6 / cycles)
        return Layout(None, cost, fixed.model_bits <= CAPACITY)


def explore(loss_of, *, full_vectors=10_000, **goal):
    def judge(design):
        loss = loss_of(design.vectors, design.widths.vector_bits) if design.trained else 0
        return Verdict(np.arange(ROWS) >= loss * ROWS, loss)

    sizing = Sizing(Goal(**goal))
    exploration = Exploration(sizing, SimpleNamespace(judge=judge), 16, lambda *_: None)
    rules = Rules(
        goal=sizing.goal, board_name="", line_rate=exploration.line_rate, float_accuracy=1
    )
    full = Design(full_vectors, ladder({})[3], trained=False)
    exploration.run(rules, full, sizing.blank(full.widths, full.vectors))
    tried = list(exploration.candidates.values())
    return *rules.decide([each for each in tried if each.fits])[:2], tried


@pytest.mark.parametrize("best_bits", [1, 3, 9])
def test_it_climbs_to_the_best_widths(best_bits):
    winner, rule, _ = explore(lambda _, bits: abs(bits - best_bits) / 1000)
    assert (winner.design.widths.vector_bits, rule) == (best_bits, "line-rate")
    assert winner.design.vectors == 4 * LINE_CYCLES // best_bits


@pytest.mark.parametrize("needed", [20, 50, 200, 850])
def test_it_finds_nearly_the_fastest_within_the_loss_in_few_trials(needed):
    winner, rule, tried = explore(
        lambda n, bits: 0.005 * needed / n + 0.1 * (bits != 4) * (bits < 4)
    )
    assert rule == "max-loss" and needed <= winner.design.vectors <= 1.35 * needed
    assert len(tried) <= 10


def test_where_nothing_is_close_it_fills_the_board():
    winner, rule, _ = explore(lambda vectors, bits: 0.1 + 1 / vectors + 0.1 * (bits < 3))
    assert (rule, winner.design.vectors) == ("most-accurate", CAPACITY // 3)


def test_nothing_is_trained_if_the_full_model_is_fast_enough():
    winner, _, tried = explore(pytest.fail, full_vectors=100, min_rate=1e6 / 100)
    assert tried == [winner] and not winner.design.trained
