"""Pipelined sums and products, and the places where bits are dropped."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.utils import ceil_log2

from ginisvm.fixed.formats import Format

from .multipliers import Multipliers, Pair, shift_add, shift_add_latency
from .pipeline import registered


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


def accumulated(total: Value, term: Value, *, anew: Value) -> Value:
    """total + term, or `term` alone. A choice after the adder fits the adder's own LUTs."""
    return Mux(anew, term, total + term)


def accumulator_ring(
    m: Module, term: Value, count: int, shape: Shape, name: str, *, adding: Value, anew: Value
) -> list[Signal]:
    """`count` sums that circle past one adder, which spares a multiplexer. The newest is last."""
    ring = [Signal(shape, name=f"{name}_{index}", reset_less=True) for index in range(count)]
    with m.If(adding):
        successors = [*ring[1:], accumulated(ring[0], term, anew=anew)]
        m.d.sync += [old.eq(new) for old, new in zip(ring, successors, strict=True)]
    return ring


def dot_latency(count: int, a_bits: int, b_bits: int, *, in_luts: bool) -> int:
    if in_luts:
        return shift_add_latency(count, min(a_bits, b_bits))
    return Multipliers.LATENCY + sum_latency(count)


def dot_products(
    m: Module, sums: Sequence[Sequence[Pair]], name: str, *, in_luts: bool
) -> list[Value]:
    """Σ a · b for each list of pairs. They come together because two may share a DSP block."""
    if in_luts:
        return [shift_add(m, pairs, f"{name}_{index}") for index, pairs in enumerate(sums)]
    m.submodules[f"{name}_multipliers"] = bank = Multipliers([p for pairs in sums for p in pairs])
    products = iter(bank.products)
    return [
        sum_tree(m, [next(products) for _ in pairs], f"{name}_{index}")
        for index, pairs in enumerate(sums)
    ]


def product_latency(a_bits: int, b_bits: int, *, in_luts: bool) -> int:
    return dot_latency(1, a_bits, b_bits, in_luts=in_luts)


def product(m: Module, a: Value, b: Value, name: str, *, in_luts: bool) -> Value:
    result = Signal((a * b).shape(), name=name)
    m.d.comb += result.eq(*dot_products(m, [[(a, b)]], name, in_luts=in_luts))
    return result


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
