"""The neutron-poor side of each isobar, where the shielded nuclides lie.

They are what is left when a fragment that is already poor in neutrons emits many. Neither
p(Z | A) nor P(n | A) knows how rare that is, so each has a factor g, whose doubt grows with Z − Zp.

A nuclide a = (Z, A) trades with b = (Z − 1, A), c = (Z, A + 2) and d = (Z − 1, A + 2). a and d gain

    s = (g − 1) / (1/a + 1/d + g/b + g/c),

and b and c lose it. That makes the small a into g·a, leaves every isobar and every element as it
was, and never takes more than a nuclide has.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fymdn import decay
from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect, PullBack
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.case import Case
from fymdn.physics.charge import most_probable_charge
from fymdn.quantities import OF_CHARGES

_MASSES, _CHARGES = np.arange(66.0, 173), 5
_FROM, _DEEPEST = 1.2, 3.3  # in Z − Zp: where the factors begin, and where they stop growing
_LARGEST_FACTOR = 4.0  # or a few wild draws would make the errors
_STEPS = np.array([(0, 0), (-1, 2), (-1, 0), (0, 2)])  # to a, d, b and c
_SIGNS = np.array([1.0, 1, -1, -1])[:, None]
_TINY = 1e-150

# Takes a response to the result and the Jacobian, and returns the response to the given chart.
ToChart = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Shielded:
    """Rounds of trades that share no nuclide: (4, trades) places on the chart, and their log g."""

    rounds: list[tuple[np.ndarray, Effect]]

    @classmethod
    def of(cls, case: Case) -> "Shielded":
        usual = most_probable_charge(case.reaction, case.energy_mev, _MASSES)[:, None]
        charges = np.ceil(usual + _FROM) + np.arange(_CHARGES)
        depth = ((charges - usual).clip(None, _DEEPEST) - _FROM) ** 2
        places = np.array([decay.place(charges + z, _MASSES[:, None] + a) for z, a in _STEPS])
        reference = Reference.flat(_MASSES, case.chances[0], case.energy_mev)
        own, columns = case.effect(OF_CHARGES, "log shielded", reference)
        columns = columns[:, None] * depth[..., None]
        turn = 2 * (charges % 2) + _MASSES[:, None] // 2 % 2
        return cls([(places[:, turn == i], Effect(own, columns[turn == i])) for i in range(4)])

    def __call__(self, x: Array, chart: Array) -> tuple[Array, ToChart]:
        """Trades on the flattened `chart`, in place."""
        steps = [_traded(x, chart, *own) for own in self.rounds]

        def pull_back(response: Array, jacobian: Array) -> Array:
            response = response.copy()
            for step in reversed(steps):
                step(response, jacobian)
            return response

        return chart, pull_back


def _traded(x: Array, chart: Array, places: np.ndarray, effect: Effect) -> PullBack:
    share = expit(effect(x)[..., None, :] - np.log(_LARGEST_FACTOR - 1))
    factor, before = _LARGEST_FACTOR * share, chart[..., places] + _TINY
    parts = np.where(_SIGNS > 0, 1, factor) / before
    whole = parts.sum(-2, keepdims=True)
    gain = (factor - 1) / whole
    chart[..., places] = (chart[..., places] + _SIGNS * gain).clip(0)

    def pull_back(response: Array, jacobian: Array) -> None:
        to_gain = (response[:, places] * _SIGNS).sum(1)
        slope = (1 - share) * (factor - gain * parts[2:].sum(0)) / whole
        effect.pull_back(to_gain * slope, jacobian)
        response[:, places] += to_gain[:, None] * (gain / before) * (parts / whole)

    return pull_back
