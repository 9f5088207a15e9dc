"""When the streams wait, and when resets come."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ginisvm.support.arrays import Ints
from ginisvm_rtl.datapath.core import Core

_LONG_STALL = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Traffic:
    """By default the input is steady, the output is always ready, and no reset comes."""

    input_gaps: Ints | None = None  # idle cycles before each word of each frame, in one row
    output_gaps: Ints | None = None  # (n, n_values): the edges that refuse each, once it is valid
    resets: tuple[tuple[int, int], ...] = ()  # each after so many answers, and then so many cycles

    @classmethod
    def random(
        cls,
        core: Core,
        lengths: Ints,
        rng: np.random.Generator,
        *,
        stalls: float = 0,
        resets: int = 0,
    ) -> Self:
        """For frames of `lengths`. `stalls` is the share of cycles in which each stream waits.

        Each stream also waits once for long. On the output, that fills the queue and then the
        sample buffer behind it. Resets come anywhere in the stream of samples, but every third
        follows another at once, while a sample is arriving. It wipes out any fault in that other.
        """
        count = len(lengths)
        answers = np.sort(rng.integers(max(count - 1, 1), size=resets)).tolist()
        spans = (core.cycles_per_sample, max(core.fixed.n_inputs - 1, 1))
        times = tuple(
            (answers[index - follows], int(rng.integers(spans[follows])) + 1)
            for index, follows in enumerate(index % 3 == 2 for index in range(resets))
        )
        if not stalls:
            return cls(resets=times)
        inputs = rng.geometric(1 - stalls, lengths.sum()) - 1
        outputs = rng.geometric(1 - stalls, (count, core.n_values)) - 1
        long, late = max(_LONG_STALL, cycles_to_fill(core)), count * 3 // 4
        inputs[lengths[:late].sum() + lengths[late] // 2] += long
        outputs[min(1, count - 1), 0] += long
        return cls(input_gaps=inputs, output_gaps=outputs, resets=times)

    @classmethod
    def of_noise(cls, core: Core, samples: int, kind: str, level: float, seed: int) -> Self:
        """Of whole frames. Only `stalls` and `resets` disturb them."""
        return cls.random(
            core,
            np.full(samples, core.fixed.n_inputs),
            np.random.default_rng(seed),
            stalls=level if kind == "stalls" else 0,
            resets=int(level) if kind == "resets" else 0,
        )

    def window(self, lengths: Ints, start: int, stop: int) -> Self:
        """What the frames from `start` to before `stop` meet."""
        inputs, outputs = self.input_gaps, self.output_gaps
        words = slice(lengths[:start].sum(), lengths[:stop].sum())
        return type(self)(
            input_gaps=None if inputs is None else inputs[words],
            output_gaps=None if outputs is None else outputs[start:stop],
            resets=tuple((n - start, cycles) for n, cycles in self.resets if start <= n < stop),
        )


def cycles_to_fill(core: Core) -> int:
    """A stall of the output that reaches back to the input."""
    return (core.samples_in_flight + 2) * core.cycles_per_sample
