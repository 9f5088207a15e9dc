"""GiniSVM in floating and fixed point. The public names are listed in `__init__.pyi`."""

import lazy_loader

# scikit-learn and Numba take seconds to import, and a board's driver needs neither.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
