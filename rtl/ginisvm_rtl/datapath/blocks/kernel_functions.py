"""The kernel functions: an exponential of a distance, or a power of a dot product."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from amaranth import Module, Mux, Shape, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ginisvm.fixed.corners import EXACT_HALVES
from ginisvm.fixed.kernels import Exponential, Power
from ginisvm.fixed.machine import FixedMachine
from ginisvm.support.arrays import Ints

from ...families.family import Family
from ...folding import Schedule
from ...lib import cells
from ...lib.arithmetic import product, product_latency, shift_right
from ...lib.cells import Cells
from ...lib.cover import Possible, cover, cover_half
from ...lib.memory import READ_LATENCY, read_port
from ...lib.pipeline import delayed, delayed_flag, flow, pass_flags, registered
from ..stage import Config, Stage, dot_product_cells
from .distance import distance_stream
from .lanes import dot_stream, fills
from .scaler import scaled, scaler_cells, scaler_latency

_MOST_OPERANDS_TRIED = 1 << 21


def kernel_stream(fixed: FixedMachine, schedule: Schedule) -> stream.Signature:
    value = Shape(fixed.kernel.bits, fixed.kernel.signed)
    return flow(values=data.ArrayLayout(value, schedule.vectors))


def by_trying(config: Config, possible: Callable[[Ints], Any]) -> Possible:
    """What a cover point can reach, from an argument for each operand of the kernel's scaler.

    Nothing is ruled out if they are too many, or if the scaler can be loaded with another.
    """
    scaler, (low, high) = config.fixed.kernel.scaler, config.fixed.argument_range
    shift, most = max(scaler.shift, 0), 1 << scaler.operand_bits
    first, last = max(low >> shift, -most), min(high >> shift, most)
    if config.writable or last - first > _MOST_OPERANDS_TRIED:
        return True
    return lambda: possible(np.arange(first, last + 1)[:, None] << shift)


class KernelUnit(Stage):
    """Scales each argument on `i`, and leaves the rest to `finish`. One transfer a cycle."""

    part = multiplier_group = "kernel"

    def __init__(self, config: Config, **members: wiring.Member) -> None:
        super().__init__(config, **members, o=Out(kernel_stream(config.fixed, config.schedule)))
        self.latency = scaler_latency(self.fixed.kernel.scaler, in_luts=self.in_luts)
        self.probes["kernels"] = self.o

    @staticmethod
    def scaling_cells(config: Config, bits: int) -> Cells:
        """For arguments of `bits`."""
        scaler, writable = config.fixed.kernel.scaler, config.writable
        each = scaler_cells(scaler, bits, writable=writable)
        return each * config.schedule.vectors + Cells(registers=30 + scaler.factor_bits * writable)

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        scaler = config.fixed.kernel.scaler
        if in_luts and not config.writable:
            ones = tuple(bit for bit in range(scaler.factor_bits) if scaler.factor >> bit & 1)
            each = cells.shift_add(scaler.operand_bits, ones, gated=False)
            each += Cells(registers=scaler.operand_bits)
        else:
            bits = scaler.operand_bits + scaler.signed, scaler.factor_bits
            each = dot_product_cells(1, 1, *bits, family, in_luts)
        return each * config.schedule.vectors

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for slot, argument in enumerate(self.i.p.values):
            argument = scaled(
                m,
                argument,
                self.fixed.kernel.scaler,
                f"argument_{slot}",
                shift=self.config.parameters["kernel_shift"],
                factor=self.config.parameters["kernel_factor"],
                rounding=self.fixed.rounding,
                in_luts=self.in_luts,
                valid=fills(self.config, self.i, slot),
                reach=self.fixed.argument_range,
            )
            m.d.comb += self.o.p.values[slot].eq(self.finish(m, argument, slot))
        pass_flags(m, self.i, self.o, self.latency)
        return m

    def finish(self, m: Module, argument: Value, slot: int) -> Value:
        raise NotImplementedError

    def _valid(self, m: Module, slot: int, cycles: int) -> Value:
        """For cover points: `finish` was given a vector's argument `cycles` ago."""
        cycles += scaler_latency(self.fixed.kernel.scaler, in_luts=self.in_luts)
        return delayed_flag(m, fills(self.config, self.i, slot), cycles, f"valid_{slot}_{cycles}")

    def _given(self, possible: Callable[[Ints], Any]) -> Possible:
        """The same as `by_trying`, from all that `finish` can be given."""
        scaler, rounding = self.fixed.kernel.scaler, self.fixed.rounding
        return by_trying(self.config, lambda each: possible(np.unique(scaler(each, rounding))))


class ExponentialUnit(KernelUnit):
    """2^−exponent. Ports: `i` (distances), `table` (a memory port for each vector), `o`."""

    def __init__(self, config: Config) -> None:
        fixed, s = config.fixed, config.schedule
        self._kernel = kernel = cast(Exponential, fixed.kernel)
        table = Out(read_port(kernel.table.size, kernel.bits)).array(s.vectors)
        super().__init__(config, i=In(distance_stream(fixed, s)), table=table)
        self.latency += READ_LATENCY + 2

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        kernel, vectors = cast(Exponential, config.fixed.kernel), config.schedule.vectors
        table = config.memory_cells("table", kernel.bits, kernel.table.size, vectors)
        each = cells.adder(kernel.bits + 1) + Cells(gates=3.5 * kernel.bits + 8, registers=4)
        return table + cls.scaling_cells(config, config.fixed.distance_bits) + each * vectors

    def finish(self, m: Module, argument: Value, slot: int) -> Value:
        table, address_bits = self.table[slot], self._kernel.address_bits
        m.d.comb += table.address.eq(argument[:address_bits])

        most = self._kernel.bits + 1  # after this many halvings every rounding gives zero
        whole = argument[address_bits:]
        halvings = Mux(whole > most, most, whole)[: most.bit_length()]
        halvings = delayed(m, halvings, READ_LATENCY, f"halvings_{slot}")
        exact = registered(m, table.data.shift_left(most) >> halvings, f"halved_{slot}")
        self._cover(m, slot, table.address, Mux(whole > most, most + 1, whole), exact[:most])
        return registered(m, shift_right(exact, most, self.fixed.rounding), f"kernel_{slot}")

    def _cover(self, m: Module, slot: int, address: Value, whole: Value, dropped: Value) -> None:
        bits, size, valid = self._kernel.bits, self._kernel.table.size, self._valid(m, slot, 0)
        because = "no distance gives such an exponent"
        cover(
            m,
            "each word of the table",
            valid & (whole < bits),  # or it is shifted out of sight
            each=address,
            bins=range(size),
            dense=True,
            possible=self._given(lambda given: given[given < bits * size] % size),
            because=because,
        )
        cover(
            m,
            "each number of halvings",
            valid,
            each=whole,
            bins=range(bits + 3),  # the last is for any more than the most
            dense=True,
            possible=self._given(lambda given: np.minimum(given // size, bits + 2)),
            because=because,
        )
        cover_half(
            m,
            "a half of a table word",
            self._valid(m, slot, READ_LATENCY + 1),
            dropped,
            self.fixed.rounding,
            possible=self._given(lambda given: np.isin(given // size, range(1, bits + 1)).any()),
            because=because,
        )


class PowerUnit(KernelUnit):
    """base^degree, rounded after each multiplication. Ports: `i` (dot products), `o`."""

    def __init__(self, config: Config) -> None:
        self._kernel = kernel = cast(Power, config.fixed.kernel)
        super().__init__(config, i=In(dot_stream(config.fixed, config.schedule)))
        self._step_latency = product_latency(kernel.bits, kernel.bits, in_luts=self.in_luts) + 1
        self.latency += 2 + (kernel.degree - 1) * self._step_latency

    @classmethod
    def resources(cls, config: Config, family: Family) -> Cells:
        kernel = cast(Power, config.fixed.kernel)
        each = cells.adder(kernel.bits + 4) + cells.comparator(kernel.bits + 4) * 2
        each += Cells(gates=kernel.bits) + cells.adder(kernel.bits + 1) * (kernel.degree - 1)
        return cls.scaling_cells(config, config.fixed.dot_bits) + each * config.schedule.vectors

    @classmethod
    def multipliers(cls, config: Config, family: Family, *, in_luts: bool) -> Cells:
        kernel = cast(Power, config.fixed.kernel)
        bits, steps = kernel.bits, kernel.degree - 1
        waiting = Cells(registers=bits * (product_latency(bits, bits, in_luts=in_luts) + 1))
        each = dot_product_cells(1, 1, bits, bits, family, in_luts) * steps
        each += waiting * max(steps - 1, 0)
        return super().multipliers(config, family, in_luts=in_luts) + each * config.schedule.vectors

    def finish(self, m: Module, argument: Value, slot: int) -> Value:
        bits, limit = self._kernel.bits, self._kernel.max_value
        biased = registered(m, argument + self.config.parameters["kernel_bias"], f"biased_{slot}")
        held = Mux(biased > limit, limit, Mux(biased < -limit, -limit, biased))
        power = base = registered(m, held, f"base_{slot}", signed(bits))
        self._cover_limits(m, slot, biased)
        for degree in range(2, self._kernel.degree + 1):
            name = f"power_{slot}_{degree}"
            exact = product(m, power, base, f"{name}_exact", in_luts=self.in_luts)
            power = registered(
                m, shift_right(exact, bits - 1, self.fixed.rounding), name, signed(bits)
            )
            self._cover_half(m, slot, degree, exact[: bits - 1])
            if degree < self._kernel.degree:
                base = delayed(m, base, self._step_latency, f"{name}_base")
        return power

    def _cover_limits(self, m: Module, slot: int, biased: Value) -> None:
        limit, bias, valid = self._kernel.max_value, self._kernel.bias, self._valid(m, slot, 1)
        for end, held, possible in (
            ("greatest", biased > limit, lambda given: given[-1] + bias > limit),
            ("least", biased < -limit, lambda given: given[0] + bias < -limit),
        ):
            cover(
                m,
                f"a base is held at its {end}",
                valid & held,
                possible=self._given(possible),
                because="no dot product is large enough",
            )

    def _cover_half(self, m: Module, slot: int, degree: int, dropped: Value) -> None:
        def possible(arguments: Ints) -> bool:
            corners = self._kernel.corners(arguments, self.fixed.rounding)
            return bool(np.isin(corners[f"half in power {degree}"], EXACT_HALVES).any())

        cover_half(
            m,
            f"a half in power {degree}",
            self._valid(m, slot, 1 + (degree - 1) * self._step_latency),
            dropped,
            self.fixed.rounding,
            possible=by_trying(self.config, possible),
            because="no base gives one",
        )
