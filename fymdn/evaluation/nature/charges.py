"""p(Z | A) of one nucleus: a polarised Gaussian on whole charges, with an even–odd effect."""

from collections.abc import Callable, Mapping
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

LAWS = (
    *("polarisation", "log charge width", "log pairing", "light pairing", "tin shell"),
    *("log tail of a heavy charge", "log tail of a light charge"),
)
_REACH = 4  # charges to either side of the parent's density: beyond it p is under 1e-9
_TIN = 50
_CORE = 1.5  # widths from the mean, beyond which a tail has a width of its own
_WIDEST_TAIL = 0.3  # in its logarithm. A flat tail would follow the noise of the smallest yields.
NEUTRON_NUMBERS = np.arange(20.0, 120)

# Takes pairs of an output and a mass, their response to Y(A) P(Z, n | A), Y(A) and the Jacobian.
# It returns each pair's response to Y(A), and to P(n | A).
ToJoint = Callable[[np.ndarray, np.ndarray, Array, Array, Array], tuple[Array, Array]]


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

    def with_neutrons(
        self, x: Array, weights: Array, own: Mapping[str, Effect]
    ) -> tuple[Array, ToJoint]:
        """P(Z, n | A) as (..., masses, 9, n), from P(n | A). Both margins stay as they were.

        `own` are an experiment's departures from the laws.
        """
        (p, scores), numbers = self._with_scores(x, own), self.product_neutrons[..., : len(weights)]
        p, weights = p[..., None], np.moveaxis(weights, 0, -1)[..., None, :]
        favour = self.favour(x)[..., numbers]
        favour -= favour @ weights.mT
        favour -= p.mT @ favour

        def pull_back(
            rows: np.ndarray, masses: np.ndarray, cells: Array, yields: Array, jacobian: Array
        ) -> tuple[Array, Array]:
            of_z, of_n, tilt, size = (
                p[masses],
                weights[masses],
                favour[masses],
                yields[masses, None],
            )
            by_z, by_n = cells @ of_n.mT, of_z.mT @ cells
            # The favour acts only on what is left of the response beyond its margins.
            rest = cells - by_z - by_n + of_z.mT @ by_z
            by_z, by_n = by_z + (rest * tilt) @ of_n.mT, by_n + of_z.mT @ (rest * tilt)
            mean = of_z.mT @ by_z
            to_logs = size * (of_z * (by_z - mean))[..., 0]
            to_law = np.zeros((len(jacobian), len(yields)))
            for (law, effect), score in zip(self.effects.items(), scores, strict=True):
                to_law[rows, masses] = (to_logs * score[masses]).sum(1)
                for each in (effect, *([own[law]] if law in own else [])):
                    each.pull_back(to_law, jacobian)
            places = rows[:, None, None] * len(NEUTRON_NUMBERS) + numbers[masses]
            to_favour = (size[..., None] * of_z * of_n * rest).ravel()
            sums = np.bincount(places.ravel(), to_favour, len(jacobian) * len(NEUTRON_NUMBERS))
            self.favour.pull_back(sums.reshape(len(jacobian), -1).astype(float), jacobian)
            return mean[:, 0, 0], size * by_n[:, 0]

        return p * weights * (1 + favour).clip(0), pull_back

    @cached_property
    def effects(self) -> dict[str, Effect]:
        return {law: self.case.effect(OF_CHARGES, law, self._reference) for law in LAWS}

    def _with_scores(self, x: Array, own: Mapping[str, Effect]) -> tuple[Array, list[Array]]:
        """Also the derivative of the log weights in each of the laws."""
        laws, (total, parent) = self.case.model.scission, self.case.chances[0][:2]
        polarisation, log_width, log_pairing, light_pairing, tin, *tails = (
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
        scores = [-side * away / variance, squares, paired, to_light, to_tin]
        outwards = np.sign(side) * (self.charges - unchanged + side * laws.polarisation)
        for sign, tail in zip((1, -1), tails, strict=True):
            beyond = (sign * outwards / laws.charge_width - _CORE).clip(0) ** 2
            bounded = np.tanh(tail / _WIDEST_TAIL)
            squares = beyond * np.exp(-2 * _WIDEST_TAIL * bounded)
            scores.append(squares * (1 - bounded**2))
            logs = logs + (beyond - squares) / 2
        return softmax(logs, axis=-1), scores

    @cached_property
    def _offset(self) -> Array:
        return self.case.masses[:, None] - self._reference.centre

    @cached_property
    def _reference(self) -> Reference:
        return Reference.flat(self.case.masses, self.case.chances[0], self.case.energy_mev)
