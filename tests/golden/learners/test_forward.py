"""Forward decoding: the rule, the estimator, and its fixed-point model."""

from fractions import Fraction

import numpy as np
import pytest

from ginisvm import (
    ForwardDecodingSVC,
    GiniSVC,
    InputError,
    choose_thresholds,
    integrate,
    load,
    quantize,
)
from ginisvm.decoders.forward import STATE_BITS
from ginisvm.inputs import InputSteps
from ginisvm.learners.training import train
from tests.models import random_fixed, random_forward, random_rows


def noisy_states(seed, count=900):
    """Long runs of three classes, of which one frame says little."""
    rng = np.random.default_rng(seed)
    y = np.repeat(rng.integers(3, size=count // 30), 30)
    return rng.normal(np.eye(3)[y], 0.6), y, np.arange(count) // 150


@pytest.fixture(scope="module")
def fitted():
    X, y, groups = noisy_states(0)
    return ForwardDecodingSVC(C=3, gamma=0.2, smoothing=0.1).fit(X, y, groups=groups)


def test_the_recursion_by_hand_on_interleaved_sequences():
    machine, X, groups = random_forward(), random_rows(5, 12), np.arange(12) % 2
    transitions = machine.decoder.probabilities(machine.scores(X)).reshape(12, 3, 3)
    beliefs, wanted = [np.full(3, 1 / 3)] * 2, []
    for own, group in zip(transitions, groups, strict=True):
        beliefs[group] = sum(own[j] * beliefs[group][j] for j in range(3))
        wanted.append(beliefs[group])
    assert machine.predict_proba(X, groups=groups) == pytest.approx(np.array(wanted))
    assert (machine.predict(X, groups=groups) == np.argmax(wanted, axis=1)).all()


@pytest.mark.parametrize(("n_classes", "bits"), [(2, 1), (3, 16), (7, 5), (16, 8)])
def test_the_fixed_state_sums_to_exactly_one_and_each_step_is_within_one(n_classes, bits):
    fixed = random_fixed(forward=True, n_classes=n_classes, probability_bits=bits)
    stages = fixed.respond(fixed.encode(random_rows(5, 500)), ends=np.arange(500) == 499)
    beliefs, terms = stages["values"], stages["terms"].reshape(500, n_classes, n_classes)
    assert (beliefs.sum(axis=1) == 2**STATE_BITS).all() and beliefs.min() >= 0
    for n in (1, 250, 499):
        exact = [Fraction(int(total), 2**bits) for total in beliefs[n - 1] @ terms[n]]
        assert all(abs(a - b) < 1 for a, b in zip(beliefs[n].tolist(), exact, strict=True))


def test_it_is_causal_and_far_ahead_of_single_frames(fitted):
    X, y, groups = noisy_states(1)
    labels = fitted.predict(X, groups=groups)
    assert (
        np.mean(labels == y) > GiniSVC(C=3, gamma=0.2).fit(*noisy_states(0)[:2]).score(X, y) + 0.1
    )
    assert (fitted.predict(X[:100]) == labels[:100]).all()
    assert (fitted.machine_.predict(X, groups=groups) == labels).all()


def test_training_chooses_what_gives_better_beliefs_than_the_defaults():
    (X, y, groups), (new, truth, takes) = noisy_states(0, 450), noisy_states(1, 3000)
    inputs = InputSteps(np.ones(3), np.zeros(3), np.full(3, -9), np.full(3, 9))
    tuned = train(
        X, y, groups=groups, inputs=inputs, learner="fdkm", C=3, gamma=0.2, scaling="min-max"
    )
    usual = ForwardDecodingSVC(C=3, gamma=0.2).fit(X, y, groups=groups)
    losses = [
        np.mean((model.predict_proba(new, groups=takes) - np.eye(3)[truth]) ** 2)
        for model in (tuned.machine, usual)
    ]
    assert losses[0] < 0.9 * losses[1]


def test_each_machine_is_the_ginisvm_of_its_weights(fitted):
    X, y, groups = noisy_states(0)
    first = np.diff(groups, prepend=-1) > 0
    weights = np.where(first, 1 / 3, 0.9 * (np.roll(y, 1) == 1) + 0.1 / 3)
    own = GiniSVC(C=3, gamma=0.2).fit(X, y, weights).decision_function(X)
    assert fitted.decision_function(X)[:, 3:6] == pytest.approx(own, abs=1e-6)


def test_a_second_round_learns_from_the_models_own_beliefs(fitted):
    X, y, groups = noisy_states(0)
    again = ForwardDecodingSVC(C=3, gamma=0.2, smoothing=0.1, rounds=2).fit(X, y, groups=groups)
    assert not np.allclose(again.intercept_, fitted.intercept_, atol=1e-3)
    assert np.mean(again.predict(X, groups=groups) == y) > 0.88


@pytest.mark.filterwarnings("ignore::ginisvm.FidelityWarning")
@pytest.mark.parametrize("budget", [None, 12])
def test_it_survives_quantization_and_a_file(fitted, budget, tmp_path):
    (X, y, _), (X_test, _, groups) = noisy_states(0), noisy_states(1)
    widths = {"input_bits": 8, "vector_bits": 8, "weight_bits": 8, "kernel_bits": 10}
    fixed = load(quantize(fitted, X, y, max_vectors=budget, **widths).save(tmp_path / "fixed.npz"))
    labels = fixed.predict(X_test, groups=groups)
    assert np.mean(labels == fitted.predict(X_test, groups=groups)) > (0.95 if budget else 0.99)
    assert (fixed.predict_proba(X_test, groups=groups).sum(axis=1) == 1).all()


def test_what_cannot_follow_it_is_refused(fitted):
    X, y, groups = noisy_states(0)
    with pytest.raises(InputError, match="decodes sequences by itself"):
        integrate(fitted)
    with pytest.raises(InputError, match="cannot follow forward decoding"):
        choose_thresholds(fitted.machine_, X, y, groups=groups, reject=0.1)
    with pytest.raises(InputError, match="at most 16 classes"):
        ForwardDecodingSVC().fit(X, np.arange(900) % 17)
