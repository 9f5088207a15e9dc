"""GiniSVC beside LIBSVM: speed, accuracy, probabilities, memory and compilation.

    GINISVM_DATA=folder python -m benchmarks.learners [--parts speed ...] [--tables letter ...]

The folder holds satimage.csv, pendigits.csv and letter.csv: a header, the label last, and the
standard training rows first. The exit code is 1 if a target is missed. If
scikit-learn-intelex is installed, its SVC is timed too.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from ginisvm import GiniSVC, load
from ginisvm_flow.cli.main import execute

TABLES = {"satimage": (4435, 1.0), "pendigits": (7494, 0.5), "letter": (16000, 2.0)}  # rows, gamma
C = 10
missed: list[str] = []


def check(name: str, figures: str, target: str, met: bool) -> None:
    print(f"{name:<24} {figures:<66} {target:<14} {'met' if met else 'MISSED'}", flush=True)
    if not met:
        missed.append(name)


def seconds(*jobs: Callable[[], Any]) -> list[float]:
    """Processor time on one thread: the best of up to five turns each, fewer if they are slow."""
    turns: list[list[float]] = []
    with threadpool_limits(1):
        while len(turns) < 5 and np.sum(turns) < 8:
            turns.append([])
            for job in jobs:
                start = time.process_time()
                job()
                turns[-1].append(time.process_time() - start)
    return np.min(turns, axis=0).tolist()


@cache
def split(table: str) -> tuple[Any, Any, Any, Any]:
    frame = pd.read_csv(Path(os.environ["GINISVM_DATA"]) / f"{table}.csv")
    X, y = frame.iloc[:, :-1].to_numpy(float), np.unique(frame.iloc[:, -1], return_inverse=True)[1]
    rows = TABLES[table][0]
    X = MinMaxScaler((-1, 1)).fit(X[:rows]).transform(X)
    return X[:rows], y[:rows], X[rows:], y[rows:]


@cache
def calibrated_svc(table: str) -> tuple[CalibratedClassifierCV, float]:
    model = CalibratedClassifierCV(SVC(C=C, gamma=TABLES[table][1]), ensemble=False)
    return model, seconds(lambda: model.fit(*split(table)[:2]))[0]


def speed(table: str) -> None:
    X, y, X_test, y_test = split(table)
    gini, svc = GiniSVC(C=C, gamma=TABLES[table][1]), SVC(C=C, gamma=TABLES[table][1])
    gini.fit(X[::3], y[::3]).predict_proba(X)  # compiles, or loads what was compiled
    peers = {"SVC": (svc, 2)}  # and the least ratio that is wanted
    if find_spec("sklearnex"):
        intel = import_module("sklearnex.svm").SVC(C=C, gamma=svc.gamma, n_jobs=1)
        peers["intelex"] = intel, 1
    ours, *others = seconds(*(partial(m.fit, X, y) for m, _ in [(gini, 0), *peers.values()]))
    times = {
        name: (own, least) for (name, (_, least)), own in zip(peers.items(), others, strict=True)
    }
    calibrated, slow = calibrated_svc(table)
    for rival, (theirs, least) in (times | {"calibrated SVC": (slow, 5)}).items():
        figures = f"{ours:.3f} s, {rival} {theirs:.3f} s: {theirs / ours:.1f}x"
        check(f"{table} fit", figures, f">= {least}x", theirs / ours >= least)
    check(f"{table} duality gap", f"{gini.duality_gap_:.1e}", "<= 1e-3", gini.duality_gap_ <= 1e-3)

    ours, theirs = seconds(*(partial(model.predict_proba, X_test) for model in (gini, calibrated)))
    figures = f"{ours:.3f} s, calibrated SVC {theirs:.3f} s: {theirs / ours:.1f}x"
    check(f"{table} predict_proba", figures, ">= 5x", theirs / ours >= 5)

    ours, theirs = 100 * gini.score(X_test, y_test), 100 * svc.score(X_test, y_test)
    figures = f"{ours:.2f} %, SVC {theirs:.2f} %"
    check(f"{table} accuracy", figures, ">= SVC - 0.3", ours >= theirs - 0.3)


def probabilities(table: str) -> None:
    X, y, X_test, y_test = split(table)

    def brier(model: Any) -> float:
        errors = model.predict_proba(X_test) - np.eye(y.max() + 1)[y_test]
        return float(np.square(errors).sum(axis=1).mean())

    start = time.perf_counter()
    gini = GiniSVC(C=C, gamma=TABLES[table][1], decode_margin="cv").fit(X, y)
    took = time.perf_counter() - start
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        libsvm = SVC(C=C, gamma=TABLES[table][1], probability=True, random_state=0).fit(X, y)
        ours, rivals = brier(gini), (brier(calibrated_svc(table)[0]), brier(libsvm))
    figures = f"{ours:.4f}, calibrated SVC {rivals[0]:.4f}, LIBSVM's Platt {rivals[1]:.4f}"
    check(f"{table} Brier score", figures, "<= best + 3 %", ours <= 1.03 * min(rivals))
    print(
        f"{'':<24} decode_margin {gini.decode_margin_:.2f}, fitted and calibrated in {took:.1f} s"
    )


def synthetic(rows: int) -> tuple[Any, Any]:
    """Ten overlapping classes of two clusters each, in 16 features; 1 % of labels are random."""
    X, y = make_classification(
        rows, 16, n_informative=12, n_classes=10, class_sep=2, random_state=0
    )
    return MinMaxScaler((-1, 1), copy=False).fit_transform(X), y


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def grow(rows: int) -> list[tuple[str, str, float]]:
    GiniSVC(gamma=1).fit(*synthetic(1500))
    X, y = synthetic(rows)
    gini = GiniSVC(C=C, gamma=1)
    start = time.perf_counter()
    gini.fit(X, y)
    figures = f"{time.perf_counter() - start:.1f} s, {len(gini.support_):,} vectors"
    results = [(f"fit {rows:,} rows", f"{figures}, gap {gini.duality_gap_:.0e}", peak_megabytes())]
    if rows <= 10_000:
        many = np.tile(X, (1_000_000 // rows, 1))
        start = time.perf_counter()
        gini.predict_proba(many)
        figures = f"{time.perf_counter() - start:.1f} s"
        results.append((f"predict {len(many):,} rows", figures, peak_megabytes()))
    return results


def compile_once() -> list[float]:
    """How much longer the first fit takes than the second: on a small table, then a large one."""
    extra = []
    for X, y in (synthetic(500), synthetic(2000)):
        start = time.perf_counter()
        GiniSVC().fit(X, y).predict_proba(X)
        middle = time.perf_counter()
        GiniSVC().fit(X, y).predict_proba(X)
        extra.append(2 * middle - start - time.perf_counter())
    return extra


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def memory() -> None:
    for rows in (10_000, 100_000):
        for name, figures, peak in in_new_process(grow, rows):
            check(name, f"{figures}, process peak {peak:.0f} MB", "< 2,000 MB", peak < 2000)


def run_command(arguments: list[str]) -> str:
    start = time.process_time()
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        if code := execute(arguments):
            raise RuntimeError(f"ginisvm {arguments[0]} ended with exit code {code}")
    return f"{time.process_time() - start:.1f} s, {peak_megabytes():.0f} MB"


def commands() -> None:
    """On a CSV of the usual size and of ten times that. The first model serves both."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for rows in (5_000, 50_000):
            X, y = synthetic(rows)
            pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y).to_csv("rows.csv", index=False)
            for line in (
                f"train rows.csv -o {rows}.npz",
                "quantize 5000.npz rows.csv -o fixed.npz",
                "predict 5000.npz rows.csv",
                "run rows.csv --samples 3 --noise none --aimed-samples 0 --no-all-rows",
            ):
                name = f"{line.split()[0]} {rows:,} rows"
                print(f"{name:<24} {in_new_process(run_command, line.split())}", flush=True)
            print(f"{'':<24} {len(load(f'{rows}.npz').vectors):,} vectors were trained")


def compilation() -> None:
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        for name in ("compiling, once", "loading compiled code"):
            small, large = in_new_process(compile_once)
            print(f"{name:<24} {small:.1f} s, and {large:.1f} s more for a large table")
        del os.environ["NUMBA_CACHE_DIR"]


def main() -> int:
    # Memory is first: on Linux, a new process starts out with its parent's peak.
    parts = ["memory", "commands", "compilation", "speed", "probabilities"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tables", nargs="+", choices=list(TABLES), default=list(TABLES))
    options = parser.parse_args()
    if {"speed", "probabilities"} & set(options.parts) and not os.environ.get("GINISVM_DATA"):
        parser.error("set GINISVM_DATA to the folder of public data sets")

    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} before the run")
    for part in (memory, commands, compilation):
        if part.__name__ in options.parts:
            part()
    for table in options.tables:
        for measure in (speed, probabilities):
            if measure.__name__ in options.parts:
                measure(table)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
