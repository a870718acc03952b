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
    """A Gaussian on the whole numbers, whose location `effect` moves. It serves all chances.

    Evaporation ends sooner at a well-bound product, so `favour` weighs n by the mass it leaves.
    """

    location: Array
    variance: Array
    effect: Effect
    favour: Effect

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
        effects = (case.effect(OF_NEUTRONS, on, reference) for on in ("neutrons", "log favour"))
        return cls(location_for(mean, variance), variance, *effects)

    def __call__(self, x: Array) -> tuple[Array, PullBack]:
        """ν(A), against the pre-neutron mass."""
        weights, to_weights = self.multiplicities(x)
        return np.tensordot(COUNTS, weights, 1), lambda response, jacobian: to_weights(
            COUNTS[:, None, None] * response, jacobian
        )

    def multiplicities(self, x: Array) -> tuple[Array, PullBack]:
        """P(n | A) as (n, ..., masses). The pull-back takes (n, rows, masses)."""
        weights = multiplicities(self.location + self.effect(x), self.variance)
        weights *= of_products(np.exp(self.favour(x)))
        weights /= weights.sum(0)

        def pull_back(response: Array, jacobian: Array) -> None:
            to_logs = response * weights[:, None]
            to_logs -= to_logs.sum(0) * weights[:, None]
            self.effect.pull_back(np.tensordot(COUNTS, to_logs, 1) / self.variance, jacobian)
            self.favour.pull_back(to_products(to_logs), jacobian)

        return weights, pull_back

    def products(self, x: Array, before: Array, to_before: PullBack) -> tuple[Array, PullBack]:
        """Y(A) after the neutrons, from that before them."""
        weights, to_weights = self.multiplicities(x)

        def pull_back(response: Array, jacobian: Array) -> None:
            each = of_products(response)
            to_before(np.einsum("nrm,nm->rm", each, weights), jacobian)
            to_weights(each * before, jacobian)

        return to_products(weights * before), pull_back


def of_products(values: Array) -> Array:
    """(n, ..., masses): the value at the product that each fragment leaves with n neutrons."""
    whole = np.arange(values.shape[-1])
    return np.array([values[..., (whole - n).clip(0)] for n in COUNTS])


def to_products(values: Array) -> Array:
    """The transpose: sums over n by the product's mass. What would leave the masses stays first."""
    after, count = np.zeros_like(values[0]), values.shape[-1]
    for n, own in enumerate(values):
        after[..., : count - n] += own[..., n:]
        after[..., 0] += own[..., :n].sum(-1)
    return after
