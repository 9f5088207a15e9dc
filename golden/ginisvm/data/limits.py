"""How large a table may be. Each limit is checked before the memory is taken."""

from ..support.errors import InputError

MAX_BYTES = 1 << 29
MAX_ROWS = 2_000_000
SPARE_LINES = 1_000  # beyond the rows of a text file, for headers and comments
MAX_FEATURES = 10_000
MAX_CELLS = 64_000_000  # MNIST has 55 million
MAX_CLASSES = 1_000
MAX_CATEGORIES = 256  # of one text column


def most_unpacked(size: int) -> int:
    """The bytes that a compressed or sparse file of `size` bytes may grow to."""
    return min(MAX_BYTES, (1 << 25) + 200 * size)


def check_shape(rows: int, features: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (features, MAX_FEATURES, "features"),
        (rows * features, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"too many {what}: {count:,}, and the limit is {limit:,}")
