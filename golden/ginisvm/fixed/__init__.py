"""The bit-accurate model. It alone defines the arithmetic that the hardware must match."""
