"""Every way in which a method of measuring may err. docs/model.md has the equations."""

from dataclasses import replace
from typing import NamedTuple

from fymdn.evaluation.inference.terms import (
    APPARATUS,
    EXPERIMENT,
    GAUSSIAN,
    SET,
    SHARED,
    SYSTEM,
    Term,
)
from fymdn.evaluation.nature.bases import DETECTABLE, Basis
from fymdn.evaluation.nature.terms import ACROSS, BROAD, ONE, SAW, SMOOTH, constant, distance

DETECTORS = "detectors"  # of pre-neutron masses
PRODUCT_DETECTORS = "product detectors"
PRODUCTS = "products"  # radiochemistry and separators, which resolve single masses
COUNTERS, ENERGIES, CHARGES = "neutron counters", "energy detectors", "charge measurements"

# Terms on these enter far from linearly.
CURVED = ("resolution", "strays", "background", "TKE blur")


def is_error(term: Term) -> bool:
    """Whether an error budget can state it. A response and a spectrum are what was measured."""
    return term.acts_on not in CURVED and term.name != "spectrum"


class Noise(NamedTuple):
    """A variance size² population ** exponent that a set's stated errors leave out.

    Each set has its own, log-normal about that with the standard deviation `spread`.
    """

    exponent: float
    size: float
    spread: float


class Method(NamedTuple):
    """
    Attributes:
        point_tails: Degrees of freedom of a single point's noise.
        least_population: Nothing that is measured where there are fewer events counts for less.
        linear: Whether first order in the coefficients is enough to simulate it.
    """

    noises: tuple[Noise, ...]
    point_tails: int = 4
    least_population: float = 0.0
    linear: bool = False


METHODS = {
    DETECTORS: Method((Noise(1, 2.5e-4, 3.0), Noise(0, 1e-5, 3.0)), 8),  # counting, and a constant
    PRODUCT_DETECTORS: Method((Noise(1, 1e-3, 3.0), Noise(0, 1e-5, 3.0)), 8),
    PRODUCTS: Method((Noise(1.6, 1e-3, 1.5),), linear=True),  # 1.7% on the peak, 15% at 1e-6
    COUNTERS: Method((Noise(-0.5, 0.04, 2.0),), least_population=3.3e-4),
    ENERGIES: Method(
        (Noise(0, 0.1, 1.5), Noise(-1, 0.08, 2.0)), least_population=1e-5, linear=True
    ),  # MeV
    CHARGES: Method((Noise(0, 0.05, 1.5), Noise(-1, 0.04, 1.5)), linear=True),  # log Y, or charges
}

SHIFT, TRANSLATION = (Basis(kind, floor=DETECTABLE) for kind in ("shift", "translation"))
_FINE = Basis("bumps", stop=42, spacing=1.5, growth=0.5)
_EACH_MASS = Basis("bumps", "mass", 66, 172, 1, 0.1, growth=0.2, floor=1e-7)
_EACH_CHAIN = Basis("bumps", "mass", 78, 154, 2, 0.1)
_UNFOLDED = Basis("bumps", "mass", 68, 172, 4, growth=0.6)
_ELEMENTS = Basis("bumps", "mass", 26, 68, 1, 0.1)  # its "masses" are charges
_SPECTRUM = Basis("spectrum")

# fmt: off
# Units of "log Y" are quoted on the peak.
TERMS = (
    Term(SHARED, DETECTORS, "shift", "log Y", SHIFT, 0.15, "u", False),
    Term(SHARED, DETECTORS, "smooth", "log Y", SMOOTH, 0.01, "log Y", False),
    Term(SHARED, DETECTORS, "resolution", "resolution", ONE, 1.0, "u²", False),
    Term(SHARED, DETECTORS, "strays", "strays", ONE, 0.5, "logit", False),
    # Analyses of one reaction take the same ν(A) and calibration from the literature. That bias
    # is Gaussian, or no number of them could overrule the prior.
    Term(SYSTEM, DETECTORS, "shift", "log Y", SHIFT, 0.15, "u", tail=GAUSSIAN),
    Term(SYSTEM, DETECTORS, "smooth", "log Y", SMOOTH, 0.025, "log Y", tail=GAUSSIAN),
    Term(APPARATUS, DETECTORS, "shift", "log Y", SHIFT, 0.18, "u"),
    Term(APPARATUS, DETECTORS, "resolution", "resolution", ONE, 2.5, "u²"),
    Term(EXPERIMENT, DETECTORS, "scale", "log scale", ONE, 0.007, "log Y"),
    Term(EXPERIMENT, DETECTORS, "translation", "log Y", TRANSLATION, 0.1, "u"),
    Term(EXPERIMENT, DETECTORS, "shift", "log Y", SHIFT, 0.18, "u"),
    Term(EXPERIMENT, DETECTORS, "resolution", "resolution", ONE, 0.8, "u²"),
    Term(EXPERIMENT, DETECTORS, "strays", "strays", ONE, 1.0, "logit", False),
    Term(EXPERIMENT, DETECTORS, "background", "background", ONE, 1e-4, "per fission"),
    Term(EXPERIMENT, DETECTORS, "broad", "log Y", BROAD, 0.02, "log Y"),
    Term(EXPERIMENT, DETECTORS, "smooth", "log Y", SMOOTH, 0.025, "log Y"),
    Term(EXPERIMENT, DETECTORS, "fine", "log Y", _FINE, 0.015, "log Y"),
    Term(SET, DETECTORS, "scale", "log scale", ONE, 0.002, "log Y"),
    Term(SET, DETECTORS, "translation", "log Y", TRANSLATION, 0.07, "u"),
    # Analyses differ in the total mass that they assume once neutrons are lost first.
    Term(SET, DETECTORS, "total mass", "log Y", replace(TRANSLATION, times="prefission neutrons"), 0.4, "u a neutron", False),
    Term(SET, DETECTORS, "shift", "log Y", SHIFT, 0.08, "u"),
    Term(SET, DETECTORS, "resolution", "resolution", ONE, 0.6, "u²"),
    Term(SET, DETECTORS, "background", "background", ONE, 3e-5, "per fission"),
    Term(SET, DETECTORS, "smooth", "log Y", SMOOTH, 0.015, "log Y"),
    Term(SET, DETECTORS, "fine", "log Y", _FINE, 0.01, "log Y"),
    Term(SET, DETECTORS, "spectrum", "log Y", _SPECTRUM, 0.7, "the spectrum's width", False),

    # Their masses are often provisional, and no symmetry ties their two peaks together.
    Term(EXPERIMENT, PRODUCT_DETECTORS, "scale", "log scale", ONE, 0.01, "log Y"),
    Term(EXPERIMENT, PRODUCT_DETECTORS, "translation", "log Y", TRANSLATION, 0.4, "u"),
    Term(EXPERIMENT, PRODUCT_DETECTORS, "shift", "log Y", SHIFT, 0.4, "u"),
    Term(EXPERIMENT, PRODUCT_DETECTORS, "resolution", "resolution", ONE, 5.0, "u²"),
    Term(EXPERIMENT, PRODUCT_DETECTORS, "strays", "strays", ONE, 1.5, "logit", False),
    Term(EXPERIMENT, PRODUCT_DETECTORS, "background", "background", ONE, 2e-4, "per fission"),
    Term(EXPERIMENT, PRODUCT_DETECTORS, "smooth", "log Y", _UNFOLDED, 0.06, "log Y"),
    Term(SET, PRODUCT_DETECTORS, "scale", "log scale", ONE, 0.002, "log Y"),
    Term(SET, PRODUCT_DETECTORS, "translation", "log Y", TRANSLATION, 0.2, "u"),
    Term(SET, PRODUCT_DETECTORS, "smooth", "log Y", _UNFOLDED, 0.02, "log Y"),
    Term(SET, PRODUCT_DETECTORS, "spectrum", "log Y", _SPECTRUM, 0.7, "the spectrum's width", False),

    Term(EXPERIMENT, PRODUCTS, "scale", "log scale", ONE, 0.02, "log Y"),
    Term(EXPERIMENT, PRODUCTS, "broad", "log Y", replace(ACROSS, growth=0.2, floor=1e-7), 0.04, "log Y"),
    # One gamma line or tracer serves a mass at all of an experiment's energies.
    Term(EXPERIMENT, PRODUCTS, "nuclides", "log Y", _EACH_MASS, 0.035, "log Y"),
    # A part of a chain is a short-lived nuclide or one state, whose γ rays are less well known.
    Term(EXPERIMENT, PRODUCTS, "parts", "polarisation", _EACH_CHAIN, 0.12, "charges"),
    Term(EXPERIMENT, PRODUCTS, "states", "log spin", _EACH_CHAIN, 0.2, "log J"),
    Term(SET, PRODUCTS, "scale", "log scale", ONE, 0.02, "log Y"),
    Term(SET, PRODUCTS, "spectrum", "log Y", _SPECTRUM, 0.5, "the spectrum's width"),

    # Nearly all counters were calibrated on Cf-252, and share the error of that standard.
    Term(SHARED, COUNTERS, "standard", "log scale", ONE, 0.003, "log ν", False),
    Term(EXPERIMENT, COUNTERS, "scale", "log scale", ONE, 0.02, "log ν"),
    Term(EXPERIMENT, COUNTERS, "sawtooth", "neutrons", SAW, 0.15, "neutrons"),
    Term(SET, COUNTERS, "scale", "log scale", ONE, 0.006, "log ν"),

    Term(SHARED, ENERGIES, "mass resolution", "resolution", ONE, 0.15, "log u²", False),
    # No data tell a blur that all detectors share from the true width, so physics must bound it.
    Term(SHARED, ENERGIES, "energy resolution", "TKE blur", ONE, 2.0, "MeV²", False),
    # Analyses that take one calibration from the literature share its error.
    Term(SHARED, ENERGIES, "standard", "TKE", ONE, 0.3, "MeV", False),
    Term(SHARED, ENERGIES, "Schmitt's standard", "TKE", Basis("calibration"), 2.0, "MeV", False),
    Term(APPARATUS, ENERGIES, "calibration", "TKE", ONE, 1.0, "MeV"),
    Term(EXPERIMENT, ENERGIES, "calibration", "TKE", ONE, 0.7, "MeV"),
    Term(EXPERIMENT, ENERGIES, "drift", "TKE", constant("heat"), 0.7, "MeV"),
    Term(EXPERIMENT, ENERGIES, "smooth", "TKE", distance(4, growth=0.3), 0.5, "MeV"),
    Term(EXPERIMENT, ENERGIES, "shift", "mass shift", ONE, 0.4, "u"),
    Term(EXPERIMENT, ENERGIES, "mass resolution", "resolution", ONE, 0.4, "log u²"),
    Term(EXPERIMENT, ENERGIES, "energy resolution", "TKE blur", ONE, 12.0, "MeV²"),
    Term(EXPERIMENT, ENERGIES, "blur shape", "TKE blur", distance(6, growth=0.3), 6.0, "MeV²"),
    # Cuts and Gaussian fits can also narrow a width, but not a whole curve by much.
    Term(EXPERIMENT, ENERGIES, "width", "TKE variance", ONE, 4.0, "MeV²", False),
    # Without heavy tails, a few narrow points near symmetry would bound a whole curve.
    Term(EXPERIMENT, ENERGIES, "width shape", "TKE variance", distance(6, growth=0.3), 4.0, "MeV²"),
    Term(SET, ENERGIES, "calibration", "TKE", ONE, 0.15, "MeV"),
    Term(SET, ENERGIES, "smooth", "TKE", distance(6, growth=0.4), 0.15, "MeV"),
    Term(SET, ENERGIES, "width", "TKE variance", ONE, 2.0, "MeV²"),

    Term(EXPERIMENT, CHARGES, "shift", "polarisation", ONE, 0.06, "charges"),
    # One peak's products and the other's see the same split through different neutrons.
    Term(EXPERIMENT, CHARGES, "smooth", "polarisation", Basis("bumps", "mass", 72, 164, 4), 0.05, "charges"),
    Term(EXPERIMENT, CHARGES, "width", "log charge width", ONE, 0.07, "log σ"),
    Term(EXPERIMENT, CHARGES, "scale", "log scale", ONE, 0.03, "log Y"),
    Term(EXPERIMENT, CHARGES, "chains", "log Y by mass", _EACH_MASS, 0.05, "log Y"),
    Term(EXPERIMENT, CHARGES, "elements", "log Y by Z", _ELEMENTS, 0.05, "log Y"),
    # A poor charge resolution washes the even–odd effect out.
    Term(EXPERIMENT, CHARGES, "even–odd", "log Y by Z", Basis("parity"), 0.03, "log Y"),
    # A laboratory takes the same γ intensities for a pair of isomers on every target.
    Term(APPARATUS, CHARGES, "states", "log spin", _EACH_CHAIN, 0.25, "log J"),
    Term(EXPERIMENT, CHARGES, "states", "log spin", _EACH_CHAIN, 0.08, "log J"),
    Term(SET, CHARGES, "scale", "log scale", ONE, 0.02, "log Y"),
)
# fmt: on
