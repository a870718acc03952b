"""p(TKE | A) of one nucleus: a mean and a width for each fission mode."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature import systematics
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.case import Case
from fymdn.evaluation.nature.neutrons import Neutrons
from fymdn.physics.excitation import needed_mev
from fymdn.physics.masses import q_value_mev
from fymdn.quantities import OF_ENERGIES

_COULOMB_MEV_FM = 1.44  # e²
_REACH_MEV = 10.0  # bounds the energy balance in the far tails, where ν(A) is a guess
_POLARISATION = 0.5  # near enough for Q, which is at its maximum there
_SMOOTHING_U = 2.0  # takes the staggering out of Q
_BY_MASS = ("TKE", "log TKE width", "share of the balance")
_BY_MODE = ("TKE of a mode", "log TKE width of a mode")


@dataclass(frozen=True, eq=False)
class Energies:
    """Q pays for the neutrons and the γ rays, and leaves the fragments more than their repulsion.

    The mean of that surplus over the yields is taken in full. The fit says how much to take of
    the rest, which is by mass.
    """

    case: Case  # of this nucleus alone
    neutrons: Neutrons

    @classmethod
    def of(cls, case: Case, curve: Array) -> "Energies":
        return cls(case, Neutrons.of(case, [curve]))

    def __call__(
        self, x: Array, yields: Array, central: Array | None = None
    ) -> tuple[Array, Array]:
        """The means and the standard deviations in MeV, each (..., modes, masses).

        `yields` are this nucleus's, on any scale. The energy balance is taken at them and at x,
        or else at the coefficients `central`.
        """
        surplus, uneven, _ = self._balance(x if central is None else central, yields)
        mean, width, share, of_mode, of_mode_width = (effect(x) for effect in self._effects)
        mean = mean + surplus + share * uneven
        widths = np.log(self.case.model.scission.widths_mev) + of_mode_width
        return (
            self._coulomb + mean[..., None, :] + of_mode[..., None],
            np.exp(width[..., None, :] + widths[..., None]),
        )

    def powers(self, means: Array, widths: Array) -> Array:
        """1, ⟨TKE⟩ and ⟨TKE²⟩ at each mass, as (3, ..., masses)."""
        each = np.ones_like(means), means, means**2 + widths**2
        return (self.mode_shares * np.array(each)).sum(-2)

    def pull_back(self, x: Array, yields: Array, responses: Array, jacobian: Array) -> Array:
        """For outputs with these three responses to `yields` times `powers`.

        Returns their response to the yields.
        """
        means, widths = self(x, yields)
        mean, width, share, of_mode, of_mode_width = self._effects
        weights, (_, first, second) = yields * self.mode_shares, responses
        to_mean, to_width = 2 * weights * means, 2 * weights * widths**2
        to_level = first * yields + second * to_mean.sum(0)
        _, uneven, to_balance = self._balance(x, yields)
        mean.pull_back(to_level, jacobian)
        share.pull_back(to_level * uneven, jacobian)
        of_mode.pull_back(first @ weights.T + second @ to_mean.T, jacobian)
        if second.any():
            width.pull_back(second * to_width.sum(0), jacobian)
            of_mode_width.pull_back(second @ to_width.T, jacobian)
        to_yields = (responses * self.powers(means, widths)[:, None]).sum(0)
        if self.case.model.scission.balance_is_drawn:
            to_yields += to_balance(to_level.sum(1, keepdims=True), to_level * share(x), jacobian)
        return to_yields

    @cached_property
    def mode_shares(self) -> Array:
        """(modes, masses), by the whole ensemble: no TKE went into any member."""
        case, source = self.case, self.case.model.systematics
        assert isinstance(source, systematics.Systematics)
        members = replace(source, blind={}).modes(case.reaction, 0, case.chances[0])
        modes, centre = systematics.typical(members), case.chances[0].mass / 2
        sums = [
            systematics.density(modes, centre, np.abs(case.masses - centre), pairs=pairs)
            for pairs in range(len(systematics.MODES))
        ]
        return np.diff(sums, axis=0, prepend=0) / sums[-1]

    def _balance(
        self, x: Array, yields: Array
    ) -> tuple[Array, Array, Callable[[Array, Array, Array], Array]]:
        """The mean surplus, the rest, and a pull-back of both that returns that to the yields."""
        (each, to_each), (unpaid, costs) = self.neutrons(x), self._budget
        more, total = unpaid - each @ costs.T, yields.sum(-1, keepdims=True)
        surplus = (more * yields).sum(-1, keepdims=True) / total
        bounded = np.tanh((more - surplus) / _REACH_MEV)

        def pull_back(to_surplus: Array, to_uneven: Array, jacobian: Array) -> Array:
            to_more = to_uneven * (1 - bounded**2)
            to_surplus = (to_surplus - to_more.sum(1, keepdims=True)) / total
            to_each(-(to_more + to_surplus * yields) @ costs, jacobian)
            return to_surplus * (more - surplus)

        return surplus, _REACH_MEV * bounded, pull_back

    @cached_property
    def _budget(self) -> tuple[Array, Array]:
        """The surplus at each mass if no neutron left, and the matrix of what ν(A) costs it."""
        chance, masses = self.case.chances[0], self.case.masses.astype(int)
        side = np.sign(masses - chance.mass / 2)
        centre = masses * chance.charge / chance.mass - side * _POLARISATION
        # The two nearest charges: one is even and one odd, and their mean is Zp.
        charges = np.floor(centre).astype(int) + np.array([[0], [1]])
        weights = 1 - np.abs(charges - centre)
        released = (weights * q_value_mev(chance.charge, chance.mass, charges, masses)).sum(0)
        none, one = (
            (weights * needed_mev(charges, masses, n + 0.0 * masses)).sum(0) for n in (0, 1)
        )
        own = np.eye(len(masses))
        pair = own + own[(chance.mass - masses - masses[0]).clip(0, len(masses) - 1)]
        left = gaussian_filter1d(released + chance.excitation_mev - pair @ none, _SMOOTHING_U)
        costs = gaussian_filter1d(pair * (one - none), _SMOOTHING_U, axis=0)
        return left - (self.mode_shares * self._coulomb).sum(0), costs

    @cached_property
    def _coulomb(self) -> Array:
        """(modes, masses): the repulsion of two fragments with their parent's charge density."""
        chance, masses = self.case.chances[0], self.case.masses
        others = chance.mass - masses
        charges = masses * others * (chance.charge / chance.mass) ** 2
        radii = np.outer(self.case.model.scission.distances_fm, np.cbrt(masses) + np.cbrt(others))
        return _COULOMB_MEV_FM * charges / radii

    @cached_property
    def _effects(self) -> list[Effect]:
        case, modes = self.case, np.arange(float(len(systematics.MODES)))
        return [
            case.effect(OF_ENERGIES, law, Reference.flat(places, case.chances[0], case.energy_mev))
            for places, laws in ((case.masses, _BY_MASS), (modes, _BY_MODE))
            for law in laws
        ]
