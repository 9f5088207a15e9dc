"""Results go to standard output; progress and remarks go to standard error."""

import io
import os
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TextIO

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.progress import Progress as ProgressBars
from rich.table import Table

from ginisvm.support.phrases import percentage
from ginisvm.support.progress import Progress

_SECONDS_BETWEEN_LINES = 10
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    emit(_harmless(text) + "\n")


def emit(text: str) -> bool:
    """Data, unchanged unless a terminal shows it. False if nobody reads it any more."""
    try:
        _write(sys.stdout, _harmless(text) if sys.stdout.isatty() else text)
    except BrokenPipeError:  # as in `ginisvm … | head`, which must not hide a failed check
        return False
    except OSError as error:
        raise OSError(error.errno, error.strerror, "standard output") from error
    return True


def note(text: str) -> None:
    with suppress(OSError):  # the work goes on, though nobody watches
        _write(sys.stderr, _harmless(text) + "\n")


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    """The first `left` columns are text, and the others figures."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, column in enumerate(columns):
        grid.add_column(column, justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(_harmless, row))
    width, text = Console().width if sys.stdout.isatty() else 120, io.StringIO()
    Console(file=text, markup=False, emoji=False, color_system=None, width=width).print(grid)
    say("\n".join(line.rstrip() for line in text.getvalue().splitlines()))


def share(value: float | None) -> str:
    return "" if value is None else f"{percentage(value)} %"


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars on a terminal; elsewhere a line for each task, and another every few seconds."""
    if not sys.stderr.isatty():
        with closing(_Lines()) as lines:
            yield lines
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(24), TaskProgressColumn()
    console = Console(stderr=True)
    with ProgressBars(
        *columns, TimeElapsedColumn(), TimeRemainingColumn(), console=console, redirect_stdout=False
    ) as bars:
        tasks: dict[str, TaskID] = {}

        def update(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(_harmless(task), total=None)
            bars.update(tasks[task], completed=done, total=total or None)

        yield update


class _Lines:
    """A thread shows the latest report, so a step that reports nothing is not silent either."""

    def __init__(self) -> None:
        self._began: dict[str, tuple[float, int]] = {}  # each task's first time and count
        self._latest: tuple[str, int, int, float] | None = None
        self._shown, self._closed = time.monotonic(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        if task not in self._began:
            note(f"{task} ...")
            self._shown = now
        if self._latest and self._latest[:3] == (task, done, total):
            return
        if self._latest is None or self._latest[0] != task or done < self._latest[1]:
            self._began[task] = now, done
        self._latest = task, done, total, now

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_LINES / 10):
            if self._latest and time.monotonic() - self._shown > 0.8 * _SECONDS_BETWEEN_LINES:
                note(self._line(*self._latest))
                self._shown = time.monotonic()

    def _line(self, task: str, done: int, total: int, when: float) -> str:
        began, first = self._began[task]
        if total and done == total:
            return "still at work"
        if total <= 1 or done <= first:
            return f"{task}: still at work, for {time.monotonic() - began:,.0f} s"
        left = (when - began) * (total - done) / (done - first)
        return f"{task}: {done:,} of {total:,}, about {left:,.0f} s left"


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Python would try the rest again at exit, and fail with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def _harmless(text: str) -> str:
    """A name from a user's file must not steer their terminal."""
    return _CONTROL_CHARACTERS.sub("?", text)
