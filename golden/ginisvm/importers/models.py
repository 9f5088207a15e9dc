"""Finding the machine in whatever model or model file a user hands over."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from ..data.limits import MAX_BYTES, MAX_FEATURES
from ..decoders.integration import DEFAULT_MAX_FRAMES, Integration
from ..fixed.machine import FixedMachine
from ..machine import KernelMachine
from ..storage.model_file import read_model
from ..support.checks import check_range
from ..support.errors import InputError
from ..support.files import PathLike, read_limited

_Parsed = TypeVar("_Parsed")

# Stored parts register when they are imported, and the machines know only their interfaces.
_STORED_PARTS = (
    *("decoders.foreign_platt", "decoders.water_filling"),
    *("fixed.decoders.scores", "fixed.decoders.transitions"),
)
_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib"}
_PICKLE_START = b"\x80"


def as_machine(
    model: Any, *, ranges: PathLike | None = None, n_features: int | None = None
) -> KernelMachine:
    """The floating-point machine that gives `model`'s own decision values and labels.

    `model` is a fitted estimator, ours or one of scikit-learn's SVMs, perhaps in a `Pipeline`
    behind steps that select, fill or are affine; or the path of a model file, ours or LIBSVM's.

    For LIBSVM, `ranges` is the file that `svm-scale -s` saved: the machine then takes unscaled
    rows. `n_features` is needed only if the last features are zero in every support vector.
    """
    if isinstance(model, str | os.PathLike):
        if not is_model_file(model):
            return _from_libsvm(Path(model), ranges, n_features)
        model = load(model)
    if ranges is not None or n_features is not None:
        raise InputError("a range file and a number of features go with a LIBSVM model only")
    if isinstance(model, KernelMachine):
        return model
    if not hasattr(model, "fit"):
        raise InputError(f"a {type(model).__name__} is not a floating-point kernel machine")
    from .estimators import from_estimator  # scikit-learn is slow to import

    return from_estimator(model)


def integrate(
    model: Any, *, threshold: float | None = None, max_frames: int = DEFAULT_MAX_FRAMES
) -> Any:
    """The machine that decides once for each sequence: `predict(X, groups=…)`.

    `model` is a `FixedMachine`, or whatever `quantize` takes. A GiniSVM sums its probabilities.
    Any other classifier sums its scores or its votes, and then gives no probabilities.
    """
    integration = Integration(threshold=threshold, max_frames=max_frames)
    machine: Any = model if isinstance(model, FixedMachine) else as_machine(model)
    if machine.thresholds and not machine.integration:
        raise InputError(
            "this model's thresholds are for single rows: integrate first, and then choose them"
        )
    return replace(machine, decoder=machine.decoder.labels_only(), integration=integration)


def load(path: PathLike) -> Any:
    """The `KernelMachine` or `FixedMachine` in a model file. No code from the file is run."""
    for module in _STORED_PARTS:
        import_module(f"ginisvm.{module}")
    return read_model(path, (KernelMachine, FixedMachine))


def is_model_file(path: PathLike) -> bool:
    """Whether it begins as ours do."""
    if not (Path(path).is_file() and os.access(path, os.R_OK)):
        return False
    with Path(path).open("rb") as file:
        return file.read(2) == b"PK"


def _from_libsvm(path: Path, ranges: PathLike | None, n_features: int | None) -> KernelMachine:
    from .libsvm_model import parse_model
    from .libsvm_ranges import parse_ranges

    if n_features is not None:
        check_range("the number of features", n_features, 1, MAX_FEATURES)
    scaling = None if ranges is None else _parsed(Path(ranges), parse_ranges)
    return _parsed(path, partial(parse_model, ranges=scaling, n_features=n_features))


def _parsed(path: Path, parse: Callable[[bytes], _Parsed]) -> _Parsed:
    content = b""
    try:
        if not (content := read_limited(path, MAX_BYTES)):
            raise InputError("the file is empty")
        return parse(content)
    except InputError as error:
        if content.startswith(_PICKLE_START) or (content and _PICKLE_SUFFIXES & {*path.suffixes}):
            raise InputError(
                f"{path} is a pickle, which could run any code, so it is never read; where the "
                'model was trained, call ginisvm.as_machine(model).save("model.npz")'
            ) from None
        raise InputError(f"{path}: {error}") from None
