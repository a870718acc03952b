"""p(Z | A) of one nucleus: a polarised Gaussian on whole charges, with an even–odd effect."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.case import Case
from fymdn.physics.neutrons import COUNTS
from fymdn.quantities import OF_CHARGES

LAWS = ("polarisation", "log charge width", "log pairing", "light pairing", "tin shell")
_REACH = 4  # charges to either side of the parent's density: beyond it p is under 1e-9
_TIN = 50
NEUTRON_NUMBERS = np.arange(20.0, 120)


@dataclass(frozen=True, eq=False)
class Charges:
    case: Case  # of this nucleus alone

    @cached_property
    def charges(self) -> np.ndarray:
        """(masses, 9): the Z that a mass can have. Its partner's are their complements."""
        total, parent = self.case.chances[0][:2]
        own = np.round((parent / 2 + np.abs(self._offset)) * total / parent).astype(int)
        own = own + np.arange(-_REACH, _REACH + 1)
        return np.where(self._offset >= 0, own, total - own)

    def __call__(self, x: Array) -> Array:
        """The probabilities of `charges`, as (..., masses, 9)."""
        return self._with_scores(x, {})[0]

    def linearise(self, x: Array, own: Mapping[str, Effect]) -> tuple[Array, Array]:
        """With an experiment's `own` departures: p, and its derivatives (masses, 9, LAWS)."""
        p, scores = self._with_scores(x, own)
        slopes = [p * (score - (p * score).sum(-1, keepdims=True)) for score in scores]
        return p, np.stack(slopes, -1)

    @cached_property
    def product_neutrons(self) -> np.ndarray:
        """(masses, 9, n): the place in NEUTRON_NUMBERS of what each fragment leaves."""
        numbers = (self.case.masses[:, None] - self.charges)[..., None] - COUNTS
        return (numbers - NEUTRON_NUMBERS[0]).clip(0, len(NEUTRON_NUMBERS) - 1).astype(int)

    @cached_property
    def favour(self) -> Effect:
        """Of evaporation for ending at each of NEUTRON_NUMBERS. It ties n to Z at one mass."""
        reference = Reference.flat(NEUTRON_NUMBERS, self.case.chances[0], self.case.energy_mev)
        return self.case.effect(OF_CHARGES, "favour", reference)

    def with_neutrons(self, x: Array, weights: Array) -> Array:
        """P(Z, n | A) as (..., masses, 9, n), from P(n | A). Both margins stay as they were."""
        p, weights = self(x)[..., None], np.moveaxis(weights, 0, -1)[..., None, :]
        favour = self.favour(x)[..., self.product_neutrons[..., : weights.shape[-1]]]
        favour -= (favour * weights).sum(-1, keepdims=True)
        favour -= (favour * p).sum(-2, keepdims=True)
        return p * weights * (1 + favour).clip(0)

    @cached_property
    def effects(self) -> dict[str, Effect]:
        return {law: self.case.effect(OF_CHARGES, law, self._reference) for law in LAWS}

    def _with_scores(self, x: Array, own: Mapping[str, Effect]) -> tuple[Array, list[Array]]:
        """Also the derivative of the log weights in each of the laws."""
        laws, (total, parent) = self.case.model.scission, self.case.chances[0][:2]
        polarisation, log_width, log_pairing, light_pairing, tin = (
            (effect(x) + (own[law](x) if law in own else 0))[..., None]
            for law, effect in self.effects.items()
        )
        # What tells the heavy fragment from the light one must vanish at symmetry.
        side = np.tanh(self._offset / laws.taper_u)
        unchanged = self.case.masses[:, None] * total / parent
        away = self.charges - unchanged + side * (laws.polarisation + polarisation)
        variance = (laws.charge_width * np.exp(log_width)) ** 2

        light = np.where(self._offset < 0, self.charges, total - self.charges)
        even = 1 - 2 * (light % 2)
        fading = laws.pairing_per_fissility * self._reference.fissility
        fading = fading + laws.pairing_per_heat * self._reference.heat
        paired = even * laws.pairing * np.exp(fading + log_pairing) * (1 - total % 2)
        to_light, to_tin = np.abs(side) * even, np.abs(side) * (total - light == _TIN)

        squares = away**2 / variance
        logs = -squares / 2 + paired + light_pairing * to_light + tin * to_tin
        return softmax(logs, axis=-1), [-side * away / variance, squares, paired, to_light, to_tin]

    @cached_property
    def _offset(self) -> Array:
        return self.case.masses[:, None] - self._reference.centre

    @cached_property
    def _reference(self) -> Reference:
        return Reference.flat(self.case.masses, self.case.chances[0], self.case.energy_mev)
