"""Estimators in the style of scikit-learn. Each fitted one has `machine_`, its KernelMachine."""
