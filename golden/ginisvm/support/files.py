"""Files are written whole or not at all, and a folder by one run at a time."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from .errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def write_whole(path: PathLike, content: str | bytes) -> Path:
    """Write beside `path`, then rename, so that a failure leaves the earlier file as it was."""
    target = Path(path)
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        draft.unlink(missing_ok=True)
    return target


def read_limited(path: Path, most_bytes: int) -> bytes:
    """A file's or a pipe's content. The caller adds the file's name to an error."""
    try:
        if (size := path.stat().st_size) <= most_bytes:
            with path.open("rb") as file:
                content = file.read(size or most_bytes + 1)  # a pipe has no size
            if len(content) <= most_bytes:
                return content
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    raise InputError(f"the file is larger than the limit of {most_bytes >> 20} MiB")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` if need be, and keep other runs out of it."""
    import fcntl  # not on Windows, where the estimators can still be used

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the results need a folder")
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)  # the folder is its own lock, so no file is left over
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another run is writing to {folder}: wait, or give another `out`"
            ) from None
        yield
    finally:
        os.close(handle)
