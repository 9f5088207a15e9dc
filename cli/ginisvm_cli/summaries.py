"""The objects of `summary.json`, and the same figures as text."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ginisvm.fixed.fidelity import Fidelity
from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.widths import widths_of
from ginisvm.machine import KernelMachine
from ginisvm.sequences.grouping import Sequences
from ginisvm.tables.table import Table

from . import terminal
from .steps import groups_for
from .terminal import share

if TYPE_CHECKING:
    from ginisvm.learners.training import Trained

Summary = dict[str, Any]


def of_training(trained: "Trained") -> Summary:
    machine = trained.machine
    return {
        "vectors": len(machine.vectors),
        "kernel": getattr(machine.kernel, "kind", None),
        "C": trained.C,
        "gamma": trained.gamma,
        "decode_margin": getattr(machine.decoder, "decode_margin", None),
        "cv_accuracy": trained.cv_accuracy,
        "duality_gap": trained.duality_gap,
    }


def of_quantization(fixed: FixedMachine) -> Summary:
    return {
        "vectors": fixed.n_vectors,
        "model_bits": fixed.model_bits,
        "widths": widths_of(fixed),
        "rounding": fixed.rounding,
    }


def of_accuracy(model: KernelMachine | FixedMachine, test: Table) -> Summary:
    """A model that integrates decides once a sequence, and any other once a row."""
    groups = groups_for(model, test)
    right = model.predict(test.X, groups=groups) == Sequences.of(groups, len(test)).labels(test.y)
    return {"accuracy": float(right.mean()), "correct": int(right.sum()), "decisions": len(right)}


def of_fidelity(fixed: FixedMachine, machine: KernelMachine, test: Table) -> Summary:
    fidelity = asdict(Fidelity.of(fixed, machine, test.X, groups_for(fixed, test)))
    del fidelity["rows"]
    return fidelity | {"saturated": fixed.saturations(test.X)}


def describe_training(summary: Summary) -> str:
    settings = {
        "C": "C {:.3g}",
        "gamma": "gamma {:.3g}",
        "decode_margin": "decoding margin {:.3g}",
        "duality_gap": "duality gap {:.1e}",
        "cv_accuracy": "cross-validated accuracy {:.1%}",
    }
    parts = [
        text.format(summary[key]) for key, text in settings.items() if summary[key] is not None
    ]
    return f"{summary['kernel']} kernel, {summary['vectors']:,} vectors, {', '.join(parts)}"


def describe_quantization(summary: Summary) -> str:
    widths = (f"{name.removesuffix('_bits')} {bits}" for name, bits in summary["widths"].items())
    return f"{summary['model_bits']:,} bits in all; widths: {', '.join(widths)}"


def show_models(summary: Summary) -> None:
    terminal.say(f"Float:       {describe_training(summary['float'])}")
    terminal.say(f"Fixed point: {describe_quantization(summary['fixed'])}\n")
    unit = "sequences" if summary["data"]["sequences"] else "rows"
    terminal.table(
        ["Model", f"Test {unit} right", "Accuracy", "Agrees with float", "Prob. error", "Vectors"],
        [
            [
                name,
                f"{model['correct']:,} of {model['decisions']:,}",
                share(model["accuracy"]),
                share(model.get("agreement")),
                _error(model.get("probability_error")),
                f"{model['vectors']:,}",
            ]
            for name, model in (("float", summary["float"]), ("fixed point", summary["fixed"]))
        ],
    )
    terminal.say()


def show_simulation(sim: Summary) -> None:
    noisy = sum(run["mismatches"] for run in sim["noise"])
    clean: Summary = sim | {"kind": "clean", "level": None, "mismatches": sim["mismatches"] - noisy}
    terminal.table(
        [f"RTL in {sim['simulator']}", "Level", "Samples", "Mismatches", "Agrees", "Prob. error",
         "Accuracy"],
        [
            [
                run["kind"],
                "" if run["level"] is None else f"{run['level']:g}",
                f"{run['samples']:,}",
                f"{run['mismatches']:,}",
                share(run["agreement"]),
                _error(run["probability_error"]),
                share(run["accuracy"]),
            ]
            for run in (clean, *sim["noise"])
        ],
    )  # fmt: skip
    terminal.say()
    if sim["cycles_per_sample"]:
        terminal.say(
            f"Simulated: a sample every {sim['cycles_per_sample']:,.0f} cycles, latency "
            f"{sim['latency']:,}, {sim['lanes']} lanes busy {share(sim['lane_utilization'])}."
        )
    if not sim["failures"]:
        total = sum(run["samples"] for run in (clean, *sim["noise"]))
        terminal.say(
            f"PASS: the RTL equals the fixed-point model in every bit of {total:,} samples."
        )
    else:
        terminal.say("FAIL")


def _error(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"
