"""Quantization follows float, class by class, or says why it does not."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM
from threadpoolctl import threadpool_limits

from ginisvm import FidelityWarning, GiniSVC, KernelLogisticRegression, as_machine, quantize
from ginisvm.quantization import least_squares
from ginisvm.quantization.calibration import Calibration
from ginisvm.quantization.feedback import rounder_for
from ginisvm.quantization.fidelity import ClassFidelity, Fidelity
from ginisvm.quantization.rounding import round_machine
from ginisvm.quantization.sampling import rare_boost, sample_rows
from ginisvm.quantization.widths import STAGES, WIDTH_LIMITS, Widths, widths_of
from tests.models import USUAL_WIDTHS, random_machine, random_rows

NO_WARNING = pytest.mark.filterwarnings("error::ginisvm.FidelityWarning")

NARROW = Widths(**USUAL_WIDTHS | {"vector_bits": 3, "weight_bits": 4, "input_bits": 8})
WIDE = dict.fromkeys(WIDTH_LIMITS, 14)


def pooled_digits():
    X, y = load_digits(return_X_y=True)
    X = X.reshape(-1, 4, 2, 4, 2).mean(axis=(2, 4)).reshape(-1, 16) / 8 - 1
    return X[:400], y[:400], X[400:]


def faults(n_rows, seed):
    """One row in 150 is a fault, a little way out. Glitches squash every column."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, 3)), rng.random(n_rows) < 1 / 150
    X[y, 0] += 4
    X[:3] += 60 * np.eye(3)
    return X, y


@pytest.mark.parametrize(
    "model",
    [
        GiniSVC(C=3),
        GiniSVC(kernel="poly", degree=2, coef0=1),
        KernelLogisticRegression(),
        SVC(C=3),
        SVR(),
    ],
    ids=repr,
)
def test_feedback_halves_the_error_of_plain_rounding_for_any_kernel_and_decoder(model):
    X, y, unseen = pooled_digits()
    machine = as_machine(model.fit(X, y))
    feedback, plain = (
        Fidelity.of(rounder_for(method, machine, X)(NARROW), machine, unseen)
        for method in ("feedback", "plain")
    )
    assert feedback.probability_error < plain.probability_error / 2
    assert feedback.agreement > plain.agreement


def test_many_vectors_are_rounded_in_blocks_that_make_up_for_each_other(monkeypatch):
    X, y, unseen = pooled_digits()
    machine = GiniSVC(C=3).fit(X, y).machine_
    whole = Fidelity.of(rounder_for("feedback", machine, X)(NARROW), machine, unseen)
    monkeypatch.setattr(least_squares, "_BLOCK", len(machine.vectors) // 3)
    blocks = Fidelity.of(rounder_for("feedback", machine, X)(NARROW), machine, unseen)
    assert whole.probability_error < blocks.probability_error < 2 * whole.probability_error


@pytest.mark.filterwarnings("ignore::ginisvm.FidelityWarning")
def test_sparse_weights_and_a_built_core_get_feedback_too():
    X, y, unseen = pooled_digits()
    machine = as_machine(SVC(C=3).fit(X, y))
    built = quantize(machine, X, **vars(NARROW))
    for options in ({"like": built}, vars(NARROW) | {"weights_per_vector": 4}):
        feedback, plain = (
            Fidelity.of(quantize(machine, X, method=method, **options), machine, unseen)
            for method in ("feedback", "plain")
        )
        assert 1 - feedback.agreement < (1 - plain.agreement) / 2


@pytest.mark.filterwarnings("ignore::ginisvm.FidelityWarning")
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_quantize_gives_the_words_of_its_method_whatever_the_threads(kernel, tmp_path):
    machine, X = random_machine(kernel=kernel, n_vectors=40), random_rows(5, 200)
    scaled = replace(machine.inputs, scale=np.full(5, 0.7), offset=np.full(5, 0.1))
    machine = replace(machine, inputs=scaled)

    def content(fixed):
        return fixed.save(tmp_path / "fixed.npz").read_bytes()

    plain = quantize(machine, X, method="plain", **vars(NARROW))
    assert content(plain) == content(round_machine(machine, scaled(X), NARROW))
    feedback = content(rounder_for("feedback", machine, scaled(X))(NARROW))
    for threads in (1, 2):
        with threadpool_limits(threads):
            assert content(quantize(machine, X, **vars(NARROW))) == feedback


def test_no_row_that_judges_the_widths_is_fitted_on():
    calibration = Calibration(random_machine(), random_rows(5, 300))
    fitted = {row.tobytes() for row in calibration.fitted[0]}
    for rows, _ in (calibration.training_rows(), calibration.neighbours(), calibration.blends()):
        assert len(rows) > 100 and not fitted & {row.tobytes() for row in rows}


@NO_WARNING
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_rare_class_keeps_its_finds_and_its_false_alarms(class_weight):
    (X, y), (fresh, truth) = faults(1500, 0), faults(30_000, 1)
    learner = GiniSVC(C=300, gamma=4, class_weight=class_weight)
    model = make_pipeline(MinMaxScaler((-1, 1)), learner).fit(X, y)
    wanted, given = model.predict(fresh), quantize(model, X).predict(fresh)
    assert (wanted & truth).sum() > 100
    for rows in (truth, ~truth):
        assert abs(int(given[rows].sum()) - int(wanted[rows].sum())) <= 0.02 * wanted.sum() + 1


@NO_WARNING
def test_a_cubic_on_long_tails_follows_float():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(4400, 4))
    X, y = np.exp(1.5 * Z), Z[:, 0] + Z[:, 1] * Z[:, 2] > 0
    model = make_pipeline(StandardScaler(), SVC(kernel="poly")).fit(X[:400], y[:400])
    assert np.mean(quantize(model, X[:400]).predict(X[400:]) == model.predict(X[400:])) >= 0.995
    with pytest.warns(FidelityWarning, match="`method='feedback'`"):
        quantize(model, X[:400], method="plain", **dict.fromkeys(WIDTH_LIMITS, 16))


@NO_WARNING
def test_a_linear_model_of_unscaled_features_needs_few_bits():
    X, y = load_breast_cancer(return_X_y=True)
    model = LinearSVC(dual=False).fit(X[:350], y[:350])
    fixed = quantize(model, X[:350])
    assert (fixed.predict(X[350:]) != model.predict(X[350:])).sum() <= 1
    assert fixed.vector_format.bits <= 8


@pytest.mark.filterwarnings("ignore::ginisvm.FidelityWarning")
def test_a_sentinel_does_not_take_an_rbf_models_range():
    X = random_rows(3, 2300)
    y, X[[5, 50], 1] = X.sum(axis=1) > 0, -9999
    model = SVC(gamma=1).fit(X[:300], y[:300])
    fixed = quantize(model, X[:300], **dict.fromkeys(WIDTH_LIMITS, 10))
    assert np.mean(fixed.predict(X) == model.predict(X)) > 0.99


@pytest.mark.filterwarnings("ignore::ginisvm.FidelityWarning")
@pytest.mark.parametrize("options", [{}, {"aware": True}, {"like": True}], ids=str)
def test_a_novelty_detector_calls_a_sensor_far_out_of_range_an_outlier(options):
    X = random_rows(6, 200)
    model = OneClassSVM(nu=0.05, gamma=0.1).fit(X)
    if "like" in options:
        options = {"like": quantize(model, X)}
    fixed, far = quantize(model, X, **options), np.tile(X, (2, 1))
    far[np.arange(400), np.arange(400) % 6] = np.repeat([-50, 1e6], 200)
    assert (fixed.predict(far) == -1).all() and (model.predict(far) == -1).all()
    fresh = random_rows(6, 2000, seed=2)
    assert np.mean(fixed.predict(fresh) == model.predict(fresh)) > 0.99


@pytest.mark.parametrize("width", WIDTH_LIMITS)
def test_a_width_that_misses_the_goal_is_named(width):
    with pytest.warns(FidelityWarning, match=f"give `{width}` over 2") as caught:
        quantize(random_machine(n_vectors=12), random_rows(5, 200), **WIDE | {width: 2})
    [warning] = (each.message for each in caught)
    assert (warning.stage, warning.constrained) == (STAGES[width], True)
    assert not warning.fidelity.meets() and caught[0].filename == __file__


def test_a_model_beyond_the_hardware_is_said_to_be_and_keeps_wide_words():
    machine = random_machine(n_vectors=6)
    twins = np.vstack([machine.vectors, machine.vectors + 1e-8])
    weights = 1e8 * np.hstack([-machine.weights, machine.weights])
    machine = replace(machine, vectors=twins, weights=weights)
    with pytest.warns(FidelityWarning, match="labels agree.*lower `C`") as caught:
        fixed = quantize(machine, random_rows(5, 200))
    assert not caught[0].message.constrained and min(widths_of(fixed).values()) >= 16


def test_a_budget_that_misses_the_goal_is_named():
    with pytest.warns(FidelityWarning, match="vector budget: give `max_vectors` over 1"):
        quantize(random_machine(n_vectors=12), random_rows(5, 40), max_vectors=1, **WIDE)


@pytest.mark.parametrize("rare", [ClassFidelity(31, 9, 0), ClassFidelity(31, 0, 9)])
def test_the_goal_sees_a_rare_class_in_both_directions(rare):
    common = ClassFidelity(9969, rare.false_alarms, rare.misses)
    fidelity = Fidelity(0.9991, 0.001, 10_000, (common, rare))
    assert not fidelity.meets() and fidelity.weakest_class == 1
    assert fidelity.losses()[2] == 9


def test_a_class_that_the_metric_weighs_is_held_closer():
    fidelity = Fidelity(0.9996, 0, 10_000, (ClassFidelity(9750, 0, 4), ClassFidelity(250, 4, 0)))
    assert fidelity.meets() and not fidelity.meets(np.array([1, 39]))
    machine, X = random_machine(n_vectors=12), random_rows(5, 200)
    with pytest.warns(FidelityWarning, match="labels agree, by weight"):
        quantize(machine, X, class_weight={2: 50}, **vars(NARROW))


def test_a_sample_keeps_rare_classes_and_its_weights_undo_that():
    labels = np.repeat(["ok", "fault", "odd"], [46_000, 194, 3])
    rows, weights = sample_rows(labels, 1000)
    assert np.unique(labels[rows], return_counts=True)[1].tolist() == [167, 3, 830]
    assert weights[labels[rows] == "fault"].sum() == pytest.approx(194)
    assert sample_rows(labels[::100], 1000).rows.tolist() == list(range(462))


def test_only_rare_classes_are_drawn_more_often():
    assert (rare_boost(np.repeat([0, 1, 2], [50, 30, 20])) == 1).all()
    odds = rare_boost(np.repeat([0, 1], [996, 4]))
    assert odds[-4:].sum() / odds.sum() == pytest.approx(0.25)
