"""`python -m benchmarks.coverage [DESIGN ...]` fails under 100 % of lines or 95 % of toggles.

Each design's folder gets `uncovered.txt`, beside the Verilog whose lines it names.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

from ginisvm.support.folders import draft_folder, publish

from .counts import Point, read_points
from .designs import CORES, COUNTED_ELSEWHERE, LINKS

TARGETS = {"lines": 1.0, "toggles": 0.95}


class Waiver(NamedTuple):
    applies: Callable[[Point], object]
    reason: str


WAIVERS = [
    Waiver(
        lambda point: point.name == "if" and "verilog_backend" in point.text,
        "Yosys begins each combinational block with an empty `if` on a register that stays 0, so "
        "that the block runs at time zero.",
    ),
    Waiver(
        lambda point: (point.block, point.name) == ("server", "else") and "i__ready" in point.text,
        "The serial server gives the core one sample at a time, so the core is always ready.",
    ),
    Waiver(
        lambda point: (
            (point.block, point.name) == ("transmitter", "elsif") and "(\\$1 )" in point.text
        ),
        "The transmitter's bit timer has a branch for being stopped, whose condition is tied low.",
    ),
]


def waiver_of(point: Point) -> Waiver | None:
    """What was covered counts, whether or not a waiver would apply."""
    return None if point.covered else next((w for w in WAIVERS if w.applies(point)), None)


def share(points: Iterable[Point], kind: str) -> tuple[int, int]:
    """How many points of that kind were covered, and how many there are."""
    covered = [point.covered for point in points if point.kind == kind]
    return sum(covered), len(covered)


def measure(name: str, out: Path) -> list[Point]:
    with draft_folder(out / name) as draft:
        (CORES | LINKS)[name](draft)
        elsewhere = COUNTED_ELSEWHERE.get(name, ())
        points = [p for p in read_points(draft) if p.block.partition(".")[0] not in elsewhere]
        uncovered = [point for point in points if not (point.covered or waiver_of(point))]
        (draft / "uncovered.txt").write_text("".join(f"{point}\n" for point in uncovered))
        publish(draft, out / name)
    return points


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=", ".join(CORES | LINKS))
    parser.add_argument("--out", type=Path, default=Path("build/coverage"))
    options = parser.parse_args(arguments)
    for name in set(options.designs) - set(CORES | LINKS):
        parser.error(f"there is no design {name!r}")

    console, designs = Console(highlight=False, markup=False), {}
    for name in options.designs or CORES | LINKS:
        with console.status(name):
            designs[name] = measure(name, options.out)
    designs["all"] = [point for points in designs.values() for point in points]

    table = Table("Design", "Lines", "waived", "Toggles", "waived", box=None)
    for name, points in designs.items():
        counted = [point for point in points if not waiver_of(point)]
        cells = []
        for kind in TARGETS:
            (covered, total), (_, unwaived) = share(counted, kind), share(points, kind)
            tenths = 1000 * covered // total  # rounded down, so that 100 % means every one
            cells += [f"{tenths / 1000:.1%} of {total:,}", f"{unwaived - total:,}"]
        table.add_row(name, *cells)
    console.print(table)
    for waiver, count in Counter(filter(None, map(waiver_of, designs["all"]))).items():
        console.print(f"Waived, {count:,}: {waiver.reason}")

    counted = [point for point in designs["all"] if not waiver_of(point)]
    short = [kind for kind, least in TARGETS.items() if _fraction(counted, kind) < least]
    console.print(f"FAIL: too few {' and '.join(short)}." if short else "PASS.", end=" ")
    console.print(f"Each design's folder in {options.out} lists what was not covered.")
    return int(bool(short))


def _fraction(points: list[Point], kind: str) -> float:
    covered, total = share(points, kind)
    return covered / total


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
