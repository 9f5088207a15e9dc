"""The axes of a sweep, and their values as flags, TOML or Python give them."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

from ginisvm.analysis.points import CLEAN, NOISE_LADDERS
from ginisvm.fixed.input_stages.projection import MAX_WEIGHT_BITS
from ginisvm.fixed.integers import ROUNDINGS
from ginisvm.fixed.limits import MAX_FEATURES
from ginisvm.fixed.noise import Noise
from ginisvm.learners import FORWARD_LEARNER, LEARNERS
from ginisvm.quantization import METHODS
from ginisvm.quantization.widths import WIDTH_LIMITS
from ginisvm.support.checks import check_choice, check_range
from ginisvm.support.errors import InputError

WIDTH_AXES = ("bits", "each_bits", *WIDTH_LIMITS)

_LIMITS = WIDTH_LIMITS | {"projection_bits": (1, MAX_WEIGHT_BITS)}
_WHOLE_RANGE = re.compile(r"(\d{1,3})\s*(?:-|\.\.)\s*(\d{1,3})")


class Condition(NamedTuple):
    noise: Noise | None
    named: bool  # the user chose the level, and must hear of it if it does nothing


def read_axis(name: str, given: Any) -> tuple[Any, ...]:
    """The checked values, without repeats. `given` is one value, a list, or a text like "1,2,4"."""
    values = tuple(dict.fromkeys(_READERS[name](name, list(_items(name, given)))))
    if not values:
        raise InputError(f"the axis {name} has no values")
    return values


def _items(name: str, given: Any) -> Iterable[Any]:
    if isinstance(given, str):
        yield from filter(None, map(str.strip, given.split(",")))
    elif isinstance(given, Real) and not isinstance(given, bool):
        yield given
    elif isinstance(given, Iterable) and not isinstance(given, dict):
        for item in given:
            yield from _items(name, item)
    else:
        raise InputError(f"{name} takes a value or a list of values, not {given!r}")


def _widths(name: str, items: list[Any]) -> Iterable[int]:
    for item in items:
        ends = [item]
        if isinstance(item, str) and (span := _WHOLE_RANGE.fullmatch(item)):
            ends = sorted(map(int, span.groups()))
        elif isinstance(item, str) and item.isdecimal() and len(item) < 10:
            ends = [int(item)]
        for bits in ends:
            check_range(name, bits, *_LIMITS.get(name, (1, 16)))
        yield from range(ends[0], ends[-1] + 1)


def _number(name: str, item: Any) -> float:
    try:
        return float(item)
    except (ValueError, OverflowError):
        raise InputError(f"{name} takes numbers, not {item!r}") from None


def _positive(name: str, items: list[Any]) -> Iterable[float]:
    for value in map(partial(_number, name), items):
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be positive and finite, not {value:g}")
        yield value


def _choices(choices: Collection[str], name: str, items: list[Any]) -> list[str]:
    for item in items:
        check_choice(name, item, choices)
    return items


def _learners(name: str, items: list[Any]) -> list[str]:
    if FORWARD_LEARNER in items:
        raise InputError(
            f"a sweep scores rows singly, and so cannot judge {FORWARD_LEARNER}: use `ginisvm run`"
        )
    return _choices(LEARNERS, "the learner", items)


def _budgets(name: str, items: list[Any]) -> Iterable[int]:
    """A point has 0 for "all" vectors, and for "none" as a projection."""
    nothing, most = ("none", MAX_FEATURES) if name == "project" else ("all", 1 << 20)
    for item in items:
        count = int(item) if isinstance(item, str) and item.isdecimal() and len(item) < 10 else item
        if count != nothing:
            check_range(name, count, 1, most)
        yield 0 if count == nothing else int(count)


def _conditions(name: str, items: list[Any]) -> Iterable[Condition]:
    """A bare number is one more level of the kind before it, as in "mismatch=1,2,4"."""
    kind = None
    for item in map(str, items):
        head, equals, level = (part.strip() for part in item.partition("="))
        if equals or (kind and not item[0].isalpha()):
            kind, level = (head, level) if equals else (kind, item)
            yield Condition(Noise(str(kind), _number(f"a level of {kind}", level)), named=True)
            continue
        kind = None
        if item == CLEAN:
            yield Condition(None, named=False)
        elif item == "all" or item in NOISE_LADDERS:
            for each in NOISE_LADDERS if item == "all" else [item]:
                yield from (Condition(Noise(each, x), named=False) for x in NOISE_LADDERS[each])
        else:
            raise InputError(
                f"{name} is all, none, or one of {', '.join(NOISE_LADDERS)} with or without "
                f"levels, as in mismatch=1,2; not {item!r}"
            )


_READERS: dict[str, Callable[[str, list[Any]], Iterable[Any]]] = {
    **dict.fromkeys(WIDTH_AXES, _widths),
    "rounding": partial(_choices, ROUNDINGS),
    "method": partial(_choices, METHODS),
    "max_vectors": _budgets,
    "project": _budgets,
    "projection_bits": _widths,
    "noise": _conditions,
    "decode_margin": _positive,
    "C": _positive,
    "learner": _learners,
}
AXES = tuple(_READERS)
