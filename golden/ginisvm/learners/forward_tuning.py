"""Choosing a forward decoding machine's smoothing and decoding margin, on held-out sequences."""

from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np

from ..decoders.calibration import best_scale, brier_losses
from ..decoders.forward import ForwardDecoding, Transitions
from ..decoders.sequences import Sequences
from ..objective import Metric, within_chance
from ..support.arrays import Floats, Ints
from ..support.progress import Progress
from .base import KernelClassifier
from .forward import ForwardDecodingSVC
from .validation import CrossValidation, Fit, Fold

FORWARD_COST = 10
"""Times the C that suits single frames. A change of class is learnt from rows of small weight."""

_SMOOTHINGS, _USUAL = (0.003, 0.01, 0.03, 0.1, 0.3), 2


@dataclass(frozen=True)
class _Trial:
    folds: list[Fold]
    decoder: Transitions
    losses: Floats  # of each held-out frame's beliefs


def fit_forward(
    framewise: KernelClassifier,
    validation: CrossValidation,
    metric: Metric,
    *,
    calibrate: bool,
    progress: Progress,
) -> Fit:
    """With the settings of `framewise`. A fold's held-out rows come a sequence after another."""
    groups, margin = cast(Ints, validation.groups), framewise.get_params()["margin"]
    shared = ForwardDecodingSVC().get_params().keys() & framewise.get_params().keys()
    settings = {name: getattr(framewise, name) for name in shared}
    sequences = [Sequences.of(groups[held], len(held)) for _, held in validation.splits()]
    splits = [
        (fit, held[own.order])
        for (fit, held), own in zip(validation.splits(), sequences, strict=True)
    ]
    ends = np.concatenate([own.ends for own in sequences])

    def fitted(rows: Ints | slice, step: int) -> ForwardDecodingSVC:
        examples = validation.features[rows], validation.labels[rows], validation.weights[rows]
        estimator = ForwardDecodingSVC(**settings, smoothing=_SMOOTHINGS[step])
        return estimator.set_params(verbose=progress).fit(*examples, groups=groups[rows])

    def beliefs(scores: Floats, decode_margin: float) -> Floats:
        transitions = Transitions(margin, decode_margin).probabilities(scores)
        return ForwardDecoding().probabilities(transitions, ends)

    @cache
    def trial(step: int) -> _Trial:
        folds = [(fitted(fit, step).machine_, fit, held) for fit, held in splits]
        rows, scores, shares = validation.held_out(folds)
        weights = metric.row_weights(validation.labels[rows])
        decoder = Transitions(margin, margin)
        if calibrate:
            best = best_scale(beliefs, scores, shares, margin, weights)
            decoder = replace(decoder, decode_margin=best)
        losses = weights * brier_losses(beliefs(scores, decoder.decode_margin), shares)
        return _Trial(folds, decoder, losses)

    # Less smoothing while that is clearly better, or else more.
    best = _USUAL
    for way in (range(_USUAL - 1, -1, -1), range(_USUAL + 1, len(_SMOOTHINGS))):
        for step in way:
            if within_chance(trial(best).losses, trial(step).losses):
                break
            best = step
        if best != _USUAL:
            break
    final = fitted(slice(None), best)
    return Fit(final.machine_, trial(best).folds, trial(best).decoder, final.duality_gap_)
