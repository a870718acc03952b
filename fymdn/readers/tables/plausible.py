"""Whether the values of a column can be what their heading says."""

from functools import partial

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array
from fymdn.physics.charge import neutron_quantity
from fymdn.reactions import Reaction


def problem(curve: pd.DataFrame, values: Array, asked: str | None) -> str | None:
    """What else these values must be, if anything. What was `asked` for may have any shape."""
    name, energy, quantity = (curve[c].iloc[0] for c in ("reaction", "energy_mev", "quantity"))
    reaction, masses, size = Reaction.parse(name), curve["mass"].to_numpy(), np.median(values)
    if quantity in quantities.MULTIPLICITIES:
        peaked = _level(masses, values, 154, 170) < _level(masses, values, 134, 144) / 3
        if peaked or not 0.5 * (quantity == quantities.NUBAR) < size < 12:
            return "is no number of neutrons, or not of prompt ones; name it with columns="
        single = quantity == quantities.NEUTRONS and not asked and len(curve) >= 5
        if single and neutron_quantity(reaction, energy, masses, values) != quantity:
            return "is as large as the neutrons of both fragments; pass quantity='pair_neutrons'"
    elif quantity == quantities.TKE_WIDTH:
        low, high = quantities.USUAL_TKE_WIDTHS_MEV
        if not low <= np.median(values[values > 0]) <= high:
            advice = "With columns=, name it 'TKE variance', 'TKE FWHM', 'dTKE' or 'skip'"
            return f"would be a σ of {size:.2g} MeV, which the TKE does not have. {advice}"
    elif quantity in quantities.KINETIC and values.max() < quantities.LEAST_TKE_MEV:
        return "is too low for the kinetic energy of both fragments together"
    elif quantity == quantities.YIELD and len(curve) >= 5:
        if len(curve) >= 20 and (values == 1).all():
            return "is 1 in every row: a list of events. Histogram it first"
        if not asked and (other := _lookalike(reaction, energy, masses, values)):
            advice = "Name it with columns=; if it is yields after all, pass quantity='yield'"
            return f"does not look like mass yields, but like {other}. {advice}"
    return None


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
