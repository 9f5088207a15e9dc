"""Imported SVMs and score integration, from the source to simulated Verilog.

    python -m benchmarks.imports [digits] [heart] [vowels] [--simulator NAME] [--samples N]

`heart` needs LIBSVM's programs. It and `vowels` read their rows from the folder GINISVM_DATA.
Widths and settings come from training rows, and every figure from test rows.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

from ginisvm import FixedMachine, as_machine, integrate, quantize
from ginisvm.data.reading import read_table
from ginisvm.data.scaling import fit_inputs
from ginisvm.data.splitting import hold_out
from ginisvm.data.table import as_table
from ginisvm.decoders.sequences import Sequences
from ginisvm.learners.training import train
from ginisvm.quantization.training.distillation import distill
from ginisvm_sim import cosimulate

SMALL = 128  # vectors of a distilled model


def report(name: str, fixed: FixedMachine, labels: Any, source: Any, truth: Any) -> None:
    print(
        f"{name}: {fixed.n_vectors} vectors, {fixed.model_bits / 1000:.1f} kbit; of {len(truth)}, "
        f"{np.sum(labels == source)} agree with the source and {np.sum(labels == truth)} are "
        f"right (source: {np.sum(source == truth)})",
        flush=True,
    )


def simulate(fixed: FixedMachine, X: Any, y: Any, **options: Any) -> None:
    run = cosimulate(fixed, X, y, **options)
    print(
        f"  in {run.simulator}: {run.samples} rows and {len(run.noise)} kinds of noise, "
        f"{run.mismatches} mismatches, {run.accuracy:.2%} right",
        flush=True,
    )


def digits(**options: Any) -> None:
    fit, test = hold_out(read_table("digits"))
    svc = SVC().fit(fit.X, fit.y)
    source = svc.predict(test.X)
    small = quantize(distill(as_machine(svc), fit.X, max_vectors=SMALL), fit.X)
    report("digits, distilled", small, small.predict(test.X), source, test.y)
    fixed = quantize(svc, fit.X)
    report("digits, SVC", fixed, fixed.predict(test.X), source, test.y)
    simulate(fixed, test.X, test.y, **options)


def heart(**options: Any) -> None:
    fit, test = hold_out(read_table(Path(os.environ["GINISVM_DATA"], "raw", "heart_scale")))
    truth = np.array(test.y, dtype=int)
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("fit", fit), ("test", test)):
            labels = np.array(rows.y, dtype=int)
            dump_svmlight_file(rows.X, labels, f"{folder}/{name}", zero_based=False)
        for command in ("svm-train -q fit model", "svm-predict -q test model labels"):
            subprocess.run(command.split(), cwd=folder, check=True)
        source, fixed = np.loadtxt(f"{folder}/labels"), quantize(f"{folder}/model", fit.X)
    report("heart_scale, LIBSVM", fixed, fixed.predict(test.X), source, truth)
    simulate(fixed, test.X, truth, **options)


def vowels(**options: Any) -> None:
    data = np.load(Path(os.environ["GINISVM_DATA"], "japanese_vowels.npz"))
    (fit_X, fit_y, fit_groups), (X, y, groups) = (
        [data[name][data["is_test"] == held] for name in ("frames", "speaker", "utterance")]
        for held in (False, True)
    )
    inputs = fit_inputs(as_table(fit_X, fit_y))
    frames = train(fit_X, fit_y, groups=fit_groups, inputs=inputs).machine
    print(f"Japanese Vowels: {np.mean(frames.predict(X) == y):.2%} of single frames are right")
    source = integrate(frames).predict(X, groups=groups)
    truth = Sequences.of(groups, len(y)).labels(y)
    small = distill(frames, fit_X, fit_y, max_vectors=SMALL)
    for name, machine in (("utterances, GiniSVM", frames), ("utterances, distilled", small)):
        fixed = quantize(integrate(machine), fit_X)
        report(name, fixed, fixed.predict(X, groups=groups), source, truth)
    simulate(fixed, X, y, groups=groups, **options)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (digits, heart, vowels)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--simulator", default="icarus")
    parser.add_argument("--samples", type=int, default=10_000, help="rows to simulate")
    parser.add_argument("--noise-samples", type=int, default=20, help="rows under each noise")
    options = vars(parser.parse_args())
    for name in options.pop("parts"):
        parts[name](**options)
