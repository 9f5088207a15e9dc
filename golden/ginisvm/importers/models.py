"""Finding the `KernelMachine` in whatever model a user hands over."""

from typing import Any

from ..errors import InputError
from ..machine import KernelMachine


def as_machine(model: Any) -> KernelMachine:
    """The floating-point machine that gives `model`'s own decision values and labels."""
    if isinstance(model, KernelMachine):
        return model
    if not hasattr(model, "fit"):
        raise InputError(f"a {type(model).__name__} is not a floating-point kernel machine")
    from .estimators import from_estimator  # scikit-learn is slow to import

    return from_estimator(model)
