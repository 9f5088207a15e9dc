"""What a user gets who installs the project, rather than works in its checkout."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.signals import write_hums

ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv"]


def call(*arguments, cwd):
    done = subprocess.run(list(map(str, arguments)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, folder):
    """Into an environment of its own, with the locked versions but no development tools."""
    call(*UV, "venv", "--python", sys.executable, "my énv", cwd=folder)
    pins = ROOT / "requirements.lock"
    call(*UV, "pip", "install", "--python", "my énv", "-c", pins.as_uri(), source, cwd=folder)
    return folder / "my énv/bin/ginisvm"


def test_github_calls_the_make_targets_of_the_local_script():
    workflow, script = (
        re.findall(r"^(?: +- run: )?make (.+)", (ROOT / name).read_text(), re.MULTILINE)
        for name in (".github/workflows/ci.yml", ".ci/run")
    )
    assert "test" in script and workflow == script


def test_the_workflow_uses_actions_that_run_on_node_24():
    first = {"checkout": 5, "setup-python": 6, "cache": 5}
    used = re.findall(r"actions/([\w-]+)@v(\d+)", (ROOT / ".github/workflows/ci.yml").read_text())
    assert {name: int(major) >= first[name] for name, major in used} == dict.fromkeys(first, True)


def test_an_intel_mac_gets_the_last_numba_that_was_built_for_it():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line.startswith("numba==")]
    mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    assert [str(pin.specifier) for pin in pins if pin.marker.evaluate(mac)] == ["==0.62.1"]


def check_a_folder_of_sound(ginisvm, tmp_path):
    write_hums(tmp_path / "hums", takes=10, seconds=0.05)
    brief = ["-C", 10, "--gamma", 0.1, "--samples", 4, "--noise", "none", "--aimed-samples", 0]
    assert "FAIL" not in call(ginisvm, "run", "hums", *brief, "--no-all-rows", cwd=tmp_path)
    assert (tmp_path / "build/hums/front_end.v").exists()


@pytest.mark.slow
def test_the_wheel_goes_from_a_table_to_a_bitstream(tmp_path):
    call(*UV, "build", "--out-dir", tmp_path, cwd=ROOT)  # the wheel is made from the sdist
    [wheel] = tmp_path.glob("*.whl")
    packed = set(zipfile.ZipFile(wheel).namelist())
    sources = {
        file.relative_to(ROOT / folder).as_posix()
        for folder in ("golden", "rtl", "sim", "flow")
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert sources <= packed
    assert len([name for name in packed if name.endswith("py.typed")]) == 4

    ginisvm = install(wheel, tmp_path)
    board = ["--board", "icebreaker", "--smallest", "--max-luts", 3500]
    thresholds = ["--positive", "virginica", "--max-false-alarms", 0.05, "--reject", 0.05]
    little = ["--noise", "mismatch=1", "--aimed-samples", 10]
    call(ginisvm, "run", "iris", *board, *thresholds, *little, cwd=tmp_path)
    out = tmp_path / "build/iris"
    summary = json.loads((out / "summary.json").read_text())
    build = summary["build"]
    assert (out / build["bitstream"]).stat().st_size > 100_000
    assert (out / "report.html").exists()
    assert (summary["sim"]["mismatches"], build["netlist_mismatches"]) == (0, 0)
    assert build["netlist_samples"] >= 10
    assert build["fmax_mhz"] >= build["clock_mhz"] >= 40
    assert build["luts"] <= 3500
    assert "set_alarm_lead__valid" in (out / "core.v").read_text()
    check_a_folder_of_sound(ginisvm, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url_goes_from_a_table_or_sound_to_checked_verilog(tmp_path):
    ginisvm = install(f"ginisvm @ git+{ROOT.as_uri()}", tmp_path)
    little = ["-C", 10, "--gamma", 1, "--noise", "none", "--aimed-samples", 0]
    assert "PASS" in call(ginisvm, "run", "iris", *little, cwd=tmp_path)
    check_a_folder_of_sound(ginisvm, tmp_path)
