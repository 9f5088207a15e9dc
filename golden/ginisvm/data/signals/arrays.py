"""An array of recordings × time × channels, in a .npy or .npz file."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...front_end.filter_bank import MAX_CHANNELS, FrontEnd
from ...storage.archive import stated_shapes
from ...support.arrays import Ints, Labels
from ...support.errors import InputError
from ...support.files import read_limited
from ...support.phrases import listed
from ..formats.arrays import arrays_in, as_column, choose_arrays, is_label
from ..grid import Grid
from ..labels import labels_for
from ..limits import MAX_BYTES, most_unpacked
from ..options import ReadOptions
from .recordings import Recordings, check_size


def stacked_arrays(path: Path, options: ReadOptions, *, training: bool) -> dict[str, np.ndarray]:
    """The arrays of a NumPy file that has one of three dimensions. Of any other, none."""
    if path.suffix.lower() not in (".npy", ".npz") or not path.is_file():
        return {}
    shapes = stated_shapes(path, most_bytes=MAX_BYTES)
    if not (stacks := [name for name, shape in shapes.items() if len(shape) == 3]):
        return {}
    shape = shapes[choose_arrays(stacks, options, training=training)[0]]
    check_size(recordings=shape[0], samples=math.prod(shape))  # before any is read
    content = read_limited(path, MAX_BYTES)
    return arrays_in(content, most_unpacked(len(content)))


def read_stack(
    arrays: dict[str, np.ndarray],
    options: ReadOptions,
    like: FrontEnd | None,
    classes: Labels | None,
) -> Recordings:
    """The labels have the shape (recordings,) or (recordings, time)."""
    if options.group is not None:
        raise InputError("each recording of this array is a group already: leave out `group`")
    stacks = [name for name, array in arrays.items() if array.ndim == 3]
    chosen, test = choose_arrays(stacks, options, training=like is None)
    stack, part = arrays[chosen], chosen.partition("_")[2]
    count, _, n_channels = stack.shape
    check_size(recordings=count, samples=stack.size)
    if stack.dtype.kind not in "biuf" or not stack.size:
        raise InputError(f"{chosen} holds no numbers")
    if n_channels > MAX_CHANNELS or (like and n_channels != like.n_channels):
        wanted = f"the model has {like.n_channels}" if like else f"the limit is {MAX_CHANNELS}"
        raise InputError(
            f"{chosen} has the shape {stack.shape}, which is read as recordings × time × "
            f"{n_channels} channels, and {wanted}"
        )
    lengths = _lengths(stack)
    beside = {
        name.removesuffix(f"_{part}"): array
        for name, array in arrays.items()
        if array.shape in ((count,), (count, 1), stack.shape[:2])
        if name.endswith(f"_{part}") or "_" not in name or not part
    }
    notes: list[str] = []
    likely = [options.label] if options.label else [*filter(is_label, beside)] or [*beside]
    name, labels = likely[0] if len(likely) == 1 and likely[0] in beside else None, None
    if name is not None:
        grid = Grid(columns=[as_column(beside[name].reshape(-1))], names=[name], notes=notes)
        labels = labels_for(grid, 0, classes, optional=classes is not None)
    elif like is None and beside:
        raise InputError(f"name the labels with `label`, as one of {listed(beside)}")
    if test:
        notes.append(f"{chosen} is for training, and {test} for the test")
    return Recordings(
        names=np.arange(1, count + 1),
        samples=[own[:length] for own, length in zip(stack, lengths, strict=True)],
        labels=None
        if labels is None
        else [own[:n] for own, n in zip(labels.reshape(count, -1), lengths, strict=True)],
        channels=tuple(f"channel {number + 1}" for number in range(n_channels)),
        label_name=name,
        test=partial(read_stack, arrays, replace(options, sheet=test)) if test else None,
        notes=notes,
    )


def _lengths(stack: np.ndarray) -> Ints:
    """A shorter recording is padded with NaN in every channel."""
    padding = np.logical_and.accumulate(np.isnan(stack).all(axis=2)[:, ::-1], axis=1)[:, ::-1]
    padding[:, 0] = False
    if not (usable := np.isfinite(stack).all(axis=2) | padding).all():
        recording, step = np.unravel_index(usable.argmin(), usable.shape)
        raise InputError(f"recording {recording + 1}, step {step + 1} is not a finite number")
    return (~padding).sum(axis=1)
