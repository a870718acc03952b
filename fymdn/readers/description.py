"""The line that tells a user what was read from a file."""

from collections.abc import Sequence

import pandas as pd

from fymdn.digits import count
from fymdn.reactions import Reaction, describe


def line(name: str, table: pd.DataFrame, uses: Sequence[str], notes: Sequence[str]) -> str:
    sets = table["dataset"].unique()
    systems = []
    for reaction, energies in table.groupby("reaction", sort=False)["energy_mev"].unique().items():
        systems.append(
            describe(Reaction.parse(reaction), energies[0])
            if len(energies) == 1
            else f"{reaction} at {len(energies)} energies"
        )
    parts = [
        f"{count(len(sets), 'set')} ({_some(list(sets), ', ')}), {count(len(table), 'point')}",
        _some(systems, ", "),
        " and ".join(table["stage"].unique()),
        _some(uses, ", ", 15),
    ]
    if notes:
        short = [note.removeprefix(f"{name}, ") for note in notes]
        parts.append(f"left out or repaired: {_some(short, '; ')}")
    return f"{name}: {'; '.join(parts)}"


def _some(items: Sequence[str], separator: str, most: int = 4) -> str:
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return separator.join([*items[:most], *rest])
