"""What passes between the co-simulation and a bench, as JSON. Payloads are plain integers.

A job leaves nothing to chance, so any bench plays it in the same cycles.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

JOB_FILE = "job.json"
RECORD_FILE = "record.json"
PROGRESS_FILE = "progress"  # grows by one byte an answer
_SLOWEST_CYCLES_PER_SECOND = 100  # below this, simulated time has stopped


@dataclass
class _Message:
    def write(self, path: Path) -> None:
        path.write_text(json.dumps(self, default=vars))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))


@dataclass
class Change:
    """New words for memories and registers. It is made once, when the core has emptied.

    Each port in turn takes its payloads, one a cycle. With `repeat`, the frames do not wait for
    that: all the ports take theirs round and round, until the next change.
    """

    before: int  # the frame that waits for it
    pokes: dict[str, list[tuple[int, int]]] = field(default_factory=dict)  # memory: (row, word)
    writes: dict[str, list[int]] = field(default_factory=dict)  # port: payloads
    repeat: bool = False


@dataclass
class Job(_Message):
    """While a port is idle, its payload is the inverse of the next frame's, or the last write's."""

    frames: list[list[int]]  # for `i`, a list a sample
    n_values: int  # transfers in an answer
    latency: int
    patience: int  # cycles without an answer that count as a hang
    probes: list[str]
    stop_after: int  # answers
    ports: list[str] = field(default_factory=list)  # all that take writes
    changes: list[Change] = field(default_factory=list)
    impulses: list[int] = field(default_factory=list)
    input_gaps: list[list[int]] = field(default_factory=list)  # idle cycles before each transfer
    output_gaps: list[list[int]] = field(default_factory=list)  # edges that refuse each, once valid
    resets: list[tuple[int, int]] = field(default_factory=list)  # (after answers, after cycles)
    covers: dict[str, int] = field(default_factory=dict)  # a cover point's wire: how many bins

    def __post_init__(self) -> None:
        self.changes = [Change(**c) if isinstance(c, dict) else c for c in self.changes]

    @property
    def timeout(self) -> float:
        """In seconds, for a simulator that hangs. A core that hangs is found by `patience`."""
        cycles = (len(self.frames) + len(self.resets) + 1) * self.patience
        return 300 + cycles / _SLOWEST_CYCLES_PER_SECOND


@dataclass
class Record(_Message):
    answers: list[list[int]] = field(default_factory=list)
    answer_cycles: list[int] = field(default_factory=list)  # of each one's last transfer
    first_input_cycle: int | None = None
    probes: dict[str, list[list[int]]] = field(default_factory=dict)  # stage: a list a sample
    stalled_inputs: int = 0  # cycles that the source held back
    stalled_outputs: int = 0  # cycles that the sink did
    resets: list[int] = field(default_factory=list)  # how many answers had come before each
    covers: dict[str, list[int]] = field(default_factory=dict)  # wire: the bins that were seen
    fault: str | None = None  # a broken rule of the streams, an X, or a hang
