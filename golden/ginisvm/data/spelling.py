"""Two files seldom spell a name, a label or a category in just the same way."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from ..support.encoding import as_text
from .grid import Grid, plain
from .numbers import number


def match_texts(texts: Iterable[str], known: Iterable[Any]) -> dict[str, int]:
    """The index in `known` of each text that names one, as 2.0 names 2 and TRUE True."""
    return match_spellings(texts, [as_text(each) for each in known], (value_of, _loose))


def match_spellings(
    texts: Iterable[str], known: Sequence[str], keys: Iterable[Callable[[str], Hashable | None]]
) -> dict[str, int]:
    """By exact spelling, or else by the first of `keys` under which just one of `known` fits."""
    found: dict[str, int] = {}
    unmatched = list(dict.fromkeys(texts))
    for key in (str, *keys):
        own = [key(text) for text in known]
        counts = Counter(own)
        indices = {k: index for index, k in enumerate(own) if k is not None and counts[k] == 1}
        found |= {text: indices[k] for text in unmatched if (k := key(text)) in indices}
        unmatched = [text for text in unmatched if text not in found]
    return found


def note_near_twins(grid: Grid, column: int, spellings: list[str]) -> None:
    """Texts that differ only in case, width, spacing or a full stop are usually a slip."""
    seen: dict[str, str] = {}
    for text in spellings:
        twin = seen.setdefault(_loose(unicodedata.normalize("NFKC", text)) or text, text)
        if twin != text:
            grid.notes.append(
                f"{grid.title(column)} holds {twin!r} and {text!r}, which are kept apart"
            )


def value_of(text: str) -> Decimal | float | None:
    """Exact for whole numbers, which may be codes of more digits than a float holds."""
    if text.isdecimal():
        return Decimal(text)
    value = number(text, "," if "," in text else ".")
    return value if value is not None and math.isfinite(value) else None


def _loose(text: str) -> str | None:
    """Single letters, such as b and B, are often codes for different things."""
    return plain(text).rstrip(".") if len(text) > 1 else None
