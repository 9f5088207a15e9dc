"""What `quantize` is asked for: which arguments go together, and what they imply."""

from dataclasses import dataclass, field, replace
from typing import Self

from ..data.pictures import Pictures
from ..fixed.integers import check_rounding
from ..fixed.machine import FixedMachine
from ..fixed.noise import Noise
from ..machine import KernelMachine
from ..support.checks import check_choice
from ..support.errors import InputError
from . import METHODS
from .projecting import usual_budget
from .projection import ProjectionShape
from .sparsity import check_sparsity
from .widths import widths_of

NOT_PLAIN = "`method='plain'` does not go with a budget, a projection, noise or aware training"


@dataclass(frozen=True, kw_only=True)
class Request:
    widths: dict[str, int] = field(default_factory=dict)  # those that are given
    weights_per_vector: int | None = None
    rounding: str = "nearest"
    method: str = "feedback"
    aware: bool = False
    max_vectors: int | None = None
    noise: Noise | None = None
    raw: bool = False
    projection: ProjectionShape | None = None  # to learn
    projection_bits: int | None = None
    pictures: Pictures | None = None
    like: FixedMachine | None = None
    seed: int = 0

    @property
    def trained(self) -> bool:
        return self.method == "trained"

    @property
    def projects(self) -> bool:
        return bool(self.projection or (self.like and self.like.projection))

    @property
    def cautious(self) -> bool:
        """A few vectors, or vectors under noise, cannot make up for narrow words as many can."""
        return self.method == "plain" or self.max_vectors is not None or self.noise is not None

    @property
    def constrained(self) -> bool:
        """Whether the caller's choices may put the goal of fidelity out of reach."""
        return bool(self.widths or self.weights_per_vector or self.projection_bits or self.cautious)

    def settled(self, machine: KernelMachine) -> Self:
        """With all that is implied filled in. Raises `InputError` for a contradiction."""
        check_rounding(self.rounding)
        check_sparsity(self.weights_per_vector, self.widths.get("weight_bits"))
        check_choice("`method`", self.method, METHODS)
        request = self
        if self.aware or self.max_vectors is not None or self.noise or self.projection:
            if self.method == "plain":
                raise InputError(NOT_PLAIN)
            request = replace(self, method="trained")
        if self.projection and self.max_vectors is None:
            request = replace(request, max_vectors=usual_budget(machine, self.projection))
        if self.like is not None:
            request = request._as_built(self.like)
        if self.pictures and (reason := request.why_no_pictures(machine)):
            raise InputError(reason)
        return request

    def why_no_pictures(self, machine: KernelMachine) -> str | None:
        """Of a settled request. None if it trains something that can learn from moved pictures."""
        if self.projects:
            return None
        if self.like:
            return "`image` is for learning a projection, and the core has none"
        if machine.projection:
            return "`image` is for learning a projection anew: give `project` too"
        if self.max_vectors is None:
            return "`image` is for training: give `project` or `max_vectors` too"
        return None

    def _as_built(self, like: FixedMachine) -> Self:
        if not isinstance(like, FixedMachine):
            raise InputError("a model can only be quantized like one that is quantized already")
        sizes = self.widths or self.weights_per_vector or self.projection_bits
        rounding = self.rounding not in ("nearest", like.rounding) or self.trained
        if sizes or rounding or (self.raw and not like.scaling):
            raise InputError(
                "a model quantized like another takes all its widths, sizes and rounding from it"
            )
        return replace(
            self,
            widths=widths_of(like),
            weights_per_vector=None if like.destinations is None else like.weights_per_vector,
            rounding=like.rounding,
            raw=like.scaling is not None,
        )
