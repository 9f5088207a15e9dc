"""Exact steps on one row of the dual at a time, on a whole kernel matrix."""

import numpy as np
from numba import njit

from ..arrays import Floats
from ..decoders.water_filling import water_fill


@njit(cache=True, fastmath=True, nogil=True)
def _sweep(Q, Y, cost, P, S, b, rho, order):  # type: ignore[no-untyped-def]
    n_classes = Y.shape[1]
    v = np.empty(n_classes)
    for i in order:
        q = cost * (Q[i, i] + rho)
        for k in range(n_classes):
            v[k] = (S[k, i] + b[k] + q * P[i, k]) / (1 + q)
        level = v.max() - 1
        while True:
            total, count = -1.0, 0
            for k in range(n_classes):
                if v[k] > level:
                    total += v[k]
                    count += 1
            if total / count <= level:
                break
            level = total / count
        for k in range(n_classes):
            p = max(v[k] - level, 0.0) if count > 1 else 1.0 * (v[k] > level)
            step = cost * (P[i, k] - p)
            if step != 0:
                P[i, k] = p
                b[k] += rho * step
                for j in range(Q.shape[0]):
                    S[k, j] += step * Q[i, j]


def solve(
    Q: Floats, Y: Floats, cost: float, *, intercept: bool, tol: float, max_iter: int, P: Floats
) -> tuple[Floats, Floats, float, int]:
    """Weights, intercepts, the relative duality gap and the sweeps made. Updates `P` in place."""
    means = Q.mean(axis=0) if intercept else np.zeros(len(Q))
    Q = Q - means - means[:, None] + means.mean()
    rho = 0.05 * (Q.diagonal().mean() + 1 / cost) if intercept else 0.0
    S = cost * (Y - P).T @ Q
    b = np.zeros(Y.shape[1])
    rng = np.random.default_rng(0)
    for sweep in range(1, max_iter + 1):
        _sweep(Q, Y, cost, P, S, b, rho, rng.permutation(len(Q)))
        b += rho * cost * (Y - P).sum(axis=0)
        if sweep < max_iter and (sweep % 3 or _gap(Y, P, S.T, b, cost) > tol):
            continue
        F = P
        if intercept:
            t = np.linalg.lstsq(np.diag(P.sum(axis=0)) - P.T @ P, (Y - P).sum(axis=0))[0]
            F = np.maximum(P * (1 + t - (P @ t)[:, None]), 0)
        A = cost * (Y - F)
        gap = _gap(Y, F, Q @ A, b, cost)
        if gap <= tol and (not intercept or abs(A.sum(axis=0)).max() < 1e-8 * cost):
            break
    return A, b - means @ A, gap, sweep


def _gap(Y: Floats, P: Floats, S: Floats, b: Floats, cost: float) -> float:
    scores = S + b
    best = water_fill(scores, 1.0)
    gap = ((best - P) * (scores - (best + P) / 2)).sum()
    primal = ((Y - P) * S).sum() / 2 + ((best - Y) * (scores - (best + Y) / 2)).sum()
    return float(gap / max(primal, 1e-300))
