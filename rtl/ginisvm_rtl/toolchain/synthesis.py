"""Yosys: from a design to the netlist that is placed, and the same netlist as Verilog."""

from collections.abc import Iterable

from ..boards.chips import ICE40, Family
from ..boards.top import TOP

DESIGN, NETLIST_JSON, NETLIST_VERILOG = "design.il", "netlist.json", "netlist.v"
SERIAL_MODULES = (f"{TOP}.uart.receiver", f"{TOP}.uart.transmitter")
"""These stay modules of their own, so that a simulation can put quicker ones in their place."""


def synthesis_script(family: Family, in_block_ram: Iterable[str]) -> str:
    """Only the memories `in_block_ram` get block RAM: each is a `cost.memories.Ram.path`."""
    lines = [f"read_rtlil {DESIGN}"]
    for path in in_block_ram:
        module, name = path.split("/")
        memory = f"*.{module}/m:{name}"
        lines.append(f"select -assert-any {memory}")
        lines.append(f'setattr -set ram_style "block" -set no_rw_check 1 {memory}')
    lines.append(f"setattr -mod -set keep_hierarchy 1 {' '.join(SERIAL_MODULES)}")
    # The ECP5's wide LUTs take more cells than they save, and make the count hard to foresee.
    options = "-device u" if family == ICE40 else "-nowidelut"
    lines += [
        f"synth_{family.name} -top {TOP} -nobram {options} -run :check",  # which renames slowly
        "hierarchy -check",
        "blackbox =A:whitebox",
        "setundef -zero -params",
        f"write_json {NETLIST_JSON}",
        f"delete {' '.join(SERIAL_MODULES)}",
        # Short names and single wires: a simulator wakes all readers of a bus for any of its bits.
        "splitnets",
        "opt_clean -purge",
        "rename -hide",
        f"write_verilog -noattr {NETLIST_VERILOG}",
    ]
    return "\n".join(lines) + "\n"
