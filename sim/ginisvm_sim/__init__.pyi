from .cosim.cosimulation import cosimulate as cosimulate
from .sweeps.sweeping import sweep as sweep
