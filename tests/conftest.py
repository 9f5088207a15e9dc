import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Every core has a worker, so a library's idle threads must sleep and not spin.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
gc.set_threshold(50_000)  # as the commands do: it saves a quarter of Amaranth's time

# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, which are not part of the repository."""
    if not os.environ.get("GINISVM_DATA"):
        pytest.skip("set GINISVM_DATA to the folder of public data sets")
    return Path(os.environ["GINISVM_DATA"]).resolve()


@pytest.fixture
def short_survey(monkeypatch):
    """A report that tries few widths and little noise."""
    monkeypatch.setattr("ginisvm.analysis.survey.BITS_LADDER", (3,))
    monkeypatch.setattr("ginisvm.analysis.survey._HEAT_MAP_BITS", (3,))
    monkeypatch.setattr("ginisvm.analysis.survey.NOISE_LADDERS", {"mismatch": (2.0,)})


@pytest.fixture
def few_aimed(monkeypatch):
    """A default run still sends every kind of aimed stimulus, but little of each."""
    monkeypatch.setattr("ginisvm_sim.cosim.plan.usual_budget", lambda core: 10)
