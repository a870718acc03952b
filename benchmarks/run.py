"""Print the tables of docs/performance.md. Name some parts to run only those."""

import argparse
import platform
from importlib import import_module

# A process inherits its parent's peak memory, so the parts that measure it come before torch.
PARTS = {
    "commands": "everyday",
    "notebooks": "everyday",
    "against_peers": "fitting",
    "scaling": "fitting",
    "gpu": "fitting",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    print(f"{platform.machine()}, Python {platform.python_version()}")
    for part in (part for part in PARTS if part in chosen):
        print(f"\n| {part} | Measured |\n|---|---|")
        for title, result in getattr(import_module(f"benchmarks.{PARTS[part]}"), part)():
            print(f"| {title} | {result} |", flush=True)


if __name__ == "__main__":
    main()
