"""GiniSVM: a large-margin classifier whose scores water-fill into probabilities."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ..arrays import Floats, Labels
from ..decoders.water_filling import WaterFilling
from ..errors import InputError
from ..inputs import InputSteps
from ..kernels import Kernel
from ..machine import KernelMachine
from ..solvers.dense import solve


class GiniSVC(ClassifierMixin, BaseEstimator):
    def __init__(
        self,
        *,
        C: float = 10.0,
        margin: float = 1.0,
        decode_margin: float | None = None,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float = 1e-3,
        max_iter: int = 1000,
    ) -> None:
        self.C = C
        self.margin = margin
        self.decode_margin = decode_margin
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, index = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"every row is of one class, '{self.classes_[0]}'; two are needed")
        gamma = 1 / (X.shape[1] * (X.var() or 1)) if self.gamma == "scale" else self.gamma
        kernel = Kernel(self.kernel, float(gamma), self.degree, self.coef0)
        Y = np.eye(len(self.classes_))[index]
        weights, intercepts, self.duality_gap_, self.n_iter_ = solve(
            kernel(X, X),
            Y,
            self.C / self.margin,
            intercept=self.fit_intercept,
            tol=self.tol,
            max_iter=self.max_iter,
            P=Y.copy(),
        )
        if self.duality_gap_ > self.tol:
            warnings.warn(
                f"training stopped at a duality gap of {self.duality_gap_:.2g}: "
                "scale the features, lower C or raise max_iter",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.support_ = np.flatnonzero(weights.any(axis=1))
        self.support_vectors_ = X[self.support_]
        self.dual_coef_ = self.margin * weights[self.support_].T
        self.intercept_ = self.margin * intercepts
        self.machine_ = KernelMachine(
            inputs=InputSteps.identity(X.shape[1]),
            kernel=kernel,
            vectors=self.support_vectors_,
            weights=self.dual_coef_,
            intercepts=self.intercept_,
            decoder=WaterFilling(self.margin, self.decode_margin or self.margin),
            classes=self.classes_,
        )
        return self

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        scores = self.machine_.scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Labels:
        check_is_fitted(self)
        return self.machine_.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.machine_.predict_proba(X)
