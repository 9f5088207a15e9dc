"""Verilator's line and toggle coverage of a spread of cores, and of the links."""
