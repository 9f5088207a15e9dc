"""The front end in integers. It is the specification of the RTL, and what a model is trained on.

    samples → x[n] − x[n−2] → resonators → |·| → window sums → log₂ → context → frames
            └───────────────────────────────────→ window sums ───────┘

Each band is one complex pole p, with the state s ← p·s + x[n] − x[n−2]. The imaginary part of s
is a second-order band-pass filter of x. Since |p| < 1, and products are cut toward zero, |s|
shrinks in every step of a constant input. So a band cannot ring on, whatever came before.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..parts import Values
from ..storage.registry import stored
from ..support.arrays import Floats, Ints, frozen
from ..support.checks import check_positive, check_range
from ..support.errors import InputError

POLE_FRACTION_BITS = 15
"""Of a pole's two parts. With fewer `coefficient_bits`, the lowest are zero."""

MEAN_BITS = 16
WIDTH_LIMITS = {
    "sample_bits": (4, 16),
    "coefficient_bits": (6, 16),
    "state_bits": (17, 31),
    "log_bits": (0, 4),
}
MAX_WINDOW, MAX_OVERLAP, MAX_BANDS, MAX_CHANNELS, MAX_CONTEXT = 65_536, 256, 64, 64, 15
MAX_HISTORY, MAX_UTTERANCE = 256, 65_536  # frames
_MAGNITUDE_FRACTION_BITS = 2
_EXTRA_MANTISSA_BITS = 2
_HANG_SECONDS = 0.25  # longer than the pause inside a word


@stored("front-end")
@dataclass(frozen=True, eq=False, kw_only=True)
class FrontEnd:
    """A frame covers `window` samples, and one ends every `hop` samples.

    For each channel it holds each band's log₂(1 + mean magnitude), with `log_bits` of fraction,
    and then the channel's mean, unless this is `sound`. The frames `context_hops`, twice that, …
    earlier follow, `context` of them. The first frame stands in for any before it.

    `gate` and `utterance_frames` tell a board where an utterance ends. They change no frame.
    """

    sample_rate: float
    window: int
    hop: int
    channels: tuple[str, ...]
    zeros: Floats  # (n_channels,): a sample's word is (its value − zero) · gain
    gains: Floats
    edges: Floats  # (n_bands, 2): where each band is 3 dB down, in Hz
    poles: Ints  # (n_bands, 2): real and imaginary parts
    sound: bool
    context: int = 0
    context_hops: int = 1
    sample_bits: int = 16
    coefficient_bits: int = 16
    state_bits: int = 30
    log_bits: int = 3
    gate: int = 0  # a frame is loud if a band's word is at least this
    utterance_frames: int = MAX_UTTERANCE

    def __post_init__(self) -> None:
        for name in ("zeros", "gains", "edges"):
            object.__setattr__(self, name, frozen(getattr(self, name), np.float64))
        object.__setattr__(self, "poles", frozen(self.poles, np.int64))
        check_framing(self.sample_rate, self.window, self.hop)
        for name, limits in WIDTH_LIMITS.items():
            check_range(f"`{name}`", getattr(self, name), *limits)
        check_range("the number of channels", self.n_channels, 1, MAX_CHANNELS)
        check_range("`bands`", self.n_bands, 1 + self.sound, MAX_BANDS)
        check_range("`context`", self.context, 0, MAX_CONTEXT)
        check_range(
            "the context's step", self.context_hops, 1, (MAX_HISTORY - 1) // (self.context or 1)
        )
        check_range("`utterance_frames`", self.utterance_frames, 1, MAX_UTTERANCE)
        shapes = [self.zeros.shape, self.gains.shape, self.edges.shape, self.poles.shape]
        if shapes != [(self.n_channels,)] * 2 + [(self.n_bands, 2)] * 2:
            raise InputError("the front end's arrays disagree in shape")
        if not (np.isfinite([self.zeros, self.gains]).all() and (self.gains > 0).all()):
            raise InputError("the front end needs a finite zero and a positive gain for a channel")
        if (np.hypot(*self.poles.T) >= 1 << POLE_FRACTION_BITS).any():
            raise InputError("a pole of the front end is not inside the unit circle")
        if self.fraction_bits < 0:
            needed = self.state_bits - self.fraction_bits
            raise InputError(f"these filters could overflow with `state_bits` under {needed}")
        check_range("the gate's level", self.gate, 0, (1 << self.level_bits) - 1)

    @property
    def n_channels(self) -> int:
        return len(self.channels)

    @property
    def n_bands(self) -> int:
        return len(self.poles)

    @property
    def features_per_channel(self) -> int:
        return self.n_bands + (not self.sound)

    @property
    def n_features(self) -> int:
        """Of one window, without its context."""
        return self.n_channels * self.features_per_channel

    @property
    def overlap(self) -> int:
        """The most windows that are open at once."""
        return -(-self.window // self.hop)

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop

    @property
    def hang_frames(self) -> int:
        """So many quiet frames in a row end an utterance."""
        return min(max(round(_HANG_SECONDS * self.frame_rate), 1), MAX_UTTERANCE)

    @property
    def takes(self) -> Values:
        """For each time step."""
        return Values(self.n_channels, self.sample_bits, signed=True)

    @property
    def gives(self) -> Values:
        """For each frame."""
        length = self.n_features * (1 + self.context)
        if self.sound:
            return Values(length, self.level_bits, signed=False)
        return Values(length, MEAN_BITS, signed=True)

    @cached_property
    def fraction_bits(self) -> int:
        """Of the states: the most with which no input can overflow one.

        A state is at most the largest sample times the sum of its impulse response's magnitudes,
        plus what is left of all the products' errors, each of which is at most one in each part.
        """
        poles = self.poles @ [1, 1j] / 2**POLE_FRACTION_BITS
        memory = 1 / (1 - np.abs(poles))
        gains = 1 + np.abs(poles) + np.abs(poles**2 - 1) * memory
        room = np.maximum(2 ** (self.state_bits - 1) - 2 - math.sqrt(2) * memory, 1)
        return math.floor(np.log2(room / gains).min()) - (self.sample_bits - 1)

    @property
    def magnitude_shift(self) -> int:
        """The bits of a state that do not reach the sums."""
        return max(self.fraction_bits - _MAGNITUDE_FRACTION_BITS, 0)

    @property
    def least_sum(self) -> int:
        """A band's sum starts at this: the 1 of log₂(1 + mean)."""
        return self.window << self.fraction_bits - self.magnitude_shift

    @property
    def sum_bits(self) -> int:
        """A band's sum has no sign, and a channel's has one."""
        largest = self.window << self.state_bits - 1 - self.magnitude_shift
        return (self.least_sum + largest).bit_length()

    @property
    def mean_shift(self) -> int:
        """A mean is its sum, shifted right by this. The model's scaling makes up the difference."""
        return (self.window - 1).bit_length() - (MEAN_BITS - self.sample_bits)

    @property
    def mantissa_bits(self) -> int:
        """Those below a sum's leading one, by which the logarithm's fraction is looked up."""
        return self.log_bits + _EXTRA_MANTISSA_BITS

    @property
    def log_table(self) -> Ints:
        mantissas = (np.arange(1 << self.mantissa_bits) + 0.5) / 2**self.mantissa_bits
        return np.rint(np.log2(1 + mantissas) * 2**self.log_bits).astype(np.int64)

    @property
    def level_bits(self) -> int:
        """Of a band's word."""
        return (self.sum_bits - self.least_sum.bit_length() + 1 << self.log_bits).bit_length()

    @property
    def wired(self) -> dict[str, Any]:
        """As `Part.wired`. A board keeps its own gate when it takes a new model."""
        sizes = [getattr(self, name) for name in ("window", "hop", "context", "context_hops")]
        widths = [getattr(self, name) for name in WIDTH_LIMITS]
        return {"front_end": [*sizes, *widths, self.n_channels], "poles": self.poles}

    def warn_unless_fed_like(self, built: Self) -> None:
        """What feeds a board's pins is outside the chip, so no checksum of its shape covers it."""
        same = {
            "channels": self.channels == built.channels,
            "sample rate": self.sample_rate == built.sample_rate,
            "zeros or gains": np.array_equal([self.zeros, self.gains], [built.zeros, built.gains]),
        }
        if differences := [name for name, alike in same.items() if not alike]:
            warnings.warn(
                f"the front end differs from the built one in its {' and '.join(differences)}, so "
                "a sensor that feeds that board would give wrong labels: train the model `like` "
                "the built one",
                stacklevel=3,
            )

    @property
    def titles(self) -> tuple[str, ...]:
        """One for each word of a frame."""
        own = [f"{low:.4g}-{high:.4g} Hz" for low, high in self.edges] + ["mean"] * (not self.sound)
        lags = [f", {n * self.context_hops} hops before" for n in range(1, self.context + 1)]
        return tuple(
            f"{channel} {title}{lag}"
            for lag in ["", *lags]
            for channel in self.channels
            for title in own
        )

    def describe(self) -> str:
        rate = self.sample_rate
        unit = "cycles a sample" if rate == 1 else f"Hz at {rate:g} samples a second"
        return (
            f"{self.n_bands} bands from {self.edges.min():.4g} to {self.edges.max():.4g} {unit}; "
            f"window {self.window}, hop {self.hop}, context {self.context}"
        )

    def count_frames(self, n_samples: int) -> int:
        return max((n_samples - self.window) // self.hop + 1, 0)

    def encode(self, recording: Any) -> np.ndarray:
        """The words of one recording, of shape (n_samples, n_channels). They saturate."""
        values = np.asarray(recording)
        values = values[:, np.newaxis] if values.ndim == 1 else values
        if values.ndim != 2 or values.shape[1] != self.n_channels:
            raise InputError(f"expected samples × {self.n_channels} channels, not {values.shape}")
        if not np.isfinite(values).all():
            raise InputError("a sample is not a finite number")
        words = values - self.zeros
        with np.errstate(over="ignore"):
            words *= self.gains
        return np.rint(words, out=words).clip(*self.takes.limits, out=words).astype(np.int16)

    def frames(self, words: np.ndarray) -> Ints:
        """Of one recording's words. Shape (n_frames, gives.length)."""
        return self.with_context(self.features(words))

    def features(self, words: np.ndarray) -> Ints:
        """The same without the context."""
        from .resonators import window_sums  # Numba is slow to import

        sums = np.zeros(
            (self.count_frames(len(words)), self.n_channels, self.n_bands + 1), np.int64
        )
        window_sums(
            np.ascontiguousarray(words, np.int16),
            self.poles,
            self.fraction_bits,
            self.magnitude_shift,
            self.window,
            self.hop,
            sums,
        )
        sums[..., :-1] = self.logarithm(sums[..., :-1] + self.least_sum)
        sums[..., -1] = sums[..., -1] << MEAN_BITS >> self.mean_shift + MEAN_BITS
        return sums[..., : self.features_per_channel].reshape(len(sums), self.n_features)

    def logarithm(self, sums: Ints) -> Ints:
        """Zero for the power of two at or under `least_sum`."""
        exponents = np.frexp(sums)[1].astype(np.int64) - 1
        mantissas = (sums << self.mantissa_bits >> exponents) - (1 << self.mantissa_bits)
        octaves = exponents - (self.least_sum.bit_length() - 1)
        return (octaves << self.log_bits) + self.log_table[mantissas]

    def with_context(self, features: np.ndarray) -> np.ndarray:
        lags = np.arange(self.context + 1) * self.context_hops
        earlier = np.maximum(np.arange(len(features))[:, np.newaxis] - lags, 0)
        return features[earlier].reshape(len(features), self.gives.length)

    def levels(self, features: Ints) -> Ints:
        """Each window's loudest band."""
        by_channel = features.reshape(len(features), self.n_channels, self.features_per_channel)
        return by_channel[..., : self.n_bands].max(axis=(1, 2))

    def utterances(self, words: np.ndarray) -> Iterator[tuple[Ints, int | None]]:
        """What a board makes of an endless signal: each one's loud frames, and any that ended it.

        One begins at a loud frame, which has no earlier ones for its context. It ends after
        `hang_frames` quiet ones in a row, or after `utterance_frames` of any kind.
        """
        features = self.features(words)
        loud, start, quiet = self.levels(features) >= self.gate, None, 0
        for frame, heard in enumerate(loud):
            if start is None and not heard:
                continue
            start, quiet = frame if start is None else start, 0 if heard else quiet + 1
            ends = quiet == self.hang_frames or frame + 1 - start == self.utterance_frames
            if ends or frame + 1 == len(loud):
                own = slice(start, frame + 1)
                yield self.with_context(features[own])[loud[own]], frame if ends else None
                start = None


def check_framing(sample_rate: float, window: int, hop: int) -> None:
    check_positive("`sample_rate`", sample_rate)
    check_range("`window`", window, 2, MAX_WINDOW)
    check_range("`hop`", hop, -(-window // MAX_OVERLAP), MAX_WINDOW)
