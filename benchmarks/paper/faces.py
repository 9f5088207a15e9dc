"""Figure 8: face detection after rounding and mismatch, GiniSVM against the soft-margin SVM."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.stats import rankdata, ttest_ind
from sklearn.model_selection import train_test_split

from ginisvm.metrics import CONFIDENCE, Roc
from ginisvm.support.arrays import Floats, Ints
from ginisvm_sim import cosimulate

from .data import load_faces
from .detector import BITS, DRAWS, MISMATCH, Detector
from .learners import COLOURS, GINI, SVM, learner
from .results import Results, panels, with_interval

LEARNERS = (SVM, GINI)
COSTS = (0.01, 0.1, 1, 10)
LEAST_LEAD = 0.01  # of ROC area
RTL_BITS = {GINI: 1, SVM: 4}  # the pair of the paper's boldest claim
RTL_ROWS = 4
MOST_NON_FACES = 4000  # of the test set's 23,572. Its 472 faces are what limits the precision.


Detectors = dict[tuple[str, float], Detector]


def run(results: Results) -> None:
    images, y, test_images, y_test = load_faces()
    kept = _sample(y_test, MOST_NON_FACES)
    X, X_test, y_test = equalized(images), equalized(test_images[kept]), y_test[kept]
    results.progress("Figure 8, tuning", 0, 0)
    tuned = {name: _held_out_cost(name, X, y) for name in LEARNERS}
    detectors: Detectors = {}
    for name, C in product(LEARNERS, COSTS):
        results.progress("Figure 8, mismatch", len(detectors), len(LEARNERS) * len(COSTS))
        detectors[name, C] = Detector.of(_trained(name, C, X, y).machine_, X, X_test, y_test)
    results.progress("Figure 8, mismatch", len(detectors), len(detectors))

    models = [
        {
            "Learner": name,
            "C": f"{C:g}" + " (tuned)" * (tuned[name] == C),
            "Vectors": str(len(detector.machine.vectors)),
            "ROC area": f"{detector.exact.area:.3f}",
        }
        for (name, C), detector in detectors.items()
    ]
    areas = _by_bits(detectors, lambda detector, each: with_interval(detector.areas(each)))
    sums = _by_bits(detectors, lambda detector, each: f"{detector.imbalance(each):+.3f}")
    results.table("figure8-float", "Figure 8: the models in floating point", models)
    results.table("figure8", f"ROC area under {MISMATCH}, {DRAWS} draws", areas)
    results.table("figure8-verdicts", "Which learner loses less area", _verdicts(detectors))
    results.table("figure8-sums", "The rounded weights' sum, over that of their sizes", sums)
    results.figure("figure8", _curves(detectors, tuned))
    results.figure("figure8-areas", _areas(detectors))
    chosen = {name: detectors[name, C] for name, C in tuned.items()}
    _confirm_in_rtl(results, chosen, X_test, y_test)


def equalized(images: np.ndarray) -> Floats:
    """Each image's pixels by their rank in it, from −1 to 1."""
    return 2 * (rankdata(images, axis=1) - 1) / (images.shape[1] - 1) - 1


def more_robust(gini: Floats, svm: Floats) -> str:
    """From each one's losses of area: by Welch's test, and by enough to matter."""
    lead = np.mean(svm) - np.mean(gini)
    if abs(lead) < LEAST_LEAD or ttest_ind(gini, svm, equal_var=False).pvalue > 1 - CONFIDENCE:
        return "neither"
    return GINI if lead > 0 else "SVM"


def _sample(y: Ints, most: int) -> Ints:
    """Up to so many random rows of each class."""
    rng = np.random.default_rng(0)
    return np.concatenate([rng.permutation(np.flatnonzero(y == k))[:most] for k in (0, 1)])


def _trained(name: str, C: float, X: Floats, y: Ints) -> Any:
    model: Any = learner(name, C=C, kernel="poly", degree=2, coef0=1, gamma="scale")
    return model.fit(X, y)


def _held_out_cost(name: str, X: Floats, y: Ints) -> float:
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, stratify=y, random_state=0)

    def area(C: float) -> float:
        return Roc.of(_trained(name, C, X_fit, y_fit).decision_function(X_held), y_held == 1).area

    return max(COSTS, key=area)


def _by_bits(detectors: Detectors, cell: Callable[[Detector, int], str]) -> list[dict[str, str]]:
    return [
        {"Learner": name, "C": f"{C:g}"} | {f"{each} bit": cell(detector, each) for each in BITS}
        for (name, C), detector in detectors.items()
    ]


def _verdicts(detectors: Detectors) -> list[dict[str, str]]:
    pairs = {f"{each} bit": (each, each) for each in BITS}
    pairs["1-bit GiniSVM, 4-bit SVM"] = (1, 4)
    return [
        {"C": f"{C:g}"}
        | {
            head: more_robust(detectors[GINI, C].losses(gini), detectors[SVM, C].losses(svm))
            for head, (gini, svm) in pairs.items()
        }
        for C in COSTS
    ]


def _curves(detectors: Detectors, tuned: dict[str, float]) -> Figure:
    figure, axes = panels(2, sharey=True)
    alarms = np.linspace(0, 1, 401)
    shades = colormaps["viridis"](np.linspace(0.1, 0.9, len(BITS)))
    for side, (name, C) in zip(axes, tuned.items(), strict=True):
        detector = detectors[name, C]
        for bits, shade in zip(BITS, shades, strict=True):
            draws = detector.noisy[bits]
            hits = [np.interp(alarms, roc.false_rates, roc.true_rates) for roc in draws]
            side.plot(alarms, np.mean(hits, axis=0), color=shade, label=f"{bits} bit")
        side.plot(detector.exact.false_rates, detector.exact.true_rates, "k--", lw=1, label="float")
        side.set(title=f"{name}, C = {C:g}", xlabel="False alarms")
    axes[0].set_ylabel("Faces found, mean of the draws")
    axes[1].legend(frameon=False)
    return figure


def _areas(detectors: Detectors) -> Figure:
    figure, axes = panels(len(COSTS), 3, sharey=True)
    for side, C in zip(axes, COSTS, strict=True):
        for name in LEARNERS:
            areas = np.array([detectors[name, C].areas(each) for each in BITS])
            ticks, colour = [str(each) for each in BITS], COLOURS[name]
            side.plot(ticks, areas.mean(axis=1), "o-", color=colour, markersize=4, label=name)
            side.fill_between(ticks, areas.min(axis=1), areas.max(axis=1), color=colour, alpha=0.15)
        side.set(title=f"C = {C:g}", xlabel="Bits")
    axes[0].set_ylabel("ROC area: mean and range")
    axes[0].legend(frameon=False, loc="lower left", fontsize="small")
    return figure


def _confirm_in_rtl(results: Results, chosen: dict[str, Detector], X: Floats, y: Ints) -> None:
    """The seed makes the noisy machine the first draw of the figure. A wrong bit raises."""
    picks = _sample(y, RTL_ROWS // 2)
    rows = []
    for name, bits in RTL_BITS.items():
        fixed = chosen[name].fixed[bits]
        report = cosimulate(
            fixed, X[picks], noise=[str(MISMATCH)], aimed_samples=0, progress=results.progress
        )
        rows.append(
            {
                "Learner": name,
                "Bits": str(bits),
                "Clean images": str(report.samples),
                "Under mismatch": str(report.noise[0].samples),
                "Differing in any bit": str(report.mismatches),
            }
        )
    results.table("figure8-rtl", "The tuned models' RTL against the fixed-point model", rows)
