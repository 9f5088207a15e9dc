# amaranth: UnusedElaboratable=no
"""Which cases a co-simulation runs, and on which of its two builds.

The product, exactly as exported, takes everything that it can. Mismatch and score impulses need
guard bits and an injection port, and share a second build whose size is not the product's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ginisvm.decoders.sequences import sequences_for
from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.noise import (
    GUARD_BITS,
    NOISE_UNITS,
    Damaged,
    NoEffect,
    Noise,
    dry_classes,
    split_level,
    with_guard_bits,
)
from ginisvm.support.arrays import Ints, Marks, take_rows
from ginisvm.support.errors import InputError
from ginisvm_rtl.datapath.core import Core

from .aimed.cases import aimed_cases, usual_budget
from .case import Case
from .traffic import Traffic

DISTURBANCE_UNITS = NOISE_UNITS | {
    "stalls": "share of cycles in which each stream waits",
    "resets": "how many, each inside a sample",
    "decode-margin": "times the built margin, set at run time",
}

_USUAL_LEVELS = {
    "mismatch": 1,
    "bit-flips": 1e-4,
    "stuck-bits": 2e-4,
    "input-gaussian": 0.05,
    "input-impulses": 0.02,
    "score-impulses": 1,
    "dry-impulses": 8,
    "stalls": 0.5,
    "resets": 4,
    "decode-margin": 4,
}
_NOISE_CYCLES = 9000  # that each noise may take by default, within these limits on its rows:
_LEAST_NOISE_SAMPLES, _MOST_NOISE_SAMPLES = 8, 20
_SEARCHED_ROWS = 5000
_NEED_A_MARGIN = ("dry-impulses", "decode-margin")


def parse_disturbance(text: str) -> tuple[str, float]:
    """The kind and the level of `kind=level`."""
    kind, level = split_level(str(text))
    if kind not in DISTURBANCE_UNITS:
        raise InputError(f"noise must be one of {', '.join(DISTURBANCE_UNITS)}, not {kind!r}")
    if kind in NOISE_UNITS:
        Noise(kind, level)
    elif kind == "stalls" and not 0 <= level <= 0.95:
        raise InputError(f"a level of stalls is from 0 to 0.95, not {level:g}")
    elif kind == "resets" and level not in range(1001):
        raise InputError(f"a level of resets is a whole number up to 1000, not {level:g}")
    return kind, level


def default_cases(
    core: Core,
    X: Any,
    *,
    groups: Any = None,
    noise: str | Sequence[str] | None = None,
    samples: int = 100,
    noise_samples: int | None = None,
    aimed_samples: int | None = None,
    guard_bits: int = GUARD_BITS,
    seed: int = 0,
) -> list[Case]:
    """What `cosimulate` runs for these arguments: the clean case, the noisy ones, the aimed."""
    codes = core.fixed.encode(X)
    sequences = sequences_for(core.fixed.integration, groups, len(codes))
    sequences = sequences.shuffled(np.random.default_rng(seed))
    rows, ends = sequences.order, None if groups is None else sequences.ends
    cases = [Planner(core, X, seed, guard_bits, ends).clean(rows[:samples])]

    if noise is None or len(noise):
        noise_samples = noise_samples or _usual_noise_samples(core)
        pool = max(_SEARCHED_ROWS, noise_samples)
        order = _doubtful_first(core.fixed, codes[rows[:pool]], sequences.ends[:pool])
        ends = None if ends is None else np.append(ends[: len(order) - 1], True)[order]
        planner = Planner(core, X, seed, guard_bits, ends, noise_samples)
        noise = [noise] if isinstance(noise, str) else noise
        cases += planner.usual(rows[order]) if noise is None else planner.asked(noise, rows[order])

    budget = usual_budget(core) if aimed_samples is None else aimed_samples
    if budget:
        cases += aimed_cases(core, codes[rows[:_SEARCHED_ROWS]], samples=budget, seed=seed)
    return cases


def _usual_noise_samples(core: Core) -> int:
    fitting = _NOISE_CYCLES // core.cycles_per_sample
    return min(max(fitting, _LEAST_NOISE_SAMPLES), _MOST_NOISE_SAMPLES)


def _doubtful_first(fixed: FixedMachine, codes: Ints, ends: Marks) -> Ints:
    """An order of the samples, with sequences kept whole. A certain answer hides any noise."""
    if not len(fixed.classes):
        return np.arange(len(codes))
    stages, owners = fixed.respond(codes), np.append(0, ends[:-1].cumsum())
    keys = [owners]
    for values in (stages["scores"], stages["values"]):  # the last key counts first
        leads = np.diff(np.sort(values)[:, -2:]) if values.shape[1] > 1 else np.abs(values)
        keys.append((np.bincount(owners, leads[:, 0]) / np.bincount(owners))[owners])
    return np.lexsort(keys)


@dataclass(frozen=True)
class Planner:
    product: Core
    X: Any
    seed: int
    guard_bits: int
    ends: Marks | None = None  # of the user's sequences, in the order in which rows are given
    most: int | None = None  # of those rows, how many a case takes

    def clean(self, rows: Ints) -> Case:
        return self._case("clean", 0, rows)

    def asked(self, disturbances: Sequence[str], rows: Ints) -> list[Case]:
        """From `kind=level` texts."""
        return [self._case(*parse_disturbance(text), rows) for text in dict.fromkeys(disturbances)]

    def usual(self, rows: Ints) -> list[Case]:
        """Every kind that applies. A level too low to touch a small model is raised."""
        fixed = self.product.fixed
        cases = []
        for kind, usual in _USUAL_LEVELS.items():
            if kind in _NEED_A_MARGIN and fixed.decoder.decode_margin is None:
                continue
            for level in (usual, *(x for x in (1e-3, 0.01, 0.1, 0.5, 1) if x > usual)):
                try:
                    cases.append(self._case(kind, level, rows))
                    break
                except NoEffect:
                    continue
        return cases

    @cached_property
    def _noise_build(self) -> Core:
        guarded = with_guard_bits(self.product.fixed, self.guard_bits)
        return Core(guarded, folding=self.product.folding, score_injection=True)

    def _case(self, kind: str, level: float, rows: Ints) -> Case:
        if kind == "dry-impulses" and self.most and self.ends is None:
            # A doubtful row may have no class under the water.
            fixed = self.product.fixed
            dry = dry_classes(fixed, fixed.encode(take_rows(self.X, rows))).any(axis=1)
            rows = rows[np.argsort(~dry, kind="stable")]
        rows = rows[: self.most]
        core, damaged = self._disturb(kind, level, take_rows(self.X, rows))
        return Case(
            kind=kind,
            level=level,
            core=core,
            damaged=damaged,
            rows=rows,
            ends=self._ends(len(rows)),
            seed=self.seed,
            traffic=Traffic.of_noise(core, len(rows), kind, level, self.seed),
        )

    def _ends(self, count: int) -> Marks:
        """Without sequences, an irregular pattern: `user` must come back with the right sample."""
        irregular = np.bitwise_count(np.arange(count)) % 2 == 1
        return np.append((irregular if self.ends is None else self.ends)[: count - 1], True)

    def _disturb(self, kind: str, level: float, X: Any) -> tuple[Core, Damaged]:
        core, fixed = self.product, self.product.fixed
        if kind == "mismatch":
            damaged = Noise(kind, level).apply(fixed, X, seed=self.seed, guard_bits=self.guard_bits)
            return self._noise_build, damaged
        if kind in NOISE_UNITS:
            if kind in ("score-impulses", "dry-impulses"):
                core = self._noise_build
            return core, Noise(kind, level).apply(core.fixed, X, seed=self.seed)
        if kind == "decode-margin":
            fixed = fixed.with_decode_margin(level * (fixed.decoder.decode_margin or 1))
        return core, Damaged(fixed, fixed.encode(X))
