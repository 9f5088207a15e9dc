"""The options of a run, in groups that check themselves before any work is done.

Each field is a keyword of `ginisvm_flow.run` and a flag of the commands, whose help texts are in
`cli/flags/`. Imports wait until a check runs, so that `ginisvm --help` is instant.
"""

import ast
import difflib
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

from ginisvm.data import SCALINGS
from ginisvm.quantization import METHODS
from ginisvm.support.checks import check_choice, check_range
from ginisvm.support.errors import InputError

if TYPE_CHECKING:
    from ginisvm.data.pictures import Picture
    from ginisvm.fixed.noise import Noise
    from ginisvm.quantization.thresholds import ThresholdGoal
    from ginisvm_rtl.folding import Folding

_ARGUMENT = re.compile(r"""`(C|[a-z][a-z0-9_]+)(?:=('.*?'|".*?"|[^`]+))?`""")


def as_flags(message: str) -> str:
    """The libraries' `max_loss`, `drop='id'` and `header=False`, as the commands spell them."""

    def flag(argument: re.Match[str]) -> str:
        name, value = argument[1].replace("_", "-"), argument[2]
        if value in (None, "True", "False"):
            return f"--no-{name}" if value == "False" else f"--{name}"
        try:
            return f"--{name} {shlex.quote(str(ast.literal_eval(value)))}"
        except (ValueError, SyntaxError):
            return f"--{name} {value}"

    return _ARGUMENT.sub(flag, message)


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    def changed(self) -> list[str]:
        """The names of the options that are not at their defaults."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(OptionGroup):
    """Arguments of `train`."""

    learner: str = "gini"
    kernel: str = "rbf"
    C: float | None = None
    gamma: float | None = None
    degree: int = 2
    coef0: float = 1.0
    margin: float = 1.0
    calibrate: bool = True
    metric: str | None = None
    class_weight: str | Mapping[Any, float] | None = None
    scaling: str = "auto"

    def __post_init__(self) -> None:
        from ginisvm.objective import Metric, parse_class_weight

        Metric(self.metric)
        parse_class_weight(self.class_weight)
        check_choice("`scaling`", self.scaling, SCALINGS)


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(OptionGroup):
    """Arguments of `choose_thresholds`."""

    positive: Any = None
    max_false_alarms: float | None = None
    reject: float | None = None

    def __post_init__(self) -> None:
        self.goal()

    def goal(self) -> "ThresholdGoal":
        from ginisvm.quantization.thresholds import ThresholdGoal

        return ThresholdGoal(**asdict(self))


@dataclass(frozen=True, kw_only=True)
class WidthOptions(OptionGroup):
    """Arguments of `quantize`."""

    input_bits: int | None = None
    vector_bits: int | None = None
    weight_bits: int | None = None
    intercept_bits: int | None = None
    kernel_bits: int | None = None
    probability_bits: int | None = None
    weights_per_vector: int | None = None
    rounding: str = "nearest"
    method: str = "feedback"

    def __post_init__(self) -> None:
        from ginisvm.fixed.integers import check_rounding
        from ginisvm.quantization.sparsity import check_sparsity

        check_rounding(self.rounding)
        check_choice("`method`", self.method, METHODS)
        check_sparsity(self.weights_per_vector, self.weight_bits)
        self.given()

    @property
    def limited(self) -> bool:
        """Whether the user has fixed a size, which may put the goal of fidelity out of reach."""
        return bool(self.given() or self.weights_per_vector)

    def given(self) -> dict[str, int]:
        from ginisvm.quantization.widths import WIDTH_LIMITS, given_widths

        return given_widths(**{name: getattr(self, name) for name in WIDTH_LIMITS})


@dataclass(frozen=True, kw_only=True)
class AwareOptions(OptionGroup):
    """Quantization-aware training."""

    aware: bool = False
    max_vectors: int | None = None
    train_noise: str | None = None

    def __post_init__(self) -> None:
        if self.max_vectors is not None:
            check_range("max_vectors", self.max_vectors, 1, 1 << 40)
        self.noise()

    def noise(self) -> "Noise | None":
        from ginisvm.fixed.noise import Noise

        return None if self.train_noise is None else Noise.parse(self.train_noise)

    def arguments(self) -> dict[str, Any]:
        """For `quantize`."""
        arguments = asdict(self)
        arguments["noise"] = arguments.pop("train_noise")
        return arguments


@dataclass(frozen=True, kw_only=True)
class ProjectionOptions(OptionGroup):
    """What float training needs to know of the input stages."""

    project: int | None = None
    image: str | None = None

    def __post_init__(self) -> None:
        from ginisvm.quantization.projecting import check_projection

        check_projection(self.project, None)
        self.picture()

    @property
    def change_training(self) -> bool:
        """Whether they ask for a projection, or for moved pictures."""
        return bool(self.project or self.image)

    def check_full_machine(self, *, searched: bool) -> None:
        """Raise if they ask for what a full machine lacks, and no later step can add."""
        if self.image:
            raise InputError("a full model cannot learn from moved pictures: give `project` too")

    def picture(self) -> "Picture | None":
        from ginisvm.data.pictures import Picture

        return None if self.image is None else Picture.parse(self.image)


@dataclass(frozen=True, kw_only=True)
class InputOptions(ProjectionOptions):
    """Arguments of `quantize`."""

    projection_bits: int | None = None
    raw: bool = False

    def __post_init__(self) -> None:
        from ginisvm.quantization.projecting import check_projection

        check_projection(self.project, self.projection_bits)
        self.picture()

    @property
    def change_training(self) -> bool:
        return self.limited or bool(self.image)

    def check_full_machine(self, *, searched: bool) -> None:
        """A student follows, and a search can add a projection by itself."""
        from ginisvm.quantization.projecting import BITS_NEED_PROJECTION

        if self.projection_bits and not (self.project or searched):
            raise InputError(BITS_NEED_PROJECTION)

    @property
    def limited(self) -> bool:
        """Whether the user has fixed a size, which may put the goal of fidelity out of reach."""
        return bool(self.project or self.projection_bits)


@dataclass(frozen=True, kw_only=True)
class FittingOptions(OptionGroup):
    """Fields of the search's `Goal`. They need a board."""

    min_rate: float | None = None
    max_loss: float = 0.005
    smallest: bool = False
    max_luts: int | None = None
    max_model_bits: int | None = None
    writable: bool = False


@dataclass(frozen=True, kw_only=True)
class FoldingOptions(OptionGroup):
    lanes: int | None = None
    vectors_at_once: int | None = None
    class_lanes: int | None = None

    def __post_init__(self) -> None:
        self.folding()

    def folding(self) -> "Folding | None":
        """None if no option was given."""
        from ginisvm_rtl.folding import Folding

        given = {name.removesuffix("_at_once"): getattr(self, name) for name in self.changed()}
        return Folding(**given) if given else None


@dataclass(frozen=True, kw_only=True)
class SimulationOptions(OptionGroup):
    simulator: str = "icarus"
    samples: int = 100
    noise_samples: int | None = None
    aimed_samples: int | None = None
    noise: str | Sequence[str] | None = None
    guard_bits: int = 3
    min_agreement: float | None = None

    def __post_init__(self) -> None:
        from ginisvm_sim.cosim.plan import parse_disturbance
        from ginisvm_sim.simulators import check_simulator

        check_simulator(self.simulator)
        check_range("samples", self.samples, 1, 10**9)
        if self.noise_samples is not None:
            check_range("noise_samples", self.noise_samples, 1, 10**9)
        check_range("aimed_samples", self.aimed_samples or 0, 0, 100_000)
        check_range("guard_bits", self.guard_bits, 1, 8)
        if not 0 <= (self.min_agreement or 0) <= 1:
            raise InputError(f"`min_agreement` is a share from 0 to 1, not {self.min_agreement}")
        for text in self.arguments()["noise"] or ():
            parse_disturbance(text)

    def arguments(self) -> dict[str, Any]:
        """For `cosimulate`."""
        noise = [self.noise] if isinstance(self.noise, str) else self.noise
        return asdict(self) | {"noise": [] if noise == ["none"] else noise}


@dataclass(frozen=True, kw_only=True)
class RowOptions(OptionGroup):
    all_rows: bool = True


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    training: TrainingOptions
    thresholds: ThresholdOptions
    widths: WidthOptions
    aware: AwareOptions
    inputs: InputOptions
    fitting: FittingOptions
    folding: FoldingOptions
    simulation: SimulationOptions
    rows: RowOptions

    def searches(self, *, board: bool) -> bool:
        """Whether a search chooses the design, and not `quantize`."""
        return board and not self.folding.changed()

    @classmethod
    def of(cls, options: dict[str, Any], *, board: bool) -> Self:
        """Sort `run`'s keywords into their groups, and refuse those that do not go together."""
        from ginisvm.quantization.request import NOT_PLAIN

        groups: dict[str, Any] = {field.name: field.type for field in fields(cls)}
        home = {field.name: name for name, group in groups.items() for field in fields(group)}
        for unknown in sorted(options.keys() - home.keys()):
            near = "".join(f"; try {n!r}" for n in difflib.get_close_matches(unknown, home, 1))
            raise TypeError(f"run() got an unexpected keyword argument {unknown!r}{near}")
        self = cls(
            **{
                name: group(**{key: value for key, value in options.items() if home[key] == name})
                for name, group in groups.items()
            }
        )
        for name in self.fitting.changed():
            if not board:
                raise InputError(f"`{name}` needs a `board`")
            if name != "writable" and self.folding.changed():
                raise InputError(f"`{name}` is for choosing the folding: give one or the other")
        trained = bool(self.aware.changed() or self.inputs.project)
        if self.searches(board=board):  # it may choose the full model, unless it has to project
            trained = self.inputs.limited
        if self.widths.method == "plain" and trained:
            raise InputError(NOT_PLAIN)
        if self.fitting.writable and self.widths.intercept_bits is None:
            # This model's intercepts may need next to no bits, but the next one's are unknown.
            return replace(self, widths=replace(self.widths, intercept_bits=8))
        return self
