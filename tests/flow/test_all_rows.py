"""`run` sends every test row through the compiled RTL, if it can do so without a download."""

import pytest
from sklearn.datasets import load_iris

from ginisvm import CheckError
from ginisvm_flow import pipeline, run, simulation
from ginisvm_sim.compiled.build import require_compiler
from tests.soaks import with_late_fault

QUICK = {"C": 3, "gamma": 1, "lanes": 2, "samples": 3, "noise": "none", "aimed_samples": 0}


@pytest.fixture
def iris(monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "write_run_report", lambda *_, **__: None)
    return lambda **options: run(*load_iris(return_X_y=True), out=tmp_path, **QUICK | options)


def test_a_compiler_that_breaks_loses_no_results(iris, monkeypatch):
    def broken(*_, **__):
        raise CheckError("g++ failed")

    monkeypatch.setattr(simulation.compiled, "is_available", lambda: True)
    monkeypatch.setattr(simulation, "check_rows", broken)
    with pytest.warns(UserWarning, match="only some of the test rows were simulated: g"):
        assert iris().summary["sim"]["all_rows"] is None


@pytest.mark.slow
def test_every_row_is_sent_and_a_wrong_one_fails_the_run(iris, monkeypatch):
    require_compiler()
    figures = {"simulator": "verilator", "samples": 45, "mismatches": 0}
    assert iris().summary["sim"]["all_rows"] == figures

    sound = simulation.to_verilog
    monkeypatch.setattr(
        simulation, "to_verilog", lambda *a, **k: with_late_fault(sound(*a, **k), 30)
    )
    with pytest.raises(CheckError, match="clean, row 31: the hardware differs") as failure:
        iris()
    summary = failure.value.report.summary
    assert summary["sim"]["mismatches"] == 1 and not summary["verdict"]["hardware"]["passed"]
    assert iris(all_rows=False).summary["sim"]["all_rows"] is None
