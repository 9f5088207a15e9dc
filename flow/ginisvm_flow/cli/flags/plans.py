"""The axes and settings of a sweep."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any

from typer import Option

from ginisvm.learners import LEARNERS

from .shared import SIMULATOR_HELP

_axis = partial(Option, rich_help_panel="Axes to cross (a LIST is like 1,2,4)", metavar="LIST")
_setting = partial(Option, rich_help_panel="Settings", metavar="N")
Values = list[str] | None


@dataclass(frozen=True)
class PlanFlags:
    """Each replaces the plan's entry of the same name."""

    bits: Annotated[Values, _axis(help="All widths together, such as 2,4,8 or 1-8.")] = None
    each_bits: Annotated[Values, _axis(help="Each width in turn, alone.")] = None
    vector_bits: Annotated[Values, _axis(help="1 to 16.")] = None
    weight_bits: Annotated[Values, _axis(help="1 to 16.")] = None
    input_bits: Annotated[Values, _axis(help="2 to 16.")] = None
    kernel_bits: Annotated[Values, _axis(help="2 to 16.")] = None
    intercept_bits: Annotated[Values, _axis(help="2 to 16.")] = None
    probability_bits: Annotated[Values, _axis(help="1 to 16.")] = None
    rounding: Annotated[Values, _axis(help="Of nearest, even and floor.")] = None
    method: Annotated[
        Values, _axis(help="How words are chosen: feedback (the default), plain or trained.")
    ] = None
    max_vectors: Annotated[Values, _axis(help="Vector budgets to train to, or all.")] = None
    project: Annotated[Values, _axis(help="Dimensions of a learned projection, or none.")] = None
    projection_bits: Annotated[Values, _axis(help="Of its weights; by default 2.")] = None
    noise: Annotated[
        Values,
        _axis(
            help="Such as mismatch=1,2 or, for its usual levels, mismatch; or all. The other kinds "
            "are bit-flips, stuck-bits, input-gaussian, input-impulses, score-impulses and "
            "dry-impulses."
        ),
    ] = None
    decode_margin: Annotated[Values, _axis(help="Times the calibrated margin.")] = None
    C: Annotated[Values, _axis("--C", "-C", help="Cross-validated, unless given.")] = None
    learner: Annotated[Values, _axis(help=f"Of {', '.join(LEARNERS)}.")] = None

    seeds: Annotated[
        int | None, _setting(help="How many splits and noise draws each point gets; by default 5.")
    ] = None
    max_loss: Annotated[
        float | None,
        _setting(
            metavar="X",
            help="The share of the metric that the recommendation may cost; by default 0.01.",
        ),
    ] = None
    tolerate: Annotated[
        Values, _setting(metavar="KIND=LEVEL", help="Noise under which --max-loss must hold too.")
    ] = None
    metric: Annotated[
        str | None,
        _setting(metavar="NAME", help="accuracy, balanced-accuracy, macro-f1 or brier."),
    ] = None
    class_weight: Annotated[
        str | None, _setting(metavar="WEIGHTS", help="balanced, or such as fault=10,ok=1.")
    ] = None
    confirm: Annotated[
        str | None,
        _setting(help="Points to simulate in the RTL; by default 5. With all, on every row."),
    ] = None
    simulator: Annotated[str | None, _setting(metavar="NAME", help=SIMULATOR_HELP)] = None
    board: Annotated[
        str | None,
        _setting(metavar="NAME", help="That the recommendation must fit."),
    ] = None
    kernel: Annotated[str | None, _setting(metavar="NAME", help="rbf, poly or linear.")] = None
    gamma: Annotated[
        float | None, _setting(metavar="X", help="The kernel's. Cross-validated, unless given.")
    ] = None
    degree: Annotated[int | None, _setting(help="Of the polynomial kernel; by default 2.")] = None
    raw: Annotated[
        bool | None, _setting("--raw", metavar="", help="Every core scales your own integers.")
    ] = None
    image: Annotated[
        str | None, _setting(metavar="HxW", help="Rows are pictures: budgets train on moved ones.")
    ] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, [])}
