"""Sweeps: many widths, noises and learners, scored alike, and the cheapest that will do."""
