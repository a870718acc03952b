"""What an evaluation keeps of the kinetic energies, or of the charges."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.belief import Belief
from fymdn.evaluation.curves import Coefficients
from fymdn.evaluation.model import Model
from fymdn.evaluation.scission.terms import KNOTS_MEV, METHODS, Laws
from fymdn.evaluation.shapes import Reference
from fymdn.evaluation.systematics import OwnModes
from fymdn.evaluation.terms import PRIVATE, Effect, Layout, Term
from fymdn.reactions import Reaction


@dataclass(frozen=True, eq=False)
class PartModel(Model):
    """The terms of one `method`, laid out as those of the masses are. It has no modes itself."""

    method: str = ""
    laws: Laws = field(default_factory=Laws)

    @classmethod
    def of(
        cls, method: str, terms: Iterable[Term], laws: Laws, knots: tuple[float, ...] = KNOTS_MEV
    ) -> "PartModel":
        return cls(OwnModes({}), tuple(terms), knots_mev=knots, method=method, laws=laws)

    @cached_property
    def measured(self) -> dict[str, Layout]:
        private = [term for term in self.terms if term.level in PRIVATE]
        return {self.method: Layout.of([*self.evaluated.places, *private], len(self.knots_mev) - 1)}

    def effect(self, of: str, acts_on: str, reference: Reference, energy_mev: float = 0) -> Effect:
        terms = [term for term in self.terms if (term.of, term.acts_on) == (of, acts_on)]
        return self.measured[self.method].effect(terms, reference, self.walk(energy_mev))


@dataclass(frozen=True, eq=False)
class PartCoefficients(Coefficients):
    """One seed serves the masses, the kinetic energies and the charges, as three streams."""

    stream: int = 1

    def _normal(self, n: int, rng: np.random.Generator) -> Array:
        seed = int(rng.integers(2**63))
        return super()._normal(n, np.random.default_rng([self.stream, seed]))


@dataclass(frozen=True, eq=False)
class Part:
    """`shared`, `beliefs` and `before` are as in `Evaluation`.

    `witness` is what the terms meant when they were fitted.
    """

    model: PartModel
    witness: Array
    shared: Belief
    beliefs: dict[str, Belief]
    before: dict[str, Belief] = field(default_factory=dict)

    def coefficients(self, reaction: Reaction) -> Coefficients:
        if (name := str(reaction)) not in self._coefficients:
            mean, root = self.beliefs.get(name, self.shared).completed(self.model)
            stream = 1 + METHODS.index(self.model.method)
            self._coefficients[name] = PartCoefficients(self.model, name, mean, root, stream)
        return self._coefficients[name]

    @cached_property
    def _coefficients(self) -> dict[str, Coefficients]:
        return {}
