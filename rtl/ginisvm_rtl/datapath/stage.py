"""What the core asks of each stage of its pipeline, and what it gives them."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from amaranth import Const, Shape, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.input_stages.base import InputStage
from ginisvm.fixed.machine import FixedMachine
from ginisvm.parts import Values

from ..families.family import Family
from ..folding import Schedule
from ..lib import cells
from ..lib.cells import Cells, Ram
from ..lib.memory import reads_directly
from ..lib.pipeline import flow


@dataclass(frozen=True)
class Config:
    """What a core is built from. It makes its signals on demand, so it is cheap to size."""

    fixed: FixedMachine
    schedule: Schedule
    writable: bool = False

    @cached_property
    def parameters(self) -> dict[str, Value]:
        """`fixed.parameters`: constants, or if `writable`, registers that outlast a reset."""
        if self.writable:
            return {name: _register(name, *word) for name, word in self.fixed.parameters.items()}
        return {
            name: Const(word, Shape(bits, is_signed))
            for name, (word, bits, is_signed) in self.fixed.parameters.items()
        }

    @cached_property
    def registers(self) -> dict[str, Signal]:
        """`fixed.registers`. They may change in any cycle, and they outlast a reset."""
        return {name: _register(name, r.word, r.bits) for name, r in self.fixed.registers.items()}

    def may_be_empty(self, slot: int) -> bool:
        """Whether the last group of vectors has none in that slot."""
        return slot > (self.fixed.n_vectors - 1) % self.schedule.vectors

    def memory_cells(self, name: str, width: int, depth: int, readers: int = 1) -> Cells:
        """One of the model's memories, with its address counter and the registers beside it."""
        direct = reads_directly(depth, direct=self.schedule.direct_reads)
        ram = Ram(name, width, max(depth, 2), int(self.writable), readers)
        held = depth.bit_length() if direct else width
        return Cells(registers=held * readers, rams=(ram,)) + cells.counter(depth)


class Stage(wiring.Component):
    """A block between the streams `i` and `o`, which never stall. It is built from a `Config`.

    The core joins any other port by its name:

    One of `fixed.memories`: a `read_port` of that memory, or an array of them.
    `features`, `words`: the sample buffer's. `start`: high as the work on a sample begins.
    `flags`: a stream of each sample's `user` and `bad_frame`.
    One of `sends`: a transfer a sample, queued for the later stage that has a port of that name.
    One of `side_ports`: a port of the core itself.

    `latency` runs from a sample's last transfer in to its last transfer out. Samples come at
    least `interval` cycles apart. `probes` names streams after the stages of `fixed.trace`.
    """

    part: ClassVar[str]  # of the estimate
    multiplier_group: ClassVar[str | None] = None  # as `Folding.in_luts` names it
    sends: ClassVar[tuple[str, ...]] = ()
    side_ports: ClassVar[tuple[str, ...]] = ()
    latency: int
    interval = 1

    def __init__(self, config: Config, **members: wiring.Member) -> None:
        self.config, self.fixed, self.schedule = config, config.fixed, config.schedule
        self.in_luts = self.multiplier_group in config.schedule.in_luts
        self.probes: dict[str, stream.Interface] = {}
        super().__init__(members)

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        """Its logic and RAM, but for `multipliers`. A search sizes too many cores to build any."""
        raise NotImplementedError(f"{cls.__name__} does not report its resources")

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        """What it adds to `multiplier_group`, built either way."""
        return Cells()


class InputUnit(Stage):
    """One of `fixed.input_stages`, which lie between the input port and the sample buffer.

    Ports: `i` and `o`, a word a transfer. A bad frame has fewer, but always one `last`.
    `admit`: high once for each sample, with its last word or later, and before the next sample.
    `admitted` is the same to `o`, and follows it by `latency`.
    """

    part = multiplier_group = "inputs"

    def __init__(self, config: Config, **members: wiring.Member) -> None:
        stage = self.specification(config.fixed)
        streams = {"i": In(word_stream(stage.takes)), "o": Out(word_stream(stage.gives))}
        super().__init__(config, **streams, admit=In(1), admitted=Out(1), **members)
        self.probes[stage.stage] = self.o

    @staticmethod
    def specification(fixed: FixedMachine) -> InputStage:
        """The stage of `fixed` that it implements."""
        raise NotImplementedError


class DecoderUnit(Stage):
    """Ports: `i` (scores), and `o`: `n_values` transfers in a row, each with the label."""

    part = "decoder"

    def __init__(self, config: Config, **members: wiring.Member) -> None:
        fixed = config.fixed
        self.n_values, value = fixed.decoded_values.length, word_shape(fixed.decoded_values)
        scores, answers = score_stream(fixed), answer_stream(fixed, value)
        super().__init__(config, i=In(scores), o=Out(answers), **members)
        self.probes["scores"] = self.i


def word_shape(words: Values) -> Shape:
    return Shape(words.bits, words.signed)


def word_stream(words: Values) -> stream.Signature:
    return flow(value=word_shape(words))


def feature_stream(fixed: FixedMachine) -> stream.Signature:
    """What the kernel sees of a sample, a word a transfer."""
    return flow(value=signed(fixed.input_format.bits))


def score_stream(fixed: FixedMachine) -> stream.Signature:
    """A sample's scores, in consecutive cycles."""
    return flow(value=signed(fixed.score_bits))


def answer_stream(fixed: FixedMachine, value: Shape) -> stream.Signature:
    return flow(value=value, label=range(max(len(fixed.classes), 2)))


def dot_product_cells(
    sums: int, count: int, a_bits: int, b_bits: int, family: Family, in_luts: bool
) -> Cells:
    """Of `arithmetic.dot_products`: `sums` sums of `count` products each."""
    wide, narrow = max(a_bits, b_bits), min(a_bits, b_bits)
    if in_luts:
        return cells.shift_add(wide, tuple(sorted([*range(narrow)] * count))) * sums
    tree = cells.adder_tree([(0, wide + narrow)] * count)
    return tree * sums + Cells(dsps=family.dsps(sums * count, wide))


def _register(name: str, word: int, bits: int, is_signed: bool = False) -> Signal:
    return Signal(Shape(bits, is_signed), init=word, name=name, reset_less=True)
