"""Models trained elsewhere, turned into a `KernelMachine`."""
