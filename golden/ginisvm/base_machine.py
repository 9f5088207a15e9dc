"""What the floating-point and the fixed-point machine have in common."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from .decoders.base import SequenceDecoder
from .decoders.thresholds import Thresholds, changed_thresholds, outcomes_of
from .storage.model_file import save
from .support.arrays import Labels
from .support.errors import InputError
from .support.files import PathLike


class Machine(ABC):
    """A frozen dataclass, whose scores pass `decoder`, any `integration` and any `thresholds`."""

    decoder: Any
    classes: Labels
    integration: SequenceDecoder | None
    thresholds: Thresholds | None

    @property
    @abstractmethod
    def measures_distances(self) -> bool:
        """Whether its kernel is radial."""

    @property
    def has_probabilities(self) -> bool:
        return self.decoder.has_probabilities

    @property
    def outcomes(self) -> Labels:
        """What each label stands for: `classes`, and then any "don't know"."""
        return outcomes_of(self.classes, self.thresholds)

    def with_thresholds(
        self,
        *,
        alarm_lead: float | None = None,
        min_lead: float | None = None,
        max_distance: float | None = None,
    ) -> Self:
        """The same model with other values for those of its `thresholds`."""
        given = {"alarm_lead": alarm_lead, "min_lead": min_lead, "max_distance": max_distance}
        return replace(self, thresholds=changed_thresholds(self.thresholds, **given))  # type: ignore[type-var]

    def without_thresholds(self) -> Self:
        return replace(self, thresholds=None) if self.thresholds else self  # type: ignore[type-var]

    def save(self, path: PathLike) -> Path:
        return save(self, path)

    def check_decoding(self) -> None:
        """Raise `InputError` unless the integration and the thresholds can follow the decoder."""
        if self.integration:
            self.integration.check(self.decoder, len(self.classes))
        elif self.decoder.conditional:
            raise InputError("transitions need forward decoding")
        if self.thresholds:
            radial = self.measures_distances
            self.thresholds.check(self.decoder, self.integration, len(self.classes), radial=radial)
