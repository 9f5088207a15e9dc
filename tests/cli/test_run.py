"""`ginisvm run`, and the folder that it leaves."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ginisvm import load
from ginisvm_cli.results_folder import results_folder

QUICK = ("--C", 10, "--gamma", 0.1, "--samples", 12, "--noise-samples", 4)


def summary_in(folder):
    return json.loads((Path(folder) / "summary.json").read_text())


def test_a_two_class_table_leaves_a_folder_that_stands_alone(ginisvm):
    out = Path("my résults")
    result = ginisvm("run", "breast_cancer", "--out", out, *QUICK, "--noise", "mismatch=1")
    assert result.code == 0
    assert "PASS" in result.out
    assert "simulating" in result.err

    summary = summary_in(out)
    assert summary["float"]["accuracy"] > 0.93
    assert summary["fixed"]["agreement"] >= 0.99
    assert summary["float"]["vectors"] == len(load(out / "float.npz").vectors)
    assert summary["fixed"]["model_bits"] == load(out / "fixed.npz").model_bits
    sim = summary["sim"]
    assert (sim["simulator"], sim["samples"], sim["mismatches"]) == ("icarus", 12, 0)
    assert f"every {sim['cycles_per_sample']:.0f} cycles" in (out / "core.v").read_text()
    assert 0.9 < sim["lane_utilization"] <= 1
    [noise] = sim["noise"]
    assert noise.items() >= {"kind": "mismatch", "level": 1, "samples": 4, "mismatches": 0}.items()


def test_text_columns_and_gaps_reach_the_hardware(ginisvm):
    rows = [f"{'' if n == 5 else n % 7},{['red', 'blue'][n % 2]},{'ab'[n % 2]}" for n in range(30)]
    Path("paint.csv").write_text("\n".join(["size,colour,kind", *rows]))
    assert ginisvm("run", "paint.csv", *QUICK, "--noise", "none").code == 0
    assert summary_in("build/paint")["fixed"]["accuracy"] == 1
    assert '"colour=red": gain' in Path("build/paint/core.v").read_text()


def test_the_same_seed_gives_the_same_files_and_a_failed_gate_exits_1(ginisvm):
    coarse = ("--vector-bits", 1, "--weight-bits", 1, "--noise", "none", "--min-agreement", 1)
    for out in "ab":
        result = ginisvm("run", "iris", "--out", out, "--C", 100, "--gamma", 0.5, *coarse)
        assert (result.code, "under the 100.00% required" in result.err) == (1, True)
    for name in ("float.npz", "fixed.npz", "core.v", "summary.json"):
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes()


def test_a_second_run_in_one_folder_is_refused(ginisvm):
    with results_folder(Path("out")):
        result = ginisvm("run", "iris", "--out", "out")
    assert (result.code, "another run is writing to out" in result.err) == (2, True)


def test_a_full_disk_spoils_no_earlier_result(ginisvm, monkeypatch):
    Path("out").mkdir()
    Path("out/float.npz").write_text("earlier")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    result = ginisvm("run", "iris", "--out", "out", *QUICK)
    assert (result.code, result.err.endswith("No space left on device\n")) == (2, True)
    assert Path("out/float.npz").read_text() == "earlier"


def test_ctrl_c_leaves_nothing_behind(tmp_path):
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    for folder in (out, scratch):
        folder.mkdir()
    (out / "fixed.npz").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-m", "ginisvm_cli", "run", "iris", "--out", out, "--C=10", "--gamma=1"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as process:
        assert any("simulating" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, "interrupted" in said, "Traceback" in said) == (130, True, False)
    assert [file.name for file in out.iterdir() if file.name != ".lock"] == ["fixed.npz"]
    assert (out / "fixed.npz").read_text() == "earlier"
    assert not list(scratch.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(("name", "accuracy"), [("ecoli", 0.8), ("glass", 0.6), ("satimage", 0.89)])
def test_public_tables(ginisvm, data_folder, name, accuracy):
    few = ("--samples", 10, "--noise-samples", 3, "--noise", "mismatch=1")
    assert ginisvm("run", data_folder / f"{name}.csv", *few).code == 0
    summary = summary_in(f"build/{name}")
    assert min(summary["float"]["accuracy"], summary["fixed"]["accuracy"]) >= accuracy
    assert summary["sim"]["mismatches"] == 0
