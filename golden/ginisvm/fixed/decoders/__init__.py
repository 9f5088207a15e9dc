"""Decoders in integers: from a row of scores to a label and the values that the core sends."""
