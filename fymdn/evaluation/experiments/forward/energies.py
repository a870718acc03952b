"""Kinetic energies. A detector averages over the masses that it confuses, and blurs the energy."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from fymdn.checks import Array
from fymdn.evaluation.experiments.forward import Expected
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.nature.model import FWHM_PER_SIGMA

_LEAST_VARIANCE_U2 = 0.2  # a narrower response could not be centred between whole masses
_SOFT_VARIANCE_MEV2 = 4.0  # a detector's variance bends towards zero below about this
_TINY = 1e-200  # keeps a ratio finite where no fragment is


def mean(setup: Setup, x: Array) -> Expected:
    (values, _), to_moments = _moments(setup, x)
    own, at = setup.effect("TKE"), setup.at()

    def pull_back(response: Array, jacobian: Array) -> None:
        own.pull_back(response @ at, jacobian)
        to_moments(response, 0 * response, jacobian)

    return values + at @ own(x), pull_back


def width(setup: Setup, x: Array) -> Expected:
    (average, square), to_moments = _moments(setup, x)
    own, detector, at = setup.effect("TKE variance"), setup.effect("TKE blur"), setup.at()
    # A detector only ever widens, so the sharpest experiments bound the true width.
    laws = setup.fission.model.scission
    level = (laws.resolution_mev**2 + at @ detector(x)) / _SOFT_VARIANCE_MEV2
    blur = laws.recoil_mev**2 + _SOFT_VARIANCE_MEV2 * np.logaddexp(0, level)
    values = np.sqrt((square - average**2 + blur + at @ own(x)).clip(laws.recoil_mev**2))

    def pull_back(response: Array, jacobian: Array) -> None:
        to_variance = response / (2 * values)
        own.pull_back(to_variance @ at, jacobian)
        detector.pull_back(to_variance * expit(level) @ at, jacobian)
        to_moments(-2 * average * to_variance, to_variance, jacobian)

    return values, pull_back


def _moments(setup: Setup, x: Array) -> tuple[Array, Callable[[Array, Array, Array], None]]:
    """⟨TKE⟩ and ⟨TKE²⟩ of each row's fragments, and a pull-back that takes a response to each."""
    parts, to_parts = setup.fission.pre_neutron.by_chance(x)
    nuclei = list(zip(setup.fission.energies, parts, strict=True))
    sums = np.sum([yields * own.powers(*own(x, yields)) for own, yields in nuclei], axis=0)
    kernel, changes = _response(setup, x)
    count = kernel @ sums[0] + _TINY
    moments = sums[1:] @ kernel.T / count

    def pull_back(first: Array, second: Array, jacobian: Array) -> None:
        to_rows = np.array([-first * moments[0] - second * moments[1], first, second]) / count
        to_sums = to_rows @ kernel
        to_parts([own.pull_back(x, yields, to_sums, jacobian) for own, yields in nuclei], jacobian)
        for acts_on, change in changes.items():
            slope = np.einsum("por,pr->o", to_rows, sums @ change.T)
            setup.constant(acts_on).pull_back(slope[:, None], jacobian)

    return moments, pull_back


def _response(setup: Setup, x: Array) -> tuple[Array, dict[str, Array]]:
    """(rows, masses), and its derivatives in the detector's terms."""
    whole = setup.fission.masses
    if "mass" not in setup.kind.axes:
        return np.ones((len(setup.masses), len(whole))), {}
    fwhm, share, stray_width, _ = setup.fission.model.detector
    fwhm = fwhm if np.isnan(setup.resolution) else setup.resolution
    # As for the yields, the resolution is the variance of the core and the strays together.
    usual = (fwhm / FWHM_PER_SIGMA) ** 2 / (1 + share * (stray_width**2 - 1))
    core = usual * np.exp(setup.constant("resolution")(x))
    binning = np.maximum(np.square(setup.bin_widths) / 12, _LEAST_VARIANCE_U2).reshape(-1, 1)
    outwards = np.where(setup.masses < setup.reference.centre, -1, 1)[:, None]
    away = setup.masses[:, None] - whole - outwards * setup.constant("mass shift")(x)
    parts = []
    for weight, own in ((1 - share, core), (share, core * stray_width**2)):
        variance = own + binning
        squares = away**2 / variance
        kernel = weight * np.exp(-squares.clip(None, 200) / 2) / np.sqrt(variance)
        wider = kernel * (squares - 1) * own / (2 * variance)
        parts.append([kernel, wider, kernel * outwards * away / variance])
    kernel, wider, shifted = np.sum(parts, axis=0)
    return kernel, {"resolution": wider, "mass shift": shifted}
