# amaranth: UnusedElaboratable=no
"""Mutants are what they say they are, and a survivor is called equivalent only if it is."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ginisvm import CheckError
from ginisvm_rtl import Core, Folding
from ginisvm_rtl.verilog import core_verilog
from ginisvm_sim import cosimulate
from ginisvm_sim.compiled.build import build_bench
from ginisvm_sim.compiled.playing import play
from ginisvm_sim.cosim.plan import default_cases
from ginisvm_sim.cosim.runner import compile_core, run_jobs
from ginisvm_sim.cosim.scoreboard import judge
from ginisvm_sim.mutation import __main__ as command
from ginisvm_sim.mutation.aig import FALSE, Graph
from ginisvm_sim.mutation.campaign import Fate, Finding, try_mutants
from ginisvm_sim.mutation.equivalence import Prover
from ginisvm_sim.mutation.mutants import KINDS, SELECTOR, Mutant, draw_mutants, with_selector
from ginisvm_sim.mutation.statements import live_statements
from tests.models import random_fixed, random_rows

X = random_rows(3, 30)
ROUNDS = 3  # the first is enough but on a slow machine, and no more are run than are needed


@pytest.fixture(scope="module")
def design():
    core = Core(random_fixed(n_features=3, n_vectors=3), folding=Folding(2))
    return core, core_verilog(core)


def test_a_draw_is_seeded_and_takes_every_kind_in_turn(design):
    mutants = draw_mutants(*design, 60, seed=0)
    assert mutants == draw_mutants(*design, 60, seed=0) != draw_mutants(*design, 60, seed=1)
    assert Counter(mutant.kind for mutant in mutants) == dict.fromkeys(KINDS, 10)
    assert len({mutant.planted_in(design[1]) for mutant in mutants} - {design[1]}) == 60


def test_every_block_is_mutated_but_not_what_only_a_bench_reads(design):
    statements = live_statements(design[1], {})
    blocks = {"buffer", "sequencer", "lanes", "class_macs", "decoder.tree", "answers", "core"}
    assert blocks <= {statement.block for statement in statements}
    assert "assign cover_" in design[1] and "assign probe_" in design[1]
    assert not [s for s in statements if s.text.startswith(("  assign cover_", "  assign probe_"))]


def test_an_undecided_mutant_counts_as_a_hole():
    fates = [Fate.CAUGHT, Fate.CAUGHT, Fate.EQUIVALENT, Fate.HOLE, Fate.UNDECIDED]
    assert command.share_caught([Finding(None, fate, "") for fate in fates]) == 0.5


def test_equal_logic_is_shared_and_a_graph_is_written_as_aiger():
    graph = Graph(n_inputs=2, n_latches=0)
    a, b = graph.inputs
    graph.outputs = [graph.both(a, b)]
    assert graph.differ(graph.both(b, a), graph.outputs[0]) == FALSE
    assert graph.to_aiger() == b"aig 3 2 0 1 1\n6\n\x02\x02"


@pytest.mark.slow
def test_the_selector_makes_the_very_mutant_that_icarus_sees(design, tmp_path):
    core, verilog = design
    mutants = draw_mutants(core, verilog, 18, seed=1)
    bench = build_bench(with_selector(verilog, mutants))
    case = default_cases(core, X, noise=[], samples=8, aimed_samples=0)[0]
    job, failures = replace(case.job(), covers={}), []
    for number, mutant in enumerate(mutants, 1):
        [compiled] = play([(replace(bench, ties={SELECTOR: number}), job)], tmp_path)
        icarus = compile_core(mutant.planted_in(verilog), tmp_path, simulator="icarus")
        [real] = run_jobs([(icarus, job)], tmp_path)
        failures.append(judge(case, real).problem is not None)
        assert failures[-1] == (judge(case, compiled).problem is not None), str(mutant)
        assert compiled.answers == real.answers or "X or Z" in real.fault, str(mutant)
    assert set(failures) == {True, False}


def written(verilog, block, holding, expression):
    at = next(s for s in live_statements(verilog, {}) if s.block == block and holding in s.text)
    return Mutant("operator", at, expression(at.expression), "a change")


@pytest.mark.slow
def test_survivors_are_sorted_by_proof_and_not_by_luck(design):
    """No random run meets the one gain in 65,536 that `rare` misreads, so the prover must."""
    core, verilog = design
    same = written(verilog, "decoder.tree", " < ", lambda e: " > ".join(e.split(" < ")[::-1]))
    wraps = written(verilog, "answers", " == ", lambda e: e.replace("==", ">="))
    rare = written(
        verilog,
        "core",
        "= set_gain__payload",
        lambda e: f"{e} == 16'h9d31 && i__payload == 8'h2b && o__ready ? 16'h0 : {e}",
    )
    plain = written(verilog, "add_intercepts", " + $signed", lambda e: e.replace("+", "-"))
    cases = default_cases(core, X, noise=[], samples=4, aimed_samples=0)
    mutants = [same, wraps, rare, plain]
    findings = try_mutants(core, X, mutants, verilog=verilog, cases=cases, rounds=ROUNDS)
    assert [f.fate for f in findings] == [Fate.EQUIVALENT, Fate.EQUIVALENT, Fate.HOLE, Fate.CAUGHT]
    with pytest.raises(CheckError, match="differs from the fixed-point model"):
        rows_alone = {"folding": core.folding, "noise": [], "aimed_samples": 0}
        cosimulate(core.fixed, X, verilog=plain.planted_in(verilog), **rows_alone)


@pytest.mark.slow
def test_nothing_that_a_run_catches_is_proved_equivalent(design):
    """Even where no simulation has shown the prover anything, and it must find all itself."""
    core, verilog = design
    mutants = draw_mutants(core, verilog, 6, seed=2)
    selecting = with_selector(verilog, mutants)
    prover = Prover(core, selecting, build_bench(selecting))
    prover.simulate(range(1, len(mutants) + 1))
    wrong = list(prover.equivalent)
    assert len(wrong) >= 3 and not any(prover.equivalent.values())

    prover.open = {number: np.zeros(prover.graph.n_latches, bool) for number in wrong}
    prover.follow(look_back=(), conflicts=5000)
    prover.follow(look_back=(4,), conflicts=1000)
    prover.model_check("scorr; pdr", 1, taint=True)
    prover.model_check("pdr", 1)
    assert not any(prover.equivalent.values())


@pytest.mark.slow
def test_a_window_tells_harmless_work_between_samples_from_a_rare_fault(design):
    """One judges each gap twice. The other leaves a class dry, at gaps that no random run meets."""
    core, verilog = design
    rare = "reach_0_0_0 == 3 * 83 && volume_1 == 256 + 32 + 83"
    mutants = [
        written(verilog, "decoder.level", "judging_chain, 1'h0", lambda e: f"{e} | 1"),
        written(verilog, "decoder.level", " < volume_1", lambda e: f"{e} && !({rare})"),
    ]
    selecting = with_selector(verilog, mutants)
    prover = Prover(core, selecting, build_bench(selecting))
    prover.simulate([1, 2])
    prover.follow(look_back=(), conflicts=5000)
    assert prover.equivalent == {}
    prover.follow(look_back=(4, 12, 30), conflicts=30_000)
    assert prover.equivalent == {1: True}


@pytest.mark.slow
def test_a_slice_of_make_mutate(capsys):
    """How many survivors are proved equivalent depends on the machine's speed, so any may be."""
    code = command.main(["--mutants", "24", "--core", "water-filling", "--core", "sparse-voting"])
    [total] = [
        line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("all ")
    ]
    fates = dict(zip(Fate, map(int, total[2:-1]), strict=True))
    assert (sum(fates.values()), fates[Fate.HOLE]) == (48, 0) and fates[Fate.CAUGHT] >= 36
    assert code == bool(fates[Fate.UNDECIDED])
