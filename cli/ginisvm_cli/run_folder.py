"""What a finished `run` does to the folder of an earlier one."""

import filecmp
import shutil
from collections.abc import Iterable
from pathlib import Path

from ginisvm.errors import InputError
from ginisvm_sim.sweeps.folder import MANIFEST

from . import terminal
from .outputs import publish

FLOAT, FIXED, CORE, SUMMARY, BUILD = (
    "float.npz",
    "fixed.npz",
    "core.v",
    "summary.json",
    "build.json",
)
_FAILED = "failed-run"
_BITSTREAMS = ("ginisvm.bin", "ginisvm.bit")


def refuse_a_sweeps_folder(out: Path) -> None:
    if (out / MANIFEST).exists():
        raise InputError(f"{out} holds a sweep, whose report would be lost: give another --out")


def publish_run(draft: Path, out: Path, *, passed: bool, sources: Iterable[str | None]) -> Path:
    """Returns the folder that now holds the results: a failed run replaces no earlier one."""
    if not passed and (out / SUMMARY).exists():
        shutil.rmtree(out / _FAILED, ignore_errors=True)
        publish(draft, out / _FAILED)
        return out / _FAILED
    # An earlier model's bitstream would pass for this one's.
    new_model = (out / FIXED).is_file() and not filecmp.cmp(out / FIXED, draft / FIXED, False)
    built = [name for name in _BITSTREAMS if (draft / name).exists()]
    outdated = [n for n in _BITSTREAMS if new_model and n not in built and (out / n).exists()]
    stale = ["figures/search.svg", *outdated, *([BUILD] if built or new_model else [])]
    publish(draft, out, stale=stale, sources=list(sources))
    shutil.rmtree(out / _FAILED, ignore_errors=True)
    for name in outdated:
        terminal.note(f"note: removed {out / name}, which held the earlier model")
    return out
