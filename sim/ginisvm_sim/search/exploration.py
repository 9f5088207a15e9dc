"""Which designs to try. Each costs a cross-validation, so the path through them is short.

At a given speed and widths, more vectors are better, and so only the most that fit are tried.
That leaves two short walks: along the ladder of widths, and a bisection of the speed.
"""

import math
from bisect import bisect_left
from collections.abc import Callable

from ginisvm.fixed.machine import FixedMachine

from .designs import Candidate, Design, first_rung, ladder
from .rules import Rules
from .sizing import Sizing
from .trials import Trials

_RESOLUTION = 1.35  # the bisection ends when its bounds are within this ratio
_STRIDE = 3
_CHEAP = 256  # vectors


class Exploration:
    """One pass, at the headroom that `sizing` has now. `report` hears of each design it sizes."""

    def __init__(
        self, sizing: Sizing, trials: Trials, n_features: int, report: Callable[[int, int], None]
    ) -> None:
        self.candidates: dict[Design, Candidate] = {}
        self._sizing, self._trials, self._report = sizing, trials, report
        self._rungs = ladder(sizing.goal.widths)
        self._rung = first_rung(self._rungs, n_features)
        self._clock = sizing.board.clock_mhz * 1e6
        self._line_cycles = sizing.line_cycles(self._rungs[self._rung])
        self.decoder_bound = self._line_cycles > n_features

    @property
    def line_rate(self) -> float:
        return self._clock / self._line_cycles

    def run(self, rules: Rules, full_design: Design, full: FixedMachine) -> None:
        min_rate = rules.goal.min_rate
        rate = self.line_rate if min_rate is None else min_rate
        plain = self._add(full_design, full)
        if plain.fits and plain.rate >= rate and plain.accuracy >= rules.float_accuracy:
            return
        if min_rate is not None:
            self._climb(self._clock / min_rate if min_rate else math.inf)
            return
        self._climb(self._line_cycles)
        if self._fewest_close_cycles(rules) > self._line_cycles:
            self._slow_down(rules)
        elif 0 < (more := self._most_vectors(self._rung, _STRIDE * self._line_cycles)) <= _CHEAP:
            self._student(self._rung, more)  # to show what the speed has cost

    def _slow_down(self, rules: Rules) -> None:
        """Toward the fewest cycles that keep the loss small: in strides, then by bisection."""
        too_fast: float = self._line_cycles
        most = self._most_vectors(self._rung, math.inf)
        while most and self._fewest_close_cycles(rules) > _STRIDE * too_fast:
            if self._try(_STRIDE * too_fast) >= most:
                break
            if self._fewest_close_cycles(rules) > _STRIDE * too_fast:
                too_fast *= _STRIDE
        if self._fewest_close_cycles(rules) == math.inf:
            self._climb(math.inf)
        while too_fast * _RESOLUTION < (enough := self._fewest_close_cycles(rules)) < math.inf:
            cycles = math.sqrt(too_fast * enough)
            self._try(cycles)
            if self._fewest_close_cycles(rules) > cycles:
                too_fast = cycles

    def _fewest_close_cycles(self, rules: Rules) -> float:
        close = (each for each in self.candidates.values() if each.fits and rules.is_close(each))
        return min((each.estimate.cycles_per_sample for each in close), default=math.inf)

    def _climb(self, cycles: float) -> None:
        """Move along the ladder while a neighbouring rung does better within `cycles`."""
        counts = [self._most_vectors(rung, cycles) for rung in range(len(self._rungs))]
        # Narrower words are worth a try only if they make room for more vectors.
        rungs = [r for r, count in enumerate(counts) if count > max(counts[r + 1 :], default=0)]
        if not rungs:
            return
        here, last = min(bisect_left(rungs, self._rung), len(rungs) - 1), None
        while here != last:
            near = range(max(here - 1, 0), min(here + 2, len(rungs)))
            losses = {at: self._student(rungs[at], counts[rungs[at]]).brier_score for at in near}
            here, last = min(losses, key=losses.__getitem__), here
        self._rung = rungs[here]

    def _try(self, cycles: float) -> int:
        """The widths that did best so far, at another speed. Returns how many vectors that is."""
        if vectors := self._most_vectors(self._rung, cycles):
            self._student(self._rung, vectors)
        return vectors

    def _most_vectors(self, rung: int, cycles: float) -> int:
        self._report(0, 0)
        vectors = self._sizing.most_vectors(self._rungs[rung], cycles)
        self._report(1, 1)
        return vectors

    def _student(self, rung: int, vectors: int) -> Candidate:
        design = Design(vectors, self._rungs[rung])
        known = self.candidates.get(design)
        return known or self._add(design, self._sizing.blank(design.widths, vectors))

    def _add(self, design: Design, shaped: FixedMachine) -> Candidate:
        self.candidates[design] = Candidate(
            design=design,
            model_bits=shaped.model_bits,
            **self._sizing.lay_out(shaped)._asdict(),
            **self._trials.judge(design)._asdict(),
        )
        return self.candidates[design]
