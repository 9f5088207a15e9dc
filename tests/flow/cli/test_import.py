import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from ginisvm import KernelMachine, as_machine, load
from ginisvm.fixed.decoders.water_filling import FixedWaterFilling
from tests.libsvm import needs_libsvm, svm, svm_predict, svm_train, write_rows

X, Y = load_iris(return_X_y=True)


def labels_of(result):
    return np.array([line.split(",")[0] for line in result.out.splitlines()[1:]], dtype=float)


@needs_libsvm
def test_heart_scale_goes_to_verified_verilog_in_two_commands(ginisvm, data_folder, tmp_path):
    rows = data_folder / "raw" / "heart_scale"
    model = svm_train(rows, tmp_path / "heart.model")
    assert ginisvm("import", model, rows, "-o", "heart.npz").code == 0
    assert ginisvm("sim", "heart.npz", rows, "--samples", 20, "--noise", "none").code == 0
    labels = labels_of(ginisvm("predict", "heart.npz", rows))
    assert np.mean(labels == svm_predict(rows, model)) >= 0.99


@needs_libsvm
def test_without_rows_the_model_stays_in_floating_point(ginisvm, tmp_path):
    raw, scaled = write_rows(tmp_path / "raw", X, 9 - Y), tmp_path / "scaled"
    scaled.write_text(svm("scale", "-s", tmp_path / "my range", raw))
    model = svm_train(scaled, tmp_path / "model")
    result = ginisvm("import", model, "--range", "my range", "-o", "float.npz")
    assert "4 features, 3 classes" in result.out
    assert isinstance(load("float.npz"), KernelMachine)
    labels = labels_of(ginisvm("predict", "float.npz", raw))
    np.testing.assert_array_equal(labels, svm_predict(scaled, model))


def test_an_import_can_be_distilled(ginisvm):
    svc = SVC().fit(X, Y)
    as_machine(svc).save("svc.npz")
    result = ginisvm("import", "svc.npz", "iris", "--max-vectors", 6, "-o", "small.npz")
    small = load("small.npz")
    assert small.n_vectors <= 6 and isinstance(small.decoder, FixedWaterFilling)
    agreement = np.mean(small.predict(X) == svc.predict(X))
    assert agreement > 0.95 and f"{100 * agreement:.1f} %" in result.out


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["svc.pkl"], "is a pickle"),
        (["absent"], "absent: cannot be read"),
        (["poly.npz"], "degree in hardware"),
        (["svc.npz", "--vector-bits", 4], "give DATA"),
        (["svc.npz", "--max-vectors", 4], "give DATA"),
        (["svc.npz", "-o", "svc.npz"], "is an input"),
    ],
)
def test_refusals(arguments, reason, ginisvm, tmp_path):
    svc = SVC().fit(X, Y)
    (tmp_path / "svc.pkl").write_bytes(pickle.dumps(svc))
    as_machine(svc).save("svc.npz")
    as_machine(SVC(kernel="poly", degree=0).fit(X, Y)).save("poly.npz")
    result = ginisvm("import", "-o", "out.npz", *arguments)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert reason in result.err and not (tmp_path / "out.npz").exists()
