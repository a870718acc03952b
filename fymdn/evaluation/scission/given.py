"""All that is taken as given from the evaluation of the masses, at one reaction and energy."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.stats import trim_mean

from fymdn.checks import Array
from fymdn.evaluation import systematics
from fymdn.evaluation.shapes import Reference
from fymdn.evaluation.truth import Truth
from fymdn.physics import neutrons
from fymdn.physics.chances import Chance
from fymdn.physics.excitation import needed_mev
from fymdn.physics.masses import q_value_mev
from fymdn.physics.neutrons import COUNTS, THERMAL_EXCITATION_MEV
from fymdn.reactions import Reaction

_TRIMMED = 0.15  # of the ensemble at each end, as for the masses
_POLARISATION = 0.5  # near enough for Q, which is at its maximum there
_SMOOTHING_U = 2.0  # takes the staggering out of Q
_HEAT_MEV = 10.0  # shells and pairing fade over about this much excitation
# Between the inner two of these heavy masses lies the peak, and beyond the outer two little else.
_FLANKS_U = (122, 133, 146, 165)
_URANIUM_FISSILITY = 92**2 / 236


@dataclass(frozen=True, eq=False)
class Given:
    """`mean` is that of the mass evaluation's coefficients."""

    truth: Truth
    mean: Array

    @property
    def reaction(self) -> Reaction:
        return self.truth.reaction

    def by_chance(self, x: Array) -> Array:
        """(..., chances, masses): each nucleus's part of Y(A)."""
        curves = np.stack([own.fragments(x)[0] for own in self._alone], -2)
        return self.truth.shares(x)[0][..., None] * curves

    def multiplicities(self, x: Array) -> Array:
        """P(n | A) as (n, ..., masses): the one that makes the evaluation's product yields."""
        location, variance, effect = self.truth._emission
        return neutrons.multiplicities(location + effect(x), variance)

    @cached_property
    def yields(self) -> Array:
        return self.by_chance(self.mean)

    @cached_property
    def mode_shares(self) -> Array:
        """(chances, modes, masses), by the whole ensemble: no TKE went into any member."""
        source, masses, found = self.truth.model.systematics, self.truth.masses, []
        assert isinstance(source, systematics.Systematics)
        for chance in self.truth.chances:
            modes = trim_mean(replace(source, blind={}).modes(self.reaction, 0, chance), _TRIMMED)
            centre, count = chance.mass / 2, len(systematics.MODES)
            sums = [
                systematics.density(modes, centre, np.abs(masses - centre), pairs=pairs)
                for pairs in range(count)
            ]
            found.append(np.diff(sums, axis=0, prepend=0) / sums[-1])
        return np.array(found)

    @cached_property
    def balances(self) -> Array:
        """(chances, masses): the TKE that is left of Q once the neutrons and γ rays are paid."""
        masses, found = self.truth.masses.astype(int), []
        for own, chance in zip(self._alone, self.truth.chances, strict=True):
            side = np.sign(masses - chance.mass / 2)
            centre = masses * chance.charge / chance.mass - side * _POLARISATION
            # The two nearest charges: one is even and one odd, and their mean is Zp.
            charges = np.floor(centre).astype(int) + np.array([[0], [1]])
            weights = 1 - np.abs(charges - centre)
            released = q_value_mev(chance.charge, chance.mass, charges, masses)
            needed = (weights * needed_mev(charges, masses, own.neutrons(self.mean)[0])).sum(0)
            needed = needed + np.interp(chance.mass - masses, masses, needed)
            left = (weights * released).sum(0) + chance.excitation_mev - needed
            found.append(gaussian_filter1d(left, _SMOOTHING_U))
        return np.array(found)

    @cached_property
    def emission(self) -> Array:
        """(products, fragments): the share of each mass that the neutrons take to each other."""
        weights = self.multiplicities(self.mean)
        return np.sum([np.diag(weights[n, n:], n) for n in COUNTS.tolist()], axis=0)

    @cached_property
    def reference(self) -> Reference:
        """For an experiment's terms, which belong to no one chance."""
        mixed = self.truth.reference(self.yields.sum(0))
        first = self.truth.chances[0]
        return replace(
            reference(first, self.truth.masses), yields=mixed.yields, centre=mixed.centre
        )

    @cached_property
    def _alone(self) -> list[Truth]:
        truth = self.truth
        if len(truth.chances) == 1:
            return [truth]
        return [replace(truth, chances=[chance._replace(share=1.0)]) for chance in truth.chances]


def reference(chance: Chance, places: Array) -> Reference:
    """The columns and factors of one nucleus, on its masses, its charges or its modes."""
    heat = (chance.excitation_mev - THERMAL_EXCITATION_MEV) / _HEAT_MEV
    trend, ones = systematics.features(chance, systematics.TRENDS), np.ones((len(places), 1))
    charge, mass = trend[:2]
    heavy = np.maximum(places, chance.mass - places)
    factors = {
        "one": 1.0,
        "heat": heat,
        "damping": np.exp(-max(heat, 0)),
        "mass": mass,
        "charge": charge,
        "fissility": chance.charge**2 / chance.mass - _URANIUM_FISSILITY,
        "charge and heat": charge * heat,
        "flanks": np.interp(heavy, _FLANKS_U, [1, 0, 0, 1])[:, None],
    }
    columns = {
        "constant": ones,
        "trend": ones * trend,
        "modes": np.eye(len(places), len(systematics.MODES)),
        "parity": 1 - 2 * (places[:, None] % 2),
    }
    given = columns | {name: np.array(value) for name, value in factors.items()}
    return Reference(places, ones[:, 0], chance.mass / 2, chance.excitation_mev, chance.lost, given)
