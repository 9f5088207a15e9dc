"""Figure 8: face detection after rounding and mismatch, GiniSVM against the soft-margin SVM."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.stats import rankdata, ttest_ind
from sklearn.model_selection import train_test_split

from ginisvm import FixedMachine, KernelMachine
from ginisvm.analysis.metrics import CONFIDENCE, Roc
from ginisvm.arrays import Floats, Ints
from ginisvm.fixed.noise import Noise
from ginisvm.fixed.rounding import round_machine
from ginisvm.fixed.widths import Widths
from ginisvm_sim import cosimulate

from .data import load_faces
from .learners import COLOURS, GINI, SVM, learner
from .results import Results, panels, with_interval

LEARNERS = (SVM, GINI)
COSTS = (0.01, 0.1, 1, 10)
BITS = (8, 6, 4, 2, 1)
DRAWS = 8
MISMATCH = Noise("mismatch", 1)
RTL_BITS = {GINI: 1, SVM: 4}  # the pair of the paper's boldest claim
RTL_ROWS = 4


@dataclass(frozen=True, eq=False)
class Detector:
    """One trained model, and how it does on the test images."""

    machine: KernelMachine
    exact: Roc
    fixed: dict[int, FixedMachine]  # by bits
    noisy: dict[int, list[Roc]]  # by bits, one for each draw

    def areas(self, bits: int) -> list[float]:
        return [roc.area for roc in self.noisy[bits]]


Detectors = dict[tuple[str, float], Detector]


def run(results: Results) -> None:
    images, y, test_images, y_test = load_faces()
    X, X_test = equalized(images), equalized(test_images)
    results.progress("Figure 8, tuning", 0, 0)
    tuned = {name: _held_out_cost(name, X, y) for name in LEARNERS}
    detectors: Detectors = {}
    for name, C in product(LEARNERS, COSTS):
        results.progress("Figure 8, mismatch", len(detectors), len(LEARNERS) * len(COSTS))
        detectors[name, C] = _measure(_trained(name, C, X, y).machine_, X, X_test, y_test)
    results.progress("Figure 8, mismatch", len(detectors), len(detectors))

    rows = [
        {
            "Learner": name,
            "C": f"{C:g}" + " (tuned)" * (tuned[name] == C),
            "Vectors": str(len(detector.machine.vectors)),
            "Float": f"{detector.exact.area:.3f}",
            **{f"{bits} bit": with_interval(detector.areas(bits)) for bits in BITS},
        }
        for (name, C), detector in detectors.items()
    ]
    results.table("figure8", f"Figure 8: ROC area under {MISMATCH}, {DRAWS} draws", rows)
    results.table("figure8-verdicts", "The better learner, by Welch's test", _verdicts(detectors))
    results.figure("figure8", _curves(detectors, tuned))
    results.figure("figure8-areas", _areas(detectors))
    chosen = {name: detectors[name, C] for name, C in tuned.items()}
    _confirm_in_rtl(results, chosen, X_test, y_test)


def equalized(images: np.ndarray) -> Floats:
    """Each image's pixels by their rank in it, from −1 to 1."""
    return 2 * (rankdata(images, axis=1) - 1) / (images.shape[1] - 1) - 1


def better(gini: list[float], svm: list[float]) -> str:
    if not ttest_ind(gini, svm, equal_var=False).pvalue < 1 - CONFIDENCE:
        return "neither"
    return GINI if np.mean(gini) > np.mean(svm) else "SVM"


def _trained(name: str, C: float, X: Floats, y: Ints) -> Any:
    model: Any = learner(name, C=C, kernel="poly", degree=2, coef0=1, gamma="scale")
    return model.fit(X, y)


def _held_out_cost(name: str, X: Floats, y: Ints) -> float:
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, stratify=y, random_state=0)

    def area(C: float) -> float:
        return Roc.of(_trained(name, C, X_fit, y_fit).decision_function(X_held), y_held == 1).area

    return max(COSTS, key=area)


def _measure(machine: KernelMachine, X: Floats, X_test: Floats, y_test: Ints) -> Detector:
    # Only vectors and weights lose bits. Every other word is wide enough not to matter.
    wide = {"input_bits": 8, "intercept_bits": 16, "kernel_bits": 12, "probability_bits": 8}
    fixed, noisy = {}, {}
    for bits in BITS:
        widths = Widths(vector_bits=bits, weight_bits=bits, **wide)
        fixed[bits] = round_machine(machine, X, widths, prune=False)
        codes = fixed[bits].encode(X_test)
        draws = (MISMATCH.apply(fixed[bits], X[:1], seed=seed).machine for seed in range(DRAWS))
        noisy[bits] = [Roc.of(each.respond(codes)["scores"][:, 0], y_test == 1) for each in draws]
    return Detector(machine, Roc.of(machine.scores(X_test)[:, -1], y_test == 1), fixed, noisy)


def _verdicts(detectors: Detectors) -> list[dict[str, str]]:
    pairs = {f"{bits} bit": (bits, bits) for bits in BITS}
    pairs["1-bit GiniSVM, 4-bit SVM"] = (1, 4)
    return [
        {"C": f"{C:g}"}
        | {
            head: better(detectors[GINI, C].areas(gini), detectors[SVM, C].areas(svm))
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
        for (bits, draws), shade in zip(detector.noisy.items(), shades, strict=True):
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
            areas = np.array([detectors[name, C].areas(bits) for bits in BITS])
            ticks, colour = list(map(str, BITS)), COLOURS[name]
            side.plot(ticks, areas.mean(axis=1), "o-", color=colour, markersize=4, label=name)
            side.fill_between(ticks, areas.min(axis=1), areas.max(axis=1), color=colour, alpha=0.15)
        side.set(title=f"C = {C:g}", xlabel="Bits")
    axes[0].set_ylabel("ROC area: mean and range")
    axes[0].legend(frameon=False, loc="lower left", fontsize="small")
    return figure


def _confirm_in_rtl(results: Results, chosen: dict[str, Detector], X: Floats, y: Ints) -> None:
    """The seed makes the noisy machine the first draw of the figure. A wrong bit raises."""
    rng = np.random.default_rng(0)
    picks = np.concatenate(
        [rng.permutation(np.flatnonzero(y == k))[: RTL_ROWS // 2] for k in (0, 1)]
    )
    rows = []
    for name, bits in RTL_BITS.items():
        fixed = chosen[name].fixed[bits]
        report = cosimulate(fixed, X[picks], noise=[str(MISMATCH)], progress=results.progress)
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
