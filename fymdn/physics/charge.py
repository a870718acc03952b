"""The charge of the products of one mass, and which of them hold their whole decay chain."""

from functools import cache

import numpy as np

from fymdn.checks import Array
from fymdn.physics.chances import symmetric_mass
from fymdn.quantities import NEUTRONS, PAIR_NEUTRONS
from fymdn.reactions import Reaction

# Nuclides are (Z, A). These outlive an experiment, so they end a chain as a stable one does.
_LONG_LIVED = {
    *((34, 79), (36, 85), (38, 90), (40, 93), (43, 99), (46, 107), (50, 126), (53, 129)),
    *((55, 135), (55, 137), (62, 151)),
}
# Ground states into which their isomers decay, or whose isomers are hardly fed.
_WHOLE_GROUND_STATES = {
    *((31, 74), (35, 84), (39, 91), (39, 93), (39, 94), (41, 95), (41, 97), (44, 103), (45, 105)),
    *((46, 109), (47, 111), (50, 128), (51, 127), (53, 132), (53, 133)),
    *((53, 134), (54, 133), (54, 135), (54, 137), (55, 138)),
}
# Br-85 decays to the isomer of Kr-85, and that mostly to Rb-85.
_WHOLE_ISOMERS = {(36, 85)}
# Both states of these decay by β emission, and neither feeds the other.
_PARALLEL = {(34, 83), (48, 115), (48, 117), (50, 123), (50, 125), (50, 127), (51, 130)}
# The share of its chain that a ground state takes, and its scatter, where the catalogue's
# experiments give both. These three carry most of what is known of the valley against energy.
GROUND_STATE_SHARES = {(47, 113): (0.87, 0.08), (48, 115): (0.92, 0.03), (50, 121): (0.88, 0.05)}
# Reports that name no state of these often mean only one.
_AMBIGUOUS = {
    *((32, 77), (36, 85), (37, 90), (39, 96), (39, 97), (41, 98), (41, 99), (41, 100), (43, 102)),
    *((47, mass) for mass in range(115, 121)),
    *((49, mass) for mass in range(117, 132)),
    *((48, 119), (51, 128), (52, 127), (52, 129), (52, 131), (52, 133)),
    *(_PARALLEL - {(48, 115)}),
}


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


def is_shielded(charge: int, mass: int) -> bool:
    """Whether the chain ends at a stable or long-lived nuclide before it reaches this one."""
    return any(_ends_chain(lower, mass) for lower in range(max(charge - 4, 1), charge))


def holds_chain(charge: int, mass: int, isomer: float) -> bool:
    """Whether all that decays through a nuclide passes this state: 0, 1, 2 or NaN if not named."""
    if np.isnan(isomer):
        return (charge, mass) not in _AMBIGUOUS
    return (charge, mass) in (_WHOLE_ISOMERS if isomer else _WHOLE_GROUND_STATES)


def divides_chain(charge: int, mass: int) -> bool:
    """Whether a ground state and its isomer each take a share, so that their yields add."""
    return (charge, mass) in _PARALLEL


@cache
def _ends_chain(charge: int, mass: int) -> bool:
    import periodictable

    element = periodictable.elements[charge]
    natural = mass in element.isotopes and element[mass].abundance > 0
    return natural or (charge, mass) in _LONG_LIVED
