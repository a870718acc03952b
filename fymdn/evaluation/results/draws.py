"""Drawn coefficients. One seed gives one draw of a whole evaluation, in all its quantities."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from fymdn.checks import Array
from fymdn.evaluation.experiments.observations import Observed
from fymdn.evaluation.experiments.terms import COUNTERS, PRODUCTS
from fymdn.evaluation.inference.terms import SHARED
from fymdn.evaluation.nature.model import Model

MOMENT_DRAWS, _SPARE = 2000, 10  # whitening takes more pairs of draws than there are coefficients
_NEWTON_STEPS, _GIVE = 2, 0.01  # the latter is a share of the stated variance


@dataclass(frozen=True, eq=False)
class Draws:
    """Of one reaction, as mean + root @ normal numbers, with a lower triangular root.

    The leading normal numbers are the same for every reaction: those of the shared terms, and of
    the ensemble. The rest come from a stream that is named after the reaction. `exact` are its
    observations that have a complete error budget.
    """

    model: Model
    reaction: str
    mean: Array
    root: Array
    exact: Sequence[Observed] = ()

    def __call__(self, n: int, rng: np.random.Generator, first: int = 0) -> Array:
        """The draws from `first` up to n."""
        return self._held(_normal(n, self._streams(rng))[first:] @ self.root.T)

    def batches(self, n: int, rng: np.random.Generator, size: int) -> Iterator[Array]:
        """The same n draws, a few at a time."""
        streams = self._streams(rng)
        for start in range(0, n, size):
            yield self._held(_normal(min(size, n - start), streams) @ self.root.T)

    @cached_property
    def for_moments(self) -> Array:
        """Mirrored and whitened, so that they have exactly the mean and the covariance."""
        pairs = max(MOMENT_DRAWS // 2, len(self.mean) + _SPARE)
        normal = _normal(pairs, self._streams(np.random.default_rng(0)))
        lower = np.linalg.cholesky(normal.T @ normal / len(normal))
        half = normal @ solve_triangular(lower, self.root.T, lower=True, trans="T")
        return self._held(np.vstack([half, -half]))

    def _held(self, moves: Array) -> Array:
        """Coefficients that cancel to first order would still move a precise value to second.

        So each draw takes the shortest way back to where the exact rows are linear in it.
        """
        x = self.mean + moves
        sets = [own for own in self.exact if own.setup.method in (PRODUCTS, COUNTERS)]
        if not (sets := [own for own in sets if not own.standards]):
            return x
        lines = [own.linearise(own.setup.typical(self.mean)) for own in sets]
        jacobian = np.vstack([line.jacobian[:, : len(self.mean)] for line in lines])
        reach, stated = jacobian @ self.root, np.concatenate([line.stated for line in lines])
        gain = np.linalg.solve(reach @ reach.T + np.diag(_GIVE * stated**2), reach) @ self.root.T

        def values(x: Array) -> Array:
            return np.hstack([own.scale(own.setup.expect(own.setup.typical(x))[0]) for own in sets])

        wanted = values(self.mean) + moves @ jacobian.T
        for _ in range(_NEWTON_STEPS):
            x = x + (wanted - values(x)) @ gain
        return x

    def _streams(self, rng: np.random.Generator) -> list[tuple[np.random.Generator, int]]:
        layout, seed = self.model.evaluated, int(rng.integers(2**63))
        common = len(layout.where(lambda t: t.level == SHARED or t.basis.kind == "ensemble"))
        streams = ((0, common), (1 + zlib.crc32(self.reaction.encode()), layout.size - common))
        return [(np.random.default_rng([seed, k]), size) for k, size in streams]


def _normal(n: int, streams: Sequence[tuple[np.random.Generator, int]]) -> Array:
    return np.hstack([rng.standard_normal((n, size)) for rng, size in streams])
