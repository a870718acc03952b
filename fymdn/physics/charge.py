"""Rough charges, spins and neutrons of the products, from before anything is fitted."""

from functools import lru_cache

import numpy as np

from fymdn import decay
from fymdn.checks import Array
from fymdn.physics.chances import symmetric_mass
from fymdn.physics.neutrons import THERMAL_EXCITATION_MEV
from fymdn.quantities import NEUTRONS, PAIR_NEUTRONS
from fymdn.reactions import Reaction

_CHARGE_WIDTH = 0.6  # of the products of one mass
# A product's root-mean-square spin, and the growth of its logarithm: 9 for 14 MeV neutrons.
_SPIN, _SPIN_PER_MEV = 7.5, 0.013


def rough_nubar(reaction: Reaction, energy_mev: float) -> float:
    """Prompt neutrons a fission, to about 0.2: a plane through the catalogue's measurements.

    It serves to judge data before anything is fitted.
    """
    nucleus = 2.45 + 0.21 * (reaction.charge - 92) + 0.03 * (reaction.compound_mass - 236)
    return float(np.clip(nucleus - 0.65 * reaction.spontaneous, 1.5, 4.3)) + 0.13 * energy_mev


def typical_neutrons(reaction: Reaction, masses: Array, values: Array) -> float:
    """The median of ν(A) over the peaks, or over all rows if it has none there."""
    heavy = np.maximum(masses, reaction.compound_mass - masses)
    on_peak = (heavy >= 133) & (heavy <= 150)
    return float(np.nanmedian(values[on_peak] if np.isfinite(values[on_peak]).any() else values))


def neutron_quantity(reaction: Reaction, energy_mev: float, masses: Array, values: Array) -> str:
    """Whether ν(A) counts one fragment's neutrons or the pair's. Only its size tells."""
    share = typical_neutrons(reaction, masses, values) / rough_nubar(reaction, energy_mev)
    return PAIR_NEUTRONS if share > 0.75 else NEUTRONS


def most_probable_charge(reaction: Reaction, energy_mev: float, masses: Array) -> Array:
    """Zp of the products of these post-neutron masses, to about a quarter of a charge.

    A fragment has the charge density of its parent, with half a charge moved from the heavy one
    to the light one. Its neutrons follow a sawtooth, which is ν̄/2 at the middle of each peak.

    >>> most_probable_charge(Reaction.parse("U-235(n,f)"), 0.0, np.array([95, 140])).round(1)
    array([38. , 54.6])
    """
    parent = 2 * symmetric_mass(reaction, energy_mev)
    lost = reaction.compound_mass - parent
    # The foot, middle and top of the light tooth, then of the heavy one.
    teeth = [min(82, parent - 155), parent - 139, parent / 2 - 4, max(129, parent / 2), 139, 155]
    share = np.interp(masses, np.maximum.accumulate(teeth), [0.4, 1, 1.6, 0.4, 1, 1.6])
    # What excitation adds is shared evenly here, though most of it goes to the heavy fragment.
    cold = rough_nubar(reaction, 0.0)
    fragments = masses + (share * cold + rough_nubar(reaction, energy_mev) - cold - lost) / 2
    return fragments * reaction.charge / parent - np.clip((fragments - parent / 2) / 20, -0.5, 0.5)


def product_spin(excitation_mev: float) -> float:
    """From Madland and England, Nucl. Sci. Eng. 64, 859 (1977)."""
    return _SPIN * float(np.exp(_SPIN_PER_MEV * max(excitation_mev - THERMAL_EXCITATION_MEV, 0)))


def chain_shares(
    reaction: Reaction, energy_mev: float, charges: Array, masses: Array, isomers: Array
) -> Array:
    """Roughly the share of its chain that passes through each state, or nuclide if it is NaN.

    >>> krypton_cerium = np.array([[36, 58], [85, 144], [0, np.nan]])
    >>> chain_shares(Reaction.parse("U-235(n,f)"), 0.0, *krypton_cerium).round(1)
    array([0.2, 1. ])
    """
    library, yields = decay.library(), _rough_yields(reaction, round(energy_mev))
    own, chain = (library.counting(z, masses, isomers, True) for z in (charges, np.nan * charges))
    return own @ yields / (chain @ yields)


def divides_chain(charge: int, mass: int) -> bool:
    """Whether most of an isomer passes its ground state by, and most of that the isomer."""
    library = decay.library()
    ground, isomer = library.find(*np.array([[charge] * 2, [mass] * 2, [0, 1]]))
    return isomer >= 0 and library.cumulative[ground, isomer] < 0.1


@lru_cache(maxsize=64)
def _rough_yields(reaction: Reaction, energy_mev: float) -> Array:
    """By state, as if every mass were made equally often."""
    library = decay.library()
    charges, masses = library.states["charge"], library.states["mass"]
    away = (charges - most_probable_charge(reaction, energy_mev, masses)) / _CHARGE_WIDTH
    yields = np.exp(-(away**2).clip(None, 400) / 2)
    yields[library.split] *= library.shares(np.array(_SPIN))[0]
    return yields
