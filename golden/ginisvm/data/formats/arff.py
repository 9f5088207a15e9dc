"""Weka's ARFF. SciPy's reader takes neither string attributes nor accents, and names no row."""

import re
from collections.abc import Iterable
from itertools import islice

import numpy as np

from ...support.errors import InputError
from ...support.phrases import counted
from ..grid import TEXT, Grid
from ..limits import check_shape
from .body import Body
from .delimited import split_rows

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.+?)'|"(.+?)"|([^\s{]+))\s*(\S.*)""", re.IGNORECASE)
# A row ends where its weight or a comment begins. A percentage such as 5% begins none.
_ROW = re.compile(r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d%(?=\s*(?:,|$))|[^%])*+""")
_WEIGHT = re.compile(r"[, \t]\{[-+.\deE ]+\}$")
_NUMERIC = ("numeric", "real", "integer")


def is_arff(lines: Iterable[str]) -> bool:
    stated = (line.strip() for line in islice(lines, 2000) if not _is_comment(line))
    return next(stated, "").lower().startswith("@relation")


def read_arff(lines: list[str]) -> Grid:
    names, kinds, start = _attributes(lines)
    check_shape(len(lines) - start, len(names) - 1)
    lines = [_ROW.findall(line)[0].strip() if "%" in line else line.strip() for line in lines]
    first = next(filter(None, lines[start:]), "")
    if first.startswith("{"):
        raise InputError("sparse ARFF is not read; save it as plain ARFF, CSV or LIBSVM")
    text = {column for column, kind in enumerate(kinds) if kind.startswith("{")}
    grid = Grid(columns=[], names=names, text=text, decimal=".")
    weighted = [i for i in range(start, len(lines)) if _WEIGHT.search(lines[i][-40:])]
    for index in weighted:
        lines[index] = lines[index].rpartition("{")[0].rstrip().removesuffix(",")
    if weighted:
        grid.notes.append(f"the weights of {counted(len(weighted), 'row')} are not used")
    quoted = (mark[0] for line in lines[start:] if (mark := re.search("['\"]", line)))
    rows = split_rows(lines, start, "," if "," in first else " ", next(quoted, "'"))
    numeric = {column for column, kind in enumerate(kinds) if kind.lower() in _NUMERIC}
    Body(grid=grid, rows=rows, numeric=numeric, shortest=len(names)).read_rows()
    grid.columns = [np.where(c == "?", "", c) if c.dtype == TEXT else c for c in grid.columns]
    return grid


def _attributes(lines: list[str]) -> tuple[list[str], list[str], int]:
    """Their names and types, and the index of the first line of data."""
    kinds: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line.lower().startswith("@data") and kinds:
            return list(kinds), list(kinds.values()), number
        if _is_comment(line) or line.lower().startswith("@relation"):
            continue
        match = _ATTRIBUTE.fullmatch(line)
        name = match and (match[1] or match[2] or match[3])
        if not match or not name or name in kinds or match[4].lower().startswith("relational"):
            raise InputError(f"row {number}: {line[:40]!r} is no new, plain ARFF attribute")
        kinds[name] = match[4]
    raise InputError("the ARFF file has no @data")


def _is_comment(line: str) -> bool:
    return line.lstrip()[:1] in ("", "%")
