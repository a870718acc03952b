"""Drawn curves. One seed gives one draw of a whole evaluation, at every reaction and energy."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from fymdn.checks import Array
from fymdn.evaluation.forward import Setup
from fymdn.evaluation.model import Model
from fymdn.evaluation.scatter import Scatter
from fymdn.evaluation.terms import DETECTORS, SHARED
from fymdn.evaluation.truth import Truth
from fymdn.quantities import DETECTOR, PRE_NEUTRON, RADIOCHEMISTRY
from fymdn.yields import DrawnMoments

MOMENT_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Coefficients:
    """One reaction's, as mean + root @ normal numbers, with a lower triangular root.

    The leading normal numbers are the same for every reaction: those of the shared terms, and of
    the ensemble. The rest come from a stream that is named after the reaction.
    """

    model: Model
    reaction: str
    mean: Array
    root: Array

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.mean + self._normal(n, rng) @ self.root.T

    @cached_property
    def moment_draws(self) -> Array:
        """Mirrored and whitened, so that they have exactly the mean and the covariance."""
        normal = self._normal(MOMENT_DRAWS // 2, np.random.default_rng(0))
        lower = np.linalg.cholesky(normal.T @ normal / len(normal))
        half = normal @ solve_triangular(lower, self.root.T, lower=True, trans="T")
        return self.mean + np.vstack([half, -half])

    def _normal(self, n: int, rng: np.random.Generator) -> Array:
        places = self.model.evaluated.places
        common = sum(
            len(places[t]) for t in places if t.level == SHARED or t.basis.kind == "ensemble"
        )
        seed = int(rng.integers(2**63))
        streams = ((0, common), (1 + zlib.crc32(self.reaction.encode()), len(self.mean) - common))
        return np.hstack(
            [np.random.default_rng([seed, k]).standard_normal((n, size)) for k, size in streams]
        )


@dataclass(frozen=True, eq=False)
class EvaluatedCurves(DrawnMoments):
    """The yields at one stage: as emitted or, given a `view`, as that set-up would see them."""

    evaluation: str  # tells one evaluation's draws from another's
    truth: Truth
    stage: str
    coefficients: Coefficients
    scatter: Scatter
    view: Setup | None = None

    @cached_property
    def moment_draws(self) -> Array:
        return self._curves(self.coefficients.moment_draws)

    @cached_property
    def neutron_draws(self) -> tuple[Array, Array]:
        x = self.coefficients.moment_draws
        return self.truth.neutrons(x)[0], self.truth.nubar(x)[0][:, 0]

    @property
    def fragment_draws(self) -> Array:
        return self.truth.fragments(self.coefficients.moment_draws)[0]

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._curves(self.coefficients.draw(n, rng))

    def as_measured(self, fwhm: float | None) -> "EvaluatedCurves":
        return replace(self, view=self._setup(self.truth.masses, fwhm))

    def measured(
        self, masses: Array, n: int, rng: np.random.Generator, errors: Array, fwhm: float | None
    ) -> Array:
        """(n, masses) results of new experiments. A NaN in `errors` stands for typical noise."""
        setup = (
            replace(self.view, masses=masses)
            if self.view and fwhm is None
            else self._setup(masses, fwhm)
        )
        return self.scatter.simulate(setup, self.coefficients.draw(n, rng), errors, rng)

    def _setup(self, masses: Array, fwhm: float | None) -> Setup:
        instrument = DETECTOR if fwhm or self.stage == PRE_NEUTRON else RADIOCHEMISTRY
        resolution = np.nan if fwhm is None else fwhm
        return Setup(
            self.truth,
            masses,
            stage=self.stage,
            instrument=instrument,
            resolution=resolution,
            about=self.coefficients.mean,
        )

    def _curves(self, x: Array) -> Array:
        if self.view is None:
            return self.truth.yields(x, self.stage)[0]
        layout = self.view.layout
        x = np.pad(x, ((0, 0), (0, layout.size - x.shape[1])))
        if not np.isnan(self.view.resolution):
            # A stated resolution asks for the blur alone, without the detectors' common biases.
            x[:, layout.acting.get((DETECTORS, "log Y"), [])] = 0
        return self.view.seen(x)[0]
