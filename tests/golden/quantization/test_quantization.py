from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ginisvm import GiniSVC, load, quantize
from ginisvm.quantization.fidelity import Fidelity
from ginisvm.quantization.widths import WIDTH_LIMITS, widths_of
from ginisvm.support.errors import InputError
from tests.models import random_fixed, random_machine, random_rows

WIDEST = dict.fromkeys(WIDTH_LIMITS, 16)

pytestmark = pytest.mark.filterwarnings("ignore::ginisvm.FidelityWarning")


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_wide_fixed_point_follows_float(kernel, n_classes):
    machine = random_machine(kernel=kernel, n_classes=n_classes, degree=3)
    rows = random_rows(5, 200)
    fixed = quantize(machine, rows, **WIDEST)
    assert fixed.predict_proba(rows) == pytest.approx(machine.predict_proba(rows), abs=1e-3)
    assert (fixed.predict_proba(rows).sum(axis=1) == 1).all()
    assert fixed.n_scores == (1 if n_classes == 2 else n_classes)


@pytest.mark.parametrize("name", WIDTH_LIMITS)
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_each_width_is_obeyed_and_more_bits_lose_less(name, kernel):
    machine, rows = random_machine(n_vectors=30, kernel=kernel), random_rows(5, 200)
    errors = []
    for bits in (WIDTH_LIMITS[name][0], 5, 10):
        fixed = quantize(machine, rows, **WIDEST | {name: bits})
        assert widths_of(fixed) == WIDEST | {name: bits}
        errors.append(Fidelity.of(fixed, machine, rows).probability_error)
    assert errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize("method", ["feedback", "plain"])
def test_chosen_widths_meet_the_goal_on_new_rows_and_waste_few_bits(method):
    machine, rows = random_machine(n_vectors=30), random_rows(5, 5000)
    fixed = quantize(machine, rows[:1000], method=method)
    assert Fidelity.of(fixed, machine, rows[1000:]).meets()
    for name in ("vector_bits", "weight_bits"):
        narrow = widths_of(fixed) | {name: widths_of(fixed)[name] - 3}
        fewer = quantize(machine, rows[:1000], method=method, **narrow)
        assert not Fidelity.of(fewer, machine, rows[1000:]).meets()


def test_a_width_that_misses_the_goal_does_not_blow_up_the_others():
    fixed = quantize(random_machine(n_vectors=30), random_rows(5, 200), vector_bits=1)
    assert max(widths_of(fixed).values()) <= 10


def test_a_pipeline_quantizes_saves_and_loads(tmp_path):
    X, y = load_wine(return_X_y=True)
    X, X_test, y, _ = train_test_split(X, np.array(["b", "c", "a"])[y], random_state=0)
    model = make_pipeline(StandardScaler(), GiniSVC()).fit(X, y)
    fixed = load(quantize(model, X).save(tmp_path / "fixed.npz"))
    assert (fixed.predict(X_test) == model.predict(X_test)).all()
    assert np.abs(fixed.predict_proba(X_test) - model.predict_proba(X_test)).mean() < 0.01


def test_features_far_from_zero_keep_their_precision():
    machine, rows = random_machine(), random_rows(5, 200)
    origin = np.array([2000, 0, -50, 0, 1e5])
    moved = replace(machine, vectors=machine.vectors + origin)
    fixed = quantize(moved, rows + origin, **dict.fromkeys(WIDTH_LIMITS, 10))
    assert Fidelity.of(fixed, moved, rows + origin).probability_error < 0.01


def test_inputs_saturate_and_are_counted():
    fixed = random_fixed()
    rows = np.array([[1e300, -1e9, 0, 0.5, -0.5]])
    assert fixed.encode(rows)[0, :2].tolist() == [31, -32]
    assert fixed.saturations(rows) == {"inputs": 2, "kernels": 0}


def test_the_firmware_map_gives_the_same_words():
    fixed, rows = random_fixed(), 2 * random_rows(5, 100)
    gain, bias, low, high = fixed.input_map()
    assert (np.clip(np.floor(rows * gain + bias + 0.5), low, high) == fixed.encode(rows)).all()


def test_the_intercept_can_decide_the_class():
    machine = replace(random_machine(), intercepts=np.array([0, 0, 1e4]))
    assert (quantize(machine, random_rows(5)).predict(random_rows(5)) == 2).all()


@pytest.mark.parametrize("ratio", [1 / 16, 0.4, 8])
def test_the_decoding_margin_changes_no_label(ratio):
    machine, rows = random_machine(), random_rows(5, 100)
    fixed, margin = quantize(machine, rows, **WIDEST), ratio * machine.decoder.margin
    other = fixed.with_decode_margin(margin)
    wanted = replace(machine, decoder=replace(machine.decoder, decode_margin=margin))
    assert (other.predict(rows) == fixed.predict(rows)).all()
    assert other.predict_proba(rows) == pytest.approx(wanted.predict_proba(rows), abs=5e-3)


@pytest.mark.parametrize("margin", [0, -1, 1e-6, 1e6, float("nan")])
def test_a_margin_beyond_the_gain_register_is_refused(margin):
    with pytest.raises(InputError, match="decodes with margins from"):
        random_fixed().with_decode_margin(margin)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ({}, {"vector_bits": 0}, "vector_bits must be a whole number from 1 to 16, not 0"),
        ({}, {"weight_bits": 21}, "weight_bits .* not 21"),
        ({}, {"method": "best"}, "`method` must be one of"),
        ({}, {"method": "plain", "max_vectors": 3}, "does not go with"),
        ({}, {"kernel_bits": 4.5}, "kernel_bits .* not 4.5"),
        ({}, {"rounding": "up"}, "rounding must be one of"),
        ({"n_features": 1025}, {}, "at most 1024 features"),
        ({"n_classes": 65}, {}, "at most 64 classes"),
        ({"kernel": "poly", "degree": 9}, {}, "degree in hardware"),
    ],
)
def test_what_the_hardware_lacks_is_refused(shape, options, message):
    machine = random_machine(**shape)
    with pytest.raises(InputError, match=message):
        quantize(machine, random_rows(machine.inputs.n_features), **options)
