"""What every format yields: columns of cells, before any is chosen or converted."""

import difflib
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..inputs import InputSteps
from ..support.encoding import as_text
from ..support.errors import InputError
from ..support.phrases import listed

TEXT = np.dtype(object)

Row: TypeAlias = tuple[int, list[str]]
"""A row's number in its file, and its cells."""

LABEL_WORDS = frozenset({"class", "label", "labels", "target", "species", "category", "outcome"})


@dataclass(eq=False, kw_only=True)
class Grid:
    """A column holds numbers, or else `TEXT` without padding."""

    columns: list[np.ndarray]
    names: list[str]
    named: bool = True  # whether the names are the user's own
    lines: Sequence[int] = ()  # where each row stands in its file, if that has lines
    label: int | None = None  # the label column, if the format has one
    text: set[int] = field(default_factory=set)  # columns declared to hold categories
    decimal: str | None = None  # the decimal mark, if the format fixes it
    separator: str | None = None  # which hints at the decimal mark
    spelling: Callable[[int], np.ndarray] | None = None  # the text of a column read as numbers
    test: Callable[[InputSteps], "Grid"] | None = None  # reads the file's own test rows
    compact: bool = False  # whether the table keeps whole numbers in their own small type
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def texts(self, column: int) -> list[str]:
        cells = self.columns[column]
        if cells.dtype != TEXT and self.spelling is not None:
            cells = self.spelling(column)
        return cells.tolist() if cells.dtype == TEXT else [as_text(cell) for cell in cells]

    def is_empty(self, column: int) -> bool:
        cells = self.columns[column]
        return bool(cells.dtype == TEXT and not cells[0] and (cells == "").all())

    @cached_property
    def first_filled(self) -> int:
        """The first column, apart from a sheet's empty margin."""
        return next((c for c in range(len(self.columns)) if not self.is_empty(c)), 0)

    def place(self, row: int, column: int) -> str:
        """A cell's place, with the row counted as an editor or a spreadsheet shows it."""
        number = self.lines[row] if self.lines else row + 1
        return f"row {number}, {self.title(column)}"

    def title(self, column: int) -> str:
        name = self.names[column]
        return name if name == numbered(column) else f"column {name[:60]!r}"

    def flag(self, column: int) -> str:
        """How to name a column in an argument."""
        return self.names[column] if self.names[column].isidentifier() else str(column + 1)

    def by_name(self, name: str) -> int | None:
        """Case and padding count only where two names differ in nothing else."""
        if name in self.names:
            return self.names.index(name)
        wanted = plain(name)
        matches = [column for column, own in enumerate(self.names) if plain(own) == wanted]
        return matches[0] if len(matches) == 1 else None

    def find(self, name: str, flag: str | None = None) -> int | None:
        """By name, or else by number from 1. With a `flag` to blame, the column must exist."""
        column = self.by_name(name)
        if column is None and name.isdecimal() and 1 <= float(name) <= len(self.names):
            column = int(name) - 1
        if column is None and flag:
            raise InputError(f"{flag}: there is no column {name!r}; {self.suggestion(name)}")
        return column

    def find_all(self, names: Iterable[str], flag: str | None = None) -> set[int]:
        """Each of `names` may list several, between commas."""
        lists = (name.split(",") if self.by_name(name) is None else [name] for name in names)
        found = (self.find(part.strip(), flag) for parts in lists for part in parts)
        return {column for column in found if column is not None}

    def suggestion(self, name: str) -> str:
        if not self.named:
            return f"the columns have no names, only the numbers 1 to {len(self.names)}"
        close = difflib.get_close_matches(name, self.names, n=1, cutoff=0.8)
        return f"the nearest is {close[0]!r}" if close else f"there are {listed(self.names)}"


def text_column(cells: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(str.strip, cells), TEXT)


def numbered(column: int) -> str:
    """The name of a column that has none."""
    return f"column {column + 1}"


def unique_names(names: list[str], width: int, notes: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for column, name in enumerate((names + [""] * width)[:width]):
        name = own = " ".join(name.split()) or numbered(column)
        while own in unique:
            own = f"{own} ({numbered(column)})"
        if own != name:
            notes.append(f"two columns are named {name!r}, so the later one is {own!r}")
        unique[own] = None
    return list(unique)


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
