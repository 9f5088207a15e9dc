"""The evidence that the hardware is right. The public names are listed in `__init__.pyi`."""

import lazy_loader

# A bench is imported inside the simulator, where NumPy and Amaranth would only slow the start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
