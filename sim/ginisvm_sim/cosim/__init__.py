"""Co-simulation: the generated Verilog against both models, clean and under noise."""
