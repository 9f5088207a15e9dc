"""Compiling a core's Verilog and the C++ bench into one program, which is kept in the cache.

Verilator's own makefile would compile its runtime and parse its headers again for every design,
which is most of the time that a small core takes. Here that is done once.
"""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

from filelock import FileLock
from joblib import cpu_count

from ginisvm.support.errors import CheckError
from ginisvm.support.progress import Progress, silent
from ginisvm_rtl.toolchain.processes import Command, run, run_all, scratch_folder
from ginisvm_rtl.toolchain.programs import VERILATOR, cache_folder, path_with

from ..cosim.runner import top_module
from ..simulators import COVERAGE_FLAGS

SIMULATOR = "verilator"
ANY_VERILATOR = replace(VERILATOR, least_version="5.006")  # only cocotb needs a newer one
_PROGRAM = "bench"
_KEPT_BENCHES = 200
_KEPT_RUNTIMES = 3  # of 120 MB each
_RUNS_ONCE = "Slow|Syms|ConstPool|Dpi"  # in the names of Verilator's files
_MEMORY = r"^module \\\w+\.(\w+)_memory .*?^  reg \[(\d+):0\] rows "

# Values that Icarus would show as X are random, so that no answer can depend on one unnoticed.
_VERILATOR_FLAGS = (
    *("--cc", "--prefix", "Vtop", "-Mdir", ".", "-O3", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--x-assign", "unique", "--x-initial", "unique", "--output-split", "0"),
)
_COMPILER_FLAGS = ("-std=gnu++17", "-pthread", "-w")
_LEVELS = {"each_cycle": "-O1", "once": "-O0"}  # a design is compiled in these two halves
_RUNTIME_STEPS = (
    ("-O1", "-c", "library.cpp"),
    ("-O1", "-c", "bench.cpp"),
    *(
        (level, "-x", "c++-header", f"{unit}.h", "-o", f"{unit}.h.gch")
        for unit, level in _LEVELS.items()
    ),
)


@dataclass(frozen=True)
class Bench:
    """A program that plays jobs on one design."""

    program: Path
    top: str
    widths: Mapping[str, int]  # of the top module's wires
    row_widths: Mapping[str, int]  # of the model's memories
    inputs: tuple[str, ...]
    coverage: bool
    ties: Mapping[str, int] = field(default_factory=dict)  # inputs that no job drives, if not 0


@dataclass(frozen=True)
class _Tools:
    verilator: Path
    compiler: str
    include: Path
    versions: str

    def command(self, arguments: Sequence[object], folder: Path, log: str) -> Command:
        return Command([str(word) for word in arguments], folder, log, path_with(self.verilator))

    def compile(self, flags: Sequence[object], folder: Path, log: str) -> Command:
        includes = (f"-I{self.include}", f"-I{self.include / 'vltstd'}")
        return self.command([self.compiler, *_COMPILER_FLAGS, *includes, *flags], folder, log)


def is_available() -> bool:
    """Whether a bench can be built without a download."""
    verilator = ANY_VERILATOR.find()
    try:
        return verilator is not None and bool(_tools_of(verilator))
    except CheckError:
        return False


def require_compiler(progress: Progress = silent) -> None:
    """Install Verilator and compile its runtime now, if need be, rather than amid long work."""
    tools = _tools_of(ANY_VERILATOR.require(progress))
    task = "preparing the compiled bench"
    progress(task, 0, 0)
    _runtime(tools)
    progress(task, 1, 1)


def build_bench(verilog: str, *, coverage: bool = False, progress: Progress = silent) -> Bench:
    """With `coverage`, each job leaves Verilator's line and toggle counts in `coverage.dat`."""
    name, body = top_module(verilog).groups()
    declared = re.findall(
        r"^\s*(input|output|wire|reg)\b.*?(?:\[(\d+):0\])? (\w+)\s*[;=]", body, re.M
    )
    widths = {wire: int(high or 0) + 1 for _, high, wire in declared}
    inputs = tuple(wire for kind, _, wire in declared if kind == "input")

    memories = re.findall(_MEMORY, verilog, re.M | re.S)
    row_widths = {memory: int(high) + 1 for memory, high in memories}

    public = _public(name, inputs)
    sources = {"core.v": verilog, "public.vlt": public, "model.cpp": _source("model.cpp")}
    flags = (*_VERILATOR_FLAGS, *COVERAGE_FLAGS * coverage, "--top-module", name)
    program = _program(sources, flags, ("bench.o", "library.o"), progress)
    return Bench(program, name, widths, row_widths, inputs, coverage)


def build_program(sources: Mapping[str, str], top: str, progress: Progress = silent) -> Path:
    """From Verilog, and C++ that has its own `main`."""
    flags = (*_VERILATOR_FLAGS, "--no-timing", "--top-module", top)
    return _program(sources, flags, ("library.o",), progress)


def _program(
    sources: Mapping[str, str],
    flags: Sequence[str],
    runtime_objects: Sequence[str],
    progress: Progress,
) -> Path:
    tools, task = _tools_of(ANY_VERILATOR.require(progress)), "compiling with Verilator"

    def make(work: Path) -> list[str]:
        progress(task, 0, 0)
        _compile_design(tools, sources, flags, work, runtime_objects)
        progress(task, 1, 1)
        return [_PROGRAM]

    key = _key(_runtime_key(tools), *flags, *sources.values())
    return _cached("benches", key, make, most=_KEPT_BENCHES) / _PROGRAM


def _public(top: str, inputs: Sequence[str]) -> str:
    """The bench finds these by name. Verilator may optimize every other signal away."""
    watched = (*inputs, "i__ready", "o__valid", "o__payload", "impulses__ready", "probe_*")
    lines = [f'public_flat_rd -module "{top}" -var "{name}"\n' for name in watched]
    lines.append('public_flat_rw -module "*memory*" -var "rows"\n')
    return "`verilator_config\n" + "".join(lines).replace("__", "_*")  # versions spell it variously


def _compile_design(
    tools: _Tools,
    sources: Mapping[str, str],
    flags: Sequence[str],
    work: Path,
    runtime_objects: Sequence[str],
) -> None:
    runtime = _runtime(tools)
    for name, text in sources.items():
        (work / name).write_text(text)
    inputs = [name for suffix in (".vlt", ".v") for name in sources if name.endswith(suffix)]
    run(tools.command([tools.verilator, *flags, *inputs], work, "verilator.log"))

    parts = sorted(path.name for path in work.glob("*.cpp"))
    steps = []
    for unit, level in _LEVELS.items():
        half = [part for part in parts if bool(re.search(_RUNS_ONCE, part)) == (unit == "once")]
        (work / f"{unit}.cc").write_text(_including(half))
        arguments = [level, "-include", runtime / f"{unit}.h", "-c", f"{unit}.cc"]
        steps.append(tools.compile(arguments, work, f"{unit}.log"))
    run_all(steps, workers=cpu_count())
    objects = [*sorted(work.glob("*.o")), *(runtime / name for name in runtime_objects)]
    run(tools.compile([*objects, "-o", _PROGRAM], work, "link.log"))


def _runtime(tools: _Tools) -> Path:
    """Verilator's library, the bench, and their headers precompiled for each optimization."""

    def make(work: Path) -> list[str]:
        for name, text in _runtime_sources().items():
            (work / name).write_text(text)
        steps = [tools.compile(flags, work, f"{n}.log") for n, flags in enumerate(_RUNTIME_STEPS)]
        run_all(steps, workers=cpu_count())
        return [path.name for path in work.iterdir() if path.suffix in (".o", ".h", ".gch")]

    return _cached("runtimes", _runtime_key(tools), make, most=_KEPT_RUNTIMES)


def _runtime_sources() -> dict[str, str]:
    common = _including(["verilated.h", "verilated_dpi.h"])
    return {
        "bench.cpp": _source("bench.cpp"),
        "library.cpp": _including(["verilated.cpp", "verilated_threads.cpp", "verilated_cov.cpp"]),
        **{f"{unit}.h": common for unit in _LEVELS},
    }


def _including(names: Sequence[str]) -> str:
    return "".join(f'#include "{name}"\n' for name in names)


def _cached(shelf: str, key: str, make: Callable[[Path], list[str]], *, most: int) -> Path:
    """The folder of the files that `make` names, which it makes only if they are not kept."""
    folder = cache_folder() / shelf / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".part")
            draft.mkdir(exist_ok=True)
            with scratch_folder() as work:
                for name in make(work):
                    shutil.move(work / name, draft / name)
            draft.rename(folder)
            _forget_oldest(folder.parent, most)
        folder.touch()
    return folder


def _forget_oldest(shelf: Path, most: int) -> None:
    with FileLock(shelf.with_suffix(".lock")):
        kept = [path for path in shelf.iterdir() if not path.suffix]
        for folder in sorted(kept, key=os.path.getmtime)[:-most]:
            shutil.rmtree(folder, ignore_errors=True)
            folder.with_suffix(".lock").unlink(missing_ok=True)


@cache
def _tools_of(verilator: Path) -> _Tools:
    """The compiler is the one that this Verilator was configured with."""
    env = os.environ | path_with(verilator)

    def said(*arguments: str | Path) -> str:
        return subprocess.run(arguments, capture_output=True, text=True, env=env).stdout.strip()

    include = Path(said(verilator, "--getenv", "VERILATOR_ROOT")) / "include"
    try:
        [name] = re.findall(r"^CXX = (\S+)", (include / "verilated.mk").read_text(), re.M)
    except (OSError, ValueError):
        raise CheckError(f"{verilator} is not whole: {include} has no verilated.mk") from None
    found = (shutil.which(each, path=env["PATH"]) for each in (name, Path(name).name, "c++"))
    if (compiler := next(filter(None, found), None)) is None:
        raise CheckError(f"{verilator} needs a C++ compiler: install {Path(name).name}")
    versions = f"{said(verilator, '--version')}\n{said(compiler, '--version')}"
    return _Tools(verilator, compiler, include, versions)


def _runtime_key(tools: _Tools) -> str:
    return _key(repr((tools, _COMPILER_FLAGS, _RUNTIME_STEPS)), *_runtime_sources().values())


def _key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text()
