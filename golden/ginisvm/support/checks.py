"""Checks of single settings. Each raises `InputError` with the setting's name and its value."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from .errors import InputError
from .phrases import listed


def check_range(name: str, value: Any, low: int, high: int) -> None:
    if not (_is_number(value, Integral) and low <= value <= high):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def check_positive(name: str, value: Any) -> None:
    if not (_is_number(value, Real) and 0 < value < math.inf):
        raise InputError(f"{name} must be a positive, finite number, not {value}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def index_of_class(said: str, name: Any, classes: list[Any]) -> int:
    """A flag gives every class as text. `said` begins the error, as in "`positive` is"."""
    for known in (classes, [str(each) for each in classes]):
        if name in known:
            return known.index(name)
    raise InputError(f"{said} {name!r}, but the classes are {listed(classes)}")


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
