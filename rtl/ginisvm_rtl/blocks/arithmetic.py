"""Pipelined sums and products, and the places where bits are dropped."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Shape, Value
from amaranth.utils import ceil_log2

from ginisvm.fixed.formats import Format

from .pipeline import delayed, registered


def level(word: Value, word_format: Format) -> Value:
    """The number that a stored word stands for in the datapath."""
    return (word if word_format.zero_level else Cat(Const(1), word)).as_signed()


def sum_latency(count: int) -> int:
    return ceil_log2(count)


def sum_tree(m: Module, terms: Sequence[Value], name: str) -> Value:
    """One adder between registers. Each row of the tree is a bit wider than the last."""
    for row in range(sum_latency(len(terms))):
        pairs = [terms[start : start + 2] for start in range(0, len(terms), 2)]
        terms = [
            registered(m, sum(pair[1:], pair[0]), f"{name}_{row}_{index}")
            for index, pair in enumerate(pairs)
        ]
    return terms[0]


def product_latency(a_bits: int, b_bits: int, *, in_luts: bool) -> int:
    return max(1, ceil_log2(min(a_bits, b_bits))) if in_luts else 1


def product(m: Module, a: Value, b: Value, name: str, *, in_luts: bool) -> Value:
    """a · b. Feed it from registers: iCE40 timing is blind to a DSP block that has none."""
    if not in_luts:
        return registered(m, a * b, name)
    wide, narrow = (a, b) if len(a) >= len(b) else (b, a)
    return _shift_and_add(m, wide, narrow, product_latency(len(a), len(b), in_luts=True), name)


def _shift_and_add(m: Module, a: Value, b: Value, cycles: int, name: str) -> Value:
    """The two halves of `b` each make a product, and one adder joins them."""
    signed = b.shape().signed
    if len(b) == 1:
        return delayed(m, Mux(b, -a if signed else a, 0), cycles, name)
    split = 1 << ceil_log2(len(b)) - 1
    high_bits = b[split:]
    sign_bit_alone = signed and len(high_bits) == 1
    if signed and not sign_bit_alone:
        high_bits = high_bits.as_signed()
    low = _shift_and_add(m, a, b[:split], cycles - 1, f"{name}_l")
    high = _shift_and_add(m, a, high_bits, cycles - 1, f"{name}_h")
    upper = low.shift_right(split) - high if sign_bit_alone else low.shift_right(split) + high
    return registered(m, Cat(low[:split], upper).as_signed(), name, (a * b).shape())


def shift_right(value: Value, places: int, rounding: str) -> Value:
    """value / 2^places, rounded as named."""
    if places == 0 or rounding == "floor":
        return value.shift_right(places)
    half = 1 << places - 1
    if rounding == "nearest":
        return (value + half).shift_right(places)
    return (value + (half - 1) + value.shift_right(places)[0]).shift_right(places)


def saturated(value: Value, shape: Shape) -> Value:
    """`value` where it fits `shape`, else the nearer limit. Unsigned shapes take no negatives."""
    if len(value) <= shape.width:
        return value
    kept = value[: shape.width]
    if not shape.signed:
        return Mux(value[shape.width :].any(), (1 << shape.width) - 1, kept)
    top = value[shape.width - 1 :]
    limit = Cat((~value[-1]).replicate(shape.width - 1), value[-1])
    return Mux(top.all() | ~top.any(), kept, limit).as_signed()
