"""What an evaluation keeps of a fit: a Gaussian for the leading coefficients of a reaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import block_diag

from fymdn.checks import Array
from fymdn.evaluation.model import Model
from fymdn.evaluation.terms import AS_GAUSSIAN, resized
from fymdn.evaluation.truth import Truth
from fymdn.quantities import STAGES
from fymdn.reactions import Reaction

WITNESS_MEV = 7.0  # above second chance, so that all of the model takes part


@dataclass(frozen=True, eq=False)
class Belief:
    """The covariance is root @ root.T, with root = std[:, None] * lower.

    Attributes:
        lower: A lower triangular root of the correlation matrix. Half precision is ample for it.
        sizes: Of the terms, where this reaction has its own.
        witness: The curves that these numbers meant when they were fitted, if that was recorded.
    """

    mean: Array
    std: Array
    lower: np.ndarray
    sizes: Mapping[str, float] = field(default_factory=dict)
    witness: Array | None = None

    @classmethod
    def of(cls, mean: Array, spread: Array, sizes: Mapping[str, float] | None = None) -> "Belief":
        """From any root of the covariance."""
        std = np.linalg.norm(spread, axis=1)
        scaled = spread / std[:, None]
        lower = np.linalg.cholesky(scaled @ scaled.T + 1e-12 * np.eye(len(std)))
        # Correlations this small move nothing, and zeros take no room in a file.
        return cls(
            mean, std, np.where(np.abs(lower) > 2e-5, lower, 0).astype(np.float16), sizes or {}
        )

    @property
    def root(self) -> Array:
        return self.std[:, None] * self.lower.astype(float)

    def model_for(self, model: Model) -> Model:
        return replace(model, terms=resized(model.terms, self.sizes)) if self.sizes else model

    def completed(self, model: Model) -> tuple[Array, Array]:
        """The mean and root of all a reaction's coefficients: those that it lacks are a priori."""
        sizes = np.concatenate(
            [
                # An unmeasured nucleus may be an unusual one.
                np.full(
                    len(places),
                    term.size * (AS_GAUSSIAN if term.heavy_tailed else 1),
                )
                for term, places in model.evaluated.places.items()
            ]
        )[len(self.mean) :]
        return np.r_[self.mean, 0 * sizes], block_diag(self.root, np.diag(sizes)) if len(
            self.mean
        ) else np.diag(sizes)

    def witnessed(self, model: Model, reaction: Reaction) -> "Belief":
        return replace(self, witness=self._curves(model, reaction))

    def check(self, model: Model, reaction: Reaction) -> None:
        """Refuse to go on if today's code reads other curves from these numbers."""
        if self.witness is not None and not np.allclose(
            self._curves(model, reaction), self.witness, 1e-4, 1e-9
        ):
            raise ValueError(
                f"this evaluation's numbers for {reaction} no longer give the curve that was saved "
                "with them: the file is damaged, or the model's code has been changed"
            )

    def _curves(self, model: Model, reaction: Reaction) -> Array:
        truth = Truth.of(model, reaction, 0.0 if reaction.spontaneous else WITNESS_MEV)
        x = self.mean + self.std * np.cos(np.arange(len(self.std)))  # moves every coefficient
        return np.array(
            [truth.yields(x, stage)[0] for stage in STAGES[: 2 if model.sawtooth else 1]]
        )
