"""§5: whether the paper's two training algorithms reach the optimum."""

from typing import Any

import numpy as np
from sklearn.preprocessing import minmax_scale

from ginisvm import GiniSVC

from .data import load_table
from .results import Results
from .table1 import PRINTED

SOLVERS: dict[str, dict[str, Any]] = {
    "SMO, random": {"solver": "smo", "selection": "random"},
    "SMO, greedy": {"solver": "smo", "selection": "greedy"},
    "Growth": {"solver": "growth", "fit_intercept": False},
}


def run(results: Results) -> None:
    rows = []
    for name, settings in PRINTED.items():
        X, y = load_table(name)
        X = minmax_scale(X, (-1, 1))
        shared: dict[str, Any] = {"C": settings[1].C, "margin": settings[1].margin, "gamma": 1.0}
        for solver, options in SOLVERS.items():
            model = GiniSVC(**shared, **options, tol=1e-6).fit(X, y)
            best = GiniSVC(**shared, fit_intercept=model.fit_intercept, tol=1e-9).fit(X, y)
            difference = np.abs(model.predict_proba(X) - best.predict_proba(X)).max()
            rows.append(
                {
                    "Data": name.capitalize(),
                    "Solver": solver,
                    "Rounds": str(model.n_iter_),
                    "Duality gap": f"{model.duality_gap_:.1e}",
                    "Largest difference in probability": f"{difference:.1e}",
                }
            )
    results.table("solvers", "The paper's solvers against the default one", rows)
