"""Independent yields by nuclide and state: Y(A) p(Z | A) P(n | A), split by the products' spins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from fymdn import decay
from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect, PullBack
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.case import Case
from fymdn.evaluation.nature.charges import Charges, ToJoint
from fymdn.evaluation.nature.masses import MassYields
from fymdn.evaluation.nature.neutrons import Neutrons, of_products
from fymdn.evaluation.nature.shielded import Shielded
from fymdn.physics.charge import product_spin
from fymdn.physics.neutrons import COUNTS
from fymdn.quantities import OF_CHARGES

_BATCH = 25  # draws whose arrays fit in a core's cache
_CHART = len(decay.MASSES) * decay.WIDTH


@dataclass(frozen=True, eq=False)
class Products:
    """With no `neutrons` they are the fragments. `charges` are by chance."""

    case: Case
    masses: MassYields
    charges: Sequence[Charges]
    neutrons: Neutrons | None

    def __call__(self, x: Array, own: Mapping[str, Effect] | None = None) -> tuple[Array, PullBack]:
        """For each of the decay library's states. `own` are an experiment's terms, by mass."""
        library, (nuclides, to_nuclides) = decay.library(), self.nuclides(x, own)
        split, totals = library.split, nuclides[..., library.nuclide]
        shares = np.ones_like(totals)
        effects = [*self._spins]
        if own and "log spin" in own:
            (places, columns), masses = own["log spin"], self.case.masses
            at = (library.states["mass"][split] - masses[0]).clip(0, len(masses) - 1)
            effects.append(Effect(places, columns[at.astype(int)]))
        usual = product_spin(self.case.chances[0].excitation_mev)
        shares[..., split], slopes = library.shares(usual * np.exp(sum(e(x) for e in effects)))

        def pull_back(response: Array, jacobian: Array) -> None:
            for effect in effects:
                effect.pull_back(response[:, split] * totals[split] * slopes, jacobian)
            to_nuclides(np.add.reduceat(response * shares, library.grounds, axis=1), jacobian)

        return totals * shares, pull_back

    def nuclides(self, x: Array, own: Mapping[str, Effect] | None = None) -> tuple[Array, PullBack]:
        """On the flattened chart of `fymdn.decay`."""
        parts, to_parts = self.masses.by_chance(x)
        weights, to_weights = self.multiplicities(x)
        found, to_nuclei = self.of_parts(x, parts, weights, own or {})
        found, to_chart = self.shielded(x, found)

        def pull_back(response: Array, jacobian: Array) -> None:
            response = to_chart(response, jacobian)
            # An output depends on few masses, so only those pairs are worked on.
            by_mass = np.abs(response).reshape(len(response), -1, decay.WIDTH) @ np.ones(
                decay.WIDTH
            )
            touched = by_mass[:, decay.place(0, self.case.masses) // decay.WIDTH]
            rows, masses = np.nonzero(of_products(touched)[: len(weights)].any(0))
            to_yields = np.zeros((len(parts), *touched.shape))
            to_n = np.zeros((len(weights), *touched.shape))
            for k, (places, to_joint) in enumerate(zip(self._places, to_nuclei, strict=True)):
                cells = response[rows[:, None, None], places[masses]]
                means, slopes = to_joint(rows, masses, cells, parts[k], jacobian)
                to_yields[k, rows, masses] = means
                to_n[:, rows, masses] += slopes.T
            to_parts(list(to_yields), jacobian)
            to_weights(to_n, jacobian)

        return found, pull_back

    def multiplicities(self, x: Array) -> tuple[Array, PullBack]:
        if self.neutrons:
            return self.neutrons.multiplicities(x)
        return np.ones((1, *x.shape[:-1], len(self.case.masses))), lambda *_: None

    def of_parts(
        self, x: Array, parts: Array, weights: Array, own: Mapping[str, Effect]
    ) -> tuple[Array, list[ToJoint]]:
        """The same from each chance's Y(A) and from P(n | A), with p(Z | A) alone taken at x."""
        batches = [...] if x.ndim == 1 else [slice(i, i + _BATCH) for i in range(0, len(x), _BATCH)]
        found, to_nuclei = np.zeros((*x.shape[:-1], _CHART)), []
        for nucleus, yields, places in zip(self.charges, parts, self._places, strict=True):
            ones, starts = np.ones(places.size), np.arange(places.size + 1)
            summing = csc_array((ones, places.ravel(), starts), (_CHART, places.size))
            for some in batches:
                joint, to_joint = nucleus.with_neutrons(x[some], weights[:, some], own)
                joint *= yields[some][..., None, None]
                found[some] += (summing @ joint.reshape(*joint.shape[:-3], -1).T).T
            to_nuclei.append(to_joint)
        return found, to_nuclei

    @cached_property
    def shielded(self) -> Shielded:
        """The last step, on the chart of all chances."""
        return Shielded.of(self.case) if self.neutrons else Shielded([])

    @cached_property
    def _places(self) -> list[np.ndarray]:
        """For each chance, (masses, 9, n): the nuclide that a fragment leaves."""
        masses, counts = self.case.masses, COUNTS if self.neutrons else COUNTS[:1]
        left = (masses[:, None, None] - counts).clip(masses[0])
        return [decay.place(nucleus.charges[..., None], left) for nucleus in self.charges]

    @cached_property
    def _spins(self) -> list[Effect]:
        """On the logarithm of the spin, for each state that shares its nuclide."""
        case, library = self.case, decay.library()
        states = library.states[library.split]
        smooth, single = (
            case.effect(OF_CHARGES, acts_on, Reference.flat(at, case.chances[0], case.energy_mev))
            for acts_on, at in (
                ("log spin", decay.MASSES.astype(float)),
                ("log spin of a nuclide", 1000.0 * states["charge"] + states["mass"]),
            )
        )
        return [
            Effect(smooth.places, smooth.columns[states["mass"] - decay.MASSES[0]]),
            Effect(single.places, csc_array(single.columns)),  # nearly all zeros
        ]
