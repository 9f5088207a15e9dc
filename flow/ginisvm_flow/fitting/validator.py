"""Cross-validation of a design, on rows that neither the student nor its teacher has seen."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ginisvm.data.pictures import Pictures
from ginisvm.decoders.calibration import best_scale, brier_losses
from ginisvm.decoders.sequences import frame_ends
from ginisvm.decoders.water_filling import water_fill
from ginisvm.fixed.machine import FixedMachine
from ginisvm.learners.training import Trained, held_out_answers
from ginisvm.learners.validation import folds_needed
from ginisvm.machine import KernelMachine
from ginisvm.metrics import class_indices
from ginisvm.objective import lost_classes, rare_classes
from ginisvm.quantization.training.aware import PROJECTED_EFFORT, train_student
from ginisvm.quantization.training.dataset import Dataset, is_endless
from ginisvm.quantization.training.debiasing import debiased
from ginisvm.quantization.training.grids import under_noise
from ginisvm.support.arrays import Floats, Ints, Labels
from ginisvm.support.progress import Progress

from .designs import Design
from .goal import Goal

_ENOUGH_ROWS = 2500  # held out; further folds are used only for a rare class
_FINAL_EFFORT = 4  # the model that is kept trains for so many times the steps of a candidate


class HeldOutScore(NamedTuple):
    right: NDArray[np.bool_]
    losses: Floats
    lost_classes: tuple[Any, ...]
    brier_score: float


class Validator:
    def __init__(
        self,
        trained: Trained,
        X: Any,
        y: Labels,
        goal: Goal,
        seed: int,
        progress: Progress,
        groups: Any = None,
    ) -> None:
        self._teacher, self._goal, self._seed = trained.machine, goal, seed
        self._X, self._y, self._progress = np.asarray(X), np.asarray(y), progress
        self._metric, self._classes = trained.metric, trained.machine.classes
        indices, held_out = class_indices(y, self._classes), [held for *_, held in trained.folds]
        self._folds = trained.folds[: folds_needed(indices, held_out, _ENOUGH_ROWS - 1)]
        self._truth = indices[np.concatenate(held_out[: len(self._folds)])]
        # Transitions have no one intercept for a class, by which to take out a lean toward it.
        self._rare = [] if trained.machine.decoder.conditional else rare_classes(indices)
        self._groups = groups
        by_class = trained.class_weights
        self._weights = None if by_class is None else np.array([*by_class.values()])[indices]
        self._float_labels, probabilities = held_out_answers(self._folds, self._X, groups)
        self.float_losses = self._metric.losses(self._float_labels, self._truth, probabilities)
        self._every_fold = trained.folds
        self._datasets: dict[tuple[int, bool], Dataset] = {}
        self._scores: dict[tuple[Design, float], HeldOutScore] = {}
        self._models: dict[tuple[Design, float], list[FixedMachine]] = {}

    @property
    def rows(self) -> int:
        return len(self._truth)

    @property
    def folds(self) -> int:
        return len(self._folds)

    @property
    def float_accuracy(self) -> float:
        return float(np.mean(self._float_labels == self._truth))

    def score(self, design: Design, effort: float = 1) -> HeldOutScore:
        """`effort` multiplies a student's steps."""
        if (design, effort) not in self._scores:
            self._scores[design, effort] = self._cross_validate(design, effort)
        return self._scores[design, effort]

    def fold_models(
        self, design: Design, *, every: bool = False, effort: float = 1
    ) -> list[tuple[FixedMachine, Ints, Ints]]:
        """The design on the judged folds, or on `every` one, with each one's two sets of rows."""
        folds = self._every_fold if every else self._folds
        models = self._models.setdefault((design, effort), [])
        for fold in range(len(models), len(folds)):
            models.append(self._fit(design, effort, fold, len(folds)))
        return [(fixed, fit, held) for fixed, (_, fit, held) in zip(models, folds, strict=False)]

    def final(self, design: Design) -> FixedMachine:
        """Trained on all rows."""
        self._progress("training for the hardware", 0, 0)
        self._datasets.clear()  # they may be large
        effort = PROJECTED_EFFORT if design.projection else _FINAL_EFFORT
        dataset = self._dataset(design, self._teacher, np.arange(len(self._y)), effort)
        student = self._train(design, dataset, effort, self._progress)
        return debiased(student, self._teacher, self._X, self._rare)

    def _dataset(
        self, design: Design, teacher: KernelMachine, rows: Ints, effort: float
    ) -> Dataset:
        X, picture = self._X[rows], self._goal.picture
        return Dataset.for_budget(
            teacher,
            X,
            self._y[rows],
            projection=design.projection,
            pictures=Pictures(picture, teacher.inputs, X) if picture else None,
            weights=None if self._weights is None else self._weights[rows],
            effort=effort,
            seed=self._seed,
        )

    def _train(
        self, design: Design, dataset: Dataset, effort: float, progress: Progress
    ) -> FixedMachine:
        return train_student(
            dataset,
            design.widths,
            design.vectors,
            projection=design.projection,
            weights_per_vector=design.weights_per_vector,
            noise=self._goal.noise,
            rounding=self._goal.rounding,
            effort=effort,
            seed=self._seed,
            progress=progress,
        )

    def _fit(self, design: Design, effort: float, fold: int, n_folds: int) -> FixedMachine:
        length = "" if effort == 1 else ", briefly" if effort < 1 else ", at length"

        def report(task: str, done: int, total: int) -> None:
            percent = (100 * fold + 100 * done // total) // n_folds
            self._progress(f"trying {design}{length}", percent, 100)

        report("", 0, 1)
        teacher, fit, _ = self._every_fold[fold]
        if design.trained:
            key = fold, is_endless(design.projection, self._goal.picture)
            if key not in self._datasets:
                self._datasets[key] = self._dataset(design, teacher, fit, 1)
            student = self._train(design, self._datasets[key], effort, report)
            return debiased(student, teacher, self._X[fit], self._rare)
        fixed = self._goal.rounded(teacher, self._X[fit], design.widths)
        report("", 1, 1)
        return fixed

    def _cross_validate(self, design: Design, effort: float) -> HeldOutScore:
        answered, scores, probabilities = [], [], []
        for fold, (fixed, _, held) in enumerate(self.fold_models(design, effort=effort)):
            noisy = under_noise(self._goal.noise, fixed, self._X[held], self._seed + fold)
            answers = noisy.respond(frame_ends(fixed.integration, self._groups, held))
            answered.append(answers["labels"])
            scores.append(answers["scores"] * noisy.machine.score_scale)
            if fixed.has_probabilities and self._metric.name == "brier":
                probabilities.append(noisy.machine.probabilities_of(answers["values"]))
        labels, truth = np.concatenate(answered), self._truth
        lost = lost_classes(labels, self._float_labels, truth)
        return HeldOutScore(
            labels == truth,
            self._metric.losses(labels, truth, np.vstack(probabilities) if probabilities else None),
            tuple(self._classes[lost].tolist()),
            self._brier_score(np.vstack(scores), labels),
        )

    def _brier_score(self, scores: Floats, labels: Ints) -> float:
        """With rows weighted as the metric weighs them, and at the margin that suits the scores."""
        weights, n_classes = self._metric.emphasis(self._truth), len(self._classes)
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        if scores.shape[1] != n_classes:  # votes or transitions: only the label can be judged
            return 2 * float(np.mean(weights * (labels != self._truth)))
        shares, reach = np.eye(n_classes)[self._truth], np.ptp(scores, axis=1).mean() or 1.0
        margin = best_scale(water_fill, scores, shares, reach, weights)
        return float(np.mean(weights * brier_losses(water_fill(scores, margin), shares)))
