"""The boards that come with ginisvm, and a user's own from a TOML file of the same keys."""

import os
import tomllib
from dataclasses import MISSING, fields
from functools import cache
from pathlib import Path
from typing import Any

from ginisvm.support.errors import InputError
from ginisvm.support.files import PathLike

from .board import SENSORS, Board

# The bridges are an FT2232H, an FT231X, and microcontrollers that pass for an FT2232D. The SPI
# pins are PMOD 1A's upper row, GP0 to GP3, and four of a header's that no other chip uses.
_ICEBREAKER: dict[str, Any] = {"max_baud": 12_000_000, "cs_n": 4, "copi": 2, "cipo": 47, "sck": 45}
_ULX3S: dict[str, Any] = {
    "max_baud": 3_000_000,
    "cs_n": "B11",
    "copi": "A10",
    "cipo": "A9",
    "sck": "B9",
}
_TANG_NANO = {"max_baud": 3_000_000, "cs_n": 27, "copi": 28, "cipo": 29, "sck": 30}

# A microphone takes three of the SPI pins. The iCEBreaker shows the label on PMOD 1B and on its
# break-off LEDs. Its parallel word fills both PMOD 1s, and the strobes are the break-off buttons'.
_ICEBREAKER_LEDS = {"leds": [27, 25, 23, 21, 26], "decided_led": "!37", "unknown_led": "!11"}
_ICEBREAKER["microphone"] = {"sck": 4, "ws": 2, "sd": 47, **_ICEBREAKER_LEDS}
_ICEBREAKER["microphone"] |= {"label": [43, 38, 34, 31, 42, 36], "decided": 32, "unknown": 28}
_ICEBREAKER["parallel"] = {
    "word": [4, 2, 47, 45, 3, 48, 46, 44, 43, 38, 34, 31, 42, 36, 32, 28],
    **{"strobe": 20, "first": 19, "decided": 18, **_ICEBREAKER_LEDS},
}
# The ULX3S shows it on GP14 to GP21, and its word is GP0 to GP7 and then GN0 to GN7.
_ULX3S_OUTPUTS = {
    **{"label": ["U18", "N17", "N16", "L16", "H18", "F17"], "decided": "D18", "unknown": "C18"},
    **{"leds": ["B2", "C2", "C1", "D2", "D1", "E2"], "decided_led": "E1", "unknown_led": "H3"},
}
_ULX3S["microphone"] = {"sck": "B11", "ws": "A10", "sd": "A9", **_ULX3S_OUTPUTS}
_ULX3S["parallel"] = {
    "word": [
        *("B11", "A10", "A9", "B9", "A7", "C8", "C6", "A6"),
        *("C11", "A11", "B10", "C10", "A8", "B8", "C7", "B6"),
    ],
    **{"strobe": "A4", "first": "A2", **_ULX3S_OUTPUTS},
}


def _tang_nano(*leds: int) -> dict[str, Any]:
    *classes, decided, unknown = (f"!{pin}" for pin in leds)
    shown = {"leds": classes, "decided_led": decided, "unknown_led": unknown}
    return _TANG_NANO | {"microphone": {"sck": 27, "ws": 28, "sd": 29, "decided": 30, **shown}}


BOARDS: dict[str, dict[str, Any]] = {
    "icebreaker": {"platform": "icebreaker.ICEBreakerPlatform", "loader": "ice40_generic"}
    | _ICEBREAKER,
    "ulx3s-12f": {"platform": "ulx3s.ULX3S_12F_Platform", "loader": "ulx3s"} | _ULX3S,
    "ulx3s-25f": {"platform": "ulx3s.ULX3S_25F_Platform", "loader": "ulx3s"} | _ULX3S,
    "ulx3s-85f": {"platform": "ulx3s.ULX3S_85F_Platform", "loader": "ulx3s"} | _ULX3S,
    "tang-nano-9k": {"platform": "tang_nano_9k.TangNano9kPlatform", "loader": "tangnano9k"}
    | _tang_nano(10, 11, 13, 14, 15, 16),
    "tang-nano-20k": {"device": "GW2AR-18C", "package": "QN88", "loader": "tangnano20k"}
    | {"oscillator_mhz": 27, "oscillator": 4, "rx": 70, "tx": 69}
    | _tang_nano(15, 16, 17, 18, 19, 20),
}
# Unless its GPIO0 is high, a ULX3S's ESP32 loads a bitstream of its own after a few seconds. That
# pin is L2, or F1 from version 3.1.6. On each version the other pin may be high too.
_HIGH_PINS = {"ulx3s": ("L2", "F1")}  # by the platform's module
_NUMBERS = {
    "oscillator_mhz": (int, float),
    "target_mhz": (int, float),
    "baud": (int,),
    "max_baud": (int,),
}


def find_board(name: "PathLike | Board") -> Board:
    """One of `BOARDS`, or the board that a file describes."""
    if isinstance(name, Board):
        return name
    text = os.fspath(name)
    if text.lower() in BOARDS:
        return _built_in(text.lower())
    if not os.path.isfile(text):  # noqa: PTH113, since Path.is_file raises on a long name
        raise InputError(f"the board is {', '.join(BOARDS)} or a TOML file, not {text!r}")
    path = Path(text)
    try:
        return _board_of({"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig")))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path} does not describe a board: {error}") from None


@cache
def _built_in(name: str) -> Board:
    return _board_of({"name": name, **BOARDS[name]})


def _board_of(settings: dict[str, Any]) -> Board:
    keys = ["platform", *(f.name for f in fields(Board) if f.name != "sensors"), *SENSORS]
    sensors = tuple(
        kind.of(settings.pop(name)) for name, kind in SENSORS.items() if name in settings
    )
    for key, value in settings.items():
        if key not in keys:
            raise InputError(f"the keys are {', '.join(keys)}, not {key!r}")
        if type(value) not in ((list,) if key == "high" else _NUMBERS.get(key, (str, int))):
            raise InputError(f"{key} cannot be {value!r}")
    high = settings.get("high", _HIGH_PINS.get(str(settings.get("platform")).split(".")[0], ()))
    settings = {key: value if key in _NUMBERS else str(value) for key, value in settings.items()}
    settings |= {"high": tuple(map(str, high)), "sensors": sensors}
    if "platform" in settings:
        return Board.from_platform(**settings)
    required = [field.name for field in fields(Board) if field.default is MISSING]
    if missing := [key for key in required if key not in settings]:
        raise InputError(f"it needs a platform, or else {', '.join(missing)}")
    return Board(**settings)
