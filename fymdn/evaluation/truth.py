"""What nature makes in one reaction at one energy, as a function of the coefficients.

Each quantity comes with its pull-back, which adds its derivatives to a Jacobian by the chain rule.
The values take any number of coefficient vectors at once, and the pull-backs one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from fymdn.checks import Array
from fymdn.evaluation import systematics
from fymdn.evaluation.model import Model
from fymdn.evaluation.shapes import Reference
from fymdn.evaluation.terms import NATURE, Effect
from fymdn.physics import neutrons
from fymdn.physics.chances import MOST_CHANCES, Chance, prefission_neutrons
from fymdn.physics.neutrons import COUNTS
from fymdn.quantities import PRE_NEUTRON
from fymdn.reactions import Reaction

HALF_WIDTH = 70  # the masses reach this far from A_c/2
# Distances from symmetry. Half steps serve nuclei of odd and even mass.
_OFFSETS = np.arange(-2 * HALF_WIDTH - 4, 2 * HALF_WIDTH + 5) / 2
_TRIMMED = 0.15  # of the members at each end, so that one that trained badly does no harm
_TAIL_YIELD = 3e-4
FAINT = 2e-5  # yields below this are lost in any detector's background

# Takes the response of some outputs to the quantity, and the Jacobian of those outputs.
PullBack = Callable[[Array, Array], None]


@dataclass(frozen=True, eq=False)
class Truth:
    model: Model
    reaction: Reaction
    energy_mev: float
    chances: list[Chance]

    @classmethod
    def of(cls, model: Model, reaction: Reaction, energy_mev: float) -> "Truth":
        return cls(model, reaction, energy_mev, model.chances(reaction, energy_mev))

    @cached_property
    def masses(self) -> Array:
        return self.reaction.window(HALF_WIDTH)

    def yields(self, x: Array, stage: str) -> tuple[Array, PullBack]:
        return self.fragments(x) if stage == PRE_NEUTRON else self.products(x)

    def fragments(self, x: Array) -> tuple[Array, PullBack]:
        """Y(A) before the neutrons: the sum over the nuclei that fission."""
        shares, to_shares = self.shares(x)
        logs = [log_curve + effect(x) for log_curve, effect in self._nuclei]
        curves = [
            softmax(np.minimum(*both), axis=-1) for both in zip(logs, self._ceilings, strict=True)
        ]

        def pull_back(response: Array, jacobian: Array) -> None:
            totals = 2 * response @ np.transpose(curves)
            for k, (_, effect) in enumerate(self._nuclei):
                free = curves[k] * (logs[k] < self._ceilings[k])
                effect.pull_back(shares[k] * (2 * response - totals[:, [k]]) * free, jacobian)
            to_shares(totals, jacobian)

        return 2 * np.einsum("...k,k...a->...a", shares, np.array(curves)), pull_back

    def shares(self, x: Array) -> tuple[Array, PullBack]:
        """The probability of each chance."""
        logs, effect = self._shares
        shares = softmax(logs + effect(x), axis=-1)
        return shares, lambda response, jacobian: effect.pull_back(
            (response - (response @ shares)[:, None]) * shares, jacobian
        )

    def products(self, x: Array) -> tuple[Array, PullBack]:
        """Y(A) after the prompt neutrons."""
        before, to_fragments = self.fragments(x)
        location, variance, effect = self._emission
        weights = neutrons.multiplicities(location + effect(x), variance)
        after, count = np.zeros_like(before), len(self.masses)
        for n in COUNTS:
            moved = before * weights[n]
            after[..., : count - n] += moved[..., n:]
            after[..., 0] += moved[..., :n].sum(-1)  # what would leave the masses

        def pull_back(response: Array, jacobian: Array) -> None:
            slopes = weights * (COUNTS[:, None] - COUNTS @ weights) * before / variance
            moves, whole = np.zeros((2, count, count)), np.arange(count)
            for n in COUNTS:
                moves[:, (whole - n).clip(0), whole] += weights[n], slopes[n]
            to_fragments(response @ moves[0], jacobian)
            effect.pull_back(response @ moves[1], jacobian)

        return after, pull_back

    def neutrons(self, x: Array) -> tuple[Array, PullBack]:
        """ν(A), against the pre-neutron mass."""
        location, variance, effect = self._emission
        weights = neutrons.multiplicities(location + effect(x), variance)
        mean = np.tensordot(COUNTS, weights, 1)
        return mean, lambda response, jacobian: effect.pull_back(
            response * (COUNTS**2 @ weights - mean**2) / variance, jacobian
        )

    def nubar(self, x: Array) -> tuple[Array, PullBack]:
        """ν̄: all prompt neutrons of a fission, with those that leave before it."""
        (yields, to_yields), (each, to_each) = self.fragments(x), self.neutrons(x)
        shares, to_shares = self.shares(x)
        lost = np.array([chance.lost for chance in self.chances])

        def pull_back(response: Array, jacobian: Array) -> None:
            to_yields(response * each, jacobian)
            to_each(response * yields, jacobian)
            to_shares(response * lost, jacobian)

        return ((yields * each).sum(-1) + shares @ lost)[..., None], pull_back

    def reference(self, yields: Array, **given: Array) -> Reference:
        """A curve on these masses, for bases that belong to the reaction and not to one chance."""
        excitation = sum(chance.share * chance.excitation_mev for chance in self.chances)
        # Rounding lets a symmetric curve's centre fall exactly on the grid.
        centre = round(float(yields @ self.masses / yields.sum()), 6)
        lost = prefission_neutrons(self.chances)
        return Reference(self.masses, yields, centre, excitation, lost, given)

    @cached_property
    def _nuclei(self) -> list[tuple[Array, Effect]]:
        return [self._nucleus(chance) for chance in self.chances]

    @cached_property
    def _ceilings(self) -> list[Array]:
        """On each chance's log Y. Wide Gaussian terms would now and then raise a peak in a tail."""
        ceilings, distance = [], np.abs(self.masses - self.reaction.compound_mass / 2)
        for log_curve, _ in self._nuclei:
            tail = (distance > distance[log_curve.argmax()]) & (log_curve < np.log(_TAIL_YIELD))
            ceiling = (log_curve + np.log(self.model.tail_ceiling)) / 2
            ceilings.append(np.where(tail, ceiling, np.inf))
        return ceilings

    def _nucleus(self, chance: Chance) -> tuple[Array, Effect]:
        """The systematics' log Y of one chance, and the departures from it."""
        source = self.model.systematics
        members = source.modes(self.reaction, self.energy_mev, chance)
        centre, cut = (self.reaction.compound_mass - chance.lost) / 2, int(_TRIMMED * len(members))
        # Averaging the modes, not the curves, keeps the peaks as sharp as each member has them.
        typical = np.sort(members, axis=0)[cut : len(members) - cut].mean(0)
        half = systematics.density(np.vstack([typical, members]), centre, _OFFSETS[_OFFSETS >= 0])
        curves = np.hstack([half[:, :0:-1], half])
        logs = np.log(curves[1:] + FAINT).T
        ensemble = np.zeros((len(_OFFSETS), systematics.MEMBERS))
        ensemble[:, source.members(self.reaction)] = (logs - logs.mean(1, keepdims=True)) / np.sqrt(
            max(len(members) - 1, 1)
        )
        symmetric = systematics.density(typical, centre, np.abs(_OFFSETS), pairs=0)
        given = {"ensemble": ensemble, "valley": (symmetric / curves[0])[:, None]}
        reference = Reference(
            centre + _OFFSETS, curves[0], centre, chance.excitation_mev, chance.lost, given
        )
        index, columns = self._effect("log Y", reference)
        place = (2 * (self.masses - reference.masses[0])).clip(0, len(_OFFSETS) - 1)
        left = np.minimum(place.astype(int), len(_OFFSETS) - 2)
        both, part = np.column_stack([np.log(curves[0]), columns]), (place - left)[:, None]
        both = both[left] * (1 - part) + both[left + 1] * part if part.any() else both[left]
        return both[:, 0], Effect(index, both[:, 1:])

    @cached_property
    def _shares(self) -> tuple[Array, Effect]:
        shares, lost = np.array([(chance.share, chance.lost) for chance in self.chances]).T
        which = (lost[:, None] == np.arange(MOST_CHANCES)) * float(len(shares) > 1)
        return np.log(shares), self._effect(
            "log shares", Reference(lost, shares, 0, 0, 0, {"chances": which})
        )

    @cached_property
    def _emission(self) -> tuple[Array, Array, Effect]:
        """The location and variance of P(n | A), which serves all chances, and its departures."""
        if (sawtooth := self.model.sawtooth) is None:
            raise ValueError(
                "this evaluation holds only pre-neutron yields at a detector's resolution; "
                "evaluate its data again to have neutrons and products"
            )
        shares = np.array([chance.share for chance in self.chances])
        curves = [2 * softmax(log_curve) for log_curve, _ in self._nuclei]
        mean = shares @ [
            sawtooth(c, self.masses, y) for c, y in zip(self.chances, curves, strict=True)
        ]
        variance = sawtooth.variance[0] + sawtooth.variance[1] * mean
        trend = shares @ [
            systematics.features(chance, systematics.TRENDS) for chance in self.chances
        ]
        reference = self.reference(shares @ curves, trend=np.tile(trend, (len(mean), 1)))
        return neutrons.location_for(mean, variance), variance, self._effect("neutrons", reference)

    def _effect(self, acts_on: str, reference: Reference) -> Effect:
        layout = self.model.evaluated
        terms = [term for term in layout.places if (term.of, term.acts_on) == (NATURE, acts_on)]
        return layout.effect(terms, reference, self.model.walk(self.energy_mev))
