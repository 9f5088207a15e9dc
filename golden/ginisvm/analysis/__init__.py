"""Measuring machines: how good their answers are, and where fixed point parts from float."""
