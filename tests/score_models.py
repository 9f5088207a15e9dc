"""Small fixed-point models with the decoders that compare scores."""

from dataclasses import replace

import numpy as np

from ginisvm.decoders.code_voting import CodeVoting
from ginisvm.decoders.signed_score import SignedScore
from ginisvm.fixed.decoders.scores import FixedScores
from tests.models import random_fixed


def fixed_with(rule, *, n_classes=2, n_scores=None, **options):
    """A third of its scores are always zero, and a third repeat another, so that ties are many."""
    if isinstance(rule, CodeVoting):
        n_classes, n_scores = rule.code.shape
    n_scores = n_scores or (1 if isinstance(rule, SignedScore) else n_classes)
    fixed = random_fixed(n_classes=64, **options)
    rng = np.random.default_rng(n_scores)
    chosen = rng.integers(min(64, n_scores - n_scores // 3), size=n_scores)
    kept = rng.permutation(n_scores) >= n_scores // 3
    return replace(
        fixed,
        weights=fixed.weights[chosen] * kept[:, None],
        intercepts=fixed.intercepts[chosen] * kept,
        decoder=FixedScores(rule),
        classes=np.arange(n_classes),
    )
