"""Thresholds keep their shares on fresh rows, in floating and in fixed point."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from sklearn.svm import SVC, SVR

from ginisvm import (
    FidelityWarning,
    GiniSVC,
    InputError,
    as_machine,
    choose_thresholds,
    integrate,
    load,
    quantize,
)
from ginisvm.decoders.thresholds import UNKNOWN, Evidence, Thresholds
from ginisvm.fixed.shape import shape_of
from ginisvm.quantization.thresholds import ThresholdGoal, cross_validated
from ginisvm.storage.model_file import fingerprint
from tests.models import USUAL_WIDTHS, random_fixed, random_rows

NAMES = np.array(["idle", "leak", "run"])
CENTRES = np.array([[0, 0, 0, 0], [1.6, 1.6, 0, 0], [0, 0, 2.5, 0]])
WIDTHS = dict.fromkeys(USUAL_WIDTHS, 10)


def table(count, seed):
    """Overlapping classes, of which one is rare."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, count, p=[0.6, 0.05, 0.35])
    return CENTRES[labels] + rng.normal(size=(count, 4)), NAMES[labels]


TRAIN, HELD, FRESH = table(400, 0), table(4000, 1), table(8000, 2)


@pytest.fixture(scope="module")
def machine():
    return as_machine(GiniSVC(C=10, gamma=0.2).fit(*TRAIN))


@pytest.fixture(scope="module")
def fixed(machine):
    return quantize(machine, TRAIN[0], **WIDTHS)


def false_alarms(model, rows=FRESH):
    return np.mean(model.predict(rows[0])[rows[1] != "leak"] == "leak")


def test_the_rule():
    sums = np.array([[5, 3, 0], [5, 2, 0], [4, 0, 5], [9, 0, 0], [9, 0, 0]])
    evidence = Evidence(sums, nearest=np.array([0, 0, 0, 7, 8]))
    alarm = Thresholds(positive=1, alarm_lead=-3)
    assert alarm.labels(evidence).tolist() == [1, 0, 2, 0, 0]  # a tie goes to the lowest index
    both = replace(alarm, min_lead=2, max_distance=7)
    assert both.labels(evidence).tolist() == [1, 3, 3, 0, 3]  # an unsure alarm stands


def test_a_sequence_is_judged_by_its_mean_lead_and_most_of_its_frames():
    sums, ends = np.array([[4, 0], [5, 0], [9, 0], [9, 0]]), np.arange(4) == 3
    rule = Thresholds(min_lead=3, max_distance=1)
    assert rule.labels(Evidence(sums, np.zeros(4), ends, 9)).tolist() == [0, 2, 0, 2]
    assert rule.labels(Evidence(sums, np.zeros(4), ends, 3)).tolist() == [0, 2, 0, 0]
    nearest = np.array([2, 0, 2, 0])
    assert rule.labels(Evidence(9 * sums, nearest, ends, 9)).tolist() == [2, 0, 2, 0]


@pytest.mark.parametrize("kind", ["machine", "fixed"])
@pytest.mark.parametrize("share", [0.01, 0.3])  # at 0.3 the probability of a leak has tied at 0
def test_false_alarms_on_fresh_rows(request, kind, share):
    model = request.getfixturevalue(kind)
    rates = []
    for seed in range(10, 70, 2):
        held = table(1000, seed)
        chosen = choose_thresholds(model, *held, positive="leak", max_false_alarms=share)
        assert false_alarms(chosen, held) <= share
        rates.append(false_alarms(chosen, table(1000, seed + 1)))
    assert 0.7 * share < np.mean(rates) < share + 2 * np.std(rates) / len(rates) ** 0.5
    assert np.array_equal(chosen.predict_proba(HELD[0]), model.predict_proba(HELD[0]))


@pytest.mark.parametrize("kind", ["machine", "fixed"])
def test_the_least_sure_and_the_far_are_rejected(request, kind):
    model = request.getfixturevalue(kind)
    chosen = choose_thresholds(model, *HELD, reject=0.1)
    assert np.mean(chosen.predict(HELD[0]) == UNKNOWN) == 0.1
    answers, plain = chosen.predict(FRESH[0]), model.predict(FRESH[0])
    kept = answers != UNKNOWN
    assert kept.mean() == pytest.approx(0.9, abs=0.02)
    assert np.array_equal(answers[kept], plain[kept])
    assert np.mean(plain[kept] == FRESH[1][kept]) > np.mean(plain[~kept] == FRESH[1][~kept]) + 0.15
    stuck = 50 * np.sign(random_rows(4, 40))
    assert set(chosen.predict(stuck)) == {UNKNOWN}
    assert UNKNOWN not in chosen.with_thresholds(min_lead=0, max_distance=1e9).predict(stuck)


def test_a_rare_class_is_not_given_up_for_being_far(machine):
    X, y = HELD
    X = X + 4.0 * (y == "leak")[:, None] * np.array([1, 1, 0, 0])
    chosen = choose_thresholds(machine, X, y, reject=0.1).with_thresholds(min_lead=0)
    assert np.mean(chosen.predict(X[y == "leak"]) == UNKNOWN) <= 0.05


def test_shares_of_sequences(machine):
    def sequences(seed):
        X, y = table(6000, seed)
        order = np.argsort(y, kind="stable")
        groups = np.char.add(y[order], (np.arange(len(y)) // 2).astype(str))
        return X[order], y[order], groups

    (X, y, groups), (fresh, _, names) = sequences(3), sequences(4)
    leaks = np.char.startswith(np.array(list(dict.fromkeys(names))), "leak")
    for model in (integrate(machine), integrate(quantize(machine, TRAIN[0], **WIDTHS))):
        alarm = choose_thresholds(
            model, X, y, positive="leak", max_false_alarms=0.02, groups=groups
        )
        raised = alarm.predict(fresh, groups=names)[~leaks] == "leak"
        assert raised.mean() == pytest.approx(0.02, abs=0.01)
        unsure = choose_thresholds(model, X, y, reject=0.1, groups=groups)
        assert np.mean(unsure.predict(fresh, groups=names) == UNKNOWN) == pytest.approx(
            0.1, abs=0.03
        )
    with pytest.raises(InputError, match="need their groups"):
        choose_thresholds(model, X, y, reject=0.1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_quantize_carries_thresholds_over(machine):
    chosen = choose_thresholds(machine, *HELD, positive="leak", max_false_alarms=0.02, reject=0.05)
    close = quantize(chosen, *TRAIN, **WIDTHS)
    assert close.thresholds == chosen.thresholds
    assert np.mean(close.predict(FRESH[0]) == chosen.predict(FRESH[0])) > 0.97
    narrow = WIDTHS | {"vector_bits": 2, "weight_bits": 3}
    with pytest.warns(FidelityWarning):
        assert false_alarms(quantize(chosen, *TRAIN, **narrow)) < 1.1 * false_alarms(chosen)
    coarse = quantize(chosen, *TRAIN, **narrow, method="plain")
    assert np.mean(coarse.predict(FRESH[0]) == UNKNOWN) < 0.1
    assert false_alarms(coarse) < 0.03
    assert shape_of(quantize(chosen, *TRAIN, like=close)) == shape_of(close)
    with pytest.raises(InputError, match=r"core has `positive`.*but the model has no thresholds"):
        quantize(machine, *TRAIN, like=close)


@pytest.mark.parametrize("offset", [-1, 1])
def test_the_share_holds_for_the_model_that_ships_whatever_its_offset(machine, offset):
    X, y = map(np.concatenate, zip(TRAIN, HELD, strict=True))
    folds = [(machine, np.arange(400), np.arange(400, len(X)))]
    goal = ThresholdGoal(positive="leak", max_false_alarms=0.05)
    shifted = replace(machine, intercepts=machine.intercepts + np.array([0, offset, 0]))
    shipped, plain = (cross_validated(each, goal, folds, X, y) for each in (shifted, machine))
    assert false_alarms(shipped) == false_alarms(plain)
    assert false_alarms(shipped, (X, y)) <= 0.05 < 2 * false_alarms(shipped)


def test_they_are_stored_and_their_values_leave_the_identity_alone(fixed, tmp_path):
    chosen = choose_thresholds(fixed, *HELD, positive="leak", max_false_alarms=0.01, reject=0.1)
    assert load(chosen.save(tmp_path / "m.npz")).thresholds == chosen.thresholds
    words = {"alarm_lead": 12345, "min_lead": 1, "max_distance": 77}
    other = chosen.with_registers(**words)
    assert {name: other.registers[name].word for name in words} == words
    assert fingerprint(other.without_settings()) == fingerprint(chosen.without_settings())
    assert fingerprint(chosen.without_thresholds()) == fingerprint(fixed)
    assert shape_of(chosen) == shape_of(other) != shape_of(fixed)


def test_a_positive_class_alone_changes_no_label():
    X, y = TRAIN[0], TRAIN[1] == "run"
    for model in (SVC().fit(X, y), quantize(SVC().fit(X, y), X, **WIDTHS)):
        chosen = choose_thresholds(model, X, positive=True)
        assert np.array_equal(chosen.predict(HELD[0]), model.predict(HELD[0]))
        assert chosen.with_thresholds(alarm_lead=0.5).predict(X).sum() < model.predict(X).sum()


@pytest.mark.parametrize(
    ("classes", "unknown"),
    [([0, 1, 2], -1), ([-1, 0, 1], -2), (["a", UNKNOWN, "c"], f"{UNKNOWN}?")],
)
def test_the_unknown_answer_is_never_a_class(classes, unknown):
    model = replace(random_fixed(), classes=np.array(classes))
    assert choose_thresholds(model, random_rows(5), reject=0.1).outcomes.tolist() == [
        *classes,
        unknown,
    ]


def test_too_few_rows_for_the_share_are_reported(machine):
    with pytest.warns(UserWarning, match="too few to promise"):
        choose_thresholds(machine, *table(50, 5), positive="leak", max_false_alarms=0.001)


@pytest.mark.parametrize(
    ("make", "asked", "message"),
    [
        (lambda m: m, {}, "give `positive`, `reject` or both"),
        (lambda m: m, {"positive": "fire"}, "the classes are idle, leak, run"),
        (lambda m: m, {"max_false_alarms": 0.1}, "needs `positive`"),
        (lambda m: m, {"reject": 5}, "a share from 0 to under 1"),
        (lambda m: m, {"reject": float("nan")}, "a share from 0 to under 1"),
        (lambda _: SVC().fit(*TRAIN), {"reject": 0.1}, "elected by votes"),
        (lambda _: SVR().fit(TRAIN[0], TRAIN[0][:, 0]), {"reject": 0.1}, "a regression has none"),
        (lambda _: integrate(random_fixed(n_classes=2), threshold=0.4), {"reject": 0.1}, "itself"),
        (lambda _: random_fixed(n_classes=64), {"reject": 0.1}, "leaves 63 for classes"),
    ],
)
def test_refusals_give_the_reason(machine, make, asked, message):
    with pytest.raises(InputError, match=message):
        choose_thresholds(make(machine), *HELD, **asked)


def test_thresholds_for_rows_are_not_used_on_sequences(machine):
    chosen = choose_thresholds(machine, *HELD, positive="leak")
    with pytest.raises(InputError, match="integrate first"):
        integrate(chosen)
    with pytest.raises(InputError, match="has no `min_lead`, only `alarm_lead`"):
        chosen.with_thresholds(min_lead=1)


def test_held_out_rows_may_be_in_any_sparse_format(machine):
    X, y = HELD[0][:200], HELD[1][:200]
    dense, sparse = (choose_thresholds(machine, rows, y, reject=0.1) for rows in (X, coo_matrix(X)))
    assert sparse.thresholds == dense.thresholds
