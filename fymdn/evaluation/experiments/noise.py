"""The scale on which a set's rows are compared, and the noise that its errors leave unstated."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from fymdn.checks import Array
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.experiments.terms import CHARGES, METHODS, PRODUCTS
from fymdn.evaluation.nature.bases import PEAK
from fymdn.quantities import FRACTIONAL_YIELD, INDEPENDENT_YIELD, PER_FISSION, YIELD

LEAST_PRODUCT = 1e-11
# The largest yield of an element, and the largest share that one has of its isobar.
_PEAK_ELEMENT, _PEAK_FRACTION = 0.18, 0.6
# Yields by charge are compared in their logarithm down to this share of their distribution's top.
# Below it a nuclide's larger neighbours leak into it, and zeros occur. A set that has no neighbour
# of a nuclide has separated it, and can see far less.
_CHARGE_KNEE, _SEPARATED_KNEE = 0.05, 1e-4
# The stated error of a usual product yield on the peak, its growth as yields fall, and the ratios
# to it beyond which a statement says no more of an experiment.
_USUAL_ERROR, _GROWTH, _RATIOS = 0.05, 0.2, (0.15, 3.0)
_SPREAD = 0.66  # of the logarithm of that ratio, over the catalogue's product experiments
_AS_STATED = ((PRODUCTS, YIELD), (CHARGES, INDEPENDENT_YIELD))


class Scale(NamedTuple):
    """arsinh(y / knee): linear below the knee, and logarithmic above. With None it is y."""

    knee: Array | float | None = None

    def __call__(self, values: Array) -> Array:
        return values if self.knee is None else np.arcsinh(values / self.knee)

    def slope(self, values: Array) -> Array:
        return np.ones_like(values) if self.knee is None else 1 / np.hypot(values, self.knee)

    def moved(self, values: Array, change: Array) -> Array:
        """The values after a `change` in their own unit, which is carried on along the scale."""
        if self.knee is None:
            return values + change
        return self.knee * np.sinh(self(values) + (change * self.slope(values)).clip(-5, 5))


def scale_of(setup: Setup) -> Scale:
    """As far as the method says. A set's own numbers may call for a higher knee."""
    if setup.charges is not None:
        return Scale(_knee(setup))
    return Scale(LEAST_PRODUCT if (setup.method, setup.quantity) == (PRODUCTS, YIELD) else None)


def population(setup: Setup, expected: Array) -> Array:
    """How many events each row has, where 1 is the peak."""
    if setup.quantity == YIELD:
        return np.hypot(expected, 0 if setup.charges is None else _CHARGE_KNEE * _top(setup)) / PEAK
    if setup.charges is not None:
        return np.hypot(expected / _top(setup), _CHARGE_KNEE)
    if setup.method == CHARGES or "mass" not in setup.kind.axes:
        return np.ones_like(expected)
    share = setup.at() @ setup.reference.smooth / PEAK + METHODS[setup.method].least_population
    return np.broadcast_to(share, expected.shape)


def unstated(setup: Setup, expected: Array) -> Array:
    """(noises, ..., rows): each kind of variance for a level of 1, in the unit of the values."""
    events = population(setup, expected)
    shapes = np.array([events**noise.exponent for noise in METHODS[setup.method].noises])
    if setup.method == CHARGES and setup.charges is not None:  # their levels are in log Y
        shapes *= np.hypot(expected, _knee(setup)) ** 2
    return shapes * (setup.kind.errors is None)


def laxity(setup: Setup, values: Array, errors: Array) -> float:
    """The factor on a set's own terms and unstated noise, from the precision that it states."""
    known = (errors > 0) & (values > 0)
    if (setup.method, setup.quantity) not in _AS_STATED or not known.any():
        return 1.0
    on_peak = (errors / values.clip(LEAST_PRODUCT) * (values.clip(0) / PEAK) ** _GROWTH)[known]
    ratio = np.clip(np.median(on_peak) / _USUAL_ERROR, *_RATIOS)
    return float(ratio**setup.fission.model.laxity_exponent)


def laxities(setup: Setup, expected: Array, errors: Array, normal: Array) -> Array:
    """Of new experiments, one for each normal number. Without errors they vary as real ones do."""
    if np.isfinite(errors).any() or (setup.method, setup.quantity) not in _AS_STATED:
        return np.full_like(normal, laxity(setup, expected, errors))
    return np.exp(_SPREAD * normal).clip(*_RATIOS) ** setup.fission.model.laxity_exponent


def _knee(setup: Setup) -> Array:
    separated = np.zeros(len(setup.masses), bool)
    if setup.quantity in (INDEPENDENT_YIELD, FRACTIONAL_YIELD):
        nuclides = np.column_stack([setup.masses, np.asarray(setup.charges)])
        separated = ~(cdist(nuclides, nuclides, "cityblock") == 1).any(1)
    return np.where(separated, _SEPARATED_KNEE, _CHARGE_KNEE) * _top(setup)


def _top(setup: Setup) -> Array:
    """About the largest value that each row's distribution of charges has."""
    if "mass" not in setup.kind.axes:
        return np.full(len(setup.masses), _PEAK_ELEMENT)
    if setup.kind.unit != PER_FISSION:
        return np.full(len(setup.masses), _PEAK_FRACTION)
    return _PEAK_FRACTION * (setup.at() @ setup.reference.yields + 1e-100)
