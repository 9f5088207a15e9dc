"""What a release stored opens, and answers as it did. Each folder here was written by the commit
that it is named after: never remake one."""

import gzip
import json
import pickle
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris

from ginisvm import load, quantize
from ginisvm.learners import training
from ginisvm.support.folders import LEDGER, names_in, own_files
from ginisvm_rtl import Device
from ginisvm_rtl.host.loading import identity_of
from ginisvm_sim import sweep
from ginisvm_sim.cosim.replay import replay
from ginisvm_sim.virtual_board import board
from tests.rtl.links.axi.test_axi_core import run_benches

RELEASES = FIRST, SECOND = [Path(__file__).parent / commit for commit in ("c05d819", "14ca347")]
PICKLES = {r: gzip.decompress((r / "models.pickle.gz").read_bytes()) for r in RELEASES}
THEN = {release: json.loads((release / "answers.json").read_text()) for release in RELEASES}
X, y = load_iris(return_X_y=True)

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def assert_as_then(model, release, name):
    rows, then = np.array(THEN[release]["rows"]), THEN[release]["models"][name]
    groups = {"groups": np.zeros(len(rows))} if name.startswith(("sequence", "forward")) else {}
    assert model.predict(rows, **groups).tolist() == then["labels"]
    if then["probabilities"] is not None:
        wanted = pytest.approx(np.array(then["probabilities"]), abs=1e-8)
        assert model.predict_proba(rows, **groups) == wanted
    if "identity" in then:
        assert identity_of(model) == then["identity"]


@pytest.mark.parametrize(
    ("release", "name"),
    [pytest.param(r, name, id=f"{r.name}-{name}") for r in RELEASES for name in THEN[r]["models"]],
)
def test_a_pickled_model_answers_as_it_did(release, name):
    assert_as_then(pickle.loads(PICKLES[release])[name], release, name)


@pytest.mark.parametrize("file", sorted(SECOND.glob("models/*.npz")), ids=lambda file: file.stem)
def test_a_model_file_answers_as_it_did(file):
    assert_as_then(load(file), SECOND, file.stem)


@each_release
def test_a_pickled_estimator_can_be_cloned_refitted_and_quantized(release):
    model = pickle.loads(PICKLES[release])["gini"]
    assert clone(model).fit(X, y).score(X, y) > 0.9
    assert np.mean(quantize(model, X).predict(X) == model.predict(X)) > 0.98


@each_release
def test_pickles_open_before_anything_is_imported(release):
    program = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)))"
    said = subprocess.check_output([sys.executable, "-c", program], input=PICKLES[release])
    assert int(said) == len(THEN[release]["models"])


@each_release
def test_a_sweep_resumes_with_its_own_models_and_results(release, tmp_path, monkeypatch):
    folder = shutil.copytree(release / "sweep", tmp_path / "sweep")
    monkeypatch.setattr(training, "train", None)
    plan = {"bits": [3, 8], "noise": "mismatch=1", "seeds": 2, "confirm": 0, "gamma": 0.5}
    found = sweep(X[::2], y[::2], plan, out=folder, workers=1)
    for name, now in (("results.csv", found.results), ("points.csv", found.points)):
        then = pd.read_csv(release / "sweep" / name)
        pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, atol=1e-7)
    # Not by identity: that hashes the scales, whose last digits vary with the processor's BLAS.
    recommended, codes = load(release / "sweep/recommended.npz"), found.fixed.encode(X)
    np.testing.assert_equal(found.fixed.memories, recommended.memories)
    np.testing.assert_equal(found.fixed.trace(codes), recommended.trace(recommended.encode(X)))
    assert found.fixed.score_scale == pytest.approx(recommended.score_scale, rel=1e-9)
    assert np.array_equal(found.fixed.predict(X), recommended.predict(X))


def test_a_ledger_still_shows_which_files_are_ours():
    folder = SECOND / "sweep"
    assert own_files(folder) == set(names_in(folder)) - {LEDGER, "results.csv"}


@each_release
def test_a_failed_case_is_replayed(release, tmp_path):
    """Its Verilog was built with another decoding margin than the model's."""
    with tarfile.open(release / "failed-case.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    problem, waveform = replay(tmp_path / "case")
    assert "the first stage that differs is gaps" in problem and waveform.exists()


def test_the_driver_works_with_a_core_that_the_release_built(monkeypatch):
    verilog = gzip.decompress((FIRST / "uart.v.gz").read_bytes()).decode()
    monkeypatch.setattr(board, "component_verilog", lambda *_, **__: verilog)
    built, retrained = load(FIRST / "built.npz"), load(FIRST / "retrained.npz")
    rows, margin = np.array(THEN[FIRST]["rows"])[::3], 4 * retrained.decoder.decode_margin
    with board.virtual_board(built, writable=True) as old, Device(old.port, built) as device:
        assert np.array_equal(device.predict_proba(rows), built.predict_proba(rows))
        device.load(retrained)
        device.set_decode_margin(margin)
        softer = retrained.with_decode_margin(margin).predict_proba(rows)
        assert np.array_equal(device.predict_proba(rows), softer)
    assert not np.array_equal(softer, retrained.predict_proba(rows))


def test_todays_register_map_works_with_a_block_that_the_release_exported(tmp_path):
    """These benches also pass on today's block, so the release's firmware runs on that."""
    verilog = gzip.decompress((FIRST / "axi.v.gz").read_bytes()).decode()
    shutil.copy(FIRST / "retrained.npz", tmp_path)
    run_benches(tmp_path, load(FIRST / "built.npz"), "registers|new_weights", verilog=verilog)
