"""NumPy's .npz, written the same every time and read without trusting the sizes that it claims.

`np.load` allocates whatever shape a header states, and `np.savez` leaves the order of axes and
bytes to the machine.
"""

import io
import math
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ..support.errors import InputError

_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_HEADER_BYTES = 1 << 14  # NumPy reads none longer than 10,000


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Uncompressed and undated, so that neither zlib's version nor the clock shows."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.create_system = 3  # else it names the operating system
            with archive.open(entry, "w") as member:
                npy.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(file: IO[bytes], *, most_bytes: int) -> dict[str, np.ndarray]:
    """Read-only arrays of at most `most_bytes` in all. Errors complete "the file …"."""
    try:
        with zipfile.ZipFile(file) as archive:
            check_unpacked_size(archive, most_bytes)
            return {
                entry.filename.removesuffix(".npy"): read_array(_content(archive, entry))
                for entry in archive.infolist()
            }
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile and zlib share no narrower class
        raise InputError("is truncated or damaged") from error


def stated_shapes(path: Path, *, most_bytes: int) -> dict[str, tuple[int, ...]]:
    """By the headers alone of a .npz, or of a .npy, whose array is X. Of any other file, none."""
    with suppress(InputError, OSError), path.open("rb") as file:
        if not (start := file.read(_HEADER_BYTES)).startswith(b"PK"):
            return {"X": _header(io.BytesIO(start))[0]}
        with suppress(Exception), zipfile.ZipFile(file) as archive:  # `unpack` names the damage
            check_unpacked_size(archive, most_bytes)
            starts = ((name, archive.open(name).read(_HEADER_BYTES)) for name in archive.namelist())
            return {name.removesuffix(".npy"): _header(io.BytesIO(own))[0] for name, own in starts}
    return {}


def check_unpacked_size(archive: zipfile.ZipFile, most_bytes: int) -> None:
    entries = archive.infolist()
    # Deflate is unpacked piece by piece and stops at the stated size; bzip2 and LZMA are not.
    if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
        raise InputError("is damaged, or compressed by a method other than deflate")
    size = sum(entry.file_size for entry in entries)
    if size > most_bytes:
        raise InputError(f"would unpack to {size:,} bytes, and the limit is {most_bytes:,}")


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _HEADER_READERS[npy.read_magic(stream)](stream)
    except Exception as error:  # the header is Python source, and fails in as many ways
        raise InputError("is damaged: an array's header cannot be read") from error


def read_array(content: bytes) -> np.ndarray:
    """A view of the bytes of a .npy file, which is therefore never larger than they are."""
    shape, by_column, dtype = _header(stream := io.BytesIO(content))
    if dtype.kind not in "biufUS":
        raise InputError(f"holds an array of {dtype.name}; only numbers and text are read")
    size = len(content) - stream.tell()
    # An empty array could claim any length along its other axes.
    plausible = dtype.itemsize and all(0 <= length <= max(size, 1 << 16) for length in shape)
    if not plausible or math.prod(shape) * dtype.itemsize != size:
        raise InputError("is damaged: an array is not of the size that it claims")
    values = np.frombuffer(content, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if by_column else "C")
