"""WAV files: a folder with a subfolder for each class or, for a trained model, any of them."""

import io
import warnings
import wave
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from ...front_end.filter_bank import FrontEnd
from ...support.arrays import Labels
from ...support.errors import InputError
from ...support.phrases import counted, listed
from ..grid import TEXT, Grid
from ..labels import labels_for
from ..limits import MAX_BYTES
from .recordings import MAX_RECORDINGS, MAX_SAMPLES, Recordings, check_size

_LEAST_RATE, _MOST_RATE, _HIGHEST_USUAL_RATE = 100, 768_000, 48_000
_OTHER_SOUND = {".mp3", ".flac", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".wma"}
_SPLIT = {"train", "test", "val", "valid", "validation", "dev"}


def is_sound(path: Path) -> bool:
    return path.is_dir() or _is_wav(path)


def read_sound(
    path: Path,
    sample_rate: float | None,
    like: FrontEnd | None,
    classes: Labels | None,
    *,
    training_rows: bool = False,
) -> Recordings:
    """At `sample_rate` or that of `like`. Otherwise at the lowest of the files', up to 48 kHz."""
    parts = {entry.name.lower(): entry for entry in path.glob("[!.]*/")} if path.is_dir() else {}
    part = "train" if like is None or training_rows else "test"
    if {"train", part} <= parts.keys() <= _SPLIT and len(parts) > 1:
        recordings = read_sound(parts.pop(part), sample_rate, like, classes)
        if like is None and "test" in parts:
            recordings.test = partial(read_sound, parts.pop("test"), None)
            recordings.notes.append("the folder train is for training, and test for the test")
        if like is None and parts:
            recordings.notes.append(f"the folder {listed(sorted(parts))} is not used")
        return recordings
    notes: list[str] = []
    files = _list_files(path, notes) if path.is_dir() else {path.name: path}
    loose = [name for name in files if "/" not in name]
    if loose and like is None:
        raise InputError(f"{listed(loose, 3)} has no class: put each class's files in a subfolder")
    if (size := sum(_size(name, file) for name, file in files.items())) > MAX_BYTES:
        raise InputError(f"the files are over the limit of {MAX_BYTES >> 20} MiB")
    if size > MAX_SAMPLES:  # a sample takes a byte at least
        check_size(samples=sum(map(_stated_samples, files.values())))
    clips, total = {}, 0
    for name, file in files.items():
        clips[name] = _read_file(name, file, notes)
        check_size(samples=(total := total + len(clips[name][1])))

    rates = Counter(rate for rate, _, _ in clips.values())
    rate = like.sample_rate if like else sample_rate or min(*rates, _HIGHEST_USUAL_RATE)
    check_size(samples=int(sum(len(mono) * rate / own for own, mono, _ in clips.values())))
    if others := sorted(rates.keys() - {rate}):
        count = counted(sum(rates[other] for other in others), "file")
        notes.append(f"{count} at {listed(others)} Hz went to {rate:g} Hz")
    if mixed := sum(n_channels > 1 for *_, n_channels in clips.values()):
        notes.append(f"the channels of {counted(mixed, 'file')} are averaged")
    folders = np.array([name.partition("/")[0] for name in files], TEXT)
    grid = Grid(columns=[folders], names=["folder"], notes=notes)
    labels = None if loose else labels_for(grid, 0, classes, optional=classes is not None)
    return Recordings(
        names=np.array(list(files)),
        samples=[_resampled(*clips.pop(name)[:2], rate)[:, np.newaxis] for name in files],
        labels=None if labels is None else list(labels[:, np.newaxis]),
        channels=("sound",),
        sample_rate=rate,
        label_name=None if labels is None else "folder",
        notes=notes,
    )


def _is_wav(path: Path) -> bool:
    return path.suffix.lower() in (".wav", ".wave")


def _list_files(folder: Path, notes: list[str]) -> dict[str, Path]:
    """By their names within it. Hidden files, such as those that macOS leaves, are passed over."""
    entries = (found for top in folder.iterdir() for found in (top, *_within(top)))
    named = {entry.relative_to(folder).as_posix(): entry for entry in _few(entries)}
    visible = (name for name in named if not any(map(_is_hidden, name.split("/"))))
    files = {name: named[name] for name in sorted(visible) if not named[name].is_dir()}
    for name in (name for name, file in files.items() if file.suffix.lower() in _OTHER_SOUND):
        raise InputError(f"{listed([name])} is not a WAV file: convert it, or move it away")
    wavs = {_printable(name): file for name, file in files.items() if _is_wav(file)}
    if not wavs:
        raise InputError("this folder holds no WAV file")
    check_size(recordings=len(wavs))
    if others := [_printable(name) for name, file in files.items() if not _is_wav(file)]:
        notes.append(f"only WAV files are read, and not {listed(others, 3)}")
    return wavs


def _within(top: Path) -> list[Path]:
    return _few(top.rglob("*")) if top.is_dir() and not _is_hidden(top.name) else []


def _few(entries: Iterable[Path]) -> list[Path]:
    """A folder that was named by mistake may hold millions."""
    found = list(islice(entries, 2 * MAX_RECORDINGS + 1))
    if len(found) > 2 * MAX_RECORDINGS:
        raise InputError(f"too many files: the limit is {MAX_RECORDINGS:,} recordings")
    return found


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _printable(name: str) -> str:
    """A file's name need not be Unicode."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _size(name: str, file: Path) -> int:
    if not file.is_file():
        raise InputError(f"there is no file {name!r}")
    return file.stat().st_size


def _stated_samples(file: Path) -> int:
    """By the header alone, if that is plain PCM's. Any other file is counted once it is read."""
    try:
        with wave.open(str(file)) as header:
            most = file.stat().st_size // (header.getsampwidth() * header.getnchannels())
            return min(header.getnframes(), most)  # a stream's header claims all that it can
    except (EOFError, OSError, RuntimeError, wave.Error):
        return 0


def _read_file(name: str, file: Path, notes: list[str]) -> tuple[int, np.ndarray, int]:
    """Its rate, the mean of its channels with a full scale of 1, and their number."""
    from scipy.io import wavfile  # slow to import

    try:
        with warnings.catch_warnings(record=True, action="always") as remarks:
            # From memory, so that a header cannot claim more of it than the file holds.
            rate, values = wavfile.read(io.BytesIO(file.read_bytes()))
    except OSError as error:
        raise InputError(f"{name!r} cannot be read: {error.strerror}") from error
    except MemoryError:
        raise
    except Exception as error:  # a damaged header fails in many ways
        reason = f" ({str(error)[:120]})" if isinstance(error, ValueError) else ""
        raise InputError(
            f"{name!r} is not a PCM or floating-point WAV file, or is damaged{reason}"
        ) from error
    if not _LEAST_RATE <= rate <= _MOST_RATE:
        raise InputError(f"{name!r} states {rate:,} Hz, outside {_LEAST_RATE} to {_MOST_RATE:,}")
    if any("EOF" in str(remark.message) for remark in remarks):
        notes.append(f"{name!r} is shorter than its header says")
    with np.errstate(all="ignore"):
        mono = values.mean(axis=1, dtype=np.float32) if values.ndim > 1 else values.astype("f")
    if not np.isfinite(mono).all():
        raise InputError(f"{name!r} holds a sample that is not a finite number")
    if values.dtype.kind != "f":  # SciPy puts 24 bits at the top of 32, and 8 have no sign
        mono = mono / 2 ** (8 * values.itemsize - 1) - (values.dtype.kind == "u")
    elif np.abs(mono).max(initial=0) > 2:
        raise InputError(f"{name!r} reaches {np.abs(mono).max():g}, where full scale is 1")
    return rate, mono, values.shape[1] if values.ndim > 1 else 1


def _resampled(own: int, mono: np.ndarray, rate: float) -> np.ndarray:
    if own == rate or not len(mono):
        return mono
    from scipy.signal import resample_poly

    ratio = (Fraction(rate) / own).limit_denominator(10_000) or Fraction(1, 10_000)
    return resample_poly(mono, ratio.numerator, ratio.denominator)
