"""`make mutate`: plant random faults in several cores, and account for each."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from ginisvm.support.errors import CheckError, InputError
from ginisvm_rtl.verilog import core_verilog

from .campaign import Fate, Finding, try_mutants
from .cores import CORES
from .mutants import KINDS, draw_mutants

GOAL = 0.99
"""The share of the mutants not proved equivalent that the default run must catch."""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m ginisvm_sim.mutation", description=__doc__)
    parser.add_argument("--mutants", type=int, default=140, help="for each core")
    parser.add_argument("--seed", type=int, default=0, help="of the draw")
    parser.add_argument("--core", action="append", choices=CORES, help="by default, all")
    parser.add_argument("--rounds", type=int, default=1, help="of the prover, each 4 times as long")
    options = parser.parse_args(arguments)

    by_core = {}
    for name in options.core or CORES:
        print(f"{name} ...", flush=True)
        core, X = CORES[name]()
        verilog = core_verilog(core)
        mutants = draw_mutants(core, verilog, options.mutants, seed=options.seed)
        by_core[name] = try_mutants(core, X, mutants, verilog=verilog, rounds=options.rounds)
        for finding in by_core[name]:
            if finding.fate != Fate.CAUGHT:
                why = "" if finding.fate == Fate.EQUIVALENT else f"\n      {finding.reason}"
                print(f"  {finding.fate}: {finding.mutant}{why}", flush=True)

    everything = [finding for findings in by_core.values() for finding in findings]
    by_kind = {kind: [f for f in everything if f.mutant.kind == kind] for kind in KINDS}
    print(f"\n{'':<14}  mutants", *Fate, "share caught", sep="  ")
    for title, findings in (by_core | by_kind | {"all": everything}).items():
        fates = Counter(finding.fate for finding in findings)
        counts = (f"{fates[fate]:>{len(fate)}}" for fate in Fate)
        print(
            f"{title:<14}{len(findings):>9}", *counts, f"{share_caught(findings):>12.2%}", sep="  "
        )
    passed = share_caught(everything) >= GOAL
    print(
        f"\n{'PASS' if passed else 'FAIL'}: the goal is {GOAL:.0%} of those not proved equivalent."
    )
    return 0 if passed else 1


def share_caught(findings: Sequence[Finding]) -> float:
    """An undecided mutant counts as a hole. Of no mutants, none are caught."""
    counted = [finding.fate for finding in findings if finding.fate != Fate.EQUIVALENT]
    return counted.count(Fate.CAUGHT) / max(len(counted), 1)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CheckError, InputError) as error:
        sys.exit(f"error: {error}")
