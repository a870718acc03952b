"""One reaction at one energy: the nuclei that fission, and the masses that they can make."""

from dataclasses import dataclass
from functools import cached_property

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.model import Model
from fymdn.physics.chances import Chance, prefission_neutrons
from fymdn.reactions import Reaction

HALF_WIDTH = 70  # the masses reach this far from A_c/2


@dataclass(frozen=True, eq=False)
class Case:
    model: Model
    reaction: Reaction
    energy_mev: float
    chances: list[Chance]

    @cached_property
    def masses(self) -> Array:
        return self.reaction.window(HALF_WIDTH)

    def alone(self, chance: Chance) -> "Case":
        """As if this were the only nucleus to fission."""
        return Case(self.model, self.reaction, self.energy_mev, [chance._replace(share=1.0)])

    def effect(self, part: str, acts_on: str, reference: Reference) -> Effect:
        return self.model.evaluated.effect(part, acts_on, reference)

    def reference(self, yields: Array, **given: Array) -> Reference:
        """A curve on these masses, for bases that belong to the reaction and not to one chance."""
        nucleus = self.chances[0]._replace(lost=prefission_neutrons(self.chances))
        # Rounding lets a symmetric curve's centre fall exactly on the grid.
        centre = round(float(yields @ self.masses / yields.sum()), 6)
        return Reference(self.masses, yields, centre, nucleus, self.energy_mev, given)
