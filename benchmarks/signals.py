"""Speech and motion from raw integers to a routed iCEBreaker, and the readers' time and memory.

    GINISVM_DATA=folder python -m benchmarks.signals [TASK ...] [--out DIR] [--set NAME=VALUE ...]

`speaker` and `digit` need fsdd.npz; `activity`, `frames` and `forward` need hapt.npz. Each is a
whole run on the official split, to which `--set` gives options. `reading` needs no data.
"""

import argparse
import ast
import multiprocessing
import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import wavfile

from ginisvm import read_table
from ginisvm.data.splitting import hold_out
from ginisvm_flow import run

FSDD_RATE, HAPT_RATE, ACTIVITIES = 8000, 50, range(1, 7)


def data(name):
    return Path(os.environ["GINISVM_DATA"]) / f"{name}.npz"


def speech(classes):
    """As a user would have it: WAV files in a folder for each class, read without a flag."""
    arrays = dict(np.load(data("fsdd")))
    with tempfile.TemporaryDirectory() as folder:
        for part in ("train", "test"):
            clips = np.split(arrays[f"X_{part}"], arrays[f"offsets_{part}"][1:-1])
            for number, clip in enumerate(clips):
                file = Path(
                    folder, "fsdd", part, str(arrays[f"{classes}_{part}"][number]), f"{number}.wav"
                )
                file.parent.mkdir(parents=True, exist_ok=True)
                wavfile.write(file, FSDD_RATE, clip)
        return hold_out(read_table(Path(folder, "fsdd")))


def motion(window, hop, *, of_one_label):
    """The front end runs over whole recordings, and the frames of the six activities are kept."""
    flags = {
        "label": "y",
        "group": "groups",
        "sample_rate": HAPT_RATE,
        "window": window,
        "hop": hop,
    }
    arrays, tables = np.load(data("hapt")), []
    for part, table in zip(
        ("train", "test"), hold_out(read_table(data("hapt"), **flags)), strict=True
    ):
        kept = np.isin(table.y, ACTIVITIES)
        if of_one_label:
            y, groups = arrays[f"y_{part}"], arrays[f"groups_{part}"]
            for name in np.unique(groups):
                changes = np.append(0, np.diff(y[groups == name]) != 0).cumsum()
                last = table.signals.last_samples[table.groups == name]
                kept[table.groups == name] &= changes[last] == changes[last - window + 1]
        tables.append(table.take(kept))
    return tables


TASKS = {
    "speaker": (lambda: speech("subjects"), {}),
    "digit": (lambda: speech("y"), {}),
    "activity": (lambda: motion(128, 64, of_one_label=True), {}),
    "frames": (lambda: motion(32, 32, of_one_label=False), {}),
    "forward": (lambda: motion(32, 32, of_one_label=False), {"learner": "fdkm"}),
}


def measure(task, out, options):
    tables, own = TASKS[task]
    train, test = tables()
    summary = run(
        train, test=test, out=out / task, **{"board": "icebreaker"} | own | options
    ).summary
    fixed, clean = summary["fixed"], summary["signal"]["runs"][0]
    print(
        f"{task}: {fixed['correct']:,} of {fixed['decisions']:,} ({fixed['accuracy']:.2%}; float "
        f"{summary['float']['correct']:,}), {fixed['vectors']} vectors, {fixed['model_bits']:,} "
        f"bits; {clean['recordings']} recordings in the RTL, {clean['mismatches']} mismatches"
    )
    if build := summary.get("build"):
        print(
            f"  {build['luts']:,} LUTs, {build['dsps']} DSPs, {build['brams']} RAMs, "
            f"{build['fmax_mhz']:.1f} MHz, up to {build['standalone']['max_sample_rate']:,.0f} Hz"
        )


def reading():
    """The usual sizes are 3,000 clips of speech, and 200,000 steps of six channels."""
    rng = np.random.default_rng(0)
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            folder, steps = Path(name), 200_000 * times
            for number in range(3000 * times):
                (folder / f"WAV/{number % 10}").mkdir(parents=True, exist_ok=True)
                clip = rng.integers(-3000, 3000, 3500, np.int16)
                wavfile.write(folder / f"WAV/{number % 10}/{number}.wav", FSDD_RATE, clip)
            X, takes = (
                rng.integers(-900, 900, (steps - 1000, 6), np.int16),
                np.arange(steps - 1000) // 1000,
            )
            table = pd.DataFrame(X).add_prefix("x").assign(take=takes, label=takes % 6)
            table.to_csv(folder / "steps.csv", index=False)
            np.savez(folder / "stack.npz", X=X.reshape(-1, 1000, 6), y=takes[::1000] % 6)
            sources = {
                "WAV": {},
                "steps.csv": {"group": "take", "window": 128},
                "stack.npz": {"window": 128},
            }
            for source, flags in sources.items():
                with multiprocessing.get_context("forkserver").Pool(1) as fresh:
                    figures = fresh.apply(read_alone, (folder / source, flags))
                print(f"{source} × {times}: {figures}", flush=True)


def read_alone(source, flags):
    """In a process of its own, since tracing the memory of so many small arrays takes minutes."""
    np.savez(warm := source.with_name("warm.npz"), X=np.arange(80).reshape(2, 40, 1), y=[0, 1])
    read_table(warm, window=8)  # for the imports and the compiled filters
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    frames = len(read_table(source, **flags))
    seconds = time.process_time() - start
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before  # as Linux counts
    return f"{frames:,} frames in {seconds:.1f} s, {kilobytes * 1024 / 1e6:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=[*TASKS, "reading"], metavar="TASK")
    parser.add_argument("--out", type=Path, default=Path("build/signals"))
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    options = {
        name: ast.literal_eval(value) for name, value in (s.split("=", 1) for s in arguments.set)
    }
    for task in arguments.tasks:
        reading() if task == "reading" else measure(task, arguments.out, options)


if __name__ == "__main__":
    main()
