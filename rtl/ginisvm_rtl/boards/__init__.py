"""FPGAs, the boards that carry them, and the top level that joins a core to their pins."""
