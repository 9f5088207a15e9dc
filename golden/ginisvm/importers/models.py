"""Finding the `KernelMachine` in whatever model a user hands over."""

from typing import Any

from ..errors import InputError
from ..machine import KernelMachine


def as_machine(model: Any) -> KernelMachine:
    if isinstance(model, KernelMachine):
        return model
    if isinstance(getattr(model, "machine_", None), KernelMachine):
        return model.machine_
    raise InputError(f"{type(model).__name__} is not a fitted kernel machine")
