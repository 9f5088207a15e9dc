from .fixed.machine import FixedMachine as FixedMachine
from .fixed.quantization import quantize as quantize
from .learners.gini import GiniSVC as GiniSVC
from .machine import KernelMachine as KernelMachine
from .storage.model_file import load as load
