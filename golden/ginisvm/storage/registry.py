"""The dataclasses that a model file may hold, by the tag that names each in the file."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

STORED: dict[str, type] = {}


def stored(tag: str) -> Callable[[_Class], _Class]:
    """Let a frozen dataclass be saved. Its tag and field names become part of the file format."""

    def register(cls: _Class) -> _Class:
        STORED[tag] = cls
        return cls

    return register


def stored_class(tag: str) -> type | None:
    """The class of a tag, importing the module of this package that declares it, and no other."""
    if tag not in STORED:
        package = Path(__file__).parents[1]
        declaration = f'@stored("{tag}")'
        for source in sorted(package.rglob("*.py")):
            if declaration in source.read_text(encoding="utf-8"):
                parts = source.relative_to(package.parent).with_suffix("").parts
                importlib.import_module(".".join(parts).removesuffix(".__init__"))
    return STORED.get(tag)
