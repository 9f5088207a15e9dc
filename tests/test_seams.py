# amaranth: UnusedElaboratable=no
"""Each feature with each other one: a pair works, or is refused at once with the reason."""

import random
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR

import ginisvm_flow
from ginisvm import InputError, load, quantize, read_table
from ginisvm.data.table import as_table
from ginisvm.fixed.shape import shape_of
from ginisvm.quantization.training import aware, schedule
from ginisvm.support.progress import silent
from ginisvm_flow import steps
from ginisvm_flow.options import ProjectionOptions, ThresholdOptions, TrainingOptions
from ginisvm_rtl import Core, Folding, estimate
from ginisvm_sim.signals.recordings import check_recordings
from tests.models import USUAL_WIDTHS
from tests.rtl.links.axi import test_axi_core as axi
from tests.rtl.links.c_headers import needs_gcc
from tests.rtl.links.spi import test_spi_core as spi
from tests.rtl.links.uart import test_uart_core as uart
from tests.signals import write_hums

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Case(NamedTuple):
    table: str
    kernel: str
    raw: bool
    projection: str
    decoding: str
    thresholds: bool
    sparse: bool
    noise: bool

    def __str__(self):
        named = (name if value is True else value for name, value in self._asdict().items())
        return "-".join(filter(None, named))


LEVELS = Case(
    table=("numbers", "two", "text", "signal"),
    kernel=("rbf", "poly"),
    raw=(False, True),
    projection=("", "learned", "rounded"),
    decoding=("rows", "sequences", "forward"),
    thresholds=(False, True),
    sparse=(False, True),
    noise=(False, True),
)
BOARDS = ("icebreaker", "ulx3s-12f", "tang-nano-20k")
# Forward decoding goes with neither thresholds nor a projection, so it takes two to have them all.
FULLEST = [
    Case("numbers", "rbf", True, "learned", "rows", thresholds=True, sparse=True, noise=False),
    Case("numbers", "rbf", True, "", "forward", thresholds=False, sparse=True, noise=False),
]
LINKS = {
    "uart": partial(uart.run_benches, names="new_weights"),
    "spi": partial(spi.run_benches, names="c_driver|new_weights"),
    "axi": partial(
        axi.run_benches,
        names="new_weights|c_header",
        benches=("mailbox", "axi"),  # the header is the built model's, so it goes first
        folding=Folding(3),
    ),
    "batch": partial(
        axi.run_benches,
        names="any_length|a_load",
        benches=("batch",),
        folding=Folding(3),
        batch=True,
    ),
}


def is_refused(case):
    if case.decoding == "forward" and (case.projection or case.thresholds):
        return True
    return (case.projection, case.kernel) == ("rounded", "poly")


def covering(cases, seed=0):
    """A few of `cases` that hold every pair of levels that any of them holds."""
    pairs = {case: set(combinations(enumerate(case), 2)) for case in cases}
    missing, chosen = set().union(*pairs.values()), []
    random.Random(seed).shuffle(cases)
    while missing:
        chosen.append(max(cases, key=lambda case: len(pairs[case] & missing)))
        missing -= pairs[chosen[-1]]
    return chosen


CASES = covering([case for case in map(Case._make, product(*LEVELS)) if not is_refused(case)])


@pytest.fixture(scope="module", autouse=True)
def brief():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_LEAST_STEPS", "_MOST_STEPS", "_MOST_PROJECTED_STEPS"):
            patch.setattr(schedule, name, 150)
        patch.setattr(aware, "PROJECTED_EFFORT", 1)
        yield


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    hums = read_table(write_hums(tmp_path_factory.mktemp("hums"), takes=10), bands=3, context=1)

    @cache
    def table(kind, grouped):
        """The rows of a class lie around a centre, in sequences of four."""
        if kind == "signal":
            return hums if grouped else replace(hums, groups=None)
        rng, groups = np.random.default_rng(0), np.arange(144) // 4
        y = groups % (2 if kind == "two" else 3)
        X = rng.normal(np.eye(3, 5)[y] - 0.3, 0.15)
        if kind == "text":
            X = pd.DataFrame(np.rint(X * 1000), columns=list("abcde"))
            X["d"] = X["d"].mask(rng.random(len(y)) < 0.1)
            X["e"] = rng.choice(["red", "green"], len(y))
        return as_table(X, y, groups=groups if grouped else None)

    return table


def float_model(case, table, seed):
    """As `ginisvm train` makes it."""
    learner = "fdkm" if case.decoding == "forward" else "gini"
    rounded = case.projection == "rounded"
    training = {"learner": learner, "kernel": case.kernel, "C": 3, "gamma": 0.5}
    asked = {"positive": np.unique(table.y)[1], "max_false_alarms": 0.1, "reject": 0.05}
    thresholds = ThresholdOptions(**(asked if case.thresholds else {}))
    trained = steps.train(
        table,
        TrainingOptions(**({} if rounded else training)),
        thresholds,
        max_vectors=8 if rounded else None,
        dimensions=3 if rounded else None,
        seed=seed,
        progress=silent,
    )
    machine = steps.integrator(table, None, learner)(trained.machine)
    return steps.with_thresholds(machine, trained.folds, table, thresholds)


def built_and_retrained(case, table):
    first, second = (table.take(np.flatnonzero(np.arange(len(table)) % 4 != n)) for n in (0, 1))
    fixed = quantize(
        float_model(case, first, 0),
        first.X,
        first.y,
        **USUAL_WIDTHS,
        raw=case.raw,
        project=3 if case.projection == "learned" else None,
        max_vectors=8 if case.projection == "learned" or case.decoding == "forward" else None,
        weights_per_vector=(3 if case.decoding == "forward" else 2) if case.sparse else None,
        noise="mismatch=0.3" if case.noise else None,
    )
    return fixed, quantize(float_model(case, second, 1), second.X, second.y, like=fixed)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_pair_is_kept_learns_reloads_and_fits_each_family(case, tables, tmp_path):
    table = tables(case.table, case.decoding != "rows")
    built, retrained = built_and_retrained(case, table)
    assert shape_of(retrained) == shape_of(built)
    for fixed in (load(built.save(tmp_path / "built.npz")), retrained):
        assert bool(fixed.scaling) == (case.raw or case.table == "signal")
        assert bool(fixed.inputs.front_end) == (case.table == "signal")
        assert bool(fixed.projection) == bool(case.projection)
        assert bool(fixed.thresholds) == case.thresholds
        assert bool(fixed.integration) == (case.decoding != "rows")
        assert (fixed.destinations is not None) == (case.sparse and fixed.n_scores > 2)
        truth = table.y
        if case.decoding == "sequences":
            truth = truth[np.sort(np.unique(table.groups, return_index=True)[1])]
        assert np.mean(fixed.predict(table.X, groups=table.groups) == truth) > 0.75
    for board in BOARDS:
        cost, writable = (
            estimate(built, board, folding=Folding(1), writable=each) for each in (False, True)
        )
        assert 0 < cost.luts < writable.luts


@pytest.mark.slow
@needs_gcc
@pytest.mark.parametrize(
    ("case", "link"),
    # The serial links are slow to simulate and share their server, so each takes one model.
    [*zip(FULLEST, ("uart", "spi"), strict=True), *product(FULLEST, ("axi", "batch"))],
    ids=str,
)
def test_the_links_reload_models_with_every_feature(case, link, tables, tmp_path):
    built, retrained = built_and_retrained(case, tables(case.table, case.decoding != "rows"))
    retrained.save(tmp_path / "retrained.npz")
    LINKS[link](tmp_path, built, writable=True)


@pytest.mark.slow
def test_a_front_end_feeds_a_projection_sparse_weights_and_thresholds(tables):
    table = tables("signal", True)
    fixed, _ = built_and_retrained(FULLEST[0]._replace(decoding="sequences"), table)
    recordings = [words[:400] for words in table.signals.recordings[::10]]
    check = check_recordings(table.front_end, recordings, Core(fixed, folding=Folding(3)))
    assert (check.failure, check.frames > 0) == (None, True)


def test_a_regression_keeps_a_projection_of_few_bits_when_it_is_reloaded(tables):
    table = tables("numbers", False)
    first, second = (make_pipeline(PCA(3), SVR()).fit(table.X[n::2], table.y[n::2]) for n in (0, 1))
    built = quantize(first, table.X, **USUAL_WIDTHS, projection_bits=4)
    retrained = quantize(second, table.X, like=built)
    assert shape_of(retrained) == shape_of(built)
    assert np.mean(abs(retrained.predict(table.X) - second.predict(table.X))) < 0.15


FORWARD, BOARD = {"learner": "fdkm"}, {"board": "icebreaker"}
REFUSALS = [
    ("numbers", FORWARD | {"project": 2}, "forward decoding model takes neither"),
    ("numbers", FORWARD | BOARD | {"projection_bits": 2}, "forward decoding model takes neither"),
    ("numbers", FORWARD | {"reject": 0.1}, "forward"),
    ("numbers", {"projection_bits": 2}, "give `project` with `projection_bits`"),
    ("numbers", {"project": 2, "method": "plain"}, "does not go with a budget, a projection"),
    ("numbers", BOARD | {"project": 2, "method": "plain"}, "does not go with a budget"),
    ("signal", {"image": "2x3"}, "not for signals"),
    ("signal", BOARD | {"link": "spi"}, "logs its decisions on the UART"),
]


@pytest.mark.parametrize(("kind", "options", "reason"), REFUSALS)
def test_a_pair_that_cannot_work_is_refused_before_training(
    kind, options, reason, tables, tmp_path, monkeypatch
):
    monkeypatch.delattr(steps.training, "train")
    with pytest.raises(InputError, match=reason):
        ginisvm_flow.run(tables(kind, True), out=tmp_path / "out", **options)


def test_pictures_that_nothing_would_learn_from_are_refused(tables):
    table = tables("numbers", False)
    options = TrainingOptions(), ThresholdOptions(), ProjectionOptions(image="1x5")
    with pytest.raises(InputError, match="cannot learn from moved pictures"):
        steps.train(table, *options, seed=0, progress=silent)
    imported = make_pipeline(PCA(3), SVC()).fit(table.X, table.y)
    with pytest.raises(InputError, match="learning a projection anew"):
        quantize(imported, table.X, table.y, image="1x5", max_vectors=4)
