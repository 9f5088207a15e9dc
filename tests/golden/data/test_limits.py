"""What is too large is refused before the memory is taken, and damage is never a crash."""

import gzip
import io
import random
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from numpy.lib import format as npy

from ginisvm.data import limits
from ginisvm.data.scaling import fit_inputs
from ginisvm.support.errors import InputError


def npz_that_claims_terabytes():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, archive.open("X.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**3)}
        npy.write_array_header_1_0(member, header)
    return buffer.getvalue()


def xlsx(cells):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for (row, column), value in cells.items():
        book.active.cell(row, column, value)
    book.save(buffer)
    return buffer.getvalue()


def xlsx_that_unpacks_too_far():
    buffer = io.BytesIO(xlsx({(1, 1): 1}))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(48 << 20))
    return buffer.getvalue()


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(1 << 33)


def libsvm_model(classes, vectors):
    pairs = classes * (classes - 1) // 2
    header = f"svm_type c_svc\nkernel_type linear\nnr_class {classes}\ntotal_sv {len(vectors)}\n"
    return header + f"rho{' 0' * pairs}\nSV\n" + "\n".join(vectors)


def npz_that_unpacks_too_far():
    buffer = io.BytesIO()
    np.savez_compressed(buffer, X=np.zeros((100_000, 100)))
    return buffer.getvalue()


TABLES = {
    "unpacks to more than": lambda: gzip.compress(bytes(1 << 24)) * 8,
    "not of the size that it claims": npz_that_claims_terabytes,
    "the file would unpack to": npz_that_unpacks_too_far,
    "would unpack to 50,3": xlsx_that_unpacks_too_far,
    "too many features: 15,999": lambda: xlsx({(1, 1): 1, (9, 16_000): 1}),
    "the sheet spans": lambda: xlsx({(1, 9_000): 1} | {(r, 1): 1 for r in range(2, 400)}),
    "too many features: 2,000,000,000": lambda: "1 1:1\n-1 2000000000:1\n",
    "limit for a file of its size": lambda: "1 10000:1\n" * 2000,
    "too many rows": lambda: "1,a\n" * (limits.MAX_ROWS + 2000),
    "too many features: 10,001": lambda: ("1," * (limits.MAX_FEATURES + 1) + "a\n") * 2,
    "the limit is 1,000": lambda: "".join(f"0.5,{i % 1001}\n" for i in range(4000)),
    "categories is 256": lambda: "".join(f"t{i % 257},{i % 2}\n" for i in range(600)),
    "too many for a name": lambda: "1.5,a\n" * 2000 + "2," + "b" * 100_000,
    "larger than the limit of 512 MiB": None,
}
MODELS = {
    "not of the size that it claims": npz_that_claims_terabytes,
    "would unpack to": npz_that_unpacks_too_far,
    "from 0 to 10000, not '2000000000'": lambda: libsvm_model(2, ["1 2000000000:1"]),
    "too much for a file of its size": lambda: libsvm_model(400, []),
    "neither a LIBSVM model": lambda: "1,a\n" * limits.MAX_ROWS,
    "larger than the limit of 512 MiB": None,
}
UNDER_A_CAP = """
import pathlib, resource, sys
import openpyxl, pandas, sklearn.datasets
from ginisvm import InputError, as_machine
from ginisvm.data.reading import read_table

pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
cap = pages * resource.getpagesize() + (64 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[2:]:
    try:
        (read_table if sys.argv[1] == "table" else as_machine)(name)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize(
    ("kind", "cases"), [("table", TABLES), ("model", MODELS)], ids=["tables", "models"]
)
def test_too_large_is_refused_with_64_megabytes_to_spare(tmp_path, kind, cases):
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, make in zip(paths, cases.values(), strict=True):
        if make is None:
            sparse_file(path)
        else:
            content = make()
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    lines = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, kind, *paths], text=True)
    for message, line in zip(cases, lines.splitlines(), strict=True):
        assert message in line


def npz():
    buffer = io.BytesIO()
    np.savez(buffer, X=np.eye(3), y=np.array(["a", "b", "a"]))
    return buffer.getvalue()


SAMPLES = {
    "csv": b'Title\nid;a;"b c";kind\n1;1,5;red;+1\n2;?;blue;-1\n3;2;red;+1\n',
    "spaces": b"1.5 2 a\n3 4 b\n",
    "libsvm": b"+1 1:0.5 3:2\n-1 2:4\n",
    "arff": b"@relation r\n@attribute a real\n@attribute k {x,y}\n@data\n1,x\n2,'y'\n",
    "weka": b"x,'a b',kind\n1.5,2,'tea, hot'\n2.5,3,'Al\\'s'\n",
    "npz": npz(),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_is_read_or_refused_in_one_line(read, kind):
    rng, model, refused = random.Random(0), read(SAMPLES[kind]), 0
    for _ in range(120):
        content = bytearray(SAMPLES[kind])
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content) + 1)
            piece = bytes(rng.choices(b"\n\n,;: \"'#?{019e.-a\xe9", k=rng.randint(0, 2)))
            content[at : at + rng.choice([len(piece), len(piece), 0, 1, 9])] = piece
        try:
            table = read(bytes(content), model=rng.choice([None, model]))
        except InputError as error:
            assert len(str(error).splitlines()) == 1
            refused += 1
        else:
            assert np.abs(fit_inputs(table)(table.X)).max(initial=0) <= 1
    assert 0 < refused < 120
