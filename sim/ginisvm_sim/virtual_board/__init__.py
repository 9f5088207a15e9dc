"""A simulated board on a pseudo-terminal, for the same driver as a real one."""
