"""Results go to standard output; progress and remarks go to standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressBars
from rich.table import Table

from ginisvm.progress import Progress

_SECONDS_BETWEEN_LINES = 10
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    print(_harmless(text), flush=True)


def note(text: str) -> None:
    print(_harmless(text), file=sys.stderr, flush=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    """The first `left` columns are text, and the others figures."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, column in enumerate(columns):
        grid.add_column(column, justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(_harmless, row))
    width = None if sys.stdout.isatty() else 120
    Console(markup=False, highlight=False, emoji=False, width=width).print(grid)


def share(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.1f} %"


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars on a terminal; elsewhere a line for each task, and another every few seconds."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(24), TaskProgressColumn()
    console = Console(stderr=True)
    with ProgressBars(
        *columns, TimeElapsedColumn(), console=console, redirect_stdout=False
    ) as bars:
        tasks: dict[str, TaskID] = {}

        def update(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(_harmless(task), total=None)
            bars.update(tasks[task], completed=done, total=total or None)

        yield update


class _Lines:
    def __init__(self) -> None:
        self._last_shown: dict[str, float] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        now, last = time.monotonic(), self._last_shown.get(task)
        if last is None or now - last > _SECONDS_BETWEEN_LINES:
            self._last_shown[task] = now
            note(f"{task}: {done:,} of {total:,}" if total and last else f"{task} ...")


def _harmless(text: str) -> str:
    """A name from a user's file must not steer their terminal."""
    return _CONTROL_CHARACTERS.sub("?", text)
