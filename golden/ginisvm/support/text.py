"""From the bytes of a user's file to lines of text."""

import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from .errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(content: bytes) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    # No sample is judged as prose, by which a table with one € would be Windows-1252.
    best = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if best is None:
        raise InputError("this is not UTF-8, UTF-16, UTF-32 or Windows-1252 text")
    return str(best), best.encoding


def with_newlines(text: str) -> str:
    """Every line ends in \\n, the last one too. Python on Windows may have written \\r\\r\\n."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def lines_in(text: str) -> Iterator[str]:
    """Of a text `with_newlines`. One at a time, since often only the first few are wanted."""
    return (line[1] for line in re.finditer("(.*)\n", text))
