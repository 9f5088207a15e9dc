"""The lines and numbers of LIBSVM's text files. Every refusal names its line."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..data.limits import MAX_FEATURES
from ..support.errors import InputError
from ..support.text import decode, lines_in, with_newlines

_WHOLE = re.compile(r"[-+]?[0-9]{1,10}")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Line(NamedTuple):
    number: int
    text: str

    def refusal(self, reason: str) -> InputError:
        return InputError(f"line {self.number}: {reason}")

    def whole(self, word: str, what: str, low: int, high: int) -> int:
        if not (_WHOLE.fullmatch(word) and low <= int(word) <= high):
            raise self.refusal(f"{what} is a whole number from {low} to {high}, not {word[:40]!r}")
        return int(word)

    def next_index(self, word: str, low: int) -> int:
        return self.whole(word, "the next feature's index", low, MAX_FEATURES)

    def numbers(self, words: list[str], count: int, what: str) -> list[float]:
        if len(words) != count:
            raise self.refusal(f"expected {count} for {what}, but found {len(words)} numbers")
        return [self.decimal(word) for word in words]

    def decimal(self, word: str) -> float:
        if not (_DECIMAL.fullmatch(word) and math.isfinite(value := float(word))):
            raise self.refusal(f"{word[:40]!r} is not a finite number")
        return value


def lines_of(content: bytes) -> Iterator[Line]:
    """Those that are not blank."""
    texts = lines_in(with_newlines(decode(content)[0]))
    return (Line(number, text.strip()) for number, text in enumerate(texts, 1) if text.strip())
