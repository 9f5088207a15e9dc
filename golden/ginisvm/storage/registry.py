"""The dataclasses that a model file may hold, by the tag that names each in the file."""

from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

STORED: dict[str, type] = {}


def stored(tag: str) -> Callable[[_Class], _Class]:
    """Let a frozen dataclass be saved. Its tag and field names become part of the file format."""

    def register(cls: _Class) -> _Class:
        STORED[tag] = cls
        return cls

    return register
