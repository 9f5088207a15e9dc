"""What passes between the co-simulation and its bench, as JSON. Payloads are plain integers."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

JOB_FILE = "job.json"
RECORD_FILE = "record.json"
PROGRESS_FILE = "progress"  # grows by one byte an answer


@dataclass
class _Message:
    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))


@dataclass
class Job(_Message):
    frames: list[list[int]]  # for `i`, a list a sample
    n_values: int  # transfers in an answer
    latency: int
    probes: list[str]
    stop_after: int  # answers
    pokes: dict[str, list[tuple[int, int]]] = field(default_factory=dict)  # memory: (row, word)
    writes: dict[str, list[int]] = field(default_factory=dict)  # stream: what to send first
    impulses: list[int] = field(default_factory=list)
    stall_share: float = 0.0
    long_stall: int = 0  # cycles, once on each stream
    resets: list[tuple[int, int]] = field(default_factory=list)  # (after answers, after cycles)
    seed: int = 0


@dataclass
class Record(_Message):
    answers: list[list[int]] = field(default_factory=list)
    answer_cycles: list[int] = field(default_factory=list)  # of each one's last transfer
    first_input_cycle: int | None = None
    probes: dict[str, list[list[int]]] = field(default_factory=dict)  # stage: a list a sample
    stalled_inputs: int = 0  # cycles that the source held back
    stalled_outputs: int = 0  # cycles that the sink did
    resets: list[int] = field(default_factory=list)  # how many answers had come before each
    fault: str | None = None  # a broken rule of the streams, an X, or a hang
