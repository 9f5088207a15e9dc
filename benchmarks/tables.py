"""Time and memory of the table reader and of model files, at the usual size and ten times it.

    python -m benchmarks.tables

Each line gives the best of three runs and the peak of traced memory. `pandas.read_csv` runs beside
the reader as a yardstick; its own C buffers are not traced. The last line is the median ratio of
nine turns.
"""

import gzip
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file

from ginisvm import KernelMachine, load
from ginisvm.data.reading import read_table
from ginisvm.decoders.water_filling import WaterFilling
from ginisvm.inputs import InputSteps
from ginisvm.kernels import Kernel

ROWS, FEATURES, CLASSES = 20_000, 16, 26  # the size of the UCI letter table
YARDSTICK = "pandas.read_csv"


def jobs(folder: Path, rows: int) -> dict[str, Callable[[], object]]:
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, FEATURES)).round(4), rng.integers(CLASSES, size=rows)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    frame.to_csv(folder / "CSV", index=False)
    frame.mask(frame < -2).to_csv(
        folder / "CSV with decimal commas and gaps", index=False, sep=";", decimal=","
    )
    frame.to_csv(folder / "CSV with a comment at its end", index=False)
    with (folder / "CSV with a comment at its end").open("a") as file:
        file.write("# the end\n")
    (folder / "gzip").write_bytes(gzip.compress((folder / "CSV").read_bytes(), 1))
    dump_svmlight_file(X, y, str(folder / "LIBSVM"), zero_based=False)
    np.savez(folder / "arrays.npz", X=X, y=y)
    np.savez(folder / "images.npz", X=rng.integers(256, size=(rows, 16, 16), dtype="u1"), y=y)
    tables = {path.name: partial(read_table, path) for path in sorted(folder.iterdir())}
    model = KernelMachine(
        inputs=InputSteps.identity(FEATURES),
        kernel=Kernel("rbf"),
        vectors=X,
        weights=rng.normal(size=(CLASSES, rows)),
        intercepts=np.zeros(CLASSES),
        decoder=WaterFilling(1.0, 1.0),
        classes=np.arange(CLASSES),
    )
    return {
        YARDSTICK: partial(pd.read_csv, folder / "CSV"),
        **tables,
        "save, a vector a row": partial(model.save, folder / "model"),
        "load": partial(load, folder / "model"),
    }


def seconds_of(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def against_pandas(named: dict[str, Callable[[], object]]) -> float:
    """The two take turns, so that both meet the same load on the machine."""
    pairs = [(seconds_of(named["CSV"]), seconds_of(named[YARDSTICK])) for _ in range(9)]
    return float(np.median([ours / theirs for ours, theirs in pairs]))


def measure(job: Callable[[], object]) -> tuple[float, float]:
    """Processor seconds and megabytes."""
    seconds = [seconds_of(job) for _ in range(3)]
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        usual, large = jobs(Path(first), ROWS), jobs(Path(second), 10 * ROWS)
        print(f"{'':34}{ROWS:>13,} rows{10 * ROWS:>13,} rows{'growth':>16}")
        for name in usual:
            (seconds, size), (more_seconds, more_size) = measure(usual[name]), measure(large[name])
            print(
                f"{name:34}{seconds:8.3f} s{size:5.0f} MB{more_seconds:8.3f} s{more_size:5.0f} MB"
                f"{more_seconds / seconds:8.1f}×{more_size / size:6.1f}×",
                flush=True,
            )
        ratios = (f"{against_pandas(size):16.2f}× " for size in (usual, large))
        print(f"{'CSV, against pandas':34}{''.join(ratios)}")


if __name__ == "__main__":
    main()
