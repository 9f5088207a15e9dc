"""Decoders turn a machine's scores into its answer, in floating point."""
