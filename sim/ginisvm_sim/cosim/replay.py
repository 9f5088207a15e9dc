# amaranth: UnusedElaboratable=no
"""A failed case as a folder that stands alone, and running it again with every probe."""

import json
import shlex
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ginisvm.fixed.machine import FixedMachine
from ginisvm.fixed.noise import Damaged
from ginisvm.importers.models import load
from ginisvm.support.errors import InputError
from ginisvm.support.files import PathLike, write_whole
from ginisvm.support.folders import check_replaceable, spare_folder, staged
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl.datapath.core import Core
from ginisvm_rtl.folding import Folding
from ginisvm_rtl.toolchain.processes import scratch_folder

from ..simulators import WAVEFORM, Compiled
from .case import NO_ROW, Case, Rewrite
from .runner import check_verilog, compile_core, run_jobs
from .scoreboard import Comparison, first_difference, judge
from .traffic import Traffic


def explain(case: Case, comparison: Comparison, compiled: Compiled, folder: Path) -> str:
    """Run a failed case again up to its first bad sample, and say where it goes wrong."""
    sample, case = comparison.first_bad_sample, replace(case, every_probe=True)
    job = case.job(stop_after=None if sample is None else sample + 1)
    [record] = run_jobs([(compiled, job)], folder)
    if sample is None:
        return f"{case.name}: {comparison.problem}"
    findings = filter(None, [comparison.problem, first_difference(case, record, sample)])
    row = "" if case.rows[sample] == NO_ROW else f" (row {case.rows[sample] + 1})"
    return f"{case.name}, sample {sample}{row}: {'; '.join(findings)}"


def save_case(case: Case, verilog: str, simulator: str, out: PathLike | None) -> str:
    """Into a folder under `out` that holds no user's file. Returns the command that replays it."""
    settings = {
        "kind": case.kind,
        "level": case.level,
        "seed": case.seed,
        "simulator": simulator,
        "folding": asdict(case.core.folding),
        "score_injection": case.on_noise_build,
        "rows": case.rows,
        "ends": case.ends,
        "codes": case.damaged.codes,
        "impulses": case.damaged.impulses,
        "lengths": case.lengths,
        "rewrites": [(rewrite.sample, rewrite.rivals) for rewrite in case.rewrites],
        "every_probe": case.every_probe,
        **asdict(case.traffic),
    }
    models = {"built.npz": case.core.fixed, "damaged.npz": case.damaged.machine}
    models |= {f"from-{rewrite.sample}.npz": rewrite.machine for rewrite in case.rewrites}
    folder = Path(out or tempfile.mkdtemp(prefix="ginisvm-")) / f"failed-{case.kind}"
    folder = spare_folder(folder, ["core.v", "case.json", *models])
    with staged(folder, stale=["from-*.npz", WAVEFORM]) as draft:
        write_whole(draft / "core.v", verilog)
        write_whole(draft / "case.json", json.dumps(settings, default=lambda array: array.tolist()))
        for name, model in models.items():
            model.save(draft / name)
    return f"ginisvm sim --replay {shlex.quote(str(folder))}"


def replay(folder: Path, *, progress: Progress = silent) -> tuple[str | None, Path]:
    """What is wrong with the case in `folder` (None if nothing is now), and its waveform."""
    case, simulator = _load_case(folder)
    check_replaceable(folder, [WAVEFORM])
    with scratch_folder() as work:
        verilog = (folder / "core.v").read_text()
        compiled = compile_core(verilog, work, simulator=simulator, waves=True, progress=progress)
        [record] = run_jobs([(compiled, case.job())], work, progress=progress)
        comparison = judge(case, record)
        problem = comparison.problem and explain(case, comparison, compiled, work)
        with staged(folder) as draft:
            shutil.move(work / "0" / WAVEFORM, draft / WAVEFORM)
    return problem, folder / WAVEFORM


def _load_case(folder: Path) -> tuple[Case, str]:
    try:
        settings = json.loads((folder / "case.json").read_text())
        core = Core(
            _load_fixed(folder / "built.npz"),
            folding=Folding(**settings["folding"]),
            score_injection=settings["score_injection"],
        )
        if "resets" not in settings:  # the first release kept only what its traffic is drawn from
            noise = (settings[name] for name in ("kind", "level", "seed"))
            settings |= asdict(Traffic.of_noise(core, len(settings["rows"]), *noise))
            settings |= {"lengths": None, "rewrites": [], "every_probe": False}
        arrays: dict[str, Any] = {
            name: None if settings[name] is None else np.array(settings[name], dtype=np.int64)
            for name in ("codes", "impulses", "rows", "lengths", "input_gaps", "output_gaps")
        }
        case = Case(
            kind=settings["kind"],
            level=float(settings["level"]),
            core=core,
            damaged=Damaged(
                _load_fixed(folder / "damaged.npz"), arrays["codes"], arrays["impulses"]
            ),
            rows=arrays["rows"],
            ends=np.array(settings["ends"], dtype=bool),
            seed=settings["seed"],
            traffic=Traffic(
                input_gaps=arrays["input_gaps"],
                output_gaps=arrays["output_gaps"],
                resets=tuple(map(tuple, settings["resets"])),
            ),
            lengths=arrays["lengths"],
            rewrites=tuple(
                Rewrite(sample, _load_fixed(folder / f"from-{sample}.npz"), rivals)
                for sample, rivals in settings["rewrites"]
            ),
            every_probe=settings["every_probe"],
            absent_probes=check_verilog((folder / "core.v").read_text(), core),
        )
        if not len(case.damaged.codes) == len(case.rows) == len(case.ends) > 0:
            raise ValueError("its samples are incomplete")
        case.expected()  # which refuses samples that do not suit the model
        return case, str(settings["simulator"])
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is not the folder of a failed simulation: {error}") from None


def _load_fixed(path: Path) -> FixedMachine:
    machine = load(path)
    if not isinstance(machine, FixedMachine):
        raise TypeError("its models are not quantized")
    return machine
