"""Whether thresholds keep their shares on new rows.

    GINISVM_DATA=folder python -m benchmarks.thresholds

It needs pendigits.csv and satimage.csv.
"""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ginisvm import choose_thresholds, quantize, read_table
from ginisvm.data.scaling import fit_inputs
from ginisvm.data.table import as_table
from ginisvm.learners.training import train
from ginisvm.quantization.carrying import carried_over
from ginisvm.quantization.thresholds import ThresholdGoal, cross_validated

STUDENT = {
    "max_vectors": 48,
    "input_bits": 7,
    "vector_bits": 6,
    "weight_bits": 8,
    "intercept_bits": 8,
    "kernel_bits": 10,
    "probability_bits": 6,
}
TRAINING_ROWS = 2000


def rows_of(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = read_table(Path(os.environ["GINISVM_DATA"]) / f"{name}.csv")
    return np.asarray(table.X, float), np.asarray(table.y)


class Models:
    """A float model and its student, each with its folds."""

    def __init__(self, X: np.ndarray, y: np.ndarray, **settings: Any) -> None:
        self.X, self.y = X, y
        self.trained = train(X, y, inputs=fit_inputs(as_table(X, y, name="rows")), **settings)
        self.student = quantize(self.trained.machine, X, y, **STUDENT)
        self.folds = [
            (quantize(teacher, X[fit], y[fit], **STUDENT), fit, held)
            for teacher, fit, held in self.trained.folds
        ]

    def thresholded(self, **asked: Any) -> Iterator[tuple[str, Any]]:
        goal, rows = ThresholdGoal(**asked), (self.X, self.y)
        machine = cross_validated(self.trained.machine, goal, self.trained.folds, *rows)
        yield "float, by its folds", machine
        yield "student, by its folds", cross_validated(self.student, goal, self.folds, *rows)
        yield "student, carried over", carried_over(machine, self.student, *rows)
        yield "student, by training rows", choose_thresholds(self.student, *rows, **asked)


def shares() -> None:
    ratios = defaultdict(list)
    for name in ("pendigits", "satimage"):
        X, y = rows_of(name)
        for seed in range(2):
            fit, new = np.split(np.random.default_rng(seed).permutation(len(X)), [TRAINING_ROWS])
            models = Models(X[fit], y[fit], C=10, gamma=0.5, scaling="min-max", seed=seed)
            for positive in np.unique(y).tolist():
                others = X[new][y[new] != positive]
                for way, model in models.thresholded(positive=positive, max_false_alarms=0.01):
                    ratios["false alarms", way].append(
                        np.mean(model.predict(others) == positive) / 0.01
                    )
            for way, model in models.thresholded(reject=0.05):
                ratios["rejected", way].append(
                    np.mean(model.predict(X[new]) == model.outcomes[-1]) / 0.05
                )
    print("The share on new rows over the share asked for: mean (least to greatest)")
    for (what, way), each in ratios.items():
        print(f"{what:14}{way:27}{np.mean(each):.2f} ({min(each):.2f} to {max(each):.2f})")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    shares()
