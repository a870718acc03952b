"""Y(A) before the neutrons: the sum over the nuclei that fission."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect, PullBack
from fymdn.evaluation.nature import systematics
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.case import HALF_WIDTH, Case
from fymdn.physics.chances import Chance
from fymdn.quantities import OF_MASSES

# Distances from symmetry. Half steps serve nuclei of odd and even mass.
_OFFSETS = np.arange(-2 * HALF_WIDTH - 4, 2 * HALF_WIDTH + 5) / 2
_TAIL_YIELD = 3e-4
FAINT = 2e-5  # yields below this are lost in any detector's background

# Like a pull-back, with a response for each chance.
ByChance = Callable[[Sequence[Array], Array], None]


@dataclass(frozen=True, eq=False)
class MassYields:
    case: Case

    def __call__(self, x: Array) -> tuple[Array, PullBack]:
        parts, to_parts = self.by_chance(x)
        return parts.sum(0), lambda response, jacobian: to_parts([response] * len(parts), jacobian)

    def by_chance(self, x: Array) -> tuple[Array, ByChance]:
        """(chances, ..., masses): each nucleus's part of Y(A)."""
        shares, to_shares = self.shares(x)
        logs = [log_curve + effect(x) for log_curve, effect in self._nuclei]
        curves = np.array(
            [softmax(np.minimum(*both), -1) for both in zip(logs, self._ceilings, strict=True)]
        )

        def pull_back(responses: Sequence[Array], jacobian: Array) -> None:
            totals = [2 * response @ own for response, own in zip(responses, curves, strict=True)]
            for k, (_, effect) in enumerate(self._nuclei):
                free = shares[k] * curves[k] * (logs[k] < self._ceilings[k])
                effect.pull_back((2 * responses[k] - totals[k][:, None]) * free, jacobian)
            to_shares(np.transpose(totals), jacobian)

        return 2 * np.moveaxis(shares, -1, 0)[..., None] * curves, pull_back

    def shares(self, x: Array) -> tuple[Array, PullBack]:
        """The probability of each chance."""
        logs, effect = self._shares
        shares = softmax(logs + effect(x), axis=-1)
        return shares, lambda response, jacobian: effect.pull_back(
            (response - (response @ shares)[:, None]) * shares, jacobian
        )

    @property
    def systematics(self) -> list[Array]:
        """Each chance's Y(A) before any term."""
        return [2 * softmax(log_curve) for log_curve, _ in self._nuclei]

    @cached_property
    def _nuclei(self) -> list[tuple[Array, Effect]]:
        return [self._nucleus(chance) for chance in self.case.chances]

    @cached_property
    def _ceilings(self) -> list[Array]:
        """On each chance's log Y. Wide Gaussian terms would now and then raise a false peak."""
        case, ceilings = self.case, []
        distance = np.abs(case.masses - case.reaction.compound_mass / 2)
        for log_curve, _ in self._nuclei:
            outer = distance > distance[log_curve.argmax()]
            top = np.where(outer, case.model.tail_ceiling, case.model.valley_ceiling)
            low = log_curve < np.log(_TAIL_YIELD)
            ceilings.append(np.where(low, (log_curve + np.log(top)) / 2, np.inf))
        return ceilings

    def _nucleus(self, chance: Chance) -> tuple[Array, Effect]:
        """The systematics' log Y of one chance, and the departures from it."""
        case, source = self.case, self.case.model.systematics
        members = source.modes(case.reaction, case.energy_mev, chance)
        centre, typical = (
            (case.reaction.compound_mass - chance.lost) / 2,
            systematics.typical(members),
        )
        half = systematics.density(np.vstack([typical, members]), centre, _OFFSETS[_OFFSETS >= 0])
        curves = np.hstack([half[:, :0:-1], half])
        logs = np.log(curves[1:] + FAINT).T
        ensemble = np.zeros((len(_OFFSETS), systematics.MEMBERS))
        ensemble[:, source.members(case.reaction)] = (logs - logs.mean(1, keepdims=True)) / np.sqrt(
            max(len(members) - 1, 1)
        )
        symmetric = systematics.density(typical, centre, np.abs(_OFFSETS), pairs=0)
        given = {"ensemble": ensemble, "valley": (symmetric / curves[0])[:, None]}
        reference = Reference(centre + _OFFSETS, curves[0], centre, chance, case.energy_mev, given)
        index, columns = case.effect(OF_MASSES, "log Y", reference)
        place = (2 * (case.masses - reference.masses[0])).clip(0, len(_OFFSETS) - 1)
        left = np.minimum(place.astype(int), len(_OFFSETS) - 2)
        both, part = np.column_stack([np.log(curves[0]), columns]), (place - left)[:, None]
        both = both[left] * (1 - part) + both[left + 1] * part if part.any() else both[left]
        return both[:, 0].copy(), Effect(index, np.ascontiguousarray(both[:, 1:]))

    @cached_property
    def _shares(self) -> tuple[Array, Effect]:
        chances = self.case.chances
        shares, lost = np.array([(chance.share, chance.lost) for chance in chances]).T
        by_chance = Reference.flat(lost, chances[0], self.case.energy_mev)
        return np.log(shares), self.case.effect(OF_MASSES, "log shares", by_chance)
