"""The model: all that an evaluation assumes before it sees a reaction's own data."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import AS_GAUSSIAN, EVALUATED, PRIVATE, Layout, Term
from fymdn.evaluation.nature.systematics import OwnModes, Systematics
from fymdn.physics.chances import Chances, MeanChance
from fymdn.physics.neutrons import Sawtooth
from fymdn.quantities import OF_CHARGES, OF_ENERGIES

FWHM_PER_SIGMA = 2.3548


class Detector(NamedTuple):
    """A typical detector's response: a Gaussian, and a share of strays in a wider one."""

    fwhm_u: float = 4.5  # of a Gaussian with the variance of the whole response
    stray_share: float = 0.08
    stray_width: float = 2.5  # times the core's
    # An EXFOR entry would state a better resolution. Noise would otherwise pass for sharpness.
    least_fwhm_u: float = 2.5


class Scission(NamedTuple):
    """Round numbers from which the kinetic energies and the charges start."""

    # Between the fragments' centres, over A_L^⅓ + A_H^⅓, for each of the modes.
    distances_fm: tuple[float, ...] = (1.97, 1.69, 1.79, 1.84)
    widths_mev: tuple[float, ...] = (9.0, 7.5, 7.5, 7.0)
    # The recoil from the neutrons blurs any measured TKE, and a typical detector adds to that.
    recoil_mev: float = 1.5
    resolution_mev: float = 2.5
    # Otherwise the energy balance is that of the mean yields and neutrons, in every draw.
    balance_is_drawn: bool = True
    polarisation: float = 0.5  # charges that the light fragment has beyond its share
    taper_u: float = 4.0  # over this distance from symmetry it sets in
    charge_width: float = 0.48  # the neutrons widen it to the products' 0.58
    # The even–odd effect of thermal U-235, and the slopes of its logarithm.
    pairing: float = 0.2
    pairing_per_fissility: float = -0.6
    pairing_per_heat: float = -1.0


@dataclass(frozen=True, eq=False)
class Model:
    """
    Attributes:
        terms: Nature's, and those of each method of measuring.
        sawtooth: None if the model knows nothing of neutrons.
        fwhm_u: The mass resolution that is folded into its curves: 0 for yields as emitted.
        tail_ceiling: A far tail cannot exceed the geometric mean of its systematics and this yield.
        valley_ceiling: The same for a deep valley.
        laxity_exponent: A product set's own errors go as this power of those that it states.
    """

    systematics: Systematics | OwnModes
    terms: tuple[Term, ...]
    chances: Chances | MeanChance = field(default_factory=Chances)
    sawtooth: Sawtooth | None = field(default_factory=Sawtooth)
    scission: Scission = field(default_factory=Scission)
    detector: Detector = field(default_factory=Detector)
    fwhm_u: float = 0.0
    tail_ceiling: float = 0.05
    valley_ceiling: float = 0.05
    laxity_exponent: float = 0.7

    @cached_property
    def has_fragments(self) -> bool:
        """Whether it has the kinetic energies and the charges too."""
        return {OF_ENERGIES, OF_CHARGES} <= {term.of for term in self.terms}

    @cached_property
    def evaluated(self) -> Layout:
        """A reaction's coefficients. The shared ones come first."""
        return Layout.of(term for level in EVALUATED for term in self.terms if term.level == level)

    @cached_property
    def prior_sizes(self) -> Array:
        """Of those, as a Gaussian. An unmeasured nucleus may be an unusual one."""
        terms = self.evaluated.places
        usual = [term.size * (AS_GAUSSIAN if term.heavy_tailed else 1) for term in terms]
        return np.repeat(usual, [term.basis.size for term in terms])

    @cached_property
    def measured(self) -> dict[str, Layout]:
        """For each method, all the coefficients of one set: the reaction's, then its own."""
        private = [term for term in self.terms if term.level in PRIVATE]
        return {
            method: Layout.of([*self.evaluated.places, *(t for t in private if t.of == method)])
            for method in {term.of for term in private}
        }
