"""The curves behind an evaluated `Yields`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.experiments.forward.masses import seen
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.experiments.terms import DETECTORS
from fymdn.evaluation.nature.fission import Fission
from fymdn.evaluation.results.draws import Draws
from fymdn.quantities import DETECTOR, PRE_NEUTRON, RADIOCHEMISTRY
from fymdn.yields import DrawnMoments


@dataclass(frozen=True, eq=False)
class EvaluatedCurves(DrawnMoments):
    """The yields at one stage: as emitted or, given a `view`, as that set-up would see them."""

    evaluation: str  # tells one evaluation's draws from another's
    fission: Fission
    stage: str
    draws: Draws
    scatter: Scatter
    view: Setup | None = None

    @cached_property
    def moment_draws(self) -> Array:
        return self._curves(self.draws.for_moments)

    @cached_property
    def neutron_draws(self) -> tuple[Array, Array]:
        x = self.draws.for_moments
        return self.fission.neutrons(x)[0], self.fission.nubar(x)[0][:, 0]

    @property
    def pre_neutron_draws(self) -> Array:
        return self.fission.yields(self.draws.for_moments)[0]

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._curves(self.draws(n, rng))

    def as_measured(self, fwhm: float | None) -> "EvaluatedCurves":
        return replace(self, view=self._setup(self.fission.masses, fwhm))

    def measured(
        self, masses: Array, n: int, rng: np.random.Generator, errors: Array, fwhm: float | None
    ) -> Array:
        """(n, masses) results of new experiments. A NaN in `errors` stands for typical noise."""
        setup = (
            replace(self.view, masses=masses)
            if self.view and fwhm is None
            else self._setup(masses, fwhm)
        )
        return self.scatter.simulate(setup, self.draws(n, rng), errors, rng)

    def _setup(self, masses: Array, fwhm: float | None) -> Setup:
        return Setup(
            self.fission,
            masses,
            stage=self.stage,
            instrument=DETECTOR if fwhm or self.stage == PRE_NEUTRON else RADIOCHEMISTRY,
            resolution=np.nan if fwhm is None else fwhm,
            about=self.draws.mean,
        )

    def _curves(self, x: Array) -> Array:
        if self.view is None:
            return self.fission.yields(x, self.stage)[0]
        x = self.view.typical(x)
        if not np.isnan(self.view.resolution):
            # A stated resolution asks for the blur alone, without the detectors' common biases.
            x[:, self.view.layout.acting(DETECTORS, "log Y")] = 0
        return seen(self.view, x)[0]
