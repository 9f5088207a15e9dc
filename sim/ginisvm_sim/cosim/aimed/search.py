"""Evolutionary searches with the fixed-point model: for inputs, for arguments and for scores."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.parts import Register
from ginisvm.support.arrays import Ints

from .goals import (
    Goals,
    argument_goals,
    cover,
    decoder_goals,
    differ,
    elite,
    kernel_goals,
    register_goals,
    stacked,
    taken,
    word_goals,
)

Rng = np.random.Generator

_CELLS = 150_000  # values that one generation may trace in each stage
_MOST_CHILDREN = 400
_OPERANDS = 1 << 15
_SCANNED_WORDS = 200
_SETTINGS = 10  # of the registers, beside the built one


def search_inputs(fixed: FixedMachine, rows: Ints, slots: int, rng: Rng) -> tuple[Ints, Goals]:
    """Input words for the model as it is, bred from the words of the user's `rows`."""
    low, high = fixed.input_words.limits
    size = _generation(max(fixed.n_vectors, fixed.n_inputs, fixed.n_scores))
    vectors = fixed.codes_near(fixed.vector_format.values(fixed.vectors))

    def goals_of(codes: Ints) -> Goals:
        stages = fixed.trace(codes)
        return kernel_goals(fixed, stages, slots) | decoder_goals(fixed, stages)

    def breed(parents: Ints) -> Ints:
        one, other = parents[rng.integers(len(parents), size=(2, size // 4))]
        shares = rng.dirichlet(np.full(len(parents), 4 / len(parents)), len(one))
        steps = any_size(rng, one.shape, fixed.word_bits) * _some(rng, one.shape)
        borders = _borders(lambda codes: fixed.respond(codes)["labels"], one[::4], other[::4])
        children = [np.rint(shares @ parents), one + steps, borders]
        children.append(np.where(_some(rng, one.shape), one, other))
        return np.clip(np.vstack(children), low, high).astype(np.int64)

    flat = np.outer([0, low, high], np.ones(fixed.n_inputs, np.int64))
    noise = rng.integers(low, high + 1, (size // 8, fixed.n_inputs))
    first = [flat, noise, *(rng.permutation(codes)[: size // 2] for codes in (rows, vectors))]
    return _evolve(np.vstack(first), goals_of, breed, generations=6)


def search_arguments(fixed: FixedMachine, arguments: Ints, count: int) -> Ints:
    """About `count` of `arguments` that meet the kernel's corners, the best first."""
    arguments, scaler = arguments[:, None], fixed.kernel.scaler

    # Arguments are too many to hold each one's goals at once, and each meets only a few.
    firsts = []
    for bins in fixed.kernel.corners(arguments, fixed.rounding).values():
        firsts.append(np.unique(bins, return_index=True)[1][: max(count, 256)])
    arguments = arguments[np.unique(np.hstack(firsts))]
    values = fixed.kernel.of_operands(scaler.operands(arguments), fixed.rounding)
    goals = argument_goals(fixed, arguments) | word_goals("kernels", values, 1)
    if len(arguments) > 1000:  # a long table, whose words hardly share an argument
        goals = {name: met for name, met in goals.items() if met.shape[1] <= 256}
        return arguments[list(dict.fromkeys([*cover(goals, count), *range(len(arguments))])), 0]
    return arguments[cover(goals, count), 0]


def any_arguments(fixed: FixedMachine, rng: Rng) -> Ints:
    """Within the kernel's range: of every size, and one for each operand, or for many of them."""
    scaler, (low, high) = fixed.kernel.scaler, fixed.argument_range
    shift, bits, most = max(scaler.shift, 0), max(-low, high).bit_length(), 1 << scaler.operand_bits
    first, last = max(low >> shift, -most), min(high >> shift, most)
    operands = first + rng.choice(last - first + 1, min(last - first + 1, _OPERANDS), replace=False)
    near = (operands << shift) + rng.integers(1 << shift, size=len(operands))
    lone = rng.choice([-1, 0, 1], 3000) << rng.integers(bits, size=3000)
    arguments = np.hstack([low, high, near, any_size(rng, 3000, bits) + lone])
    return rng.permutation(np.clip(arguments, low, high))


def search_scores(fixed: FixedMachine, reach: int, rng: Rng) -> list[tuple[FixedMachine, Ints]]:
    """Scores within ±`reach` for the decoder, under several settings of its registers."""
    size, found = _generation(8 * fixed.n_scores), []
    for machine in [fixed, *_settings(fixed, rng)]:
        breed = partial(_breed_scores, machine, size, reach, rng)
        first = breed(np.zeros((1, fixed.n_scores), np.int64))
        generations = 5 if machine is fixed else 2
        scores, _ = _evolve(first, partial(_score_goals, machine), breed, generations=generations)
        found.append((machine, scores))
    pool = np.vstack([scores for _, scores in found])
    return found + _scan_registers(fixed, rng.permutation(pool)[:size], rng)


def search_register(fixed: FixedMachine, name: str, codes: Ints) -> list[FixedMachine]:
    """With two neighbouring words in that register, between which the sample's answer turns."""

    def answer(word: int) -> dict[str, Ints]:
        return fixed.with_words(**{name: word}).respond(codes[None])

    low, high = fixed.registers[name].least, fixed.registers[name].most
    first = answer(low)
    if not differ(first, answer(high))[0]:
        return []
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if differ(first, answer(middle))[0] else (middle, high)
    return [fixed.with_words(**{name: word}) for word in (low, high)]


def score_goals(fixed: FixedMachine, scores: Ints) -> Goals:
    """All that these scores meet, with the registers as `fixed` has them."""
    sensitive = register_goals(fixed, lambda other: other.decide(scores), fixed.registers)
    return _score_goals(fixed, scores) | sensitive


def any_size(rng: Rng, shape: int | tuple[int, ...], bits: int) -> Ints:
    """Signed values of up to `bits` bits, in which each length is as likely as another."""
    return rng.integers(-1 << bits, 1 << bits, shape) >> rng.integers(bits + 1, size=shape)


def _evolve(
    samples: Ints,
    goals_of: Callable[[Ints], Goals],
    breed: Callable[[Ints], Ints],
    *,
    generations: int,
) -> tuple[Ints, Goals]:
    goals = goals_of(samples)
    for _ in range(generations):
        best = elite(goals)
        children = breed(samples[best])
        samples = np.vstack([samples[best], children])
        goals = stacked([taken(goals, best), goals_of(children)])
    best = np.union1d(elite(goals), np.arange(len(samples))[-64:])  # with a few to spare
    return samples[best], taken(goals, best)


def _score_goals(fixed: FixedMachine, scores: Ints) -> Goals:
    stages = fixed.decide(scores)
    turns = [fixed.decide(scores + step)["labels"] != stages["labels"] for step in (-1, 1)]
    return decoder_goals(fixed, stages) | {"one LSB turns the label": np.column_stack(turns)}


def _breed_scores(fixed: FixedMachine, size: int, reach: int, rng: Rng, parents: Ints) -> Ints:
    one, other = parents[rng.integers(len(parents), size=(2, size // 6))]
    shape, bits, each = one.shape, reach.bit_length(), (len(one), 1)
    spread = rng.random(shape) * 2.0 ** rng.uniform(0, bits + 1, each)
    level = any_size(rng, each, bits) * rng.integers(2, size=each)
    copied = rng.permuted(one, axis=1) + rng.integers(-1, 2, shape) * _some(rng, shape)
    best, lone = one.max(axis=1, keepdims=True), 1 << rng.integers(bits + 1, size=shape)
    children = [
        level - spread.astype(np.int64),
        one + any_size(rng, shape, bits) * _some(rng, shape),
        np.where(_some(rng, shape), copied, one),
        best - ((best - rng.permuted(one, axis=1)) * rng.uniform(0.3, 1.5, each)).astype(np.int64),
        np.where(
            _some(rng, shape),
            best - lone * rng.choice([1, 1, 3], each) - rng.integers(lone // 64 + 1),
            one - best * level.astype(bool),
        ),
        np.where(_some(rng, shape), rng.integers(-1, 2, shape), one),
        _borders(lambda scores: fixed.decide(scores)["labels"], one[:8], other[:8]),
    ]
    scores = np.vstack(children)
    scores += np.maximum(-reach - scores.min(axis=1, keepdims=True), 0)  # which keeps the gaps
    return np.clip(scores, -reach, reach)


def _borders(labels_of: Callable[[Ints], Ints], one: Ints, other: Ints) -> Ints:
    """Neighbours that get different labels, by bisection between the pairs that do."""
    labels = labels_of(one)
    apart = labels != labels_of(other)
    one, other, labels = one[apart], other[apart], labels[apart]
    while (abs(one - other) > 1).any():
        middle = one + (other - one) // 2
        same = (labels_of(middle) == labels)[:, None]
        one, other = np.where(same, middle, one), np.where(same, other, middle)
    return np.vstack([one, other])


def _settings(fixed: FixedMachine, rng: Rng) -> list[FixedMachine]:
    if not fixed.registers:
        return []
    words = {name: _words(register, rng) for name, register in fixed.registers.items()}
    count = max(_SETTINGS // len(words), 5)
    return [
        fixed.with_registers(**{name: word})
        for name, each in words.items()
        for word in each[:count]
    ]


def _words(register: Register, rng: Rng) -> list[int]:
    """Both ends, powers of two, which make exact halves, and words of any size."""
    least, most = register.least, register.most
    power = 1 << max(register.word.bit_length() - 1, 0)
    words = [least, most, power, 3 * power // 2, register.word ^ power - 1]
    words += _any_words(register, _SETTINGS, rng)
    return np.clip(words, least, most).astype(np.int64).tolist()


def _scan_registers(fixed: FixedMachine, scores: Ints, rng: Rng) -> list[tuple[FixedMachine, Ints]]:
    """Some corners need a register and a score to suit each other, so many words are tried."""
    found, seen = [], dict[str, Ints]()
    for name, register in fixed.decoder.registers(fixed.score_scale).items():
        named = fixed.decoder.corner_words.get(name, [])
        allowed = [word for word in named if register.least <= word <= register.most]
        for word in allowed + _any_words(register, _SCANNED_WORDS, rng):
            decoder = fixed.decoder.with_words(**{name: word})
            stages = {"scores": scores} | decoder.decode(scores, fixed.rounding)
            rows = []
            for kind, bins in decoder.corners(stages, fixed.rounding).items():
                known = seen.setdefault(kind, np.array([-1]))
                new = ~np.isin(bins, known)
                added, places = np.unique(bins[new], return_index=True)
                seen[kind] = np.append(known, added)
                rows += new.nonzero()[0][places].tolist()
            if rows:
                found.append((fixed.with_words(**{name: word}), scores[np.unique(rows)]))
    return found


def _any_words(register: Register, count: int, rng: Rng) -> list[int]:
    """Each length is as likely as another."""
    lengths = rng.uniform(np.log2(register.least + 1), np.log2(register.most + 1), count)
    return np.clip(np.exp2(lengths).astype(np.int64), register.least, register.most).tolist()


def _generation(cells_per_sample: int) -> int:
    return int(np.clip(_CELLS // cells_per_sample, 32, _MOST_CHILDREN))


def _some(rng: Rng, shape: tuple[int, ...]) -> np.ndarray:
    """A few places in some rows, and most in others."""
    return rng.random(shape) < np.maximum(rng.random((shape[0], 1)) ** 2, 1 / shape[1] - 1e-9)
