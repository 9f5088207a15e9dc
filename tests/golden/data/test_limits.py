"""What is too large is refused before the memory is taken, and damage is never a crash."""

import gzip
import io
import math
import random
import struct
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


def libsvm_model(classes, vectors):
    pairs = classes * (classes - 1) // 2
    header = f"svm_type c_svc\nkernel_type linear\nnr_class {classes}\ntotal_sv {len(vectors)}\n"
    return header + f"rho{' 0' * pairs}\nSV\n" + "\n".join(vectors)


def npz_that_unpacks_too_far():
    buffer = io.BytesIO()
    np.savez_compressed(buffer, X=np.zeros((100_000, 100)))
    return buffer.getvalue()


def zeros(path, start, size):
    """A file that takes no room on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(len(start) + size)


def npy_of_bytes(*shape):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return lambda path: zeros(path, header.getvalue(), math.prod(shape))


def npz_of_images(path):
    with path.open("wb") as file:
        images = np.broadcast_to(np.uint8(0), (90_000, 28, 28))
        np.savez(file, X_train=images, X_test=images[:9])


def wav_folder(n_bytes):
    fields = b"RIFF", n_bytes + 36, b"WAVEfmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", n_bytes
    header = struct.pack("<4sI8sIHHIIHH4sI", *fields)
    return lambda path: [zeros(path / f"{kind}/1.wav", header, n_bytes) for kind in "ab"]


TABLES = {
    "unpacks to more than": lambda: gzip.compress(bytes(1 << 24)) * 8,
    "too many rows: 1,000,000,000": npz_that_claims_terabytes,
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
IMAGES = {
    "too many features: 49,152": npy_of_bytes(9000, 128, 128, 3),
    "too many cells: 70,560,000": npz_of_images,
}
SIGNALS = {
    "too many samples: 400,000,000": wav_folder(200_000_000),
    "over the limit of 512 MiB": wav_folder(300_000_000),
    "too many samples: 420,000,000": npy_of_bytes(700, 100_000, 6),
    "too many recordings: 200,000": npy_of_bytes(200_000, 500, 1),
    "65 channels, and the limit is 64": npy_of_bytes(10, 100, 65),
    "the frames make too many rows": npy_of_bytes(2, 4_000_000, 1),
}
UNDER_A_CAP = """
import pathlib, resource, sys
import openpyxl, pandas, scipy.signal, sklearn.datasets
from ginisvm import InputError, as_machine
from ginisvm.data.reading import read_table

pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
cap = pages * resource.getpagesize() + (64 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
readers = {"table": read_table, "model": as_machine, "signal": lambda n: read_table(n, window=4)}
for kind, name in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        readers[kind](name)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_too_large_is_refused_with_64_megabytes_to_spare(tmp_path):
    arguments, messages = [], []
    for kind, cases in ("table", TABLES | IMAGES), ("model", MODELS), ("signal", SIGNALS):
        for message, make in cases.items():
            path = tmp_path / f"{len(messages)}.npy"
            if make is None:
                zeros(path, b"", 1 << 33)
            elif cases is SIGNALS or message in IMAGES:
                make(path)
            else:
                content = make()
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            arguments += [kind, path]
            messages.append(message)
    lines = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, *arguments], text=True)
    for message, line in zip(messages, lines.splitlines(), strict=True):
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
