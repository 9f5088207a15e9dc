"""The GiniSVM datapath in Amaranth. The public names are listed in `__init__.pyi`."""

import lazy_loader

# The host driver lives in this package too, and must not pull in Amaranth.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
