"""One reader for signals: a source → recordings → the table of their frames."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...front_end.design import SignalOptions
from ...front_end.filter_bank import FrontEnd
from ...inputs import InputSteps
from ...support.arrays import Labels
from ...support.errors import InputError
from ...support.files import PathLike
from ..options import BUILT_IN, ReadOptions
from ..table import Table
from .arrays import read_stack, stacked_arrays
from .framing import frames_of, training_frames
from .recordings import Recordings
from .time_steps import columns_of, split_steps
from .wav import is_sound, read_sound

RowReader = Callable[[InputSteps | None], Table]
"""Reads the source as a table, with those columns if they are given."""


def is_signal(source: PathLike, signal: SignalOptions, like: InputSteps | None) -> bool:
    sound = source not in BUILT_IN and is_sound(Path(source))
    return bool(sound or signal.given or (like and like.front_end))


def read_signal(
    path: Path,
    options: ReadOptions,
    signal: SignalOptions,
    read_rows: RowReader,
    like: InputSteps | None,
    classes: Labels | None,
    *,
    per_frame: bool,
) -> Table:
    """With the front end of `like`, or else with a new one. `per_frame` is that of `like`."""
    front_end, name = like.front_end if like else None, path.resolve().name
    if like is not None:
        _check_against(front_end, signal, sound=is_sound(path))
    if is_sound(path):
        recordings = read_sound(
            path, signal.sample_rate, front_end, classes, training_rows=options.training_rows
        )
    elif arrays := stacked_arrays(path, options, training=like is None):
        recordings = read_stack(arrays, options, front_end, classes)
    else:
        rows = read_rows(columns_of(like, front_end) if like and front_end else None)
        recordings = split_steps(rows, options, front_end)
        if test := rows.test:
            recordings.test = lambda front_end, _: _own_test(test, options, front_end)
    if front_end is None:
        return training_frames(name, recordings, signal)
    return frames_of(name, recordings, front_end, per_frame=per_frame)


def _own_test(rows: Table, options: ReadOptions, front_end: FrontEnd) -> Recordings:
    columns = [(rows.feature_names or ()).index(name) for name in front_end.channels]
    channels = replace(rows, X=rows.X[:, columns], feature_names=front_end.channels)
    return split_steps(channels, options, front_end)


def _check_against(front_end: FrontEnd | None, signal: SignalOptions, *, sound: bool) -> None:
    if front_end is None:
        raise InputError("this is read as a signal, and the model was trained on plain rows")
    if sound != front_end.sound:
        raise InputError(f"the model was {'not ' * sound}trained on WAV files")
    built = {name: getattr(front_end, name, None) for name in signal.given}
    built |= {"bands": front_end.n_bands, "gate": signal.gate}  # which is kept as a level
    for name, value in signal.given.items():
        if value != built[name]:
            raise InputError(f"the model has `{name}={built[name]:g}`, not {value:g}")
