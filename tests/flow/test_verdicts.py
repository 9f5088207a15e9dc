"""The model's verdict fails on real losses, and seldom by chance."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, precision_score, recall_score

from ginisvm_flow.scoresheet import Scoresheet
from ginisvm_flow.verdicts import judge_model


def sheet_of(*groups, classes=("fault", "ok")):
    """Each group is a count of rows, their class, float's answer and fixed point's."""
    counts, *columns = zip(*groups, strict=True)
    truth, floating, fixed = (np.repeat(column, counts) for column in columns)
    majority = int(np.bincount(truth[truth >= 0]).argmax())
    return Scoresheet(
        classes=np.array(classes), truth=truth, floating=floating, fixed=fixed, majority=majority
    )


def kinds(sheet, **options):
    return [problem.kind for problem in judge_model(sheet, **options).problems]


def faults(*, both, float_only=0, neither=0, false_alarms=0):
    found = (both, 0, 0, 0), (float_only, 0, 0, 1), (neither, 0, 1, 1)
    return sheet_of(*found, (false_alarms, 1, 1, 0), (46_000, 1, 1, 1))


def test_a_rare_class_that_fixed_point_loses_is_named_though_accuracy_hardly_moves():
    sheet = faults(both=112, float_only=31, neither=51)
    assert sheet.figures(sheet.fixed)["accuracy"] > 0.998
    [(kind, text)] = judge_model(sheet).problems
    assert kind == "lost-class"
    assert "'fault': of its 194 test rows, it finds 112" in text and "float finds 143" in text


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"both": 143, "neither": 51}, []),
        ({"both": 140, "float_only": 3, "neither": 51}, []),
        ({"both": 22, "float_only": 9}, ["lost-class"]),
        ({"both": 180, "false_alarms": 5}, []),
        ({"both": 180, "false_alarms": 400}, ["lost-class"]),
        ({"both": 2, "neither": 192}, ["missed-class"]),
        ({"both": 0, "neither": 194}, ["baseline"]),
        ({"both": 0, "float_only": 3}, ["lost-class", "accuracy"]),
    ],
)
def test_a_detector(counts, expected):
    assert kinds(faults(**counts)) == expected


@pytest.mark.parametrize(("rows", "expected"), [(5, []), (7, ["missed-class"])])
def test_a_class_that_is_never_found_counts_once_it_has_enough_rows(rows, expected):
    sheet = sheet_of((30, 0, 0, 0), (30, 1, 1, 1), (rows, 2, 0, 0), classes=list("abc"))
    assert kinds(sheet) == expected
    assert any("hardly be judged: c" in text for text in judge_model(sheet).remarks) == (rows < 7)


def test_a_loss_spread_over_all_classes_counts_unless_it_was_allowed():
    groups = [g for k in range(10) for g in ((96, k, k, k), (4, k, k, (k + 1) % 10))]
    sheet = sheet_of(*groups, classes=range(10))
    assert (kinds(sheet), kinds(sheet, max_loss=0.05)) == (["accuracy"], [])


def test_a_goal_missed_in_training_fails_whatever_the_test_rows_say():
    assert kinds(faults(both=194), shortfalls=["It agrees on 97 %."]) == ["fidelity"]


def test_a_detector_may_be_less_accurate_than_the_baseline():
    sheet = sheet_of((190, 0, 0, 0), (4, 0, 1, 1), (900, 1, 0, 0), (45_000, 1, 1, 1))
    assert sheet.figures(sheet.fixed)["accuracy"] < sheet.baseline()["accuracy"]
    assert kinds(sheet) == []


def test_test_rows_of_one_class_show_nothing():
    [(kind, text)] = judge_model(sheet_of((50, 1, 1, 1))).problems
    assert (kind, "only one of the classes" in text) == ("baseline", True)


@pytest.mark.parametrize("sizes", [(15, 15, 15), (21, 23, 5, 4, 3, 9), (43, 23, 16, 11, 6, 1, 1)])
def test_chance_seldom_fails_a_sound_model_or_passes_a_guess(sizes):
    """The sizes are those of the test rows of iris, glass and ecoli."""
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)

    def blurred(labels, share):
        return np.where(rng.random(len(truth)) < share, rng.permutation(truth), labels)

    def passes(floating, fixed):
        classes = np.arange(len(sizes))
        sheet = Scoresheet(classes=classes, truth=truth, floating=floating, fixed=fixed, majority=0)
        return not judge_model(sheet).problems

    sound = [blurred(truth, 0.15) for _ in range(300)]
    assert np.mean([passes(blurred(base, 0.05), blurred(base, 0.05)) for base in sound]) > 0.95
    assert np.mean([passes(*[blurred(truth, 1)] * 2) for _ in range(300)]) < 0.05


def test_the_figures_are_scikit_learns():
    truth, labels = np.random.default_rng(0).integers(3, size=(2, 200))
    sheet = Scoresheet(classes=np.arange(3), truth=truth, floating=labels, fixed=labels, majority=1)
    figures = sheet.figures(labels)
    assert figures["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, labels))
    for key, score in (("recall", recall_score), ("precision", precision_score)):
        expected = score(truth, labels, average=None)
        assert [each[key] for each in figures["classes"]] == pytest.approx(expected)
    assert sheet.baseline()["accuracy"] == np.mean(truth == 1)


def test_dont_know_is_a_miss_and_no_false_alarm_even_for_an_unseen_class():
    sheet = sheet_of((20, 0, 2, 2), (1, 0, 0, 0), (500, 1, 1, 1), (3, -1, 2, 2))
    figures = sheet.figures(sheet.fixed)
    assert figures["correct"] == 501
    assert [(c["rejected"], c["false_alarms"]) for c in figures["classes"]] == [(20, 0), (0, 0)]
    verdict = judge_model(sheet)
    assert not verdict.summary()["passed"] and "never saw the class of 3" in verdict.remarks[-1]
