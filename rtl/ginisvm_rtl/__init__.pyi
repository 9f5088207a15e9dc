from .core import Core as Core
from .folding import Folding as Folding
