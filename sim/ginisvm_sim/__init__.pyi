from .cosim.cosimulation import cosimulate as cosimulate
