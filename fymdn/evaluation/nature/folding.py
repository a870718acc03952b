"""Measurements as rough pre-neutron yields against the distance from symmetry.

The systematics are fitted to these. They are only the reference from which the terms depart,
so one sawtooth and one resolution serve here for all.
"""

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.nature.model import FWHM_PER_SIGMA, Detector
from fymdn.physics.chances import Chances, symmetric_mass
from fymdn.physics.charge import chain_shares
from fymdn.physics.neutrons import Sawtooth
from fymdn.quantities import CUMULATIVE_YIELD, DETECTOR, MOMENTS, POST_NEUTRON, WIDTH, YIELD
from fymdn.reactions import Reaction
from fymdn.table import CURVE

_EMISSION_VARIANCE = 0.8  # u², of the number of neutrons from one mass
_MOST_OF_A_CHAIN = 0.8


def folded(table: pd.DataFrame) -> pd.DataFrame:
    """The yields and mean masses, with their `centre`, `distance`, and `blur` in u²."""
    table = _with_chains(table)
    positions = table["quantity"].isin([YIELD, *MOMENTS]) & (table["quantity"] != WIDTH)
    table = table[positions].reset_index(drop=True)
    masses, yields = (table[column].to_numpy(copy=True) for column in ("mass", "yield"))
    centre, after = np.zeros(len(table)), (table["stage"] == POST_NEUTRON).to_numpy()
    for (name, energy), rows in table.groupby(["reaction", "energy_mev"]).indices.items():
        reaction = Reaction.parse(name)
        centre[rows] = symmetric_mass(reaction, energy)
        if len(rows := rows[after[rows]]):
            masses[rows], stretch = _before_emission(reaction, energy, masses[rows])
            yields[rows] *= stretch
    fwhm = table["resolution"].fillna(Detector().fwhm_u) * (table["instrument"] == DETECTOR)
    return table.assign(
        **{"yield": yields},
        centre=centre,
        distance=np.abs(masses - centre),
        blur=(fwhm / FWHM_PER_SIGMA) ** 2 + _EMISSION_VARIANCE * after,
        is_yield=table["quantity"] == YIELD,
    )


def _with_chains(table: pd.DataFrame) -> pd.DataFrame:
    """Most of what is known of the valley comes from states that take most of their chain."""
    table = table.reset_index(drop=True)
    for (name, energy), own in table[table["quantity"] == CUMULATIVE_YIELD].groupby(CURVE[1:]):
        nuclides = own.reindex(columns=["charge", "mass", "isomer"]).to_numpy(float).T
        shares = chain_shares(Reaction.parse(name), energy, *nuclides)
        most = shares > _MOST_OF_A_CHAIN
        table.loc[own.index[most], "yield"] /= shares[most]
        table.loc[own.index[most], "quantity"] = YIELD
    return table


def _before_emission(reaction: Reaction, energy_mev: float, products: Array) -> tuple[Array, Array]:
    """The fragment masses behind these products, and dA_product / dA_fragment there."""
    masses = reaction.window(70)
    heavy = np.maximum(masses, reaction.compound_mass - masses)
    rough = np.exp(-0.5 * ((heavy - 141) / 6) ** 2)
    after = masses - sum(
        chance.share * Sawtooth()(chance, masses, 2 * rough / rough.sum())
        for chance in Chances()(reaction, energy_mev)
    )
    return np.interp(products, after, masses), np.interp(products, after, np.gradient(after))
