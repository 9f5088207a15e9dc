"""Folders of WAV files, tables of time steps, and arrays of recordings."""

import struct
import wave

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from ginisvm import InputError, read_table
from ginisvm.data import sequences
from ginisvm.data.signals import recordings
from ginisvm.data.splitting import hold_out
from tests.signals import activities, hum, write_hums


@pytest.fixture(scope="module")
def hums(tmp_path_factory):
    return read_table(write_hums(tmp_path_factory.mktemp("hums"), takes=4))


@pytest.fixture
def steps(tmp_path):
    samples, labels, groups = activities()
    columns = {"time": np.arange(len(labels)) % 600 / 50, "x": samples[:, 0], "z": samples[:, 1]}
    return pd.DataFrame(columns | {"take": groups, "label": labels})


def saved(frame, folder):
    frame.to_csv(folder / "steps.csv", index=False)
    return folder / "steps.csv"


def write_24_bits(path, sound):
    words = np.rint(sound * 2**23).astype("<i4").view("u1").reshape(-1, 4)[:, :3]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 3, 8000, 0, "NONE", ""))
        file.writeframes(words.tobytes())


def test_a_folder_needs_no_flags_and_no_recording_is_split(hums):
    assert hums.describe().endswith(
        "96 frames, 64 features, 12 recordings, label column 'folder', 3 classes (high, low, "
        "middle); 16 bands from 80 to 3800 Hz at 8000 samples a second; window 256, hop 128, "
        "context 3"
    )
    assert hums.groups[0] == "high/0.wav" and (hums.groups == np.sort(hums.groups)).all()
    train, test = hold_out(hums)
    assert set(train.groups).isdisjoint(test.groups) and len(test.signals.recordings) == 4
    assert (test.signals.rows(test.signals.front_end.frames) == test.X).all()


def test_every_way_to_store_a_sound_gives_its_frames(hums, tmp_path):
    def chord(rate):
        time = np.arange(rate // 5) / rate
        return sum(0.03 * np.sin(2 * np.pi * pitch * time) for pitch in np.geomspace(90, 3000, 15))

    sound = chord(8000)
    wavfile.write(tmp_path / "a-16.wav", 8000, np.rint(sound * 32768).astype("i2"))
    wavfile.write(tmp_path / "b-float.WAV", 8000, sound.astype("f4"))
    wavfile.write(tmp_path / "c-stereo.wav", 8000, np.c_[sound * 2, sound * 0])
    wavfile.write(tmp_path / "d-8.wav", 8000, np.rint(sound * 128 + 128).astype("u1"))
    wavfile.write(tmp_path / "e-44100.wav", 44_100, np.rint(chord(44_100) * 2**31).astype("i4"))
    write_24_bits(tmp_path / "f-24.wav", sound)
    (tmp_path / "._a-16.wav").write_bytes(b"\0\5\x16\7")
    (tmp_path / "notes.txt").touch()
    table = read_table(tmp_path, like=hums)
    frames = table.X.reshape(6, -1, 64)
    assert table.y is None and np.abs(frames - frames[0])[:, 1:, :16].max() <= 1
    assert table.notes == (
        "only WAV files are read, and not notes.txt",
        "1 file at 44100 Hz went to 8000 Hz",
        "the channels of 1 file are averaged",
    )


def test_silence_at_the_ends_is_left_out_and_a_quiet_recording_is_kept(hums, tmp_path):
    wavfile.write(tmp_path / "padded.wav", 8000, np.pad(hum(1000), 4000))
    wavfile.write(tmp_path / "silent.wav", 8000, np.zeros(1200))
    table = read_table(tmp_path, like=hums)
    assert np.unique(table.groups, return_counts=True)[1].tolist() == [11, 8]
    assert table.notes[-1] == "1 recording would be too quiet to open a board's gate"


def test_folders_train_and_test_are_a_split(tmp_path):
    write_hums(tmp_path / "train", takes=2, rate=16_000)
    write_hums(tmp_path / "test", takes=1)
    train, test = hold_out(read_table(tmp_path))
    assert (len(train), len(test), test.signals.front_end.sample_rate) == (48, 24, 16_000)


@pytest.mark.parametrize("folders", ["Train Test", "train val test", "train valid"])
def test_the_folders_of_a_split_are_never_classes(tmp_path, folders):
    for name in folders.split():
        write_hums(tmp_path / name, takes=1)
    table = read_table(tmp_path)
    assert (len(table), set(table.y)) == (24, {"high", "low", "middle"})
    assert (table.test is not None) == ("test" in folders.lower())
    assert any("is not used" in note for note in table.notes) == ("val" in folders)


def header(rate=8000, kind=1, size=2000):
    fmt = struct.pack("<HHIIHH", kind, 1, rate, 2 * rate, 2, 16)
    return (
        b"RIFF"
        + struct.pack("<I", size + 36)
        + b"WAVEfmt \x10\0\0\0"
        + fmt
        + b"data"
        + struct.pack("<I", size)
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("low/short.wav", header(size=200) + bytes(200), "'low/short.wav' has 100 samples, fewer"),
        ("low/empty.wav", b"", "'low/empty.wav' is not a PCM"),
        ("low/law.wav", header(kind=7) + bytes(2000), "'low/law.wav' is not a PCM.*MULAW"),
        ("low/slow.wav", header(rate=1) + bytes(2000), "'low/slow.wav' states 1 Hz"),
        ("low/claims.wav", header(size=2**32 - 99), "'low/claims.wav' has 0 samples"),
        ("low/song.mp3", b"ID3", "low/song.mp3 is not a WAV file"),
        ("loose.wav", header() + bytes(2000), "loose.wav has no class"),
    ],
    ids=lambda value: value if str(value).endswith(("wav", "mp3")) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, content, message):
    (write_hums(tmp_path, takes=1) / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path)


def test_a_damaged_header_is_read_or_refused(hums, tmp_path):
    rng, read = np.random.default_rng(0), 0
    for _ in range(150):
        content = bytearray(header() + rng.bytes(2000))
        content[rng.integers(44)] = rng.choice([0, 1, 3, 127, 255])
        (tmp_path / "one.wav").write_bytes(content[: rng.choice([30, 1001, 2044, 2044])])
        try:
            read += len(read_table(tmp_path / "one.wav", like=hums)) > 0
        except InputError as error:
            assert "one.wav" in str(error)
    assert 5 < read < 100


def test_limits_are_checked_before_resampling_and_framing(tmp_path, monkeypatch):
    write_hums(tmp_path, takes=1)
    with pytest.raises(InputError, match="too many samples"):
        read_table(tmp_path, sample_rate=1e12)
    with pytest.raises(InputError, match="`hop` must be a whole number from 4 to"):
        read_table(tmp_path, window=1000, hop=1)
    monkeypatch.setattr(recordings, "MAX_RECORDINGS", 2)
    with pytest.raises(InputError, match="too many recordings"):
        read_table(tmp_path)


def test_time_steps_in_any_order_of_recordings_with_a_clock_and_gaps(steps, tmp_path):
    table = read_table(saved(steps, tmp_path), group="take", window=20, hop=10, sample_rate=50)
    assert table.signals.per_frame and table.signals.front_end.channels == ("x", "z")
    assert table.notes == ("column 'time' is left out as a clock; `keep='time'` keeps it",)
    assert len(table) == 6 * 59 and table.signals.last_samples[[0, 58, 59]].tolist() == [
        19,
        599,
        19,
    ]
    assert table.y[7:11].tolist() == [0, 0, 1, 1]  # that of a window's last sample

    woven = steps.sort_values("time", kind="stable")[["label", "z", "x", "take"]]
    again = read_table(saved(woven, tmp_path), group="take", like=table)
    assert (again.X == table.X).all() and (again.y == table.y).all()
    steps.loc[100, "x"] = np.nan
    gaps = read_table(saved(steps, tmp_path), group="take", like=table)
    assert (
        gaps.signals.words[0][100, 0] == steps.x[99] and "repeat the one before" in gaps.notes[-1]
    )


def test_columns_that_are_no_channels_are_left_out(steps, tmp_path):
    steps.loc[5, "time"] = np.nan
    steps.insert(0, "subject", steps["take"] // 2)
    steps.insert(0, "room", np.where(steps["take"] > 2, "hall", "lab"))
    table = read_table(saved(steps, tmp_path), group="take", window=20)
    assert table.front_end.channels == ("x", "z")
    assert sum("is left out" in note for note in table.notes) == 3
    with pytest.raises(InputError, match="`group='room'` if it names the recordings"):
        read_table(saved(steps, tmp_path), window=20)


def test_one_long_recording_is_cut_so_that_no_sample_is_on_both_sides(steps, tmp_path):
    steps["x"] = np.arange(len(steps))
    table = read_table(saved(steps, tmp_path), drop="take,time", keep="x", window=20, hop=5)
    train, test = ({*np.vstack(t.signals.recordings)[:, 0]} for t in hold_out(table))
    assert train.isdisjoint(test) and len(train) + len(test) == len(steps)


@pytest.mark.parametrize("changing", [False, True])
def test_an_array_of_recordings_reads_as_its_table(steps, tmp_path, changing):
    steps["label"] = steps.label if changing else steps["take"] % 2
    X, y = steps[["x", "z"]].to_numpy().reshape(6, 600, 2), steps.label.to_numpy().reshape(6, 600)
    y = y if changing else y[:, 0]
    np.savez(tmp_path / "a.npz", X_train=X, y_train=y, X_test=X[:2], y_test=y[:2])
    stack = read_table(tmp_path / "a.npz", window=20)
    table = read_table(saved(steps, tmp_path), group="take", window=20)
    assert (stack.X == table.X).all() and (stack.y == table.y).all()
    assert (stack.signals.per_frame, len(stack.test)) == (changing, len(stack) // 3)
    assert changing or read_table(tmp_path / "a.npz").signals is None  # with no flag, images


def test_nan_pads_a_shorter_recording_and_is_refused_inside_one(tmp_path):
    X = np.random.default_rng(0).normal(size=(2, 40, 2))
    X[1, 20:] = np.nan
    np.savez(tmp_path / "a.npz", X=X, y=[0, 1])
    assert read_table(tmp_path / "a.npz", window=10, hop=10).groups.tolist() == [1, 1, 1, 1, 2, 2]
    X[1, 30] = 0
    np.savez(tmp_path / "a.npz", X=X, y=[0, 1])
    with pytest.raises(InputError, match="recording 2, step 21 is not a finite number"):
        read_table(tmp_path / "a.npz", window=10)


def test_sources_that_do_not_suit_a_model_are_refused(hums, steps, tmp_path):
    path = saved(steps, tmp_path)
    plain, framed = read_table(path), read_table(path, group="take", window=20)
    for like, flags, message in [
        (hums, {}, "was trained on WAV files"),
        (plain, {"window": 20}, "trained on plain rows"),
        (framed, {"window": 30}, "the model has `window=20`, not 30"),
        (None, {"window": 700, "group": "take"}, "'0' has 600 samples.*and so have 5 more"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(path, like=like, **flags)
    np.save(tmp_path / "turned.npy", np.zeros((3, 2, 600)))
    with pytest.raises(InputError, match="600 channels, and the model has 2"):
        read_table(tmp_path / "turned.npy", like=framed)


def test_thinning_keeps_every_recording_and_a_rare_class(tmp_path, monkeypatch):
    monkeypatch.setattr(sequences, "_TRAINING_FRAMES", 200)
    X, y = np.random.default_rng(0).normal(size=(400, 4, 1)), 1 * (np.arange(400) < 20)
    np.savez(tmp_path / "many.npz", X=X, y=y)
    table = sequences.thinned(read_table(tmp_path / "many.npz", window=2, bands=1))
    assert (len(table), len(set(table.groups)), table.y.sum()) == (440, 400, 60)
