"""The two verdicts of a run: does the hardware equal the model, and is the model worth having?

The model is judged once it is finished, so the test rows choose nothing. A difference counts only
if chance would seldom produce it, since a small class gains or loses a row with any change.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from ginisvm.objective import lost_classes
from ginisvm.support.arrays import Ints
from ginisvm.support.phrases import counted, listed

from .options import as_flags
from .scoresheet import Scoresheet

_SIGNIFICANCE = 0.05  # a loss counts if chance alone would be so bad less often than this
_STANDARD_ERRORS = 2  # by which a model must beat the baseline
_ACCURACY_LOSS = 0.02  # against float, unless the user allowed more
_LEAST_RECALL = 0.2
_SELDOM = 0.01  # the chance that a model which finds half of a class would find so few
_FEW_ROWS = 7  # with fewer, even finding none is not that seldom
_MOST_NAMED = 3

FOLLOWING_FLOAT = ("fidelity", "lost-class", "accuracy")
"""The kinds of problem that lie between float and fixed point."""


class Problem(NamedTuple):
    kind: str  # in `FOLLOWING_FLOAT`, or "baseline", "missed-class", "false-alarms" or "simulation"
    text: str


@dataclass(frozen=True)
class Verdict:
    problems: tuple[Problem, ...] = ()
    remarks: tuple[str, ...] = ()  # worth knowing, but no reason to fail

    def summary(self) -> dict[str, Any]:
        return {
            "passed": not self.problems,
            "problems": [{"kind": kind, "text": as_flags(text)} for kind, text in self.problems],
            "remarks": [as_flags(text) for text in self.remarks],
        }


def judge_hardware(failures: Sequence[str]) -> Verdict:
    """A netlist that differs stops the build, so only the co-simulation's failures come here."""
    return Verdict(tuple(Problem("simulation", text) for text in failures))


def judge_model(
    sheet: Scoresheet, *, shortfalls: Sequence[str] = (), max_loss: float = 0.0
) -> Verdict:
    """`shortfalls` are the goals that quantization or the search missed on the training rows."""
    problems = [Problem("fidelity", text) for text in shortfalls]
    lost = _lost_classes(sheet)
    fixed = sheet.figures(sheet.fixed)["classes"]
    problems += _by_class("lost-class", "Fixed point loses", lost, _class_loss, sheet)
    problems += _broken_promise(sheet)
    problems += _accuracy_loss(sheet, max(max_loss, _ACCURACY_LOSS))
    if not _beats_baseline(sheet, sheet.fixed):
        problems.append(_no_better(sheet))
    else:
        missed = [k for k, each in enumerate(fixed) if _is_missed(each) and k not in lost]
        problems += _by_class("missed-class", "The model misses", missed, _class_missed, sheet)
    return Verdict(tuple(problems), tuple(_remarks(sheet, fixed)))


def _by_class(
    kind: str, opening: str, which: list[int], explain: Callable[..., str], sheet: Scoresheet
) -> Iterator[Problem]:
    """A sentence for each of the first few classes, and one for all the rest."""
    floating, fixed = (sheet.figures(each)["classes"] for each in (sheet.floating, sheet.fixed))
    for k in which[:_MOST_NAMED]:
        name, rows = listed([fixed[k]["name"]]), counted(fixed[k]["rows"], f"test {sheet.unit}")
        details = explain(floating[k], fixed[k])
        yield Problem(kind, f"{opening} the class {name!r}: of its {rows}, {details}")
    if rest := which[_MOST_NAMED:]:
        yield Problem(kind, f"{opening} these too: {listed(sheet.classes[rest].tolist())}.")


def _lost_classes(sheet: Scoresheet) -> list[int]:
    """Of those for which the search would drop a design, the ones that chance does not explain."""

    def is_clear(k: int) -> bool:
        own, expected, named = sheet.truth == k, sheet.floating == k, sheet.fixed == k
        wiped_out = (own & expected).sum() >= 3 and not (own & named).any()
        misses, false_alarms = (expected[own], named[own]), (named[~own], expected[~own])
        promised = sheet.promise is not None and sheet.promise.positive == k  # judged by its share
        return (
            wiped_out or _clearly_more(*misses) or (_clearly_more(*false_alarms) and not promised)
        )

    return [k for k in lost_classes(sheet.fixed, sheet.floating, sheet.truth) if is_clear(k)]


def _clearly_more(first: np.ndarray, second: np.ndarray) -> bool:
    """McNemar's exact test of two sets of marks on the same rows, of which only those that differ
    say anything. It takes five rows to none, or seven to one."""
    return bdtr(int((second & ~first).sum()), int((first != second).sum()), 0.5) < _SIGNIFICANCE


def _class_loss(floating: dict[str, Any], fixed: dict[str, Any]) -> str:
    return (
        f"it finds {fixed['found']:,} with {counted(fixed['false_alarms'], 'false alarm')}, "
        f"where float finds {floating['found']:,} with {floating['false_alarms']:,}."
    )


def _broken_promise(sheet: Scoresheet) -> list[Problem]:
    """The threshold rests on a few training rows, so the test allows for their chance too."""
    if sheet.promise is None:
        return []
    positive, share, chosen_on = sheet.promise
    others = sheet.fixed[sheet.truth != positive]
    alarms, allowed = int((others == positive).sum()), int(share * chosen_on)
    if bdtr(allowed, allowed + alarms, chosen_on / (chosen_on + len(others))) >= _SIGNIFICANCE:
        return []
    text = (
        f"It raises false alarms on {alarms:,} of {counted(len(others), 'test ' + sheet.unit)} of "
        f"the other classes, clearly more than `max_false_alarms={share!r}`. The test rows may "
        "differ from the training rows: train on rows like them, or lower that share."
    )
    return [Problem("false-alarms", text)]


def _accuracy_loss(sheet: Scoresheet, allowed: float) -> list[Problem]:
    floating, fixed = sheet.floating == sheet.truth, sheet.fixed == sheet.truth
    if floating.mean() - fixed.mean() <= allowed or not _clearly_more(floating, fixed):
        return []
    text = (
        f"Fixed point gets {fixed.sum():,} of {counted(len(fixed), 'test ' + sheet.unit)} right, "
        f"where float gets {floating.sum():,}."
    )
    return [Problem("accuracy", text)]


def _beats_baseline(sheet: Scoresheet, labels: Ints) -> bool:
    """Whether the classes' recalls add up to more than those of any answers that ignore the rows.

    A constant answer is one of those. Accuracy would not do: with a rare class, a good detector
    may have less of it than the baseline.
    """
    known = sheet.truth >= 0
    truth, labels = sheet.truth[known], labels[known]
    present, sizes = np.unique(truth, return_counts=True)
    if len(present) < 2:
        return False
    recalls = np.array([np.mean(labels[truth == k] == k) for k in present])
    by_chance = np.array([np.mean(labels == k) for k in present])
    error = math.sqrt((by_chance * (1 - by_chance) / sizes).sum())
    excess = float(recalls.sum() - by_chance.sum())
    return excess > 0 and excess >= _STANDARD_ERRORS * error - 1e-12


def _no_better(sheet: Scoresheet) -> Problem:
    baseline, fixed = sheet.baseline(), sheet.figures(sheet.fixed)
    finding = (
        f"On {counted(len(sheet.truth), 'test ' + sheet.unit)}, fixed point is not clearly better "
        f"than always answering {listed([baseline['answer']])!r}: its balanced accuracy is "
        f"{fixed['balanced_accuracy']:.1%}, against {baseline['balanced_accuracy']:.1%}."
    )
    if sum(each["rows"] > 0 for each in fixed["classes"]) < 2:
        finding = "The test rows hold only one of the classes, so a constant answer does as well."
        return Problem("baseline", f"{finding} Give `test` rows of every class.")
    if _beats_baseline(sheet, sheet.floating):
        return Problem("accuracy", f"{finding} Float is.")
    remedy = "Check the label column and the features, or give more rows."
    return Problem("baseline", f"{finding} Neither is float. {remedy}")


def _is_missed(figures: dict[str, Any]) -> bool:
    found, rows = figures["found"], figures["rows"]
    return found < _LEAST_RECALL * rows and bdtr(found, rows, 0.5) < _SELDOM


def _class_missed(floating: dict[str, Any], fixed: dict[str, Any]) -> str:
    remedy = "Try `class_weight='balanced'`, or give more rows of it."
    if 2 * fixed["rejected"] > fixed["rows"]:
        remedy = f'It answers "don\'t know" to {fixed["rejected"]:,} of them: lower `reject`.'
    return f"float finds {floating['found']:,} and fixed point {fixed['found']:,}. {remedy}"


def _remarks(sheet: Scoresheet, fixed: list[dict[str, Any]]) -> Iterator[str]:
    units = f"test {sheet.unit}s"
    if few := [each["name"] for each in fixed if each["rows"] < _FEW_ROWS]:
        yield f"With under {_FEW_ROWS} {units}, these classes can hardly be judged: {listed(few)}."
    weak = [c for c in fixed if _FEW_ROWS <= c["rows"] > 2 * c["found"] and not _is_missed(c)]
    if weak:
        yield f"Of these classes it finds under half: {listed(each['name'] for each in weak)}."
    if rejected := int((sheet.fixed == len(sheet.classes)).sum()):
        yield f'It answers "don\'t know" to {rejected:,} of the {units}, which count as wrong.'
    if unseen := int((sheet.truth < 0).sum()):
        yield f"Training never saw the class of {unseen:,} of the {units}, so they count as wrong."
