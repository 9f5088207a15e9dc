"""Test vectors for an exported block, as `$readmemh` reads them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.arrays import Ints

from ...host.frames import Bits
from .registers import PACKET_BITS, Beats


@dataclass(frozen=True)
class BenchVectors:
    """`inputs`: {TUSER or TKEEP, TLAST, TDATA} a beat. `answers`: {TLAST, TDATA}."""

    inputs: list[Bits]
    answers: list[Bits]
    n_frames: int
    n_bad_frames: int


def frame_vectors(fixed: FixedMachine, codes: Ints) -> BenchVectors:
    """A frame for each row of input words. Frames of wrong lengths follow the first."""
    beats, (ends, answers, flagged) = Beats.of(fixed), _answers(fixed, codes)
    frames, first = list(zip(codes.tolist(), ends, strict=True)), codes[0].tolist()
    bad = [(words, True) for words in (first[1:], [*first, 0]) if words]
    frames[1:1], answers[1:1] = bad, [flagged] * len(bad)
    return BenchVectors(
        [beat + Bits(end, 1) for words, end in frames for beat in _beats(words, beats.input_bits)],
        [beat for words in answers for beat in _beats(words, beats.output_bits)],
        len(frames),
        len(bad),
    )


def packet_vectors(fixed: FixedMachine, codes: Ints) -> BenchVectors:
    """A packet for each sequence. After the first comes one that ends a byte short of a sample."""
    beats, (ends, answers, flagged) = Beats.of(fixed), _answers(fixed, codes)
    spans = list(pairwise([0, *np.flatnonzero(ends) + 1]))
    packets = [codes[a:b].astype(f"<i{beats.input_bits // 8}").tobytes() for a, b in spans]
    replies = [list(chain(*answers[a:b])) for a, b in spans]
    packets[1:1], replies[1:1] = [packets[0][:-1]], [flagged]
    return BenchVectors(
        [beat for packet in packets for beat in _packet_beats(packet)],
        [beat for words in replies for beat in _beats(words, beats.output_bits)],
        len(codes) + 1,
        1,
    )


def _answers(fixed: FixedMachine, codes: Ints) -> tuple[list[bool], list[list[int]], list[int]]:
    """Which rows end a sequence, each row's beats, and a bad frame's.

    The sequences are of uneven lengths, and the first has one row.
    """
    beats, ends = Beats.of(fixed), np.bitwise_count(np.arange(len(codes))) % 2 == 0
    ends[-1] = True
    right = fixed.respond(codes, ends=ends)
    answers = [
        [beats.answer(value, label, user=end) for value in values]
        for label, values, end in zip(right["labels"], right["values"], ends, strict=True)
    ]
    flagged = beats.answer(0, 0, user=True, bad_frame=True)
    return ends.tolist(), answers, [flagged] * fixed.values.length


def made_up_codes(fixed: FixedMachine, count: int, seed: int) -> Ints:
    """The two extreme rows, then rows between the model's vectors, where its answers vary."""
    rng = np.random.default_rng(seed)
    vectors = fixed.real_vectors
    first = np.resize(rng.permutation(fixed.n_vectors), count)
    second, share = rng.integers(fixed.n_vectors, size=count), rng.uniform(0, 0.5, (count, 1))
    blends = fixed.codes_near((1 - share) * vectors[first] + share * vectors[second])
    extremes = np.outer(fixed.input_words.limits, np.ones(fixed.n_inputs, np.int64))
    return np.vstack([extremes, blends])[:count]


def hex_file(beats: Iterable[Bits]) -> str:
    return "".join(f"{beat.value:0{-(-beat.length // 4)}x}\n" for beat in beats)


def _beats(words: list[int], bits: int) -> list[Bits]:
    """{TLAST, TDATA} for each word of a frame."""
    return [Bits.of([(word, bits), (n == len(words), 1)]) for n, word in enumerate(words, 1)]


def _packet_beats(packet: bytes) -> list[Bits]:
    size = PACKET_BITS // 8
    parts = [packet[start : start + size] for start in range(0, len(packet) or 1, size)]
    beats = _beats([int.from_bytes(part, "little") for part in parts], PACKET_BITS)
    return [beat + Bits(2 ** len(part) - 1, size) for beat, part in zip(beats, parts, strict=True)]
