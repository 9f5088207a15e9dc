"""The arguments and groups of flags that commands share. A group checks itself before any work."""

from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ginisvm.errors import InputError
from ginisvm.learners.names import LEARNERS
from ginisvm.tables.options import BUILT_IN

if TYPE_CHECKING:
    from ginisvm.fixed.noise import Noise
    from ginisvm_rtl.folding import Folding

BOARD_HELP = "icebreaker, ulx3s-25f, ulx3s-85f, or a TOML file that describes your own."
DATA_HELP = f"A table's file, or one of {', '.join(BUILT_IN)}."

Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
TestData = Annotated[
    str | None,
    Option(metavar="DATA", help="The test rows. Otherwise a stratified 30 % is held out."),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
FixedModel = Annotated[Path, Argument(metavar="MODEL", help="A quantized model's file.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Threshold = Annotated[
    float | None,
    Option(help="With --group and two classes: the second wins above this mean probability."),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same files.")]

_training = partial(Option, rich_help_panel="Training")
_width = partial(Option, rich_help_panel="Widths (those left out are chosen)", metavar="BITS")
_aware = partial(Option, rich_help_panel="Training for the hardware")
_board = partial(Option, rich_help_panel="The board")
_hardware = partial(Option, rich_help_panel="Folding (it changes cycles and area, never a result)")
_simulation = partial(Option, rich_help_panel="Simulation")


@dataclass(frozen=True)
class TrainingFlags:
    learner: Annotated[str, _training(help=f"One of {', '.join(LEARNERS)}.")] = "gini"
    kernel: Annotated[str, _training(help="rbf, poly or linear.")] = "rbf"
    C: Annotated[
        float | None, _training("--C", "-C", help="The penalty. Cross-validated, unless given.")
    ] = None
    gamma: Annotated[
        float | None,
        _training(help="The kernel's, on features scaled to ±1. Cross-validated, unless given."),
    ] = None
    degree: Annotated[int, _training(help="Of the polynomial kernel.")] = 2
    coef0: Annotated[float, _training(help="The polynomial kernel's constant.")] = 1.0
    margin: Annotated[float, _training(help="GiniSVM's. Only C / margin matters.")] = 1.0
    calibrate: Annotated[bool, _training(help="Fit the decoding margin to out-of-fold scores.")] = (
        True
    )


@dataclass(frozen=True)
class WidthFlags:
    input_bits: Annotated[int | None, _width(help="2 to 16.")] = None
    vector_bits: Annotated[int | None, _width(help="1 to 16.")] = None
    weight_bits: Annotated[int | None, _width(help="Of λ: 1 to 16.")] = None
    intercept_bits: Annotated[int | None, _width(help="2 to 16.")] = None
    kernel_bits: Annotated[int | None, _width(help="Of kernel values and table: 2 to 16.")] = None
    probability_bits: Annotated[int | None, _width(help="Of fraction: 1 to 16.")] = None
    rounding: Annotated[
        str, _width(metavar="NAME", help="Where the datapath drops bits: nearest, even or floor.")
    ] = "nearest"

    def __post_init__(self) -> None:
        from ginisvm.fixed.integers import check_rounding

        check_rounding(self.rounding)
        self.given()

    def given(self) -> dict[str, int]:
        from ginisvm.fixed.widths import WIDTH_LIMITS, given_widths

        return given_widths(**{name: getattr(self, name) for name in WIDTH_LIMITS})


@dataclass(frozen=True)
class AwareFlags:
    aware: Annotated[
        bool, _aware("--aware", help="Train against the integer datapath, rather than round.")
    ] = False
    max_vectors: Annotated[
        int | None, _aware(min=1, help="The same, with at most so many vectors, which move freely.")
    ] = None
    train_noise: Annotated[
        str | None, _aware(metavar="KIND=LEVEL", help="The same, under noise such as mismatch=1.")
    ] = None

    def __post_init__(self) -> None:
        self.noise()

    def noise(self) -> "Noise | None":
        from ginisvm.fixed.noise import Noise, split_level

        return None if self.train_noise is None else Noise(*split_level(self.train_noise))

    def arguments(self) -> dict[str, Any]:
        """For `quantize`."""
        return {"aware": self.aware, "max_vectors": self.max_vectors, "noise": self.train_noise}


@dataclass(frozen=True)
class BoardFlags:
    board: Annotated[
        str | None, _board(help=f"Also fit this board, and build a bitstream: {BOARD_HELP}")
    ] = None
    min_rate: Annotated[
        float | None,
        _board(min=0, help="Samples a second. Otherwise line rate, or the fastest in --max-loss."),
    ] = None
    max_loss: Annotated[
        float, _board(min=0, max=1, help="The share of accuracy that speed may cost.")
    ] = 0.005
    max_model_bits: Annotated[int | None, _board(min=1, help="Of all stored words.")] = None
    writable: Annotated[bool, _board("--writable", help="Take new weights over the UART.")] = False
    program: Annotated[bool, _board("--program", help="Load it, with openFPGALoader.")] = False

    def __post_init__(self) -> None:
        given = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        if given and self.board is None:
            raise InputError(f"--{given[0].replace('_', '-')} needs a --board")


@dataclass(frozen=True)
class FoldingFlags:
    lanes: Annotated[
        int | None, _hardware(help="Kernel multipliers: 32, or with a board what fits.")
    ] = None
    vectors_at_once: Annotated[
        int | None, _hardware(help="How many vectors share the lanes. By default, the fastest.")
    ] = None
    class_lanes: Annotated[
        int | None, _hardware(help="Class MACs a vector. By default, the fewest that keep up.")
    ] = None

    def __post_init__(self) -> None:
        self.folding()

    def folding(self) -> "Folding | None":
        """None if no flag was given."""
        from ginisvm_rtl.folding import Folding

        flags: dict[str, Any] = {
            "lanes": self.lanes,
            "vectors": self.vectors_at_once,
            "class_lanes": self.class_lanes,
        }
        given = {name: value for name, value in flags.items() if value is not None}
        return Folding(**given) if given else None


@dataclass(frozen=True)
class SimulationFlags:
    simulator: Annotated[str, _simulation(help="icarus or verilator.")] = "icarus"
    samples: Annotated[int, _simulation(min=1, help="Rows in the clean run.")] = 100
    noise_samples: Annotated[int, _simulation(min=1, help="Rows under each noise.")] = 20
    noise: Annotated[
        list[str] | None,
        _simulation(
            metavar="KIND=LEVEL",
            help="Repeat it, or give 'none'. By default every kind: mismatch, bit-flips, "
            "stuck-bits, input-gaussian, input-impulses, score-impulses, dry-impulses, stalls, "
            "resets, decode-margin.",
        ),
    ] = None
    guard_bits: Annotated[
        int, _simulation(min=1, max=8, help="Bits below each word that carry mismatch.")
    ] = 3
    min_agreement: Annotated[
        float | None,
        _simulation(min=0, max=1, help="Fail if a smaller share of clean labels equals float."),
    ] = None

    def __post_init__(self) -> None:
        from ginisvm_sim.cosim.plan import parse_disturbance
        from ginisvm_sim.simulators import check_simulator

        check_simulator(self.simulator)
        for text in self.arguments()["noise"] or ():
            parse_disturbance(text)

    def arguments(self) -> dict[str, Any]:
        """For `cosimulate`."""
        return asdict(self) | {"noise": [] if self.noise == ["none"] else self.noise or None}
