"""P(n | A): the prompt neutrons of a fragment, and the products that they leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect, PullBack
from fymdn.evaluation.nature.case import Case
from fymdn.evaluation.nature.systematics import TRENDS, features
from fymdn.physics.neutrons import COUNTS, location_for, multiplicities
from fymdn.quantities import OF_NEUTRONS


@dataclass(frozen=True, eq=False)
class Neutrons:
    """A Gaussian on the whole numbers, whose location the terms move. It serves all chances."""

    location: Array
    variance: Array
    effect: Effect

    @classmethod
    def of(cls, case: Case, curves: Sequence[Array]) -> "Neutrons":
        """`curves` are the systematics' Y(A) of each chance."""
        if (sawtooth := case.model.sawtooth) is None:
            raise ValueError(
                "this evaluation holds only pre-neutron yields at a detector's resolution; "
                "evaluate its data again to have neutrons and products"
            )
        chances = case.chances
        shares = np.array([chance.share for chance in chances])
        mean = shares @ [sawtooth(c, case.masses, y) for c, y in zip(chances, curves, strict=True)]
        variance = sawtooth.variance[0] + sawtooth.variance[1] * mean
        trend = shares @ [features(chance, TRENDS) for chance in chances]
        reference = case.reference(shares @ curves, trend=trend)
        heat = shares @ [chance.excitation_mev for chance in chances]
        reference = replace(reference, nucleus=reference.nucleus._replace(excitation_mev=heat))
        effect = case.effect(OF_NEUTRONS, "neutrons", reference)
        return cls(location_for(mean, variance), variance, effect)

    def __call__(self, x: Array) -> tuple[Array, PullBack]:
        """ν(A), against the pre-neutron mass."""
        weights = self.multiplicities(x)
        mean = np.tensordot(COUNTS, weights, 1)
        return mean, lambda response, jacobian: self.effect.pull_back(
            response * (COUNTS**2 @ weights - mean**2) / self.variance, jacobian
        )

    def multiplicities(self, x: Array) -> Array:
        """P(n | A) as (n, ..., masses)."""
        return multiplicities(self.location + self.effect(x), self.variance)

    def products(self, x: Array, before: Array, to_before: PullBack) -> tuple[Array, PullBack]:
        """Y(A) after the neutrons, from that before them."""
        weights, after, count = self.multiplicities(x), np.zeros_like(before), len(self.location)
        for n in COUNTS:
            moved = before * weights[n]
            after[..., : count - n] += moved[..., n:]
            after[..., 0] += moved[..., :n].sum(-1)  # what would leave the masses

        def pull_back(response: Array, jacobian: Array) -> None:
            moves, slopes = self.transfer(x)
            to_before(response @ moves, jacobian)
            self.effect.pull_back(response @ slopes * before, jacobian)

        return after, pull_back

    def transfer(self, x: Array) -> Array:
        """The share of each mass that goes to each product, and its slope in that mass's location.

        Both are (products, masses), for one x.
        """
        weights, count = self.multiplicities(x), len(self.location)
        slopes = weights * (COUNTS[:, None] - COUNTS @ weights) / self.variance
        both, whole = np.zeros((2, count, count)), np.arange(count)
        for n in COUNTS:
            both[:, (whole - n).clip(0), whole] += weights[n], slopes[n]
        return both
