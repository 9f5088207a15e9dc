"""A core behind two serial pins."""

from .uart_core import UartCore

__all__ = ["UartCore"]
