"""The long-form table that every part of fymdn passes around."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fymdn.reactions import reaction_and_energy


def checked_table(name: str, table: Any, required: Sequence[str]) -> pd.DataFrame:
    """A copy with standard reaction names, an energy on every row, and finite masses and yields."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"{name} is a {type(table).__name__}; it must be a pandas DataFrame")
    if missing := [column for column in required if column not in table]:
        raise ValueError(f"{name} has no column {missing[0]!r}; its columns are {list(table)}")
    if table.empty:
        raise ValueError(f"{name} has no rows")
    checked = table.reset_index(drop=True)
    for column in ("mass", "yield"):
        checked[column] = numbers(name, table, column, missing_ok=False)

    energies = np.full(len(table), np.nan)
    if "energy_mev" in table:
        energies = numbers(name, table, "energy_mev", missing_ok=True)
    codes, spellings = pd.factorize(table["reaction"], use_na_sentinel=False)
    standard = []
    for code, spelling in enumerate(spellings):
        rows = codes == code
        given = energies[rows]
        if np.isnan(given).any():
            given[np.isnan(given)] = reaction_and_energy(spelling, None)[1]
        # Every rule on an energy is a bound, so the extremes stand for all.
        reaction_and_energy(spelling, given.min())
        reaction, _ = reaction_and_energy(spelling, given.max())
        masses = checked["mass"].to_numpy()[rows]
        if len(bad := masses[(masses <= 0) | (masses >= reaction.compound_mass)]):
            raise ValueError(f"{name} has the mass {bad[0]:g}, which no fragment of {reaction} has")
        energies[rows] = given
        standard.append(str(reaction))
    checked["reaction"] = pd.Series(standard).take(codes).array
    checked["energy_mev"] = energies
    return checked


def numbers(name: str, table: pd.DataFrame, column: str, *, missing_ok: bool) -> np.ndarray:
    """One column as a new float array. An error names the first bad row."""
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(dtype=float, copy=True)
    bad = ~np.isfinite(values)
    if missing_ok:
        bad &= table[column].notna().to_numpy()
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"{name}, row {table.index[row]}: {column} is {table[column].iloc[row]}; "
            "it must be a finite number"
        )
    return values
