"""One reaction at one energy, as a share of the fissions behind fragments or products."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.nature.fission import Fission
from fymdn.evaluation.nature.splits import Splits
from fymdn.evaluation.results.draws import Draws
from fymdn.physics.excitation import needed_mev

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Part:
    """With `drawn` coefficients its values are those of one draw. Its errors stay the same."""

    fission: Fission
    draws: Draws
    share: float = 1.0
    drawn: Array | None = None
    _shared: dict[Any, Any] = field(default_factory=dict)  # by all its draws

    def draw(self, index: int, seed: int) -> Self:
        return replace(self, drawn=self.draws(index + 1, np.random.default_rng(seed), index)[0])

    @property
    def central(self) -> Array:
        return self.draws.mean if self.drawn is None else self.drawn

    @property
    def yield_draws(self) -> Array:
        """(chances, draws, masses)"""
        if "yields" not in self._shared:
            self._shared["yields"] = self._by_chance(self.draws.for_moments)
        return self._shared["yields"]

    @cached_property
    def splits(self) -> Splits:
        # The mean of the draws, as in `Yields`, and not the curve of the mean coefficients.
        yields = self.yield_draws.mean(1) if self.drawn is None else self._by_chance(self.drawn)
        return Splits.of(self.fission, self.central, yields, self._energies(self.central))

    def energy_draws(self, masses: np.ndarray) -> Array:
        """(3, draws, masses): Y(A) times 1, ⟨TKE⟩ and ⟨TKE²⟩."""
        modes = self._energies(self.draws.for_moments)
        each = zip(self.fission.energies, self.yield_draws, modes, strict=True)
        return self._on(masses, np.sum([y * own.powers(*both) for own, y, both in each], 0))

    def energies_seen(self, masses: np.ndarray, quantities: Sequence[str]) -> Array:
        """(3, masses): the same as a typical detector has them, from its mean and its width."""
        setups = (
            Setup(self.fission, self.fission.masses, own, about=self.draws.mean)
            for own in quantities
        )
        mean, width = (own.expect(own.typical(self.central))[0] for own in setups)
        counts = Setup(self.fission, self.fission.masses, about=self.draws.mean).reference.yields
        return self._on(masses, counts * np.array([mean**0, mean, mean**2 + width**2]))

    def charge_draws(self, charges: np.ndarray) -> Array:
        x = self.draws.for_moments
        each = [
            (yields[..., None] * own(x)).reshape(len(x), -1)
            @ (own.charges.reshape(-1, 1) == charges)
            for own, yields in zip(self.fission.charges, self.yield_draws, strict=True)
        ]
        return np.sum(each, axis=0)

    def nuclides(self, after_neutrons: bool) -> Array:
        """On the chart, from the draws' mean yields and neutrons, to sum as `Yields` does."""
        model = self.fission.products if after_neutrons else self.fission.fragments
        own = self.draws.for_moments if self.drawn is None else self.drawn[None]
        parts, emitted, found = self._by_chance(own), model.multiplicities(own)[0], []
        for k, yields in enumerate(parts):
            alone = parts.mean(1) * (np.arange(len(parts)) == k)[:, None]
            weights = (yields * emitted).mean(1) / (alone[k] + _TINY)
            found.append(model.of_parts(self.central, alone, weights, {})[0])
        return model.shielded(self.central, np.sum(found, axis=0))[0]

    def nuclide_draws(self, after_neutrons: bool) -> Array:
        model = self.fission.products if after_neutrons else self.fission.fragments
        return model.nuclides(self.draws.for_moments)[0]

    def needs_mev(self, pairs: pd.DataFrame, side: str) -> Array:
        """What the light or the heavy fragments need for their ν(A) and their γ rays."""
        mass, charge = (pairs[f"{side}_{name}"].to_numpy() for name in ("mass", "charge"))
        neutrons = np.interp(mass, self.fission.masses, self.fission.neutrons(self.central)[0])
        return needed_mev(charge, mass, neutrons)

    def _on(self, masses: np.ndarray, values: Array) -> Array:
        margins = int(self.fission.masses[0] - masses[0]), int(masses[-1] - self.fission.masses[-1])
        return np.pad(values, [*[(0, 0)] * (values.ndim - 1), margins])

    def _by_chance(self, x: Array) -> Array:
        return self.fission.pre_neutron.by_chance(x)[0]

    def _energies(self, x: Array) -> list[tuple[Array, Array]]:
        """For each chance, the means and widths of its modes."""
        balanced = x if self.draws.model.scission.balance_is_drawn else self.draws.mean
        both = zip(self.fission.energies, self._by_chance(balanced), strict=True)
        return [nucleus(x, yields, balanced) for nucleus, yields in both]


def mixed(each: Sequence[Sequence[Part]], shares: Array) -> tuple[Part, ...]:
    both = zip(each, shares, strict=True)
    return tuple(
        replace(own, share=share * own.share) for parts, share in both for own in parts if share
    )
