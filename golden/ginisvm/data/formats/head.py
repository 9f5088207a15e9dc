"""Finding the table among the first rows: titles above it, its header, and units below that."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise, tee
from operator import itemgetter

from ...inputs import InputSteps
from ...support.errors import InputError
from ...support.phrases import counted
from ..grid import LABEL_WORDS, Grid, Row, plain, unique_names
from ..numbers import is_number, is_word, number
from ..options import ReadOptions
from .body import Body

_HEAD_ROWS, _HEAD_CELLS = 200, 1 << 16


def find_body(
    rows: Iterator[Row], options: ReadOptions, like: InputSteps | None, *, pointed: bool
) -> Body:
    """`pointed` says that a point in a number is its decimal mark."""
    rows, ahead = tee(rows)
    head, notes = _Head(ahead), []
    known = {plain(name) for name in (like and like.names) or ()}
    first = head.first_after_titles() if options.skip_rows is None else 0
    header = first if options.header else None
    if options.header is None:
        last = len(head.rows) if options.skip_rows is None else 1
        header = head.find_header(range(first, last), known, like)
    if above := first if header is None else header:
        title = " ".join(" ".join(head.rows[0][1]).split())[:40]
        notes.append(f"skipped {counted(above, 'row')} above the table, from {title!r}")
    names, first = ([], first) if header is None else (head.names(header), header + 1)
    if options.header is None:
        if header is None:
            notes.append("no header was found, so the columns are numbered from 1")
        elif head.holds_units(first):
            notes.append(f"skipped row {head.rows[first][0]}, which looks like units or more names")
            first += 1
        elif not head.numeric and (known | LABEL_WORDS).isdisjoint(map(plain, names)):
            taken = f"row {head.rows[header][0]} is taken as the header"
            notes.append(f"{taken}; if it holds data, give `header=False`")
    if not (body := head.rows[first:]):
        raise InputError("there are no rows of data")
    # Where data begin with #, as colours do, only a space after it marks a comment.
    hashed = any(len(cells) == head.width and cells[0].startswith("#") for _, cells in body)
    names = unique_names(names, head.width, notes)
    return Body(
        grid=Grid(columns=[], names=names, named=header is not None, notes=notes),
        rows=islice(rows, first, None),
        # The last column is usually the label, whose spelling counts.
        numeric=head.numeric - {head.width - 1} if pointed else (),
        shortest=head.used,
        first_line=body[0][0],
        header=() if header is None else head.rows[header][1],
        comments=("# " if hashed else "#", "```"),
    )


class _Head:
    """The first rows, which show what a row of data looks like."""

    def __init__(self, rest: Iterator[Row]) -> None:
        rows, n_cells = [], 0
        for line, cells in rest:
            rows.append((line, [cell.strip() for cell in cells]))
            n_cells += len(cells)
            if len(rows) >= _HEAD_ROWS or (len(rows) >= 20 and n_cells > _HEAD_CELLS):
                break
        if not rows:
            raise InputError("there are no rows of data")
        self.rows = rows
        later = [cells for _, cells in rows[len(rows) // 2 :]]
        counts = Counter(len(cells) for _, cells in rows if len(cells) > 1 or len(later[0]) == 1)
        counts.update(map(len, later))
        self.width = counts.most_common(1)[0][0]
        body = [cells for cells in later if len(cells) == self.width]
        self.used = max(map(_used_length, body), default=self.width)
        self.filled = max((sum(map(bool, cells)) for cells in body), default=0)
        self.numeric = {
            column
            for column, cells in enumerate(zip(*body[:50], strict=True))
            if (count := sum(map(is_number, cells)))
            and (2 * count >= len(cells) or count >= sum(map(is_word, cells)))
        }

    def first_after_titles(self) -> int:
        return next((i for i in range(len(self.rows)) if not self._is_title(i)), 0)

    def find_header(self, indices: range, known: set[str], like: InputSteps | None) -> int | None:
        """`known` are the names of the model's columns."""
        texts = {plain(text) for own in (like and like.categories) or () for text in own or ()}
        headings = []
        for index in indices:
            cells = self.rows[index][1]
            if known and known <= set(map(plain, cells)):
                return index
            if not self.numeric and 2 * sum(plain(cell) in texts for cell in cells) >= len(cells):
                break  # the model's categories are data
            if self._is_heading(index):
                headings.append(index)
                if not self.numeric:
                    break
            elif self._is_data(index) or index > indices.start + 30:
                break
        # Names of groups above the header, and units below it, repeat or leave gaps.
        return max(headings, key=lambda index: len(set(self.rows[index][1]) - {""}), default=None)

    def names(self, header: int) -> list[str]:
        line, cells = self.rows[header]
        if cells[0] == "#" and len(cells) == self.width + 1:  # np.savetxt writes a comment
            return cells[1:]
        firsts = [row[0] for _, row in self.rows[header + 1 :]]
        if len(cells) == self.used - 1 and len({f for f in firsts if "." not in f}) == len(firsts):
            return ["", *cells]  # R gives its column of row names no name
        if len(cells) < self.used or _used_length(cells) > self.width:
            raise InputError(
                f"row {line} names {counted(len(cells), 'column')}, and the rows below it have "
                f"{self.width}; correct it, or see `separator` and `skip_rows`"
            )
        return [cells[0].removeprefix("# "), *cells[1:]]

    def holds_units(self, index: int) -> bool:
        if index >= len(self.rows) - 1:
            return False
        cells = self.rows[index][1]
        words = sum(is_word(cell) for column, cell in enumerate(cells) if column in self.numeric)
        return words > 1 and not any(map(is_number, cells)) and not self._recurs(index)

    def _is_data(self, index: int) -> bool:
        """Unlike "Rows, 150" among the details of an export."""
        cells = self.rows[index][1]
        return sum(map(bool, cells)) >= self.filled or is_number(cells[0]) or self._recurs(index)

    def _is_title(self, index: int) -> bool:
        """Too short for the table, and not a row of data with cells missing."""
        cells = self.rows[index][1]
        short = len(cells) < self.used - (self.used > 2) or _used_length(cells) > self.width + 1
        alone = sum(map(bool, cells)) == 1 < self.filled - 1 and not any(map(is_number, cells))
        return (short or alone) and not is_number(cells[0]) and not self._recurs(index)

    def _is_heading(self, index: int) -> bool:
        line, cells = self.rows[index]
        if len(cells) < self.used - 1 or 2 * sum(map(bool, cells)) <= self.filled:
            return False
        measured = [cell for column, cell in enumerate(cells) if column in self.numeric]
        if sum(map(is_word, measured)) > sum(map(is_number, measured)):
            return True
        if self._recurs(index):
            return False
        if not self.numeric or LABEL_WORDS & set(map(plain, cells)):
            return True
        # Names may be numbers: pandas' 0, 1, 2, or years, or wavelengths.
        values = [value for value in map(number, measured) if value is not None]
        steps = {round(b - a, 9) for a, b in pairwise(values)}
        if len(values) < 3 or len(steps) > 1 or min(steps) <= 0 or len(self.rows) < index + 3:
            return False
        if values == list(range(len(values))) and len(values) > 4:
            return True
        if values[0] == 0 or len(values) > 4 or any(map(is_word, cells)):
            raise InputError(
                f"row {line} counts upwards, so it may name the columns or hold data; "
                "give `header=True` or `header=False`"
            )
        return False

    def _recurs(self, index: int) -> bool:
        """Whether a word of this row stands in its column again, as a name would not."""
        cells = self.rows[index][1]
        others = [other for _, other in self.rows if len(other) == self.width and other != cells]
        words = ((column, cell) for column, cell in enumerate(cells[: self.width]) if is_word(cell))
        return any(cell in map(itemgetter(column), others) for column, cell in words)


def _used_length(cells: list[str]) -> int:
    """The length without the empty cells at the end."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)
