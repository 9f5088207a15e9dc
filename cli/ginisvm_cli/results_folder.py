"""A run's folder changes all at once, and only when the run has an outcome."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ginisvm.files import locked

SUMMARY = "summary.json"


@contextmanager
def results_folder(out: Path) -> Iterator[Path]:
    """Yields a folder to write in. If the block ends normally, its files move into `out`."""
    draft = out / ".draft"
    with locked(out):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            _publish(draft, out)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _publish(draft: Path, out: Path) -> None:
    # An earlier run's bitstream and search would pass for this model's.
    with suppress(OSError, ValueError, KeyError, TypeError):
        earlier = json.loads((out / SUMMARY).read_text())["build"]["bitstream"]
        (out / Path(earlier).name).unlink()
    for figure in out.glob("figures/search.*"):
        figure.unlink()
    for file in sorted(draft.rglob("*"), key=lambda file: file.name == SUMMARY):
        if file.is_file():
            target = out / file.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
