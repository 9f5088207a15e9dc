"""From recordings to the table of their frames. No window spans two recordings."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...front_end.design import SignalOptions, design, with_gate
from ...front_end.filter_bank import MAX_WINDOW, FrontEnd
from ...support.errors import InputError
from ...support.phrases import counted
from ..limits import check_shape
from ..table import Table
from .recordings import Recordings, Signals

_PIECES, _LEAST_PIECE_WINDOWS = 20, 4


def training_frames(name: str, recordings: Recordings, options: SignalOptions) -> Table:
    """By a front end that is designed for them."""
    sound, per_frame = recordings.sample_rate is not None, recordings.labels_change
    if sound:
        options = replace(options, sample_rate=recordings.sample_rate)
    plan = partial(design, channels=recordings.channels, options=options, sound=sound)
    # The shortest settles the framing, so a refusal need not wait for a survey of all samples.
    _check_lengths(recordings, plan([min(recordings.samples, key=len)[:MAX_WINDOW]]))
    front_end, filtered = plan(recordings.samples), []
    if not per_frame:
        filtered = list(_filtered(recordings, front_end))
        front_end = with_gate(front_end, [front_end.levels(own) for _, own in filtered], options)
    elif options.gate or options.utterance_frames:
        raise InputError(
            "labels change along these recordings, so there are no utterances for `gate` or "
            "`utterance_frames` to end"
        )
    elif len(recordings.names) == 1:
        recordings = _in_pieces(recordings, front_end.window)
    table = frames_of(name, recordings, front_end, filtered, per_frame=per_frame)
    if recordings.test is None or table.y is None:
        return table
    held = recordings.test(front_end, np.unique(table.y))
    test = frames_of(name, held, front_end, per_frame=per_frame)
    notes = (f"in the test recordings, {note}" for note in test.notes if note not in table.notes)
    return replace(table, test=None if test.y is None else test, notes=(*table.notes, *notes))


def frames_of(
    name: str,
    recordings: Recordings,
    front_end: FrontEnd,
    filtered: Iterable[tuple[np.ndarray, np.ndarray]] = (),
    *,
    per_frame: bool,
) -> Table:
    """A frame has the label of its last sample, which is all that a causal decision can know."""
    _check_lengths(recordings, front_end)
    words, blocks, labels, closed = [], [], [], 0
    for number, (own, features) in enumerate(filtered or _filtered(recordings, front_end)):
        loud, start = np.flatnonzero(front_end.levels(features) >= front_end.gate), 0
        closed += not len(loud)
        if len(loud) and np.ptp(loud) + 1 < len(features):
            start = loud[0] * front_end.hop
            own = own[start : loud[-1] * front_end.hop + front_end.window]
            features = front_end.features(own)
        words.append(own)
        blocks.append(features.astype(np.int16, copy=False))
        if recordings.labels is not None:
            last_samples = start + front_end.window - 1 + front_end.hop * np.arange(len(features))
            labels.append(recordings.labels[number].take(last_samples, mode="clip"))
    counts, notes = [*map(len, blocks)], [*recordings.notes]
    if quiet := sum(front_end.count_frames(len(own)) for own in recordings.samples) - sum(counts):
        notes.append(f"the gate leaves out {counted(quiet, 'quiet frame')} at the recordings' ends")
    if closed:
        notes.append(f"{counted(closed, 'recording')} would be too quiet to open a board's gate")
    signals = Signals(
        front_end=front_end, words=words, frames=np.arange(sum(counts)), per_frame=per_frame
    )
    return Table(
        name=name,
        X=np.concatenate([*map(front_end.with_context, blocks)], dtype=np.float64),
        y=np.concatenate(labels) if labels else None,
        feature_names=front_end.titles,
        label_name=recordings.label_name,
        groups=np.repeat(recordings.names, counts),
        decimal=recordings.decimal,
        notes=tuple(notes),
        signals=signals,
    )


def _filtered(
    recordings: Recordings, front_end: FrontEnd
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each one's words, and the features of its windows."""
    for words in map(front_end.encode, recordings.samples):
        yield words, front_end.features(words).astype(np.int16)


def _check_lengths(recordings: Recordings, front_end: FrontEnd) -> None:
    counts = np.array([front_end.count_frames(len(own)) for own in recordings.samples])
    for short in np.flatnonzero(counts == 0)[:1]:
        others = (counts == 0).sum() - 1
        raise InputError(
            f"the recording '{recordings.names[short]}' has "
            f"{counted(len(recordings.samples[short]), 'sample')}, fewer than a window of "
            f"{front_end.window}" + f", and so have {others:,} more" * bool(others)
        )
    try:
        check_shape(int(counts.sum()), front_end.gives.length)
    except InputError as error:
        raise InputError(f"the frames make {error}; raise `hop`, or lower `context`") from None


def _in_pieces(one: Recordings, window: int) -> Recordings:
    """So that training and test can each have some, and still share no sample."""
    assert one.labels is not None
    count = max(min(_PIECES, len(one.samples[0]) // (_LEAST_PIECE_WINDOWS * window)), 1)
    note = f"the only recording is cut into {counted(count, 'piece')}, which no window spans"
    return replace(
        one,
        names=np.arange(1, count + 1),
        samples=np.array_split(one.samples[0], count),
        labels=np.array_split(one.labels[0], count),
        notes=[*one.notes, note],
    )
