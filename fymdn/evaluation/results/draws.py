"""Drawn coefficients. One seed gives one draw of a whole evaluation, in all its quantities."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import SHARED
from fymdn.evaluation.nature.model import Model

MOMENT_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Draws:
    """Of one reaction, as mean + root @ normal numbers, with a lower triangular root.

    The leading normal numbers are the same for every reaction: those of the shared terms, and of
    the ensemble. The rest come from a stream that is named after the reaction.
    """

    model: Model
    reaction: str
    mean: Array
    root: Array

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        return self.mean + self._normal(n, rng) @ self.root.T

    @cached_property
    def for_moments(self) -> Array:
        """Mirrored and whitened, so that they have exactly the mean and the covariance."""
        normal = self._normal(MOMENT_DRAWS // 2, np.random.default_rng(0))
        lower = np.linalg.cholesky(normal.T @ normal / len(normal))
        half = normal @ solve_triangular(lower, self.root.T, lower=True, trans="T")
        return self.mean + np.vstack([half, -half])

    def _normal(self, n: int, rng: np.random.Generator) -> Array:
        layout, seed = self.model.evaluated, int(rng.integers(2**63))
        common = len(layout.where(lambda t: t.level == SHARED or t.basis.kind == "ensemble"))
        streams = ((0, common), (1 + zlib.crc32(self.reaction.encode()), layout.size - common))
        return np.hstack(
            [np.random.default_rng([seed, k]).standard_normal((n, size)) for k, size in streams]
        )
