# amaranth: UnusedElaboratable=no
"""The aimed stimulus reaches what it aims at, and the cover points say so honestly."""

import re

import numpy as np
import pytest

from ginisvm.fixed.formats import Format
from ginisvm.fixed.integers import word_range
from ginisvm.support.errors import CheckError
from ginisvm_rtl import Core, Folding
from ginisvm_rtl.verilog import core_verilog
from ginisvm_sim import cosimulate
from ginisvm_sim.cosim.aimed.cases import aimed_cases
from ginisvm_sim.cosim.aimed.goals import cover
from ginisvm_sim.cosim.aimed.scenes import Scene, Steering, solve
from ginisvm_sim.cosim.aimed.search import any_arguments
from ginisvm_sim.cosim.coverage import CoverPlan
from ginisvm_sim.cosim.job import Record
from ginisvm_sim.cosim.plan import default_cases
from ginisvm_sim.cosim.replay import replay
from ginisvm_sim.cosim.runner import compile_core, run_jobs
from ginisvm_sim.cosim.scoreboard import judge
from ginisvm_sim.mutation.cores import CORES
from tests.models import random_fixed, random_rows
from tests.thresholds import thresholded

FIXED, FOLDING, ROWS = random_fixed(n_vectors=20, n_classes=4), Folding(5), random_rows(5, 40)
CORE = Core(FIXED, folding=FOLDING)


@pytest.fixture(scope="module")
def verilog():
    return core_verilog(CORE)


@pytest.fixture(scope="module")
def cases():
    return {case.kind: case for case in default_cases(CORE, ROWS, noise=[], aimed_samples=120)}


def states(coverage, state):
    return {point.name: point for point in coverage.points if point.state == state}


def test_every_reachable_point_is_reached_and_counts_in_no_accuracy(verilog):
    y = FIXED.predict(ROWS)
    y[:10] += 1
    report = cosimulate(
        FIXED, ROWS, y, folding=FOLDING, noise=[], aimed_samples=150, verilog=verilog
    )
    assert (report.samples, report.accuracy, report.mismatches) == (40, 0.75, 0)
    assert 100 < sum(run.samples for run in report.aimed) < 200
    assert not states(report.coverage, "missed")
    assert report.coverage.reached == len(states(report.coverage, "reached")) > 40
    assert (
        states(report.coverage, "reached")["kernel_function: each word of the table"].reached == 64
    )
    [out_of_reach] = states(report.coverage, "unreachable").values()
    assert out_of_reach.name == "kernel_function: an operand is held at its greatest"
    assert out_of_reach.reason == "no value is large enough"


def test_what_was_not_seen_is_missed_and_a_false_claim_is_an_error(verilog):
    plan = CoverPlan(CORE, verilog)
    coverage = plan.measure([Record(covers={"cover_each_label": [0, 2]})])
    assert coverage.reached == 0
    assert states(coverage, "missed")["core: each label"].reached == 2
    impossible = {"kernel_function.cover_an_operand_is_held_at_its_greatest": [0]}
    with pytest.raises(CheckError, match="against the claim that no value is large enough"):
        plan.measure([Record(covers=impossible)])


@pytest.mark.slow
def test_the_core_of_an_earlier_release_is_checked_without_its_cover_points(verilog):
    earlier = verilog.replace("cover_", "was_").replace("probe_sorted_gaps", "was_sorted")
    report = cosimulate(FIXED, ROWS, folding=FOLDING, noise=[], aimed_samples=1, verilog=earlier)
    assert report.aimed and report.coverage is None


def test_nothing_reads_a_cover_point(verilog):
    """So synthesis removes them."""
    uses = [line for line in verilog.splitlines() if "cover_" in line]
    alone = r"  (wire (\[\d+:0\] )?cover_\w+;|assign cover_\w+ = (?!.*cover_).*)"
    assert len(uses) > 80
    assert [line for line in uses if not re.fullmatch(alone, line)] == []


def in_module(verilog, name, change):
    module = re.search(rf"module \\ginisvm_core\.{name} .*?endmodule", verilog, re.S)[0]
    assert change(module) != module
    return verilog.replace(module, change(module))


def forcing(statement):
    return lambda module: module.replace("endmodule", f"{statement}\nendmodule")


def less_or_equal(tree):
    """In the comparison that takes the right leaf."""
    wire = re.search(r"assign leaf_3_taken = \S+ +& (\S+) ;", tree)[1]
    return tree.replace(f"assign {wire}  = leaf_3 < leaf_2", f"assign {wire}  = leaf_3 <= leaf_2")


def test_a_comparator_that_errs_only_on_a_tie_is_caught_and_replayed(tmp_path):
    """With so small a margin, the rows' answers are certain."""
    fixed = FIXED.with_decode_margin(FIXED.decoder.decode_margin / 15)
    broken = in_module(core_verilog(Core(fixed, folding=FOLDING)), "decoder.tree", less_or_equal)
    options = {"folding": FOLDING, "noise": [], "verilog": broken, "out": tmp_path}
    assert cosimulate(fixed, ROWS, aimed_samples=0, **options).mismatches == 0
    with pytest.raises(CheckError, match=r"aimed-\w+, sample \d+: .* differs is sorted_gaps"):
        cosimulate(fixed, ROWS, aimed_samples=40, **options)
    assert "sorted_gaps" in replay(next(tmp_path.glob("failed-aimed-*")))[0]


@pytest.mark.parametrize(
    ("module", "statement", "kind"),
    [
        ("framer", "initial force too_long = 0;", "aimed-traffic"),
        (
            "framer",
            "always @(posedge clk) if (rst & i__ready & i__valid) #1 taken_chain = 1;",
            "aimed-resets",
        ),
        (
            "sequencer",
            "always @(posedge clk) if (rst & ~idle) #1 {idle, cycle_running} = 1;",
            "aimed-resets",
        ),
        ("class_macs", "always @(negedge clk) sum_0_0[17] = sum_0_0[18];", "aimed-memories"),
    ],
)
def test_a_fault_that_no_row_shows(verilog, cases, module, statement, kind, tmp_path):
    compiled = compile_core(
        in_module(verilog, module, forcing(statement)), tmp_path, simulator="icarus"
    )
    run = [cases["clean"], cases[kind]]
    clean, aimed = map(judge, run, run_jobs([(compiled, case.job()) for case in run], tmp_path))
    assert clean.problem is None and aimed.problem


def test_a_wrong_word_anywhere_in_any_memory_would_show():
    """Only until the memory is first rewritten, which would mend it."""
    fixed, rng = (
        random_fixed(n_vectors=14, n_classes=6, weights_per_vector=2),
        np.random.default_rng(0),
    )
    fixed = fixed.with_words(weights=fixed.weights * (np.arange(14) % 3 > 0))
    _, inputs, case, *_ = default_cases(Core(fixed), ROWS, noise=[], aimed_samples=150)
    scenes = [(fixed, inputs.damaged.codes)]
    scenes += [(each.machine, case.damaged.codes[each.sample][None]) for each in case.rewrites]
    for name, (words, bits, signed) in fixed.memories.items():
        intact = [np.array_equal(machine.memories[name].words, words) for machine, _ in scenes]
        kept = scenes[: intact.index(False)]
        for place in rng.permutation(words.size)[:64]:
            wrong = words.copy()
            wrong.flat[place] ^= 1 << bits - 1 - signed
            traces = ((m.trace(x), m.with_words(**{name: wrong}).trace(x)) for m, x in kept)
            assert any((good[s] != bad[s]).any() for good, bad in traces for s in good), name


@pytest.mark.parametrize(("rounding", "n_classes"), [("nearest", 5), ("even", 2)])
def test_the_gain_meets_a_half_and_both_its_neighbours_at_an_odd_and_an_even_gap(
    rounding, n_classes
):
    fixed, met = random_fixed(n_vectors=20, n_classes=n_classes, rounding=rounding), set()
    assert fixed.decoder.gain.shift >= 0  # or no product would be odd
    [case] = (c for c in default_cases(Core(fixed), ROWS, noise=[]) if c.kind == "aimed-scores")
    for rewrite in case.rewrites:
        decoder = rewrite.machine.decoder
        [scores] = rewrite.machine.respond(case.damaged.codes[[rewrite.sample]])["scores"]
        scores = np.pad(scores, (n_classes - len(scores), 0))  # two classes share one score
        products = decoder.gain.operands(max(scores) - scores) * decoder.gain.factor
        gaps, dropped = np.divmod(products, unit := 2**decoder.gain.fraction_bits)
        met |= set(zip(gaps[gaps < decoder.one] % 2, dropped[gaps < decoder.one], strict=True))
    assert met >= {(odd, unit // 2 + step) for odd in (0, 1) for step in (-1, 0, 1)}


@pytest.mark.parametrize("stages", [{}, {"n_inputs": 9, "raw": True}])
def test_every_narrow_feature_word_reaches_the_kernel(stages):
    fixed, met = random_fixed(n_features=3, input_bits=6, **stages), set()
    _, inputs, case, *_ = default_cases(Core(fixed), random_rows(fixed.n_inputs, 5), noise=[])
    met.update(fixed.feature_words(inputs.damaged.codes).flat)
    for rewrite in case.rewrites:
        met.update(rewrite.machine.feature_words(case.damaged.codes[[rewrite.sample]]).flat)
    assert met == set(range(-32, 32))


def test_two_different_labels_are_answered_after_each_reset():
    """Even where other words in the registers could make every answer "don't know"."""
    fixed = thresholded(random_fixed(n_vectors=6, n_classes=2), ROWS, positive=0, reject=0.1)
    case = default_cases(Core(fixed), ROWS, noise=[], aimed_samples=150)[-1]
    labels = case.expected()["labels"]
    stretches = np.split(labels, [answers for answers, _ in case.traffic.resets])[2:]
    assert len(stretches) > 5 and all(len(set(each)) > 1 for each in stretches)
    held = case.damaged.machine.registers
    assert all(held[name].word != built.word for name, built in fixed.registers.items())


def test_a_far_sample_is_answered_first_after_a_reset_in_every_cycle():
    """A flag that says "near" and outlasts a reset shows on no other."""
    core, X = CORES["thresholds"]()
    case = default_cases(core, X, noise=[])[-1]
    machine, codes = case.damaged.machine, case.damaged.codes
    limitless = machine.with_registers(max_distance=machine.registers["max_distance"].most)
    far = machine.respond(codes)["labels"] != limitless.respond(codes)["labels"]
    phases = {cycles for answers, cycles in case.traffic.resets if far[answers]}
    assert phases >= set(range(1, core.cycles_per_sample + 1))


def test_input_stages_leave_room_for_the_kernels_corners():
    fixed = random_fixed(n_inputs=20, used=13, raw=True)
    case = aimed_cases(Core(fixed), fixed.encode(random_rows(20, 20)), samples=100, seed=0)[1]
    scaler = fixed.kernel.scaler
    exact = scaler.operands(case.allowed()[0]["distances"]) * scaler.factor
    assert (exact % 2**scaler.fraction_bits == 2 ** (scaler.fraction_bits - 1)).any()


def test_a_reset_finds_a_sequence_at_its_limit():
    core, X = CORES["integrating"]()
    case = default_cases(core, X, noise=[])[-1]
    (before, _), (last, _) = case.traffic.resets[-2:]
    assert last - before > core.fixed.integration.max_frames
    assert not case.ends[before : last + 1].any()


def test_a_gain_that_is_taken_in_mid_sample_would_mix_two_gaps(cases):
    case = cases["aimed-registers"]
    built, rival = (stages["gaps"][case.rewrites[-1].sample :] for stages in case.allowed())
    assert ((built != rival).sum(axis=1) >= 2).all()


def test_the_same_seed_gives_the_same_stimulus(cases):
    again = default_cases(CORE, ROWS, noise=[], aimed_samples=120)
    assert [case.job() for case in again] == [case.job() for case in cases.values()]


def test_each_threshold_is_tried_on_both_sides_of_a_turn():
    fixed = thresholded(FIXED, ROWS, positive=1, reject=0.3)
    cases = default_cases(Core(fixed, folding=FOLDING), ROWS, noise=[], aimed_samples=150)
    turned = set()
    for case in cases:
        for rewrite in case.rewrites:
            machine, codes = rewrite.machine, case.damaged.codes[rewrite.sample][None]
            for name, register in machine.registers.items():
                for step in (-1, 1):
                    word = min(max(register.word + step, register.least), register.most)
                    other = machine.with_registers(**{name: word})
                    if other.respond(codes)["labels"] != machine.respond(codes)["labels"]:
                        turned.add((name, step))
    assert turned == {(n, step) for n in fixed.registers if n != "gain" for step in (-1, 1)}


def test_noise_is_tried_on_the_least_certain_rows():
    clean, noisy = default_cases(CORE, ROWS, noise="mismatch=1", noise_samples=5, aimed_samples=0)
    second, best = np.sort(FIXED.predict_proba(ROWS))[:, -2:].T
    assert (best - second)[noisy.rows].max() == np.sort(best - second)[4]
    assert sorted(clean.rows) == list(range(40))


@pytest.mark.parametrize("sparse", [None, 2])
def test_scores_and_distances_can_be_steered_exactly(sparse):
    rng = np.random.default_rng(0)
    fixed = random_fixed(n_vectors=20, n_classes=6, weights_per_vector=sparse)
    steering = Steering(fixed, any_arguments(fixed, rng), rng)
    for wanted in rng.integers(-steering.reach // 4, steering.reach // 4, (5, 6)):
        scene = steering.scene(wanted, {})
        assert scene.machine.respond(scene.codes[None])["scores"].tolist() == [wanted.tolist()]
    wanted = rng.integers(5000, size=20)
    scene = Scene(fixed, np.array([9, -20, 3, 1, 0])).with_arguments(wanted)
    distances = scene.machine.trace(scene.codes[None])["distances"]
    assert np.abs(distances - wanted).max() < 4**fixed.kernel.vector_shift


def test_solving_keeps_within_a_format_that_has_no_zero():
    narrow, factors = Format(2, 1.0, zero_level=False), np.array([[9, 9, -3, 1]])
    totals = np.array([-1000, -8, 0, 22, 1000])
    words = solve(factors, totals, np.zeros((5, 4), np.int64), narrow)
    assert (words.min(), words.max()) == word_range(2)
    assert (narrow.levels(words) @ factors[0]).tolist() == [-66, -8, 0, 22, 66]


def test_set_cover_leaves_out_what_adds_nothing():
    met = np.array([[1, 0, 0, 0], [1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]], dtype=bool)
    assert cover({"goal": met}, 4).tolist() == [1, 3]
    assert cover({"goal": met}, 1).tolist() == [1]
    assert cover({"goal": met}, 4, sent=[{"goal": met[1:2]}]).tolist() == [3]
    assert cover({"goal": met}, 4, depth=2).tolist() == [1, 3, 2, 0]
