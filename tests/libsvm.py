"""Running LIBSVM's own programs, whose answers are the reference for the importer."""

import shutil
import subprocess

import numpy as np
import pytest

needs_libsvm = pytest.mark.skipif(
    not shutil.which("svm-train"), reason="install LIBSVM's programs (Debian: libsvm-tools)"
)


def write_rows(path, X, y):
    lines = [
        " ".join([str(label), *(f"{n}:{value!r}" for n, value in enumerate(row, 1) if value)])
        for row, label in zip(X.tolist(), y, strict=True)
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def svm(program, *arguments):
    command = [f"svm-{program}", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def svm_train(rows, model, options=""):
    svm("train", "-q", *options.split(), rows, model)
    return model


def svm_predict(rows, model):
    answers = model.with_suffix(".answers")
    svm("predict", rows, model, answers)
    return np.loadtxt(answers, ndmin=1)


def svm_probabilities(rows, model):
    """With the columns in the order of the sorted labels."""
    answers = model.with_suffix(".probabilities")
    svm("predict", "-b", 1, rows, model, answers)
    table = np.loadtxt(answers, converters=lambda word: 0 if word == "labels" else float(word))
    return table[1:, 1:][:, np.argsort(table[0, 1:])]
