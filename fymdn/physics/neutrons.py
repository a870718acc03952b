"""The neutrons that fragments emit: how many, from which mass, and where that leaves the mass."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from fymdn.checks import Array
from fymdn.physics.chances import Chance

COUNTS = np.arange(9)  # of prompt neutrons from one fragment
THERMAL_EXCITATION_MEV = 6.5


@dataclass(frozen=True)
class Sawtooth:
    """A first guess at ν(A) for any actinide, in round numbers. The fit corrects it."""

    # ν̄ of a cold nucleus: a parabola in Z − 92, and a slope in mass off the valley of stability.
    nubar: tuple[float, ...] = (1.64, 0.22, 0.02)
    nubar_per_mass: float = 0.04
    nubar_per_mev: float = 0.125
    # Fragments near the shells at these masses emit least.
    light_shell: float = 80.0
    heavy_shell: float = 130.0
    at_shell: float = 0.45
    per_mass: float = 0.058
    # The share of any excitation beyond thermal fission's that heats the heavy fragment.
    heavy_share: float = 0.85
    # The variance parameter of P(n | A): a constant, and a part in proportion to ν(A).
    variance: tuple[float, ...] = (0.55, 0.25)

    def __call__(self, chance: Chance, masses: Array, yields: Array) -> Array:
        """ν at whole pre-neutron masses, for a nucleus with these yields."""
        top = max(chance.mass - self.heavy_shell - 1, chance.mass / 2 - 6)
        corners = np.array(
            [self.light_shell, min(top, self.heavy_shell - 6), self.heavy_shell, 170]
        )
        beyond = corners - np.array([self.light_shell] * 2 + [self.heavy_shell] * 2)
        shape = np.interp(masses, corners, self.at_shell + self.per_mass * beyond)
        shape = gaussian_filter1d(shape, 1.5, mode="nearest")

        z = min(max(chance.charge - 92, -4), 7)
        cold = np.polyval(self.nubar[::-1], z) + self.nubar_per_mass * np.clip(
            chance.mass - 236 - 2.5 * z, -8, 8
        )
        heat = max(chance.excitation_mev - THERMAL_EXCITATION_MEV, 0)
        nubar = cold + self.nubar_per_mev * (chance.excitation_mev - heat)
        side = 2 * expit((masses - chance.mass / 2) / 4) - 1
        share = 0.5 + (self.heavy_share - 0.5) * side
        return shape * nubar / (yields @ shape) + self.nubar_per_mev * heat * share


def multiplicities(location: Array, variance: Array) -> Array:
    """P(n | A) as (n, ..., masses): a Gaussian on the whole numbers from 0."""
    # Each ratio of neighbours follows from the last, which saves most of the exponentials.
    ratio, bend = np.exp((location.clip(-8, 12) - 0.5) / variance), np.exp(-1 / variance)
    weights = np.ones((len(COUNTS), *ratio.shape))
    for n in COUNTS[1:]:
        weights[n] = weights[n - 1] * ratio
        ratio = ratio * bend
    return weights / weights.sum(0)


def location_for(mean: Array, variance: Array) -> Array:
    """The location at which P(n | A) has this mean, by Newton's method."""
    location = mean.copy()
    for _ in range(5):
        weights = multiplicities(location, variance)
        first, second = COUNTS @ weights, COUNTS**2 @ weights
        location = location + (mean - first) * variance / (second - first**2)
    return location
