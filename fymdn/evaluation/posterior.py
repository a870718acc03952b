"""What an evaluation keeps of its fits: a Gaussian for the coefficients of each reaction."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from fymdn.checks import Array
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.inference.gaussian import Gaussian
from fymdn.evaluation.inference.terms import resized
from fymdn.evaluation.nature.fission import Fission
from fymdn.evaluation.nature.model import Model
from fymdn.quantities import STAGES
from fymdn.reactions import Reaction

CHECK_MEV = 7.0  # above second chance, so that all of the model takes part
WHOLE = 32767  # a correlation of 1


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A Gaussian in the compact form in which it is saved.

    Attributes:
        triangle: The lower triangular root of the correlation matrix, row by row, times WHOLE.
        sizes: Of the terms, where this reaction has its own.
        checks: The first few of the curves that these numbers gave when they were fitted.
    """

    mean: Array
    std: Array
    triangle: np.ndarray
    sizes: Mapping[str, float] = field(default_factory=dict)
    checks: Array | None = None

    @classmethod
    def of(cls, gaussian: Gaussian, sizes: Mapping[str, float] | None = None) -> "Coefficients":
        """From any root of the covariance."""
        std = np.linalg.norm(gaussian.root, axis=1)
        scaled = gaussian.root / std[:, None]
        lower = np.linalg.cholesky(scaled @ scaled.T + 1e-8 * np.eye(len(std)))
        triangle = np.rint(WHOLE * lower[np.tri(len(std), dtype=bool)]).astype(np.int16)
        return cls(gaussian.mean, std, triangle, sizes or {})

    @property
    def gaussian(self) -> Gaussian:
        lower = np.zeros((len(self.std), len(self.std)))
        lower[np.tri(len(lower), dtype=bool)] = self.triangle
        return Gaussian(self.mean, lower * (self.std / WHOLE)[:, None])


@dataclass(frozen=True, eq=False)
class Posterior:
    """The reactions are correlated through the shared terms, which lead in each one's Gaussian.

    Attributes:
        shared, reactions: Before users gave any data. An update always starts from these.
        updated: The reactions on which they gave some, after it.
        shared_update: What those data say of the normal numbers of `shared`.
        phases: `checks` are taken at mean + std * cos(phases), which moves every coefficient.
    """

    model: Model
    scatter: Scatter
    shared: Coefficients
    reactions: dict[str, Coefficients]
    phases: np.ndarray
    updated: dict[str, Coefficients] = field(default_factory=dict)
    shared_update: Coefficients | None = None

    @property
    def measured(self) -> dict[str, Coefficients]:
        return self.reactions | self.updated

    @property
    def means(self) -> dict[Reaction, Array]:
        return {Reaction.parse(name): own.mean for name, own in self.measured.items()}

    def fitted_as(self, reaction: Reaction) -> Reaction:
        """An isomeric target counts as its ground state, unless it was fitted apart."""
        return reaction if str(reaction) in self.measured else replace(reaction, isomer=False)

    def model_for(self, reaction: Reaction) -> Model:
        sizes = self.measured.get(str(reaction), self.shared).sizes
        return replace(self.model, terms=resized(self.model.terms, sizes)) if sizes else self.model

    def gaussian(self, reaction: Reaction) -> Gaussian:
        """Of all a reaction's coefficients, with a lower triangular root."""
        known = self.measured.get(str(reaction), self.shared).gaussian
        if self.shared_update and str(reaction) not in self.updated:
            known = known.moved(self.shared_update.gaussian)
        sizes = self.model.prior_sizes[len(known.mean) :]
        return Gaussian(np.r_[known.mean, 0 * sizes], block_diag(known.root, np.diag(sizes)))

    def with_checks(self, reaction: Reaction, own: Coefficients) -> Coefficients:
        return replace(own, checks=self._curves(reaction, own, self.model.has_fragments))

    def check(self, reaction: Reaction, fragments: bool = False) -> None:
        """Refuse to go on if today's code reads other curves from the saved numbers."""
        own = self.measured.get(str(reaction), self.shared)
        if own.checks is None or (reaction, fragments) in self._checked:
            return
        now = self._curves(reaction, own, fragments)[: len(own.checks)]
        if not np.allclose(now, own.checks[: len(now)], 1e-4, 1e-9):
            raise ValueError(
                f"this evaluation's numbers for {reaction} no longer give the curves that were "
                "saved with them: the file is damaged, or the model's code has been changed"
            )
        self._checked.add((reaction, fragments))

    @cached_property
    def identity(self) -> str:
        """The same for posteriors whose draws belong together."""
        means = (own.mean.tobytes() for _, own in sorted(self.measured.items()))
        return hashlib.sha256(b"".join(means)).hexdigest()

    @cached_property
    def _checked(self) -> set[tuple[Reaction, bool]]:
        return set()

    def _curves(self, reaction: Reaction, own: Coefficients, fragments: bool) -> Array:
        fission = Fission.of(self.model, reaction, 0.0 if reaction.spontaneous else CHECK_MEV)
        x = own.mean + own.std * np.cos(self.phases)
        curves = [fission.yields(x, stage)[0] for stage in STAGES[: 1 + bool(self.model.sawtooth)]]
        if fragments:
            energies, charges = fission.energies[0], fission.charges[0]
            curves += [*energies.powers(*energies(x, curves[0]))[1:], charges(x).max(1)]
        return np.array(curves)
