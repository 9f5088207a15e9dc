"""Aimed traffic: the lengths of the frames, when the streams wait, and when resets come."""

import numpy as np

from ginisvm.support.arrays import Ints
from ginisvm_rtl.datapath.core import Core

from ..traffic import Traffic, cycles_to_fill
from .search import Rng

_SLOW_PERIOD = 100  # cycles a sample, from which a reset costs two samples of the budget


def rough_traffic(core: Core, count: int, rng: Rng) -> tuple[Ints, Traffic]:
    """At least `count` frames: short, long and very long ones among good ones, under stalls.

    Whole frames follow, with only a pause between each two.
    """
    whole = core.fixed.n_inputs
    wrap = 1 << whole.bit_length()  # a count of the words would come round again
    wrong = [whole + wrap, 1, whole + 1, whole - 1, whole + 2 * wrap, whole + 2, 2 * whole + 1]
    bad = [length for length in wrong if length not in (0, whole)]
    count = max(count, 2 * len(bad) + 1, 2 * core.samples_in_flight + 6)
    lengths = np.where(rng.random(count) < 0.3, rng.choice(bad, count), whole)
    lengths[: 2 * len(bad) + 1] = whole
    lengths[1 : 2 * len(bad) : 2] = bad

    shares = rng.choice([0, 0.3, 0.8], (2, count))
    inputs = rng.geometric(1 - np.repeat(shares[0], lengths)) - 1
    outputs = rng.geometric(1 - shares[1, :, None], (count, core.n_values)) - 1
    # The queue fills behind a first and a last transfer, and the core empties inside a frame.
    outputs[0, 0] = outputs[count // 2, -1] = cycles_to_fill(core)
    inputs[lengths[:-1].sum() + lengths[-1] // 2] = core.latency + core.cycles_per_sample

    pauses = np.zeros((len(spacings := _spacings(core, 2 * count, rng)), whole), np.int64)
    pauses[:, 0] = np.maximum(spacings - whole, 0)
    return np.append(lengths, np.full(len(pauses), whole)), Traffic(
        input_gaps=np.append(inputs, pauses),
        output_gaps=np.pad(outputs, ((0, len(pauses)), (0, 0))),
    )


def _spacings(core: Core, most: int, rng: Rng) -> Ints:
    """Cycles between samples, by which one starts in each cycle of the one before, up to its end.

    A steady input keeps the starts in step, so a queue might never be read and written at once.
    If its count slips when it is, that shows only once it seems full. So where samples are quick,
    uneven spacings follow, about a queue's depth of each, and then a burst.
    """
    period, in_flight = core.cycles_per_sample, core.latency - core.fixed.n_inputs
    sweep = np.arange(in_flight + 1, min(period, in_flight - 2), -1)
    spacings = np.append(2 * core.latency, sweep[: most if period < _SLOW_PERIOD else 3])
    if (uneven := core.samples_in_flight * period) > 2 * most:
        return spacings
    burst = np.zeros(2 * core.samples_in_flight, np.int64)
    return np.hstack([spacings, period + rng.integers(period, size=uneven), burst])


def phased_resets(core: Core, count: int, rng: Rng, *, last_after: int) -> tuple[Ints, Traffic]:
    """A reset inside a long frame, one with the queue full, and one in each cycle of a sample.

    `count` resets allow only so many cycles, or several rounds. A fault in one reset would be wiped
    out by the next, so an answer comes between any two. If there is room, two do: a word that was
    left in a queue may be the very one that the first needs. One more reset comes `last_after`
    answers later, unless that is 0.
    """
    whole, period = core.fixed.n_inputs, core.cycles_per_sample
    most = count if period < _SLOW_PERIOD else count // 2
    answers = 2 if 2 * period <= most else 1
    # While the lanes work, one cycle is much like another. While a sample drains, none is.
    draining = min(core.latency - whole - core.schedule.busy_cycles, period)
    late = period - np.linspace(0, draining - 1, min(draining, most)).round().astype(int)
    early = rng.permutation(period - draining)[: max(most - len(late), 2)] + 1
    resets = [(0, min(2 * whole + 2, core.latency - 1)), (2, cycles_to_fill(core))]
    # The latest goes last: it lets one more answer out, for which a next reset would not wait.
    phases = [*early.tolist(), *late[::-1].tolist()]
    phases *= max(most // len(phases), 1)
    resets += [(2 + answers * number, phase) for number, phase in enumerate(phases, 1)]
    resets += [(resets[-1][0] + last_after, 1)] if last_after else []

    lengths = np.full(resets[-1][0] + core.samples_in_flight + 3, whole)
    lengths[1] = 2 * whole + 4
    outputs = np.zeros((len(lengths), core.n_values), np.int64)
    outputs[2, -1] = cycles_to_fill(core) + core.latency
    return lengths, Traffic(output_gaps=outputs, resets=tuple(resets))
