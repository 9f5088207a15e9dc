"""What the user asks of the search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ginisvm.data.pictures import Picture
from ginisvm.decoders.base import SequenceDecoder
from ginisvm.fixed.integers import check_rounding
from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.noise import Noise
from ginisvm.front_end.filter_bank import FrontEnd
from ginisvm.machine import KernelMachine
from ginisvm.quantization.feedback import rounder_for
from ginisvm.quantization.projecting import check_projection
from ginisvm.quantization.sparsity import check_sparsity, packed_as_asked
from ginisvm.quantization.thresholds import ThresholdGoal
from ginisvm.quantization.widths import Widths, given_widths
from ginisvm.support.checks import check_range
from ginisvm.support.errors import InputError
from ginisvm_rtl.datapath.front_end.unit import least_rate

_SIGNAL_CYCLES = 2500  # a frame


@dataclass(frozen=True, kw_only=True)
class Goal:
    """`min_rate` is in samples a second; zero asks for the most accurate design at any speed.

    Without it, the rate is the line rate, or else the fastest that loses no more than `max_loss`
    of the float model's metric, and no class. `smallest` asks for the least hardware within that
    loss instead. `widths` that are set, by their names in `Widths`, hold for every candidate.
    Under `noise`, candidates are both trained and judged.
    """

    min_rate: float | None = None
    max_loss: float = 0.005
    smallest: bool = False
    max_luts: int | None = None
    max_vectors: int | None = None
    max_model_bits: int | None = None
    widths: Mapping[str, int | None] = field(default_factory=dict)
    weights_per_vector: int | None = None
    noise: Noise | None = None
    rounding: str = "nearest"
    method: str = "feedback"  # for the full model; students are always trained
    raw: bool = False
    project: int | None = None  # None lets the search choose, and zero forbids a projection
    projection_bits: int | None = None
    picture: Picture | None = None  # students then learn from moved pictures
    writable: bool = False
    integration: SequenceDecoder | None = None  # candidates are judged by frames, and built with it
    thresholds: ThresholdGoal = field(default_factory=ThresholdGoal)  # set on the winner alone
    enough_cycles: int | None = None  # a sample: no hardware is spent to take fewer

    def __post_init__(self) -> None:
        if self.min_rate is not None and not 0 <= self.min_rate < math.inf:
            raise InputError(f"the least rate is a number of samples a second, not {self.min_rate}")
        if not 0 <= self.max_loss <= 1:
            raise InputError(f"the greatest loss is a share from 0 to 1, not {self.max_loss:g}")
        for name in ("max_luts", "max_vectors", "max_model_bits"):
            if getattr(self, name) is not None:
                check_range(name, getattr(self, name), 1, 1 << 40)
        check_rounding(self.rounding)
        check_projection(self.project, self.projection_bits)
        check_sparsity(self.weights_per_vector, given_widths(**self.widths).get("weight_bits"))

    def for_signal(self, front_end: FrontEnd) -> Self:
        """A signal needs no more than its own rate, so its core is only quick to simulate."""
        rate = max(self.min_rate or 0, least_rate(front_end))
        return replace(self, min_rate=rate, enough_cycles=_SIGNAL_CYCLES)

    @property
    def rounding_method(self) -> str:
        return "plain" if self.method == "plain" else "feedback"

    def rounded(self, machine: KernelMachine, X: Any, widths: Widths) -> FixedMachine:
        """The full model, whose training rows are `X`."""
        rounder = rounder_for(self.rounding_method, machine, machine.inputs(X))
        fixed = rounder(widths, rounding=self.rounding, weights_per_vector=self.weights_per_vector)
        return fixed if self.weights_per_vector else packed_as_asked(fixed, None)
