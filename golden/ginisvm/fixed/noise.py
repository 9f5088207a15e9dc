"""Noise as seeded, pure functions, so that the model and the hardware see the same damage."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..support.arrays import Ints, Marks
from ..support.checks import check_choice, check_range
from ..support.errors import InputError
from .formats import Format
from .integers import saturate, word_range
from .machine import FixedMachine
from .scoring import norms_of

GUARD_BITS = 3

NOISE_UNITS = {
    "mismatch": "LSBs, peak to peak, on vectors and weights",
    "bit-flips": "share of the stored bits",
    "stuck-bits": "share of the stored bits",
    "input-gaussian": "standard deviation, as a share of the inputs' range",
    "input-impulses": "share of the inputs thrown to a limit",
    "score-impulses": "margins, up or down, on one score of each sample",
    "dry-impulses": "margins, down, on every score under the water level",
}
"""Each kind of noise, and what its level measures."""

_SHARES = ("bit-flips", "stuck-bits", "input-impulses")


class NoEffect(InputError):
    """A level above zero left every word as it was, so a run at that level would show nothing."""


def split_level(text: str) -> tuple[str, float]:
    """The two halves of `kind=level`."""
    kind, _, level = text.partition("=")
    try:
        return kind.strip(), float(level)
    except ValueError:
        raise InputError(f"noise is written like mismatch=1, not {text!r}") from None


@dataclass(frozen=True)
class Damaged:
    """A machine and its stimulus after noise."""

    machine: FixedMachine
    codes: Ints
    impulses: Ints | None = None

    def respond(self, ends: Marks | None = None) -> dict[str, Ints]:
        return self.machine.respond(self.codes, self.impulses, ends)


@dataclass(frozen=True)
class Noise:
    kind: str
    level: float

    def __post_init__(self) -> None:
        check_choice("noise", self.kind, NOISE_UNITS)
        most = 1 if self.kind in _SHARES else 1e6
        if not 0 <= self.level <= most:
            raise InputError(f"a level of {self.kind} is from 0 to {most:g}, not {self.level:g}")

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*split_level(text))

    def __str__(self) -> str:
        return f"{self.kind}={self.level:g}"

    def apply(
        self, fixed: FixedMachine, X: Any, *, seed: int, guard_bits: int = GUARD_BITS
    ) -> Damaged:
        """Damage `fixed`, or what it is given for rows `X`. Mismatch adds `guard_bits` to it."""
        rng = np.random.default_rng([seed, list(NOISE_UNITS).index(self.kind)])
        start = with_guard_bits(fixed, guard_bits) if self.kind == "mismatch" else fixed
        clean = Damaged(start, fixed.encode(X))
        if self.level == 0:
            return clean
        match self.kind:
            case "mismatch":
                damaged = replace(clean, machine=_mismatch(start, self.level * 2**guard_bits, rng))
            case "bit-flips" | "stuck-bits":
                stuck = self.kind == "stuck-bits"
                damaged = replace(clean, machine=_faults(fixed, self.level, rng, stuck=stuck))
            case "input-gaussian":
                damaged = replace(clean, codes=_gaussian(fixed, X, self.level, rng))
            case "input-impulses":
                damaged = replace(clean, codes=_thrown(fixed, clean.codes, self.level, rng))
            case _:
                choose = _one_score if self.kind == "score-impulses" else _dry_scores
                damaged = replace(clean, impulses=_impulses(clean, self.level, choose, rng))
        if not _differs(damaged, clean):
            raise NoEffect(f"{self} changes no word of this model and these rows: raise it")
        return damaged


def with_guard_bits(fixed: FixedMachine, guard_bits: int = GUARD_BITS) -> FixedMachine:
    """A machine with the same answers, whose vectors and weights can carry analog noise.

    Noise one LSB wide vanishes when it is rounded to a word. So each word gains `guard_bits`
    below it, and one bit above, so that the outermost levels can move outward too.
    """
    check_range("guard_bits", guard_bits, 1, 8)
    vector_format, vectors, vector_gain = _widen(fixed.vector_format, fixed.vectors, guard_bits)
    weight_format, weights, weight_gain = _widen(fixed.weight_format, fixed.weights, guard_bits)
    return replace(
        fixed,
        vector_format=vector_format,
        weight_format=weight_format,
        intercept_shift=fixed.intercept_shift + weight_gain,
        vectors=vectors,
        norms=None if fixed.norms is None else fixed.norms << 2 * vector_gain,
        weights=weights,
        kernel=fixed.kernel.with_finer_vectors(vector_gain),
        decoder=fixed.decoder.with_finer_scores(weight_gain),
    )


def _widen(narrow: Format, words: Ints, guard_bits: int) -> tuple[Format, Ints, int]:
    """The wider format, the words in it, and how far the levels moved left."""
    gain = guard_bits if narrow.zero_level else guard_bits - 1
    wide = Format(narrow.bits + guard_bits + 1, narrow.scale / 2**gain, narrow.offset)
    return wide, narrow.levels(words) << gain, gain


def _mismatch(guarded: FixedMachine, width: float, rng: np.random.Generator) -> FixedMachine:
    def shaken(words: Ints, bits: int) -> Ints:
        offsets = np.rint(rng.uniform(-width / 2, width / 2, words.shape)).astype(np.int64)
        return saturate(words + offsets, bits)

    vectors = shaken(guarded.vectors, guarded.vector_format.bits)
    return replace(
        guarded,
        vectors=vectors,
        norms=None if guarded.norms is None else norms_of(vectors, guarded.vector_format),
        weights=shaken(guarded.weights, guarded.weight_format.bits),
    )


def _faults(
    fixed: FixedMachine, share: float, rng: np.random.Generator, *, stuck: bool
) -> FixedMachine:
    """Exactly that share of all stored bits flips, or sticks at a random value."""
    cells = rng.choice(fixed.model_bits, round(share * fixed.model_bits), replace=False)
    contents = {}
    for name, (words, bits, signed) in fixed.memories.items():
        index, position = np.divmod(cells[(cells >= 0) & (cells < words.size * bits)], bits)
        cells = cells - words.size * bits
        raw = words.ravel() & (1 << bits) - 1
        wrong = rng.integers(2, size=len(index)) != (raw[index] >> position) & 1 if stuck else 1
        np.bitwise_xor.at(raw, index, wrong << position)
        if signed:
            raw -= (raw >> bits - 1) << bits
        contents[name] = raw.reshape(words.shape)
    return fixed.with_words(**contents)


def _gaussian(fixed: FixedMachine, X: Any, share: float, rng: np.random.Generator) -> Ints:
    # The noise enters before the converter, so it may be far smaller than one LSB.
    spread: Any = np.ptp(fixed.word_format.limits)
    if raw := fixed.scaling:  # each column has a range of its own, within that of the words
        spread = np.abs(raw.preimage(raw.highs) - raw.preimage(raw.lows))
    words = fixed.word_format.words(rng.normal(fixed.host_steps(X), share * spread))
    return np.clip(words, *fixed.input_words.limits)


def _thrown(fixed: FixedMachine, codes: Ints, share: float, rng: np.random.Generator) -> Ints:
    thrown = codes.copy()
    hit = rng.choice(codes.size, round(share * codes.size), replace=False)
    thrown.flat[hit] = rng.choice(fixed.input_words.limits, size=len(hit))
    return thrown


def _impulses(
    clean: Damaged,
    margins: float,
    choose: Callable[[Damaged, np.random.Generator], Ints],
    rng: np.random.Generator,
) -> Ints:
    fixed = clean.machine
    size = min(round(margins * _margin(clean)), word_range(fixed.score_bits)[1])
    return size * choose(clean, rng)


def _margin(clean: Damaged) -> float:
    """In score LSBs. An SVM's is one. A regression has none, so its answers' deviation serves."""
    fixed = clean.machine
    if not len(fixed.classes):
        return max(float(clean.respond()["scores"].std()), 1)
    return (fixed.decoder.decode_margin or 1.0) / fixed.score_scale


def _one_score(clean: Damaged, rng: np.random.Generator) -> Ints:
    count, n_scores = len(clean.codes), clean.machine.n_scores
    signs = np.zeros((count, n_scores), dtype=np.int64)
    signs[np.arange(count), rng.integers(n_scores, size=count)] = rng.choice([-1, 1], size=count)
    return signs


def dry_classes(fixed: FixedMachine, codes: Ints) -> np.ndarray:
    """True where a class's score lies under the water level. Shape (n, n_classes)."""
    return fixed.decoder.dry_classes(fixed.respond(codes))


def _dry_scores(clean: Damaged, rng: np.random.Generator) -> Ints:
    signs = -dry_classes(clean.machine, clean.codes).astype(np.int64)
    return np.diff(signs, axis=1) if clean.machine.n_scores == 1 else signs


def _differs(damaged: Damaged, clean: Damaged) -> bool:
    memories = zip(damaged.machine.memories.values(), clean.machine.memories.values(), strict=True)
    return (
        any((after.words != before.words).any() for after, before in memories)
        or bool((damaged.codes != clean.codes).any())
        or (damaged.impulses is not None and bool(damaged.impulses.any()))
    )
