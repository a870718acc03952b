"""Print the tables of docs/performance.md. Name some parts to run only those."""

import argparse
import platform
from importlib import import_module

# A process inherits its parent's peak memory, so the parts that measure it come before torch.
PARTS = {
    "commands": ("everyday", "Work", "Time, peak memory"),
    "notebooks": ("everyday", "Notebook", "Time, peak memory"),
    "refit": ("everyday", "Work", "Time, peak memory"),
    "calls": ("calls", "Call", "Small", "Large"),
    "against_peers": (
        "trainers",
        *("Work", "Trainer", "Starting weights", "Arrived", "Time"),
        *("Over fymdn's", "Over fymdn's to convergence"),
    ),
    "unseen_rows": (
        "real_data",
        *("Data", "Network", "Inside the 95% interval", "NLL", "RMS error", "Longest fit"),
    ),
    "against_ensembles": (
        "real_data",
        *("Data", "Goal NLL", "fymdn", "fymdn, to convergence", "Peer", "Time"),
        *("Over fymdn's", "Over fymdn's to convergence"),
    ),
    "fine_structure": ("real_data", "Work", "Time"),
    "busy_core": ("fitting", "Work", "Measured"),
    "scaling": ("fitting", "Work", "Measured"),
    "gpu": ("fitting", "Work", "Speed-up"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    print(f"{platform.machine()}, Python {platform.python_version()}")
    for part in (part for part in PARTS if part in chosen):
        module, *headings = PARTS[part]
        print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
        for cells in getattr(import_module(f"benchmarks.{module}"), part)():
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
