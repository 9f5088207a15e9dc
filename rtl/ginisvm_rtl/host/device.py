"""A board on a serial port, used like the model that it holds."""

from collections.abc import Callable, Iterator
from os import PathLike, fspath
from typing import Any, Self

import numpy as np
import serial

from ginisvm.arrays import Floats, Ints, Labels
from ginisvm.checks import check_range
from ginisvm.errors import CheckError, InputError
from ginisvm.fixed.machine import FixedMachine
from ginisvm.progress import Progress, silent
from ginisvm.sequences.integration import sequences_for

from . import protocol
from .frames import Bits
from .identity import NO_IDENTITY, identity_of
from .link import Link, LinkError, Port
from .loading import BUILD_BITS, Build, row_fields, rows_of
from .protocol import DEFAULT_BAUD, IDENTITY_BITS, About, Kind, Request

_LONGEST_REQUEST_BITS = 40_000  # on the line: waiting for these is no time-out


class Device:
    """Connects at once, and raises `CheckError` unless the board holds `fixed`.

    `port` is a device's name, or an open `serial.Serial`. With `load`, `fixed` is first written
    to the board, whatever it holds. After `timeout` seconds of silence, or any damaged frame, the
    driver starts again where it was; it gives up after `retries` such attempts without progress.
    """

    def __init__(
        self,
        port: str | PathLike[str] | Port,
        fixed: FixedMachine,
        *,
        baud: int = DEFAULT_BAUD,
        timeout: float = 3.0,
        retries: int = 4,
        load: bool = False,
        progress: Progress = silent,
    ) -> None:
        check_range("retries", retries, 0, 1000)
        self.fixed = _quantized(fixed)
        self.retried = 0
        """How often it has had to start again. A sound cable leaves this at zero."""
        self._retries, self._progress = retries, progress
        self._name = fspath(port) if isinstance(port, str | PathLike) else "the port"
        self._port = _open(self._name, baud, timeout) if isinstance(port, str | PathLike) else port
        self._link = Link(self._port)
        self._about: About
        try:
            if load:
                self.load(fixed)
            else:
                self._persist(self._connect)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._port.close()

    def predict(self, X: Any, *, groups: Any = None) -> Labels:
        """Equal to `fixed.predict`, computed by the board."""
        return self.fixed.predictions_of(*self.answers(X, groups=groups))

    def predict_proba(self, X: Any, *, groups: Any = None) -> Floats:
        """Equal to `fixed.predict_proba`, computed by the board."""
        return self.fixed.probabilities_of(self.answers(X, groups=groups)[1])

    def answers(self, X: Any, *, groups: Any = None) -> tuple[Ints, Ints]:
        """The core's labels and values: for each row, or for each sequence in `groups`.

        `fixed.predictions_of` and `probabilities_of` finish them, so one pass can give both.
        """
        codes, bits = self.fixed.encode(X), self.fixed.input_format.bits
        sequences = sequences_for(self.fixed.integration, groups, len(codes))
        codes, ends = codes[sequences.order], sequences.ends.tolist()
        answers: list[protocol.Answer] = []
        answered = 0  # rows of whole sequences: starting again empties the core's sums

        def ask() -> Iterator[None]:
            nonlocal answered
            if not self._link.in_step:
                self._connect()
            rows = range(answered, len(codes))
            requests = (
                protocol.sample(codes[row].tolist(), bits, self._about, user=ends[row])
                for row in rows
            )
            for payload, row in zip(self._link.exchange(requests), rows, strict=True):
                self._progress("asking the board", row + 1, len(codes))
                if ends[row]:
                    answers.append(protocol.read_answer(payload, self._about))
                    answered = row + 1
                    yield

        self._persist(ask)
        labels = np.array([answer.label for answer in answers], np.int64)
        values = np.array([answer.values for answer in answers], np.int64)
        return labels, values.reshape(-1, self._about.n_values)

    def set_decode_margin(self, decode_margin: float) -> None:
        """Sharper or softer probabilities from now on. No label changes."""
        self.fixed = self.fixed.with_decode_margin(decode_margin)
        self._persist(self._connect)

    def load(self, fixed: FixedMachine) -> None:
        """Replace the model of a writable build, until the board is next configured.

        Raises `InputError`, and changes nothing, unless `fixed` has the built shape. A board that
        is left half-written holds no model, and says so, until a `load` has finished.
        """
        identity = identity_of(_quantized(fixed))
        rows: list[Request] = []
        written = 0

        def write() -> Iterator[None]:
            nonlocal written
            about = self._link.hello()
            if not about.writable:
                raise InputError(f"the core on {self._name} was not built to take new weights")
            rows[:] = rows or self._row_requests(fixed)
            if written == len(rows) and about.identity == identity:
                return
            if about.identity != NO_IDENTITY:  # it may have been switched off and on meanwhile
                written = 0
            for _ in self._link.exchange(rows[written:]):
                written += 1
                self._progress("loading the model", written, len(rows))
                yield
            self._ask(Request(Kind.IDENTITY, Bits(identity, IDENTITY_BITS)))

        self._persist(write)
        self.fixed = fixed
        self._persist(self._connect)

    def _row_requests(self, fixed: FixedMachine) -> list[Request]:
        build = Build.from_bits(self._ask(Request(Kind.SHAPE, reply_bits=BUILD_BITS)))
        images = build.images(fixed)
        widths = row_fields(images).values()
        return [
            Request(Kind.ROW, Bits.of(zip(row, widths, strict=True))) for row in rows_of(images)
        ]

    def _connect(self) -> None:
        """A board that was reset refuses all else, so none can change its model unnoticed."""
        self._about = about = self._link.hello()
        if about.identity == NO_IDENTITY:
            raise CheckError(f"the board on {self._name} holds half a model: load one again")
        if about.identity != (wanted := identity_of(self.fixed)):
            raise CheckError(
                f"the board on {self._name} holds the model {about.identity:08x}, not this one, "
                f"{wanted:08x}: {'load' if about.writable else 'build and program'} it first"
            )
        if gain := getattr(self.fixed.decoder, "gain", None):
            self._ask(Request(Kind.GAIN, Bits(gain.factor, about.gain_bits)))

    def _ask(self, request: Request) -> Bits:
        [payload] = self._link.exchange([request])
        return payload

    def _persist(self, work: Callable[[], Iterator[None] | None]) -> None:
        """Run `work` until it finishes. It may yield whenever it has made lasting progress."""
        failures = 0
        while True:
            try:
                for _ in work() or ():
                    failures = 0
                return
            except LinkError as error:
                if (failures := failures + 1) > self._retries:
                    raise CheckError(
                        f"gave up on the board on {self._name}: {error}. "
                        "Check the port, the baud rate and the bitstream"
                    ) from None
                self.retried += 1
            except OSError as error:
                raise CheckError(f"lost the board on {self._name}: {error}") from None
            except BaseException:
                self._link.in_step = False
                raise


def _quantized(fixed: object) -> FixedMachine:
    if not isinstance(fixed, FixedMachine):
        raise InputError(f"a board holds a quantized model, not {type(fixed).__name__}")
    return fixed


def _open(name: str, baud: int, timeout: float) -> Port:
    check_range("the baud rate", baud, 300, 50_000_000)
    if not 0 < timeout <= 86_400:
        raise InputError(f"the time-out is from above 0 to 86,400 seconds, not {timeout!r}")
    patience = timeout + _LONGEST_REQUEST_BITS / baud
    try:
        return serial.Serial(name, baud, timeout=patience, write_timeout=patience, exclusive=True)
    except (OSError, ValueError) as error:
        cause = error.__context__
        said = "another program is using it" if isinstance(cause, BlockingIOError) else None
        said = said or getattr(cause, "strerror", None) or "it is no serial port at this baud rate"
        raise InputError(f"cannot open {name}: {said}") from None
