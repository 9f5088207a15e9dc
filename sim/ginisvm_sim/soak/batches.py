# amaranth: UnusedElaboratable=no
"""What a soak sends: batches of fresh samples, each under its own noise, stalls and resets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.inputs import InputSteps
from ginisvm.support.arrays import Ints
from ginisvm.support.errors import InputError
from ginisvm_rtl.datapath.core import Core

from ..cosim.case import NO_ROW, Case, Rewrite
from ..cosim.plan import Planner, parse_disturbance
from ..cosim.traffic import Traffic
from .checker import samples_that_fit

_NUMBERS_A_BATCH = 1 << 18
_NUMBERS_UNBROKEN = 1 << 24  # what bounds the memory
_MOST_SAMPLES_A_BATCH = 4000
_TRAFFIC = ("stalls", "resets")
_STALL_SHARES = (0.02, 0.2, 0.6)
_PAUSE_SHARES = (0, 0.05, 0.4)
_SAMPLES_A_RESET = 40
_SAMPLES_A_REWRITE = 32
_BAD_FRAME_SHARE = 0.01
_LEVEL_DECADES = 4


class Batches:
    """The cases of a soak. Each is a function of `seed` and its number, and is made when asked for.

    `codes` are the user's rows as input words. `noise` lists `kind=level` texts; with None, every
    kind takes its turn, at levels drawn from the usual one upward.
    """

    def __init__(
        self,
        product: Core,
        codes: Ints,
        samples: int,
        *,
        noise: Sequence[str] | None,
        guard_bits: int,
        seed: int,
    ) -> None:
        self._core = Core(_twin(product.fixed), folding=product.folding)
        self._codes, self._samples, self._guard_bits, self._seed = codes, samples, guard_bits, seed
        self._draws_levels = noise is None
        self._runs = [("clean", 0.0), *(self._every_kind() if noise is None else self._of(noise))]

    def __iter__(self) -> Iterator[Case]:
        """The first is long, with no reset, for faults that take time to show."""
        unbroken = min(-(-self._samples // 4), samples_that_fit(self._core, _NUMBERS_UNBROKEN))
        yield self._case("clean", 0, unbroken, self._rng(0))
        left = self._samples - unbroken
        size = min(
            samples_that_fit(self._core, _NUMBERS_A_BATCH),
            _MOST_SAMPLES_A_BATCH,
            max(left // (4 * len(self._runs)), 1),
        )
        for number, start, (kind, level) in zip(count(1), range(0, left, size), cycle(self._runs)):
            rng = self._rng(number)
            case = self._case(kind, level, min(size, left - start), rng)
            # A round in four is left alone, so that its timing is checked too.
            calm = (number - 1) // len(self._runs) % 4 == 3
            yield case if calm or kind in _TRAFFIC else _disturbed(case, rng)

    def _rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, number])

    def _planner(self, size: int, rng: np.random.Generator) -> Planner:
        fixed = self._core.fixed
        X = fixed.word_format.values(_fresh_codes(self._codes, fixed.input_words.limits, size, rng))
        ends = rng.random(size) < 10 ** rng.uniform(-2.5, -0.3)
        return Planner(self._core, X, int(rng.integers(2**32)), self._guard_bits, ends)

    def _every_kind(self) -> list[tuple[str, float]]:
        usual = self._planner(100, self._rng(0)).usual(np.arange(100))
        levels = {case.kind: case.level for case in usual if case.kind not in _TRAFFIC}
        return list((levels | ({"registers": 1} if self._core.fixed.registers else {})).items())

    def _of(self, noise: Sequence[str]) -> list[tuple[str, float]]:
        """Noise that has no effect is refused."""
        self._planner(1000, self._rng(0)).asked(noise, np.arange(1000))
        return [parse_disturbance(text) for text in dict.fromkeys(noise)]

    def _case(self, kind: str, level: float, size: int, rng: np.random.Generator) -> Case:
        planner, rows = self._planner(size, rng), np.arange(size)
        if kind == "clean":
            case = planner.clean(rows)
        elif kind == "registers":
            case = _with_rewrites(replace(planner.clean(rows), kind=kind, level=level), rng)
        else:
            decades = _LEVEL_DECADES * rng.random() ** 2 if self._draws_levels else 0
            case = _under(planner, rows, kind, [level * 10**d for d in np.arange(decades, -1, -1)])
        return replace(case, rows=np.full(size, NO_ROW))


def _twin(fixed: FixedMachine) -> FixedMachine:
    """Noise is applied to rows. To this machine, a row is simply what its words stand for."""
    raw = fixed.scaling and replace(fixed.scaling, decimals=0 * fixed.scaling.decimals)
    return replace(fixed, inputs=InputSteps.identity(fixed.n_inputs), scaling=raw)


def _under(planner: Planner, rows: Ints, kind: str, levels: Sequence[float]) -> Case:
    """At the first of `levels` that is in range and changes a word, or else clean."""
    for level in levels:
        try:
            return planner.asked([f"{kind}={level:.6g}"], rows)[0]
        except InputError:
            continue
    return planner.clean(rows)


def _fresh_codes(codes: Ints, limits: tuple[int, int], size: int, rng: np.random.Generator) -> Ints:
    """Mostly points between two of the rows, where answers are in doubt. Some lie far from any."""
    low, high = limits
    shape, sort = (size, codes.shape[1]), rng.random(size)
    first, second = codes[rng.integers(len(codes), size=(2, size))]
    fresh = np.rint(first + rng.random((size, 1)) * (second - first)).astype(np.int64)
    fresh += rng.integers(-1, 2, shape) * (sort > 0.6)[:, None]
    anywhere, at_limits = sort < 0.1, sort < 0.04
    fresh[anywhere] = rng.integers(low, high + 1, fresh[anywhere].shape)
    fresh[at_limits] = rng.choice([low, high], fresh[at_limits].shape)
    return np.clip(fresh, low, high)


def _with_rewrites(case: Case, rng: np.random.Generator) -> Case:
    """Words of every magnitude go to the registers, between sequences."""
    fixed, ends, rewrites = case.damaged.machine, case.ends.copy(), []
    for sample in range(0, len(ends), _SAMPLES_A_REWRITE):
        words = {}
        for name, register in fixed.registers.items():
            word = int(rng.integers(register.least, register.most + 1))
            words[name] = max(word >> int(rng.integers(register.bits)), register.least)
        rewrites.append(Rewrite(sample, fixed.with_registers(**words)))
        ends[sample - 1] = True
    return replace(case, ends=ends, rewrites=tuple(rewrites))


def _disturbed(case: Case, rng: np.random.Generator) -> Case:
    """With stalls, frames of the wrong length and, unless a write might be cut short, resets."""
    size, n_features = case.damaged.codes.shape
    wrong = rng.integers(1, 2 * n_features + 3, size)
    lengths = np.where(rng.random(size) < _BAD_FRAME_SHARE, wrong, n_features)
    resets = 0 if case.rewrites else -(-size // _SAMPLES_A_RESET)
    traffic = Traffic.random(
        case.core, lengths, rng, stalls=rng.choice(_STALL_SHARES), resets=resets
    )
    # A core with few features outruns short stalls, and would start its samples on a fixed grid.
    inputs, outputs = traffic.input_gaps, traffic.output_gaps
    if inputs is not None and outputs is not None:
        pauses = rng.integers(case.core.latency, size=(2, size))
        pauses *= rng.random((2, size)) < rng.choice(_PAUSE_SHARES, size=(2, 1))
        inputs[lengths.cumsum() - lengths] += pauses[0]
        outputs[:, -1] += pauses[1]
    return replace(case, lengths=lengths, traffic=traffic)
