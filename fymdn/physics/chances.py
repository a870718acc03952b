"""Multi-chance fission: which nuclei fission, how often, and how hot they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fymdn.physics.compound import excitation_mev, separation_mev
from fymdn.reactions import ELEMENTS, Reaction

MOST_CHANCES = 4
# Taken off every later share, so that a curve well below second chance is exactly symmetric.
_NEGLIGIBLE = 0.01
_CENTRAL_FISSILITY = 36  # Z²/A of U-235
_CENTRAL_EXCITATION_MEV = 10


class Chance(NamedTuple):
    """One fissioning nucleus. `lost` neutrons left before it split."""

    charge: int
    mass: int
    excitation_mev: float
    lost: float
    share: float


@dataclass(frozen=True)
class Chances:
    """Each nucleus in turn fissions or emits a neutron, and fissions only above its threshold.

    The defaults are fitted to the probabilities that CGMF 1.1 has for seven targets.
    """

    threshold_mev: float = 6.28
    threshold_per_fissility: float = -0.15
    # Nuclei whose threshold is off that line.
    thresholds_mev: Mapping[str, float] = field(
        default_factory=lambda: {
            "U-233": 5.68,
            "U-234": 5.89,
            "U-235": 6.05,
            "U-238": 6.22,
            "Np-237": 6.6,
            "Pu-239": 6.13,
            "Pu-241": 6.6,
        }
    )
    onset_width_mev: float = 0.235  # for each neutron emitted
    neutron_energy_mev: float = 1.37  # what an evaporated neutron carries off
    # The logit of Γ_f / (Γ_f + Γ_n).
    logit: float = -0.70
    logit_per_fissility: float = 1.16
    logit_per_mev: float = -0.123

    def threshold(self, charge: int, mass: int) -> float:
        """The excitation in MeV at which this nucleus's fission has half set in."""
        slope = self.threshold_per_fissility * (charge**2 / mass - _CENTRAL_FISSILITY)
        return self.thresholds_mev.get(f"{ELEMENTS[charge]}-{mass}", self.threshold_mev + slope)

    def __call__(self, reaction: Reaction, energy_mev: float) -> list[Chance]:
        charge, available = reaction.charge, excitation_mev(reaction, energy_mev)
        chances, surviving = [], 1.0
        for lost in range(1 if reaction.spontaneous else MOST_CHANCES):
            mass = reaction.compound_mass - lost
            fissions = expit(
                self.logit
                + self.logit_per_fissility * (charge**2 / mass - _CENTRAL_FISSILITY)
                + self.logit_per_mev * (available - _CENTRAL_EXCITATION_MEV)
            )
            excitation, is_open = available, 1.0
            if lost:
                above, carried = available - self.threshold(charge, mass), self.neutron_energy_mev
                is_open = expit((above - carried * (lost - 1)) / (self.onset_width_mev * lost))
                # Near the threshold only slow neutrons leave enough to fission.
                excitation -= lost * carried * np.tanh(max(above, 0) / (2 * lost * carried))
            chances.append(Chance(charge, mass, excitation, lost, surviving * fissions * is_open))
            surviving *= 1 - fissions
            available -= separation_mev(charge, mass)
        shares = np.array([chance.share for chance in chances])
        shares = (shares / shares.sum() - _NEGLIGIBLE * (np.arange(len(shares)) > 0)).clip(0)
        return [
            chance._replace(share=float(share / shares.sum()))
            for chance, share in zip(chances, shares, strict=True)
            if share > 0
        ]


@dataclass(frozen=True)
class MeanChance:
    """All chances as one nucleus, which has lost a tabulated mean number of neutrons."""

    energies_mev: tuple[float, ...]
    lost: tuple[float, ...]

    def __call__(self, reaction: Reaction, energy_mev: float) -> list[Chance]:
        lost = float(np.interp(energy_mev, self.energies_mev, self.lost))
        excitation = excitation_mev(reaction, energy_mev)
        return [Chance(reaction.charge, reaction.compound_mass, excitation, lost, 1.0)]


def prefission_neutrons(chances: list[Chance]) -> float:
    return sum(chance.share * chance.lost for chance in chances)


@cache
def symmetric_mass(reaction: Reaction, energy_mev: float) -> float:
    """The mean pre-neutron mass: A_c/2 below second chance, and lower above it.

    >>> uranium = Reaction.parse("U-235(n,f)")
    >>> symmetric_mass(uranium, 2), round(symmetric_mass(uranium, 14), 1)
    (118.0, 117.4)
    """
    return (reaction.compound_mass - prefission_neutrons(Chances()(reaction, energy_mev))) / 2
