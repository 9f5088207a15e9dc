"""From a design to a bitstream, with Yosys and nextpnr."""
