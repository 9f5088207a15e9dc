# amaranth: UnusedElaboratable=no
import json
from dataclasses import replace

import numpy as np
import pytest

from ginisvm import GiniSVC
from ginisvm.data.reading import read_table
from ginisvm.data.scaling import fit_inputs
from ginisvm.data.splitting import hold_out
from ginisvm.data.table import as_table
from ginisvm.decoders.integration import Integration
from ginisvm.fixed.noise import Noise
from ginisvm.learners.training import train
from ginisvm.quantization.rounding import round_machine
from ginisvm.quantization.training import schedule
from ginisvm.quantization.training.dataset import Dataset
from ginisvm.quantization.training.debiasing import debiased
from ginisvm.quantization.widths import Widths
from ginisvm.support.errors import CheckError, InputError
from ginisvm_flow.build import route
from ginisvm_flow.fitting.choice import fit_board
from ginisvm_flow.fitting.designs import Design
from ginisvm_flow.fitting.goal import Goal
from ginisvm_flow.fitting.sizing import Sizing
from ginisvm_flow.fitting.validator import Validator
from ginisvm_rtl.boards.catalog import find_board
from ginisvm_rtl.boards.estimation import estimate
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.toolchain.routing import PlacementError, TimingError
from ginisvm_sim import cosimulate

BOARD = find_board("icebreaker")
TRAIN, TEST = hold_out(read_table("wine"))
WIDTHS = {
    "vector_bits": 3,
    "weight_bits": 4,
    "input_bits": 5,
    "kernel_bits": 8,
    "intercept_bits": 8,
    "probability_bits": 8,
}


@pytest.fixture(autouse=True)
def short_courses(monkeypatch):
    monkeypatch.setattr(schedule, "_STEPS_AT_1000_ROWS", 100)
    monkeypatch.setattr(schedule, "_LEAST_STEPS", 150)


def trained_by(learner):
    trained = train(TRAIN.X, TRAIN.y, inputs=fit_inputs(TRAIN), learner=learner, C=3, gamma=0.3)
    return replace(trained, folds=trained.folds[:2])


@pytest.fixture(scope="module")
def trained():
    return trained_by("gini")


def search(trained, **goal):
    return fit_board(trained, TRAIN.X, TRAIN.y, BOARD, Goal(**goal))


def test_the_winner_is_a_student_at_line_rate(trained):
    choice = search(trained, max_loss=0.05, max_vectors=20)
    assert choice.rule == "line-rate" and choice.chosen.design.trained
    assert np.mean(choice.fixed.predict(TEST.X) == TEST.y) > 0.9
    cycles = Core(choice.fixed, folding=choice.folding).cycles_per_sample
    assert BOARD.clock_mhz * 1e6 / cycles == choice.rules.line_rate
    assert estimate(choice.fixed, choice.folding, BOARD).fits

    candidates = json.loads(json.dumps(choice.summary()))["candidates"]
    (chosen,) = (each for each in candidates if each["chosen"])
    assert len(candidates) > 2 and chosen["fits"]
    assert chosen["model_bits"] == choice.fixed.model_bits


@pytest.mark.slow
def test_the_rtl_matches_a_student(trained):
    choice = search(trained, max_loss=1, max_vectors=20, widths=WIDTHS)
    report = cosimulate(choice.fixed, TEST.X[:6], folding=choice.folding)
    assert choice.chosen.design.trained and (report.samples, report.mismatches) == (6, 0)


def test_the_full_model_is_chosen_where_it_does_best(trained):
    choice = search(trained, min_rate=1000)
    assert "the full model" in choice.reason and len(choice.candidates) == 1


def test_limits_hold_and_any_teacher_will_do():
    noise = Noise("mismatch", 1)
    choice = search(trained_by("svm"), min_rate=0, max_model_bits=1500, widths=WIDTHS, noise=noise)
    assert 1400 < choice.fixed.model_bits <= 1500 and choice.fixed.vector_format.bits == 3
    assert [each.fits for each in choice.candidates] == [False, True]
    assert (choice.fixed.predict_proba(TEST.X).sum(axis=1) == 1).all()


def test_the_winner_is_sized_with_its_integrator_and_its_sparse_weights(trained):
    goal = {"integration": Integration(max_frames=64), "weights_per_vector": 2}
    choice = search(trained, min_rate=0, max_vectors=6, widths=WIDTHS, **goal)
    assert choice.fixed.integration.max_frames == 64 and choice.fixed.weights.shape == (2, 6)
    assert "with 2 weights each" in choice.reason
    assert choice.estimate == estimate(choice.fixed, choice.folding, BOARD)


def test_it_falls_back_until_a_design_routes(trained, router):
    router.failures = [PlacementError("no room"), TimingError("too slow")]
    choice, flow = route(search(trained, max_loss=1, widths=WIDTHS), BOARD)
    sizes = router.sizes
    assert len(sizes) == 3 and sizes[2] < 0.9 * sizes[1] < 0.81 * sizes[0]
    assert flow.estimate == choice.estimate
    assert "no room" in choice.setbacks[0] and "too slow" in choice.setbacks[1]
    assert [each.fits for each in choice.candidates[:2]] == [False, False]


@pytest.mark.parametrize(("failure", "attempts"), [(TimingError, 4), (CheckError, 1)])
def test_it_gives_up_with_the_builds_own_error(trained, router, failure, attempts):
    router.failures = [failure(f"failure {number}") for number in range(1, 9)]
    with pytest.raises(failure, match=f"failure {attempts}"):
        route(search(trained, max_loss=1, widths=WIDTHS), BOARD)
    assert len(router.sizes) == attempts


@pytest.mark.parametrize(
    ("goal", "cause"), [({"min_rate": 1e9}, "at most"), ({"max_model_bits": 10}, "10 allowed")]
)
def test_what_cannot_be_met_is_refused_before_any_training(trained, goal, cause, monkeypatch):
    monkeypatch.setattr(Validator, "score", pytest.fail)
    with pytest.raises(InputError, match=cause):
        search(trained, **goal)


def test_no_student_or_teacher_sees_the_rows_that_judge_it(trained, monkeypatch):
    lessons, original = [], Dataset.from_shares

    def spy(teacher, X, *arguments, **options):
        lessons.append((teacher, X))
        return original(teacher, X, *arguments, **options)

    monkeypatch.setattr(Dataset, "from_shares", spy)
    search(trained, min_rate=0, widths=WIDTHS, max_vectors=4)
    *tried, final = lessons
    for (teacher, X), (fold_teacher, _, held) in zip(tried, trained.folds, strict=True):
        assert teacher is fold_teacher
        assert not {*map(tuple, X)} & {*map(tuple, TRAIN.X[held])}
    assert final[0] is trained.machine and len(final[1]) == len(TRAIN)


def test_one_vector_more_than_the_most_is_too_slow(trained):
    sizing = Sizing(trained.machine, TRAIN.X, BOARD, Goal())
    most = sizing.most_vectors(Design(1, Widths(**WIDTHS)), 14)
    blanks = (sizing.blank(Design(n, Widths(**WIDTHS))) for n in (most, most + 1))
    enough, over = (sizing.lay_out(blank).estimate for blank in blanks)
    assert enough.cycles_per_sample <= 14 < over.cycles_per_sample


@pytest.mark.slow
def test_the_smallest_design_is_smaller_and_keeps_the_rate(trained):
    goal = {"max_loss": 0.05, "widths": WIDTHS, "max_vectors": 20}
    fast, least = search(trained, **goal), search(trained, smallest=True, **goal)
    paced = search(trained, smallest=True, min_rate=2e6, **goal)
    assert least.rule == paced.rule == "smallest" and least.rules.is_close(least.chosen)
    assert least.estimate.luts < paced.estimate.luts < fast.estimate.luts
    assert paced.estimate.samples_per_second >= 2e6 > least.estimate.samples_per_second


def test_max_luts_binds_the_estimate_and_the_routed_design(trained, router):
    choice, tight = (search(trained, max_loss=1, widths=WIDTHS, max_luts=n) for n in (3000, 2200))
    assert tight.estimate.luts <= 2200 < choice.estimate.luts and "in 2,200 LUTs" in tight.reason
    router.excess = 3001 / choice.estimate.luts
    again, _ = route(choice, BOARD)
    assert "3,001 LUTs" in again.setbacks[0] and router.excess * again.estimate.luts <= 3000
    with pytest.raises(InputError, match=r"one vector takes about .* `max_luts=300`"):
        search(trained, max_luts=300)


def test_a_design_that_loses_a_rare_class_is_not_close_however_accurate():
    random = np.random.default_rng(0)
    y = np.arange(3000) % 250 == 0
    X = random.uniform(-1, 1, (3000, 2))
    X[y] = random.choice([-1.4, 1.4], (12, 1)) + random.normal(0, 0.02, (12, 2))
    trained = train(X, y, inputs=fit_inputs(as_table(X, y)), C=30, gamma=4)
    choice = fit_board(trained, X, y, BOARD, Goal(min_rate=0, max_vectors=1, widths=WIDTHS))
    assert choice.float_accuracy - choice.chosen.accuracy < 0.005
    assert not choice.rules.is_close(choice.chosen)
    assert "the class True: relax `max_vectors`" in choice.shortfall


@pytest.mark.parametrize(("n_classes", "k"), [(2, 0), (2, 1), (3, 1)])
def test_a_student_that_leans_toward_a_rare_class_is_set_right(n_classes, k):
    X, y = TRAIN.X[:, :2], np.unique(TRAIN.y, return_inverse=True)[1] % n_classes
    teacher, leaning = (GiniSVC(class_weight={k: w}).fit(X, y).machine_ for w in (1, 10))
    student = round_machine(leaning, X, Widths(**dict.fromkeys(WIDTHS, 12)))
    models = teacher, student, debiased(student, teacher, X, [k])
    wanted, before, after = (np.sum(model.predict(X) == k) for model in models)
    assert after == wanted < before
