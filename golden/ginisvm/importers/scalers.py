"""scikit-learn's affine scalers, as a machine's input steps."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from ..inputs import InputSteps

SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)


def scaler_steps(scaler: Any) -> InputSteps:
    """What `transform` does, for a fitted one of `SCALERS`."""
    low, high = -np.inf, np.inf
    if isinstance(scaler, MinMaxScaler):
        scale, offset = scaler.scale_, scaler.min_
        low, high = scaler.feature_range if scaler.clip else (low, high)
    else:
        scale = 1 / np.asarray(1 if scaler.scale_ is None else scaler.scale_, dtype=np.float64)
        offset = -scale * _centre(scaler)
        low, high = (-1, 1) if getattr(scaler, "clip", False) else (low, high)
    each, names = np.ones(scaler.n_features_in_), getattr(scaler, "feature_names_in_", None)
    return InputSteps(each * scale, each * offset, each * low, each * high, names=names)


def chained(first: InputSteps, second: InputSteps) -> InputSteps:
    """Both as one. Scalers never reverse a feature, so limits stay limits."""
    low, high = (
        np.clip(limit * second.scale + second.offset, second.low, second.high)
        for limit in (first.low, first.high)
    )
    scale, offset = first.scale * second.scale, first.offset * second.scale + second.offset
    return replace(first, scale=scale, offset=offset, low=low, high=high)


def _centre(scaler: Any) -> Any:
    if getattr(scaler, "with_mean", False):
        return scaler.mean_
    return scaler.center_ if getattr(scaler, "with_centering", False) else 0.0
