# amaranth: UnusedElaboratable=no
"""The compiled bench is the cocotb bench's twin, and a soak finds what a short run cannot."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ginisvm import InputError, integrate
from ginisvm.fixed.noise import NOISE_UNITS, Noise
from ginisvm_rtl import Core, Folding, to_verilog
from ginisvm_rtl.verilog import core_verilog
from ginisvm_sim import cosimulate
from ginisvm_sim.compiled import build
from ginisvm_sim.compiled.playing import play
from ginisvm_sim.cosim.plan import default_cases
from ginisvm_sim.cosim.replay import replay
from ginisvm_sim.cosim.runner import compile_core, run_jobs
from ginisvm_sim.soak import rows
from ginisvm_sim.soak.batches import Batches
from ginisvm_sim.soak.soaking import soak
from tests.models import random_fixed, random_rows
from tests.soaks import random_design, with_late_fault, with_rare_fault

FIXED, FOLDING, X = random_fixed(), Folding(4), random_rows(5, 60)


def batches(samples, seed=0, noise=None):
    core = Core(FIXED, folding=FOLDING)
    return list(Batches(core, FIXED.encode(X), samples, noise=noise, guard_bits=3, seed=seed))


@pytest.mark.parametrize("samples", [1, 2, 37, 1003])
def test_exactly_so_many_samples_are_sent(samples):
    assert sum(len(case.rows) for case in batches(samples)) == samples


def test_batches_are_seeded_fresh_and_of_every_kind():
    first, again, other = (
        np.concatenate([case.damaged.codes for case in batches(2000, seed)]) for seed in (0, 0, 1)
    )
    assert (first == again).all() and (first != other).any()
    assert len(np.unique(first, axis=0)) > 1800
    cases = batches(2000)
    assert {case.kind for case in cases} == {"clean", "decode-margin", "registers", *NOISE_UNITS}
    for kind in NOISE_UNITS:
        stalled = {case.traffic.input_gaps is not None for case in cases if case.kind == kind}
        assert stalled == {True, False}
    assert any(case.traffic.resets for case in cases)
    assert any(case.bad_frames.any() for case in cases)


def test_noise_that_is_asked_for_keeps_its_level():
    names = {case.name for case in batches(500, noise=["bit-flips=0.1", "stalls=0.3"])}
    assert names == {"clean", "bit-flips=0.1", "stalls=0.3"}
    with pytest.raises(InputError, match="changes no word"):
        batches(500, noise=["bit-flips=1e-9"])


def test_without_verilator_nothing_is_available_or_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("GINISVM_CACHE", str(tmp_path))
    assert not build.is_available()
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("writable", [False, True])
def test_both_benches_record_the_same_in_every_cycle(writable, tmp_path):
    """Rows of 100 bits, and probes of over 64, take more than one of the bench's numbers."""
    fixed = random_fixed(vector_bits=5, n_vectors=9)
    core = Core(fixed, folding=Folding(20, vectors=4), writable=writable)
    cases = [replace(case, every_probe=True) for case in default_cases(core, X, aimed_samples=60)]
    for number, built in enumerate(dict.fromkeys(case.core for case in cases)):
        verilog, folder = core_verilog(built), tmp_path / str(number)
        jobs = [replace(case.job(), covers={}) for case in cases if case.core is built]
        icarus = compile_core(verilog, folder, simulator="icarus")
        wanted = run_jobs([(icarus, job) for job in jobs], folder)
        assert all(len(record.answers) > 0 for record in wanted)
        assert play([(build.build_bench(verilog), job) for job in jobs], folder) == wanted


@pytest.mark.slow
def test_a_build_is_kept_by_its_text():
    verilog = to_verilog(FIXED, folding=FOLDING)
    first, said = build.build_bench(verilog).program, []
    assert build.build_bench(verilog, progress=lambda *step: said.append(step)).program == first
    assert not said
    assert build.build_bench(with_late_fault(verilog, 3000)).program != first


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_shapes(seed):
    fixed, folding = random_design(seed)
    report = soak(fixed, random_rows(fixed.n_inputs, 50), 5000, folding=folding, seed=seed)
    assert (report.failure, report.total("samples"), report.total("mismatches")) == (None, 5000, 0)
    assert report.total("resets") > 20 and report.total("stalls") > 10_000


def replayed(report):
    count, folder = re.search(r"Replay ([\d,]+) .* --replay (.*)", report.failure).groups()
    problem, waveform = replay(Path(folder))
    assert "probe_scores" in waveform.read_text()
    return count, problem


@pytest.mark.slow
def test_a_rare_fault_is_caught_cut_to_one_sample_and_replayed(tmp_path):
    verilog = with_rare_fault(to_verilog(FIXED, folding=FOLDING), 20_000)
    assert cosimulate(FIXED, X, folding=FOLDING, verilog=verilog, aimed_samples=0).mismatches == 0
    report = soak(FIXED, X, 200_000, folding=FOLDING, verilog=verilog, out=tmp_path)
    count, problem = replayed(report)
    assert count == "1" and "the first stage that differs is dots" in problem
    assert problem.partition(": ")[2] in report.failure


@pytest.mark.slow
def test_a_fault_that_needs_a_long_run_keeps_it(tmp_path):
    verilog = with_late_fault(to_verilog(FIXED, folding=FOLDING), 3000)
    report = soak(FIXED, X, 20_000, folding=FOLDING, verilog=verilog, out=tmp_path)
    assert "clean, sample 3,000 of the soak" in report.failure
    assert "Replay 3,001 samples" in report.failure


@pytest.mark.slow
def test_a_hang_is_caught_and_replayed(tmp_path):
    sound = to_verilog(FIXED, folding=FOLDING)
    verilog = sound.replace(".r_en(o__ready)", ".r_en(1'h0)").replace(
        ".r_rdy(o__valid)", ".r_rdy()"
    )
    verilog = verilog.replace("\nendmodule", "\n  assign o__valid = 0;\nendmodule", 1)
    count, problem = replayed(soak(FIXED, X, 100, folding=FOLDING, verilog=verilog, out=tmp_path))
    assert count == "1" and "hung" in problem


@pytest.mark.slow
def test_every_row_gets_the_damage_that_the_model_gets(monkeypatch):
    monkeypatch.setattr(rows, "_NUMBERS_AT_ONCE", 500)
    texts = ["input-gaussian=0.1", "mismatch=2", "bit-flips=0.05"]
    clean, faint, *noisy = rows.check_rows(
        FIXED, X, [None, "bit-flips=1e-9", *texts], folding=FOLDING, seed=3
    )
    assert (clean.labels == FIXED.predict(X)).all() and (faint.values == clean.values).all()
    for text, result in zip(texts, noisy, strict=True):
        assert (result.samples, result.mismatches, result.failure) == (len(X), 0, None)
        assert (
            result.values == Noise.parse(text).apply(FIXED, X, seed=3).respond()["values"]
        ).all()
        assert (result.values != clean.values).any()


@pytest.mark.slow
def test_sequences_stay_whole_however_their_rows_are_mixed(monkeypatch):
    monkeypatch.setattr(rows, "_NUMBERS_AT_ONCE", 500)
    fixed, groups = integrate(FIXED, max_frames=16), np.arange(len(X)) % 6
    [result] = rows.check_rows(fixed, X, groups=groups, folding=FOLDING)
    assert result.failure is None
    assert (
        fixed.probabilities_of(result.values[-6:]) == fixed.predict_proba(X, groups=groups)
    ).all()


@pytest.mark.slow
def test_a_wrong_row_is_named(tmp_path):
    verilog = with_late_fault(to_verilog(FIXED, folding=FOLDING), 3000)
    many = random_rows(5, 4000)
    [result] = rows.check_rows(FIXED, many, folding=FOLDING, verilog=verilog, out=tmp_path)
    assert (result.samples, result.mismatches) == (4000, 1)
    assert result.failure.startswith("clean, row 3001: the hardware differs")
