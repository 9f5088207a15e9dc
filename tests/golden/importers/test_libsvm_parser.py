"""Whatever a file holds, the result is a working machine or one clear line."""

import pickle
import random
import re
import tracemalloc

import numpy as np
import pytest

from ginisvm.importers.libsvm_model import parse_model
from ginisvm.importers.libsvm_ranges import parse_ranges
from ginisvm.importers.models import as_machine
from ginisvm.support.errors import InputError
from tests.models import random_machine

MODEL = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 4
rho 0.5 -1 2
label 7 -1 3
probA -1 -2 -3
probB 0 0.1 0.2
nr_sv 2 1 1
SV
1 2 1:1 3:2
0.5 0
-1.5 3 2:-1
-2 -3 1:2e0 2:.5
"""
RANGES = "x\n-1 1\n1 0 4\n3 10 20\n"
ROW = [[2, 0, 1]]
SCORES = [9 + 0.5 - 1.5 - 0.5, 18 - 18 + 1, 3 - 27 - 2]  # the kernel values are 9, 1, 1 and 9


@pytest.mark.parametrize(
    "content",
    [
        MODEL.encode(),
        MODEL.rstrip().encode(),
        MODEL.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        MODEL.replace(" ", "\t").encode("utf-16"),
    ],
)
def test_scores_worked_by_hand(content):
    machine = parse_model(content)
    assert machine.scores(ROW).tolist() == [SCORES]
    assert machine.predict(ROW).tolist() == [7]


def test_indices_may_start_at_zero():
    machine = parse_model(MODEL.replace("0.5 0\n", "0.5 0 0:4\n").encode())
    assert machine.feature_names == tuple(f"feature {n}" for n in range(4))
    assert machine.scores([[1, 2, 0, 1]])[0, 0] == SCORES[0] + 0.5 * (9 - 1)


def test_ranges_worked_by_hand():
    with pytest.warns(UserWarning, match="stay scaled"):
        ranges = parse_ranges(f"y\n0 1\n5 9\n{RANGES}".encode())
    assert ranges.steps(3)([[6, 99, 10]]).tolist() == [[2, 0, -1]]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("polynomial", "sigmoid", "line 2: the kernel_type sigmoid cannot be imported"),
        ("polynomial", "precomputed", "precomputed cannot be imported"),
        ("svm_type c_svc", "solver_type L2R_LR", "LIBLINEAR"),
        ("svm_type c_svc", "+1 1:0.5", "neither a LIBSVM model"),
        ("gamma 0.5\n", "", "no line for gamma"),
        ("gamma 0.5", "gamma nan", "line 4: 'nan' is not a finite number"),
        ("gamma 0.5", "gamma 0,5", "'0,5' is not a finite number"),
        ("coef0 1", "degree 3", "line 5: 'degree' is repeated"),
        ("nr_class 3", "nr_class 1", "nr_class is a whole number from 2"),
        ("total_sv 4", "total_sv 5", "total_sv is 5, but 4 vectors follow"),
        ("rho 0.5 -1 2", "rho 0.5", "rho has 1 values, and needs 3"),
        ("label 7 -1 3", "label 7 7 3", "without repeats"),
        ("nr_sv 2 1 1", "nr_sv 2 2 1", "does not add up"),
        ("probB 0 0.1 0.2\n", "", "no line for probB"),
        ("1:1 3:2", "3:1 1:2", "line 14: the next feature's index is a whole number from 4"),
        ("1:1 3:2", "1:1 3", "line 14: expected index:value"),
        ("3:2", "2000000000:2", "to 10000"),
        ("0.5 0\n", "0.5\n", "line 15: expected 2"),
    ],
)
def test_refusals(old, new, reason):
    with pytest.raises(InputError, match=reason):
        parse_model(MODEL.replace(old, new).encode())


def test_refusals_name_the_file(tmp_path):
    model, ours = tmp_path / "model", random_machine().save(tmp_path / "ours.npz")
    model.write_text(MODEL)
    (tmp_path / "pickled").write_bytes(pickle.dumps(SCORES))
    for path, options, reason in [
        (tmp_path / "absent", {}, "absent: cannot be read"),
        (tmp_path, {}, "cannot be read"),
        (tmp_path / "pickled", {}, "pickled is a pickle.*as_machine"),
        (model, {"ranges": model}, "model: this is not a range file"),
        (model, {"n_features": 2}, "uses feature 3"),
        (model, {"n_features": 10**9}, "from 1 to 10000"),
        (ours, {"ranges": model}, "LIBSVM model only"),
    ]:
        with pytest.raises(InputError, match=reason):
            as_machine(path, **options)


def claiming(n_classes, n_vectors, index):
    def many(word, count):
        return " ".join([word] * count)

    return "\n".join(
        [
            f"svm_type c_svc\nkernel_type linear\nnr_class {n_classes}\ntotal_sv {n_vectors}",
            f"rho {many('0', n_classes * (n_classes - 1) // 2)}",
            f"label {' '.join(map(str, range(n_classes)))}",
            f"nr_sv {n_vectors} {many('0', n_classes - 1)}\nSV",
            *[f"{many('1', n_classes - 1)} {index}:1"] * n_vectors,
        ]
    ).encode()


@pytest.mark.parametrize("claim", [(2, 13_000, 10_000), (600, 1, 1), (200, 1, 10_000)])
def test_a_small_file_cannot_claim_gigabytes(claim):
    content = claiming(*claim)
    tracemalloc.start()
    with pytest.raises(InputError, match="too much for a file of its size"):
        parse_model(content)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50 << 20


ODD_WORDS = [
    *(
        "",
        "0",
        "-0",
        "-1",
        "2",
        "1e308",
        "-1e308",
        "1e-320",
        "1e999",
        "inf",
        "9" * 5000,
        "٣",
        "1_0",
    ),
    *("\n", ":", "\0", "SV", "rbf", "linear", "one_class", "nu_svr", "rho", "x", "y", "10000"),
]


def mutated(text, rng):
    pieces = re.split(r"([ :\n])", text)
    for _ in range(rng.randint(1, 2)):
        pieces[rng.randrange(len(pieces))] = rng.choice(rng.choice([ODD_WORDS, pieces]))
    content = "".join(pieces).encode()
    cut = rng.randrange(len(content))
    return rng.choice([content] * 6 + [content[:cut], content[:cut] + rng.randbytes(3)])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kernel", ["polynomial", "linear", "rbf"])
def test_fuzzed_files(kernel):
    rng, model, accepted = random.Random(kernel), MODEL.replace("polynomial", kernel), 0
    for _ in range(2000):
        try:
            if rng.random() < 0.2:
                machine = parse_model(model.encode(), ranges=parse_ranges(mutated(RANGES, rng)))
            else:
                machine = parse_model(mutated(model, rng))
            with np.errstate(all="ignore"):
                assert machine.predict(np.ones((1, machine.inputs.n_features))).shape == (1,)
            accepted += 1
        except InputError as error:
            assert "\n" not in str(error) and len(str(error)) < 200
    assert 50 < accepted < 1000
