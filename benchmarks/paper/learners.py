"""The three learners that the paper compares, on an equal footing for two classes."""

from typing import Any

from ginisvm import GiniSVC, KernelLogisticRegression, SoftMarginSVC
from ginisvm.learners.base import KernelClassifier

GINI, SVM, LOGISTIC = "GiniSVM", "Soft-margin SVM", "Kernel logistic regression"
COLOURS = {GINI: "#0072b2", SVM: "#d55e00", LOGISTIC: "#009e73"}

# With this margin a GiniSVM's loss ends at a score of ±1 and its weights are bounded by C, as an
# SVM's are. The same C then means the same for both.
SVM_MARGIN = 2.0


def learner(name: str, *, platt: bool = False, **settings: Any) -> KernelClassifier:
    if name == GINI:
        return GiniSVC(margin=SVM_MARGIN, **settings)
    if name == SVM:
        return SoftMarginSVC(probability=platt, **settings)
    return KernelLogisticRegression(**settings)
