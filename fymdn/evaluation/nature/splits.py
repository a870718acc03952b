"""Y(A, Z, TKE) for one set of coefficients, as a list of the ways to split."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.nature.fission import Fission
from fymdn.physics.masses import q_value_mev

# A TKE lies between Q and this many widths below its mean, which gives the measured skew of −0.3.
_DEPTH = 8.0
# A rare split may have a Q below its mode's TKE. It keeps this excitation, in MeV and in widths.
_LEAST_EXCITATION_MEV, _LEAST_EXCITATION_WIDTHS = 3.0, 1.0
_BATCH = 2**16  # events whose arrays fit in a core's cache, so that the time is linear in all


@dataclass(frozen=True, eq=False)
class Splits:
    """An element for each nucleus, mode, heavy mass and charge. The probabilities sum to 1.

    The TKE is `available_mev` less the fragments' excitation, which has a beta distribution.
    """

    probability: Array
    light_mass: np.ndarray
    light_charge: np.ndarray
    heavy_mass: np.ndarray
    heavy_charge: np.ndarray
    available_mev: Array  # Q and the nucleus's excitation
    excitation_mev: Array
    width_mev: Array

    @classmethod
    def of(
        cls, fission: Fission, x: Array, yields: Array, energies: Sequence[tuple[Array, Array]]
    ) -> "Splits":
        """The `yields`, and the modes' means and widths in `energies`, are by chance."""
        parts, masses = [], fission.masses.astype(int)
        for k, (curve, charge) in enumerate(zip(yields, fission.charges, strict=True)):
            (total, parent, heat), shares = fission.chances[k][:3], fission.energies[k].mode_shares
            # The mass at symmetry holds both fragments of its splits.
            pairs = curve * (masses - parent / 2 + 0.5).clip(0, 1) * shares
            mass, z = masses[:, None], charge.charges
            available = q_value_mev(total, parent, z, mass) + heat
            means, widths = (own[..., None] for own in energies[k])
            excitation = np.maximum(available - means, _LEAST_EXCITATION_MEV)
            widths = np.minimum(widths, excitation / _LEAST_EXCITATION_WIDTHS)
            probability = pairs[..., None] * charge(x)
            columns = probability, parent - mass, total - z, mass, z, available, excitation, widths
            parts.append(
                [own[:, masses >= parent / 2].ravel() for own in np.broadcast_arrays(*columns)]
            )
        probability, *rest = map(np.concatenate, zip(*parts, strict=True))
        return cls(probability / probability.sum(), *rest)

    @classmethod
    def joined(cls, parts: Sequence[tuple[float, "Splits"]]) -> "Splits":
        """Of a mixture, from each kind of fission's share and splits."""
        each = [replace(own, probability=share * own.probability) for share, own in parts]
        return cls(*(np.concatenate([getattr(own, f.name) for own in each]) for f in fields(cls)))

    @cached_property
    def tke_mev(self) -> Array:
        return self.available_mev - self.excitation_mev

    def by_mass(self, masses: np.ndarray) -> Array:
        """Y(A), and the mean and standard deviation of the TKE."""
        both, mean = np.r_[self.light_mass, self.heavy_mass], self.tke_mev
        count, first, second = (
            np.bincount(both, np.tile(self.probability * power, 2))[masses]
            for power in (1, mean, mean**2 + self.width_mev**2)
        )
        return np.array([count, first / count, np.sqrt(second / count - (first / count) ** 2)])

    def by_charge(self, charges: np.ndarray) -> Array:
        both = np.r_[self.light_charge, self.heavy_charge]
        return np.bincount(both, np.tile(self.probability, 2), charges.max() + 1)[charges]

    def events(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        reach = self.excitation_mev + _DEPTH * self.width_mev
        share = self.excitation_mev / reach
        size = share * (1 - share) * (reach / self.width_mev) ** 2 - 1
        near, far, places = share * size, (1 - share) * size, np.arange(len(size))
        names = ("light_mass", "light_charge", "heavy_mass", "heavy_charge")
        columns, tke = {name: np.empty(n, int) for name in names}, np.empty(n)
        for start in range(0, n, _BATCH):
            batch = slice(start, min(start + _BATCH, n))
            # Counting each split's events and shuffling them is faster than a search for each.
            chosen = np.repeat(places, rng.multinomial(batch.stop - start, self.probability))
            rng.shuffle(chosen)
            for name, column in columns.items():
                column[batch] = getattr(self, name)[chosen]
            excitation = reach[chosen] * rng.beta(near[chosen], far[chosen])
            tke[batch] = self.available_mev[chosen] - excitation
        return pd.DataFrame({**columns, "tke_mev": tke}, copy=False)

    def pairs(self) -> pd.DataFrame:
        """A row for each pair of nuclides, with its modes together."""
        swap = (self.light_mass == self.heavy_mass) & (self.light_charge > self.heavy_charge)
        both = self.light_charge, self.heavy_charge
        nuclides = {
            "light_mass": self.light_mass,
            "light_charge": np.where(swap, *both[::-1]),
            "heavy_mass": self.heavy_mass,
            "heavy_charge": np.where(swap, *both),
        }
        mean = self.tke_mev
        powers = mean**0, mean, mean**2 + self.width_mev**2, self.excitation_mev
        sums = pd.DataFrame({i: self.probability * power for i, power in enumerate(powers)})
        sums = sums.assign(**nuclides)[self.probability > 0].groupby(list(nuclides)).sum()
        means = sums.div(sums[0], axis=0)
        return pd.DataFrame(
            {
                "yield": sums[0],
                "tke_mev": means[1],
                "tke_width_mev": np.sqrt((means[2] - means[1] ** 2).clip(0)),
                "txe_mev": means[3],
            }
        ).reset_index()
