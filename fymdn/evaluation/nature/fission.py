"""The parts of the model together: masses, neutrons, kinetic energies and charges."""

from dataclasses import dataclass
from functools import cached_property

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import PullBack
from fymdn.evaluation.nature.case import Case
from fymdn.evaluation.nature.charges import Charges
from fymdn.evaluation.nature.energies import Energies
from fymdn.evaluation.nature.masses import MassYields
from fymdn.evaluation.nature.model import Model
from fymdn.evaluation.nature.neutrons import Neutrons
from fymdn.evaluation.nature.products import Products
from fymdn.quantities import PRE_NEUTRON
from fymdn.reactions import Reaction


@dataclass(frozen=True, eq=False)
class Fission(Case):
    """Each part is built when it is first used."""

    @classmethod
    def of(cls, model: Model, reaction: Reaction, energy_mev: float) -> "Fission":
        return cls(model, reaction, energy_mev, model.chances(reaction, energy_mev))

    @cached_property
    def pre_neutron(self) -> MassYields:
        return MassYields(self)

    @cached_property
    def neutrons(self) -> Neutrons:
        return Neutrons.of(self, self.pre_neutron.systematics)

    @cached_property
    def energies(self) -> list[Energies]:
        """For each chance, which pays for neutrons of its own."""
        both = zip(self.chances, self.pre_neutron.systematics, strict=True)
        return [Energies.of(self.alone(chance), curve) for chance, curve in both]

    @cached_property
    def charges(self) -> list[Charges]:
        """For each chance."""
        return [Charges(self.alone(chance)) for chance in self.chances]

    @cached_property
    def fragments(self) -> Products:
        return Products(self, self.pre_neutron, self.charges, None)

    @cached_property
    def products(self) -> Products:
        return Products(self, self.pre_neutron, self.charges, self.neutrons)

    def yields(self, x: Array, stage: str = PRE_NEUTRON) -> tuple[Array, PullBack]:
        """Y(A) before or after the prompt neutrons."""
        before = self.pre_neutron(x)
        return before if stage == PRE_NEUTRON else self.neutrons.products(x, *before)

    def nubar(self, x: Array) -> tuple[Array, PullBack]:
        """ν̄: all prompt neutrons of a fission, with those that leave before it."""
        (yields, to_yields), (each, to_each) = self.pre_neutron(x), self.neutrons(x)
        shares, to_shares = self.pre_neutron.shares(x)
        lost = [chance.lost for chance in self.chances]

        def pull_back(response: Array, jacobian: Array) -> None:
            to_yields(response * each, jacobian)
            to_each(response * yields, jacobian)
            to_shares(response * lost, jacobian)

        return ((yields * each).sum(-1) + shares @ lost)[..., None], pull_back
