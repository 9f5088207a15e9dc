"""--positive, --max-false-alarms and --reject, from a table to the printed labels."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ginisvm import load
from ginisvm_flow.cli.main import execute
from ginisvm_flow.scoresheet import Promise, Scoresheet
from ginisvm_flow.verdicts import judge_model

SETTINGS = ["-C", "10", "--gamma", "2"]
FLAGS = ["--positive", "1", "--max-false-alarms", "0.05", "--reject", "0.1"]
WIDTHS = [
    text for name in ("input", "vector", "weight", "kernel") for text in (f"--{name}-bits", "9")
]


def write_table(path, count, seed, *, frames=1):
    rng = np.random.default_rng(seed)
    y = (rng.random(count) < 0.2).astype(int).repeat(frames)
    table = pd.DataFrame(rng.normal(size=(len(y), 3)) + 1.4 * y[:, None], columns=list("abc"))
    if frames > 1:
        table["clip"] = np.arange(len(y)) // frames
    table.assign(label=y).to_csv(path, index=False)
    return str(path), y


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    sizes = {"train": 500, "held": 800, "fresh": 3000}
    return {
        k: write_table(folder / f"{k}.csv", n, seed) for seed, (k, n) in enumerate(sizes.items())
    }


def printed_labels(capsys, *arguments):
    capsys.readouterr()
    assert execute(["predict", *map(str, arguments)]) == 0
    return np.array([row["label"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))])


def assert_shares(labels, y):
    assert set(labels) == {"0", "1", "don't know"}
    assert np.mean(labels[y == 0] == "1") == pytest.approx(0.05, abs=0.03)
    assert np.mean(labels == "don't know") == pytest.approx(0.1, abs=0.04)


def test_train_chooses_them_and_quantize_keeps_them(tables, tmp_path, capsys):
    (train, _), (fresh, y) = tables["train"], tables["fresh"]
    model, fixed = str(tmp_path / "float.npz"), str(tmp_path / "fixed.npz")
    assert execute(["train", train, "-o", model, *SETTINGS, *FLAGS]) == 0
    assert "for 5% false alarms; don't know under a lead of" in " ".join(
        capsys.readouterr().out.split()
    )
    assert execute(["quantize", model, train, "-o", fixed, *WIDTHS]) == 0
    for each in (model, fixed):
        assert_shares(printed_labels(capsys, each, fresh), y)
    never = ["--alarm-lead", "1e6", "--min-lead", "0", "--max-distance", "1e6"]
    assert set(printed_labels(capsys, fixed, fresh, *never)) == {"0"}


def test_quantize_chooses_them_only_on_held_out_rows(tables, tmp_path, capsys):
    (train, _), (held, _), (fresh, y) = tables.values()
    model, fixed = str(tmp_path / "float.npz"), str(tmp_path / "fixed.npz")
    assert execute(["train", train, "-o", model, *SETTINGS]) == 0
    quantize = ["quantize", model, train, "-o", fixed, *WIDTHS, *FLAGS]
    assert execute(quantize) == 2
    assert "--held-out" in capsys.readouterr().err
    assert execute([*quantize, "--held-out", held]) == 0
    assert_shares(printed_labels(capsys, fixed, fresh), y)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-false-alarms", "0.1"], "--max-false-alarms needs --positive"),
        (["--reject", "10"], "--reject is a share"),
        (["--positive", "fault"], "the classes are 0, 1"),
    ],
)
def test_mistakes_are_refused(tables, tmp_path, capsys, flags, message):
    assert execute(["train", tables["train"][0], "-o", str(tmp_path / "m.npz"), *flags]) == 2
    assert message in capsys.readouterr().err


def test_voting_is_refused_before_training(tmp_path, capsys):
    flags = ["--learner", "svm", "--reject", "0.1"]
    assert execute(["train", "iris", "-o", str(tmp_path / "m.npz"), *flags]) == 2
    error = capsys.readouterr().err
    assert "elected by votes" in error and "cross-validating" not in error


@pytest.mark.slow
@pytest.mark.parametrize("frames", [1, 2], ids=["rows", "sequences"])
def test_a_run_ships_them_in_a_student(tmp_path, capsys, short_survey, few_aimed, frames):
    train, _ = write_table(tmp_path / "train.csv", 600, 0, frames=frames)
    fresh, y = write_table(tmp_path / "fresh.csv", 2000, 1, frames=frames)
    group, out = ["--group", "clip"] * (frames > 1), tmp_path / "out"
    quick = [*SETTINGS, *WIDTHS, "--max-vectors", "12", "--samples", "20", "--noise", "none"]
    assert execute(["run", train, "--test", fresh, "-o", str(out), *quick, *FLAGS, *group]) == 0
    summary = json.loads((out / "summary.json").read_text())
    assert summary["thresholds"]["positive"] == 1 and summary["verdict"]["hardware"]["passed"]
    assert summary["thresholds"]["min_lead"] == load(out / "fixed.npz").thresholds.min_lead
    assert "set_max_distance__valid" in (out / "core.v").read_text()
    assert_shares(printed_labels(capsys, out / "fixed.npz", fresh, *group), y[::frames])


def test_the_verdict_holds_false_alarms_to_their_share_and_not_to_floats():
    truth = np.repeat([0, 1], [10_000, 100])

    def problems(false_alarms, promise):
        fixed = truth | (np.arange(len(truth)) < false_alarms)
        sheet = Scoresheet(
            classes=np.arange(2), truth=truth, floating=truth, fixed=fixed, majority=0
        )
        return [kind for kind, _ in judge_model(replace(sheet, promise=promise)).problems]

    assert problems(60, None) == ["lost-class"]
    assert problems(60, Promise(1, 0.005, 4000)) == []
    assert problems(150, Promise(1, 0.005, 4000)) == ["false-alarms"]
