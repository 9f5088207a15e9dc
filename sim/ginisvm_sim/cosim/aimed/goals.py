"""What makes a sample worth sending, and choosing few samples that meet many goals.

Goals come from the stages that a machine traces and the corners that its parts declare, so a new
kernel or decoder is aimed at with no change here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ginisvm.fixed.corners import Corners, around, bit_lengths, only
from ginisvm.fixed.integers import word_range
from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.arrays import Ints, Marks
from ginisvm_rtl.datapath.blocks.input_norm import MAX_TABULATED_BITS

Goals: TypeAlias = dict[str, Marks]
"""For each kind of goal, which of its bins each sample meets: shape (n, bins)."""

Stages: TypeAlias = Mapping[str, Ints]

_MOST_LANES = 16  # columns that are told apart. Beyond, several share their goals.
_MOST_BINS = 4096  # the same, for the words of a long table
_REPEAT_WORTH = 0.001  # of a goal that is met again: many of those must not outweigh a new one


def argument_goals(fixed: FixedMachine, arguments: Ints, slots: int = 1) -> Goals:
    """The kernel's corners. The hardware has a kernel function in each of `slots`."""
    corners = fixed.kernel.corners(arguments, fixed.rounding)
    goals = {f"kernel: {name}": _marks(bins) for name, bins in corners.items()}
    if slots > 1:
        for name, bins in corners.items():
            goals[f"kernel: {name}, by slot"] = _by_lane(only(bins >= 0, bins % 32), slots)
    return goals


def kernel_goals(fixed: FixedMachine, stages: Stages, slots: int) -> Goals:
    """Of the stages that have a value for each vector."""
    names = list(stages)[1 : list(stages).index("scores")]
    goals = argument_goals(fixed, stages[names[names.index("kernels") - 1]], slots)
    for name in names:
        goals |= word_goals(name, stages[name], slots)
    goals["each vector's weights"] = stages["kernels"] != 0
    if len(narrow := narrow_features(fixed)):
        features = stages[["inputs", *names][len(fixed.input_stages)]]
        goals["each feature word"] = _marks(features - narrow[0])
    return goals | word_goals("inputs", stages["inputs"], 1)


def narrow_features(fixed: FixedMachine) -> Ints:
    """Every word that the kernel can be given, if they are so few that a table may hold them."""
    low, high = word_range(bits := fixed.input_format.bits)
    return np.arange(low, high + 1) if bits <= MAX_TABULATED_BITS else np.arange(0)


def decoder_goals(fixed: FixedMachine, stages: Stages) -> Goals:
    """Of the scores, and all that follows them."""
    corners = fixed.decoder.corners(dict(stages), fixed.rounding)
    goals = {f"decoder: {name}": _marks(bins) for name, bins in corners.items()}
    for name in list(stages)[list(stages).index("scores") :]:
        values = stages[name].astype(np.int64)
        if values.ndim == 1:  # a decision
            goals[name] = _marks(values[:, None] - values.min(initial=0))
            continue
        goals |= word_goals(name, values, values.shape[1] if name == "scores" else 1)
        goals |= {f"{name}: {kind}": _marks(bins) for kind, bins in _orders(values).items()}
    return goals


def word_goals(name: str, values: Ints, lanes: int) -> Goals:
    """Each length with each sign, and in each lane, each bit unlike the sign and like it."""
    negative = values < 0
    sizes = 2 * bit_lengths(values) + negative
    magnitudes = np.where(negative, ~values, values)
    lanes, positions = min(lanes, _MOST_LANES), np.arange(sizes.max() // 2 + 1)
    bits = np.zeros((len(values), len(positions), 2, lanes), dtype=bool)
    for lane in range(min(lanes, values.shape[1])):
        for sign, chosen in enumerate((~negative, negative)):
            own = (magnitudes[:, lane::lanes] << 1 | 1) * chosen[:, lane::lanes]
            bits[:, :, sign, lane] = np.bitwise_or.reduce(own, axis=1)[:, None] >> positions & 1
    return {f"{name}: size": _marks(sizes), f"{name}: bit": bits.reshape(len(values), -1)}


def register_goals(
    fixed: FixedMachine, respond: Callable[[FixedMachine], Stages], names: Iterable[str]
) -> Goals:
    """Each bit of each named register, set and clear, and a step either way, decides an answer."""
    goals, stages = {}, respond(fixed)
    for name in names:
        register = fixed.registers[name]
        word, bits = register.word, range(register.bits)
        others = {0: word - 1, 1: word + 1}
        others |= {2 + 2 * bit + (word >> bit & 1): word ^ 1 << bit for bit in bits}
        met = np.zeros((len(stages["scores"]), 2 + 2 * register.bits), dtype=bool)
        for number, other in others.items():
            # A bit that no allowed word may lose is held to the nearest word that is allowed.
            allowed = min(max(other, register.least), register.most)
            met[:, number] = differ(stages, respond(fixed.with_words(**{name: allowed})))
        goals[f"{name}: step"], goals[f"{name}: bit"] = met[:, :2], met[:, 2:]
    return goals


def differ(one: Stages, other: Stages) -> Marks:
    """The samples that differ in any stage of `other`."""
    each = [(one[name] != other[name]).reshape(len(one[name]), -1).any(axis=1) for name in other]
    return np.any(each, axis=0)


def stacked(batches: Sequence[Goals]) -> Goals:
    """The goals of one batch of samples after another's."""
    starts = np.cumsum([0, *map(_count, batches)])
    goals = {}
    for name in dict.fromkeys(name for batch in batches for name in batch):
        width = max(batch[name].shape[1] for batch in batches if name in batch)
        goals[name] = met = np.zeros((starts[-1], width), dtype=bool)
        for start, batch in zip(starts, batches, strict=False):
            if (own := batch.get(name)) is not None:
                met[start : start + len(own), : own.shape[1]] = own
    return goals


def taken(goals: Goals, samples: Ints) -> Goals:
    return {name: met[samples] for name, met in goals.items()}


def elite(goals: Goals) -> Ints:
    """For each goal, the sample that meets it and the most other rare ones. A search's parents."""
    met = np.hstack(list(goals.values()))
    met = met[:, met.any(axis=0)]
    ranked = np.argsort(-(met @ (1 / met.sum(axis=0, dtype=np.float32))), kind="stable")
    return np.unique(ranked[met[ranked].argmax(axis=0)])


def cover(goals: Goals, count: int, *, depth: int = 1, sent: Sequence[Goals] = ()) -> Ints:
    """Greedy set cover: at most `count` samples, until each goal has been met `depth` times.

    A kind of goal with many bins counts for less in each, so that it cannot use up all the samples.
    What the batches in `sent` have met counts as met once.
    """
    size = _count(goals)
    columns = list(_columns(stacked([goals, *sent]), size))
    met, worth, times = (np.hstack(parts) for parts in zip(*columns, strict=True))
    matrix, chosen = met.astype(np.float32), list[int]()
    while len(chosen) < min(count, size):
        gains = matrix @ (worth * _REPEAT_WORTH**times * (times < depth)).astype(np.float32)
        gains[chosen] = 0
        if not gains.any():
            break
        chosen.append(int(gains.argmax()))
        times += met[chosen[-1]]
    return np.array(chosen, dtype=np.int64)


def _columns(goals: Goals, size: int) -> Iterator[tuple[Marks, np.ndarray, Ints]]:
    """The bins that the first `size` samples meet, their worth, and whether a later one does."""
    for met in goals.values():
        met = met[:, met[:size].any(axis=0)]
        bins = met.shape[1]
        yield met[:size], np.full(bins, max(bins, 1) ** -0.5), met[size:].any(axis=0).astype(int)


def _orders(values: Ints) -> Corners:
    """Ties, near ties and orders among a sample's columns."""
    corners = {"around zero": around(values, 0)}
    width = values.shape[1]
    if width == 1:
        return corners
    first, second = np.argsort(-values, axis=1, kind="stable").T[:2, :, None]
    best, next_best = (np.take_along_axis(values, place, axis=1) for place in (first, second))
    # A running maximum holds its candidates in other registers when they are neighbours.
    places = 2 * (first < second) + (abs(first - second) == 1)
    left, right, pairs = values[:, :-1], values[:, 1:], np.arange(width - 1) % _MOST_LANES
    limit = (left == best) | (left == values.min(axis=1, keepdims=True))
    return corners | {
        "greatest": first,
        "lead": 4 * np.minimum(best - next_best, 3) + places,
        "first bit of the lead": 4 * bit_lengths(best ^ next_best) + places,
        "signs of the two greatest": 4 * (1 * (best < 0) + (next_best < 0)) + places,
        "tie for the greatest": only(best == next_best, second),
        "count of the greatest": np.minimum((values == best).sum(axis=1, keepdims=True), 4),
        "order": only((left != right) | ~limit, 3 * pairs + np.sign(left - right) + 1),
    }


def _marks(bins: Ints) -> Marks:
    if bins.max() >= _MOST_BINS:
        bins = only(bins >= 0, bins % _MOST_BINS)
    met = np.zeros((len(bins), max(bins.max(), 0) + 2), dtype=bool)
    met[np.arange(len(bins))[:, None], bins] = True  # −1 falls in the spare last column
    return met[:, :-1]


def _by_lane(bins: Ints, lanes: int) -> Marks:
    lanes = min(lanes, _MOST_LANES)
    return _marks(only(bins >= 0, bins * lanes + np.arange(bins.shape[1]) % lanes))


def _count(goals: Goals) -> int:
    return len(next(iter(goals.values())))
