"""The compound nucleus: its excitation, and which nuclei the shipped evaluation covers."""

from functools import cache

from fymdn.reactions import Reaction

HIGHEST_MEV = 20.0
_MEV_PER_U = 931.494
# For a nucleus beyond the mass table. Those of the actinides lie within 1.5 MeV of it.
_TYPICAL_SEPARATION_MEV = 6.0


def excitation_mev(reaction: Reaction, energy_mev: float) -> float:
    """E*: 0 for spontaneous fission, else the neutron's separation energy plus its own.

    >>> round(excitation_mev(Reaction.parse("U-235(n,f)"), 1.0), 2)
    7.55
    """
    if reaction.spontaneous:
        return 0.0
    return separation_mev(reaction.charge, reaction.compound_mass) + energy_mev


@cache
def separation_mev(charge: int, mass: int) -> float:
    """The neutron separation energy S_n, from the AME2020 masses."""
    import periodictable
    from periodictable.constants import neutron_mass

    element = periodictable.elements[charge]
    if not {mass - 1, mass} <= set(element.isotopes):
        return _TYPICAL_SEPARATION_MEV
    return (element[mass - 1].mass + neutron_mass - element[mass].mass) * _MEV_PER_U


def actinide_masses(charge: int) -> range:
    """The compound masses that the shipped evaluation covers for an element.

    Lighter thorium and heavier californium turn to symmetric fission, and no data here show that.
    """
    if not 90 <= charge <= 98:
        return range(0)
    return range(int(227 + 2.2 * (charge - 90)), int(237 + 2.6 * (charge - 90)))


def in_range(reaction: Reaction, energy_mev: float) -> bool:
    return reaction.compound_mass in actinide_masses(reaction.charge) and energy_mev <= HIGHEST_MEV
