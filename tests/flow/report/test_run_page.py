import base64
import html
import re
from dataclasses import asdict, replace
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from ginisvm import GiniSVC
from ginisvm.analysis.diagnosis import Diagnosis
from ginisvm.analysis.points import POINT_COLUMNS
from ginisvm.analysis.stages import float_twin
from ginisvm.analysis.survey import _Scorer, some_rows, survey
from ginisvm.data.table import Table
from ginisvm.decoders.largest_score import LargestScore
from ginisvm.objective import Metric
from ginisvm.quantization.rounding import round_machine
from ginisvm.quantization.widths import Widths
from ginisvm_flow.report.run_page import write_run_report
from ginisvm_flow.scoresheet import Scoresheet
from ginisvm_flow.verdicts import Problem, Verdict, judge_hardware
from tests.models import USUAL_WIDTHS, random_machine, random_rows

ROWS = random_rows(5, 150)
SIM = {"simulator": "icarus", "samples": 9, "mismatches": 0, "failures": [], "noise": []}
SIM |= {"cycles_per_sample": 40.0, "lane_utilization": 0.5}


def page_of(folder, machine, fixed, name="table", table=None, problems=(), **objects):
    table = table or Table(name=name, X=ROWS, y=machine.predict(ROWS))
    method = "plain" if table.X is ROWS and "search" not in objects else "trained"
    sheet, sim = Scoresheet.of(machine, fixed, table, table), objects.get("sim", SIM)
    verdicts = {"hardware": judge_hardware(sim["failures"]), "model": Verdict(problems)}
    summary = {
        "verdict": {"passed": not (sim["failures"] or problems)}
        | {name: verdict.summary() for name, verdict in verdicts.items()},
        "baseline": sheet.baseline(),
        "float": sheet.figures(sheet.floating) | {"accuracy": 0.95, "vectors": 20},
        "fixed": sheet.figures(sheet.fixed)
        | {"accuracy": 0.944, "agreement": 0.9, "vectors": 7, "model_bits": 1234, "method": method},
        "sim": SIM,
    }
    return write_run_report(
        folder, summary=summary | objects, machine=machine, fixed=fixed, train=table, test=table
    ).read_text()


def rounded(machine):
    return round_machine(machine, ROWS, Widths(**USUAL_WIDTHS | {"vector_bits": 2}))


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.partition("<body>")[2])).split())


def test_a_built_model_without_probabilities(tmp_path):
    machine = replace(random_machine(n_classes=2), decoder=LargestScore())
    build = {"board": "icebreaker", "bitstream": "top.bin", "luts": 4321, "dsps": 8, "brams": 3}
    build |= {"fmax_mhz": 51.24, "clock_mhz": 48, "netlist_samples": 5, "netlist_mismatches": 0}
    page = page_of(tmp_path, machine, rounded(machine), build=build)

    for wanted in (
        "Verified: 94.4 % test accuracy in fixed point, 0.6 percentage points below float.",
        "Rounding the vectors to 2 bits costs most",
        "This model gives no probabilities.",
        "reaches 51.2 MHz",
        "1,200,000",
        "4,321",
    ):
        assert wanted in text_of(page)
    files = {file.stem: file.read_bytes() for file in (tmp_path / "figures").iterdir()}
    assert set(files) == {"overview", "bits", "noise", "stages", "roc", "confusion"}
    sources = re.findall(r'src="([^,"]*),([^"]*)"', page)
    assert {base64.b64decode(content) for _, content in sources} == set(files.values())
    assert not re.search(r"https?:|<script", page)


def test_a_failed_search_of_64_classes_with_awkward_names(tmp_path, short_survey):
    names = np.array(["<script>", "$\\frac$ & co", "猫", "bell\a", *map(str, range(60))])
    machine, student = (
        replace(random_machine(n_classes=64, n_vectors=count), classes=names) for count in (20, 7)
    )
    candidate = {"vectors": 7, "model_bits": 900, "luts": None, "samples_per_second": None}
    candidate |= {"score": 0.9, "lost_classes": [], "fits": True, "chosen": True}
    failed = SIM | {
        "mismatches": 2,
        "failures": ["scores[3] is <wrong>"],
        "cycles_per_sample": None,
    }
    search = {"candidates": [candidate], "metric": "accuracy", "float_score": 0.95}
    page = page_of(tmp_path, machine, rounded(student), "<b>x</b>.csv", sim=failed, search=search)

    assert re.search(r"<h2.*?</h2>", page)[0] == "<h2>Failed: do not use this core.</h2>"
    assert "scores[3] is &lt;wrong&gt;" in page
    assert "Verified" not in page
    assert "<b>x</b>" not in page
    assert "fitted anew" in page
    assert (tmp_path / "figures/search.svg").exists()
    labels = set(ElementTree.parse(tmp_path / "figures/confusion.svg").getroot().itertext())
    assert labels >= {"<script>", "$\\frac$ & co", "猫", "bell?"}


def test_the_figures_of_a_detector_are_about_its_rare_class_and_the_model_that_ships(
    tmp_path, monkeypatch, short_survey
):
    rng = np.random.default_rng(0)
    y = np.where(np.arange(4000) % 160 == 0, "fault", "ok")
    X = rng.normal(size=(len(y), 2)) + 4 * (y == "fault")[:, None]
    table = Table(name="t", X=X, y=y)
    machine = GiniSVC(C=10, gamma=0.1).fit(X[:1500], y[:1500]).machine_
    student = replace(machine, vectors=machine.vectors + 0.3, weights=0.9 * machine.weights)
    fixed = round_machine(student, X, Widths(**USUAL_WIDTHS | {"vector_bits": 7}))
    sheet = Scoresheet.of(machine, fixed, table, table)
    fault = sheet.figures(sheet.fixed)["classes"][0]

    monkeypatch.setattr("ginisvm.analysis.survey._MOST_ROWS_IF_RARE", 300)
    sample, counts = some_rows(table, fixed.n_vectors)
    assert (len(sample), (sample.y == "fault").sum(), round(counts.sum())) == (300, 25, 4000)

    page = page_of(tmp_path, machine, fixed, table=table, problems=(Problem("x", "It <fails>."),))
    assert '"verdict bad"' in page and "Verified" not in page and "It &lt;fails&gt;." in page
    assert f"fault25 {100 * fault['recall']:.1f} %" in text_of(page)
    assert "This model's own" in text_of(page) and "The frame marks this model" in page
    assert "ROC, detecting fault" in (tmp_path / "figures/roc.svg").read_text()
    assert "Balanced accuracy in %" in (tmp_path / "figures/overview.svg").read_text()

    metric, twin = Metric("balanced-accuracy"), float_twin(fixed, machine.decoder)
    around = survey(machine, fixed, table, table, metric=metric, method="plain", source=twin)
    cell = around.widths[(around.widths[POINT_COLUMNS] == asdict(around.anchor)).all(axis=1)]
    own = balanced_accuracy_score(sample.y, fixed.predict(sample.X))
    assert cell["accuracy"].item() == pytest.approx(own)

    diagnosis = Diagnosis.of_fixed(fixed, machine, table, 0)
    assert diagnosis.operating_point == (fault["false_alarms"] / 3975, fault["recall"])
    scores = fixed.respond(fixed.encode(X))["scores"][:, 0]
    assert diagnosis.roc_area == pytest.approx(roc_auc_score(y == "fault", -scores))


def test_dont_know_is_no_class_in_the_macro_f1():
    truth, labels = (np.random.default_rng(n).integers(n, size=99) for n in (3, 4))
    scorer = _Scorer(truth, np.ones(99), Metric("macro-f1"), rounded(random_machine(n_classes=3)))
    expected = f1_score(truth, labels, labels=range(3), average="macro")
    assert scorer.score(labels) == pytest.approx(expected)
