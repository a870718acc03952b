"""Whether the values of a column can be what their heading says."""

from functools import partial

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.quantities import MULTIPLICITIES, YIELD
from fymdn.reactions import Reaction
from fymdn.table import CURVE


def check_values(where: str, rows: pd.DataFrame, insisted: bool) -> None:
    """Refuse values that are something else. If the caller `insisted`, any shape passes."""
    for (_, name, energy, quantity), curve in rows.groupby([*CURVE, "quantity"], sort=False):
        masses, values = curve["mass"].to_numpy(), curve["yield"].to_numpy()
        if quantity in MULTIPLICITIES and curve["scale"].iloc[0] != "relative":
            peaked = _level(masses, values, 154, 170) < _level(masses, values, 134, 144) / 3
            if peaked or not 0 < np.median(values) < 12:
                raise ValueError(f"{where} is no number of neutrons; name it with columns=")
        elif quantity == YIELD and len(curve) >= 5:
            if len(curve) >= 20 and (values == 1).all():
                raise ValueError(f"{where} is 1 in every row: a list of events. Histogram it first")
            if not insisted and (other := _lookalike(Reaction.parse(name), energy, masses, values)):
                raise ValueError(
                    f"{where} does not look like mass yields, but like {other}. Name the columns "
                    "with columns=; if they are yields after all, pass quantity='yield'"
                )


def check_errors(where: str, errors: Array, values: Array, limit: float) -> None:
    known = (values > 0) & (errors > 0)
    if known.any() and (share := np.median(errors[known] / values[known])) > limit:
        raise ValueError(
            f"{where} would be an error of about {100 * share:.0f}%. With columns=, name it "
            "'dY/Y (%)' if it is relative, and 'skip' if it is no error"
        )


def _lookalike(reaction: Reaction, energy: float, masses: Array, values: Array) -> str | None:
    compound = reaction.compound_mass
    if np.median(values) < 0:
        return "logarithms or differences"
    scatter = min(np.ptp(masses + values), np.ptp(masses - values))
    if values.min() > 50 and scatter < 0.1 * np.ptp(masses):
        return "masses"
    # No yield curve is so level over so many masses.
    if np.ptp(masses) >= 20 and values.min() > 35 and values.max() < min(240, 3 * values.min()):
        return "kinetic energies"
    if values.max() > 0 and np.average(masses, weights=values.clip(0)) < compound / 4:
        return "yields against the charge"

    level = partial(_level, masses, values)
    # ν(A) rises through each peak, where the yields of these nuclei fall again.
    if 90 <= reaction.charge <= 98 and 230 <= compound <= 254 and 1 < values.max() < 8:
        heavy = level(152, compound) > level(134, 144) > 0.3
        light = (
            level(compound / 2 - 8, compound / 2 - 1) > level(compound - 144, compound - 136) > 0.3
        )
        if heavy or (light and energy <= 15):
            return "neutron multiplicities ν(A), which a heading 'nu' reads"
    return None


def _level(masses: Array, values: Array, low: float, high: float) -> float:
    inside = (masses >= low) & (masses <= high)
    return float(np.median(values[inside])) if inside.any() else np.nan
