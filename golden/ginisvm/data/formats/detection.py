"""From a name to a grid. A file's content says what format it has; its extension does not."""

import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from ...inputs import InputSteps
from ...storage.archive import check_unpacked_size
from ...support.errors import InputError
from ...support.files import PathLike, read_limited
from ...support.text import decode, lines_in, with_newlines
from ..grid import Grid
from ..limits import MAX_BYTES, MAX_ROWS, SPARE_LINES, most_unpacked
from ..options import BUILT_IN, ReadOptions
from .arff import is_arff, read_arff
from .arrays import arrays_in, check_stated_shape, read_arrays
from .built_in import mnist_file, read_bundled
from .columnar import read_columnar
from .delimited import read_delimited
from .libsvm import is_libsvm, read_libsvm
from .workbook import read_workbook

_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook",
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"(RD[AXB]\d\n)?[XB]\n\0\0\0[\x02\x03]": "an R data file",
    rb"\$FL[23]@": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "a SAS file",
    rb"SQLite format 3": "an SQLite database",
    rb"\x89HDF|MATLAB \d": "HDF5 or MATLAB data",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "an archive other than gzip",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"%PDF": "a PDF",
    rb'\s*\[?\s*\{\s*"': "JSON",
    rb"\s*<(?i:!doctype|html|\?xml)": "a web page or XML",
}


def read_grid(source: PathLike, options: ReadOptions, like: InputSteps | None) -> Grid:
    path = Path(source)
    if source in BUILT_IN and not path.is_file():
        if source != "mnist":
            return read_bundled(str(source))
        grid = read_grid(mnist_file(), options, like)
        grid.compact = True
        return grid
    if not path.exists():
        hint = "" if path.suffix else f", nor a built-in table ({', '.join(BUILT_IN)})"
        raise InputError(f"no such file{hint}")
    check_stated_shape(path, options, like)
    content = read_limited(path, MAX_BYTES)
    budget = most_unpacked(len(content))
    if content.startswith(b"\x1f\x8b"):
        content = _gunzip(content, budget)
    if content.startswith(b"\x93NUMPY"):
        return read_arrays(arrays_in(content, budget), replace(options, sheet=None), like)
    if content.startswith((b"PAR1\x15", b"ARROW1\0\0")):
        return read_columnar(content, budget)
    if content.startswith(b"PK\x03\x04"):
        members = _members(content, budget)
        if any(member.startswith("xl/") for member in members):
            return read_workbook(content, options, like, budget)
        if all(member.endswith(".npy") for member in members):
            return read_arrays(arrays_in(content, budget), options, like)
        if "content.xml" in members:
            raise InputError("this is an .ods file, which is not read; save it as .xlsx or CSV")
        raise InputError("this archive is neither .xlsx nor .npz; unpack it, or save it as CSV")
    for signature, kind in _UNSUPPORTED.items():
        if re.match(signature, content[:200]):
            raise InputError(f"this is {kind}, which is not read; save the table as CSV")
    text, notes = _decoded(content, options.encoding)
    del content
    if (n_lines := text.count("\n")) > MAX_ROWS + SPARE_LINES:
        raise InputError(f"too many rows: {n_lines:,} lines, and the limit is {MAX_ROWS:,}")
    if is_arff(lines_in(text)):
        grid = read_arff(list(lines_in(text)))
    elif is_libsvm(lines_in(text)):
        grid = read_libsvm(lines_in(text), like, budget)
    else:
        grid = read_delimited(text, n_lines, options, like)
    grid.notes[:0] = notes
    return grid


def _gunzip(content: bytes, budget: int) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            file.seek(budget)  # a dry run, which keeps nothing
            if file.read(1):
                raise InputError(
                    f"it unpacks to more than {budget >> 20} MiB, the limit for a file of its size"
                )
        return gzip.decompress(content)
    except (EOFError, OSError, zlib.error) as error:
        raise InputError("the gzip file is truncated or damaged") from error


def _members(content: bytes, budget: int) -> list[str]:
    try:
        check_unpacked_size(archive := zipfile.ZipFile(io.BytesIO(content)), budget)
    except InputError as error:
        raise InputError(f"the file {error}") from error
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError("the archive is truncated or damaged") from error
    return archive.namelist()


def _decoded(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text with \\n for every line's end, and notes on how it was decoded."""
    try:
        text, found = (content.decode(encoding), None) if encoding else decode(content)
    except InputError as error:
        raise InputError(f"{error}; if it is a table, name its encoding with `encoding`") from None
    except LookupError:
        raise InputError(f"`encoding`: there is no text encoding {encoding!r}") from None
    except UnicodeError:
        raise InputError(f"this is not {encoding} text; see `encoding`") from None
    if "\0" in text:
        raise InputError("this is not text: it holds NUL bytes; for UTF-16, give `encoding`")
    text = with_newlines(unicodedata.normalize("NFC", text).lstrip("\ufeff").rstrip("\x1a"))
    if text.isspace():
        raise InputError("the file is empty")
    if text.endswith("\n\n"):  # an empty row would make the table irregular, and slow
        text = text.rstrip("\n") + "\n"
    note = "not UTF-8, so read as Windows-1252; if names look wrong, give `encoding`"
    return text, [note] * (found == "cp1252")
