"""The commands on a folder of WAV files, and on a table of time steps."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from ginisvm import load
from ginisvm_flow.cli.main import execute
from tests.signals import activities, write_hums

SETTINGS = ["--C", "10", "--gamma", "0.1"]
BRIEF = ["--samples", "4", "--noise-samples", "2", "--aimed-samples", "0"]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples, labels, groups = activities()
    columns = {"x": samples[:, 0], "z": samples[:, 1], "take": groups, "label": labels}
    pd.DataFrame(columns).to_csv("steps.csv", index=False)


def printed(capsys, *arguments):
    capsys.readouterr()
    assert execute(["predict", *arguments]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


def test_run_on_a_folder_and_then_predict_a_row_for_each_recording(tmp_path, capsys):
    write_hums(tmp_path / "hums", takes=10, seconds=0.05)
    flags = [*SETTINGS, *BRIEF, "--noise", "input-gaussian=0.1", "--no-all-rows"]
    assert execute(["run", "hums", "--bands", "4", "--window", "64", "--context", "1", *flags]) == 0
    summary = json.loads((tmp_path / "build/hums/summary.json").read_text())
    assert (summary["fixed"]["correct"], summary["fixed"]["decisions"]) == (9, 9)
    runs = [
        (run["kind"], run["mismatches"], run["frames"] > 9) for run in summary["signal"]["runs"]
    ]
    assert runs == [("clean", 0, True), ("input-gaussian", 0, True)]
    assert "front_end.v" in (tmp_path / "build/hums/report.html").read_text()
    fixed = load("build/hums/fixed.npz")
    assert fixed.input_words == fixed.inputs.front_end.gives

    rows = printed(capsys, "build/hums/fixed.npz", "hums")
    assert rows.group.tolist() == sorted(f"{n}/{t}.wav" for n in set(rows.label) for t in range(10))
    assert (rows.label == rows.group.str.partition("/")[0]).all()
    assert printed(capsys, "build/hums/float.npz", "hums/low/3.wav").label.tolist() == ["low"]
    assert execute(["verilog", "build/hums/fixed.npz", "--front-end", "bank.v"]) == 0
    assert (tmp_path / "bank.v").read_text() == (tmp_path / "build/hums/front_end.v").read_text()


@pytest.mark.parametrize("learner", ["gini", "fdkm"])
def test_changing_labels_give_a_row_for_each_frame(learner, capsys):
    signal = ["steps.csv", "--group", "take"]
    flags = ["--window", "10", "--hop", "10", "--bands", "4", "--learner", learner, *SETTINGS]
    assert execute(["train", *signal, *flags, "-o", "float.npz"]) == 0
    rows = printed(capsys, "float.npz", *signal)
    assert rows["sample"].tolist() == [*range(10, 601, 10)] * 6
    assert np.mean(rows.label == activities()[1][9::10]) > 0.85


def test_a_model_that_is_trained_like_a_built_one_keeps_the_sensors_gains(capsys):
    steps = pd.read_csv("steps.csv")
    steps.assign(x=steps.x * 0.01).to_csv("steps.csv", index=False)
    steps.assign(x=steps.x * 0.004).to_csv("quieter.csv", index=False)
    flags, bank = ["--group", "take", *SETTINGS], ["--window", "20", "--hop", "20", "--bands", "3"]
    assert execute(["train", "steps.csv", *flags, *bank, "-o", "first.npz"]) == 0
    execute(["quantize", "first.npz", "steps.csv", "--group", "take", "-o", "built.npz"])
    gains = load("built.npz").inputs.front_end.gains.tolist()

    for keeps, front_end in [(False, bank), (True, ["--like", "built.npz"])]:
        assert execute(["train", "quieter.csv", *flags, *front_end, "-o", "new.npz"]) == 0
        assert (load("new.npz").inputs.front_end.gains.tolist() == gains) == keeps
        capsys.readouterr()
        again = ["quieter.csv", "--group", "take", "--like", "built.npz", "-o", "again.npz"]
        assert execute(["quantize", "new.npz", *again]) == 0
        assert ("its zeros or gains" in " ".join(capsys.readouterr().err.split())) != keeps


def test_only_a_model_of_a_signal_can_be_trained_like(capsys):
    assert execute(["train", "iris", *SETTINGS, "-o", "iris.npz"]) == 0
    assert execute(["train", "iris", "--like", "iris.npz", "-o", "new.npz"]) == 2
    assert "has no front end" in capsys.readouterr().err


def test_forward_decoding_needs_sequences_and_takes_no_thresholds(capsys):
    for flags, message in [
        ([], "name their column with --group"),
        (["--group", "take", "--reject", "0.1"], "cannot follow forward decoding"),
        (["--group", "take", "--threshold", "0.5"], "each frame is decided"),
    ]:
        assert execute(["train", "steps.csv", "--learner", "fdkm", *flags, "-o", "m.npz"]) == 2
        assert message in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_run_decodes_forward_within_a_budget(tmp_path):
    signal = ["--group", "take", "--window", "10", "--hop", "10", "--bands", "4"]
    flags = ["--learner", "fdkm", "--max-vectors", "16", *SETTINGS, *BRIEF]
    assert execute(["run", "steps.csv", *signal, *flags]) == 0
    summary = json.loads((tmp_path / "build/steps/summary.json").read_text())
    assert summary["fixed"]["decisions"] == 120 == summary["signal"]["runs"][0]["frames"]
    assert summary["fixed"]["accuracy"] > 0.85 and summary["signal"]["with_core"]


def test_sweep_varies_the_front_end_and_shakes_raw_samples(tmp_path):
    signal = ["--group", "take", "--window", "20", "--bands", "4", "--noise", "input-gaussian=2"]
    flags = ["--bits", "8", "--seeds", "1", "--confirm", "0", "--workers", "1", "--max-loss", "0.2"]
    assert execute(["sweep", "steps.csv", *signal, *SETTINGS, *flags]) == 0
    fixed = load("build/steps-sweep/recommended.npz")
    assert fixed.input_words == fixed.inputs.front_end.gives
    points = pd.read_csv("build/steps-sweep/front_end.csv").groupby("varied").accuracy.min()
    assert set(points.index) > {"sample_bits", "coefficient_bits", "state_bits", "log_bits"}
    assert points["nothing"] == pytest.approx(points["floating point"], abs=0.03)
    assert max(points["sample_bits"], points["input-gaussian"]) < points["nothing"] - 0.2
