"""Mass yields, and the moments of a peak."""

from functools import partial

import numpy as np
from scipy.special import expit

from fymdn.checks import Array
from fymdn.evaluation.experiments.forward import Expected, repeated, scaled
from fymdn.evaluation.experiments.forward.charges import counted
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature.bases import DETECTABLE, Basis
from fymdn.evaluation.nature.masses import FAINT
from fymdn.evaluation.nature.model import FWHM_PER_SIGMA

_LEAST = 1e-30  # keeps a logarithm finite
_STEEPEST = 2.0  # change of log Y over a spectrum's standard deviation
_PEAK_POWER = 12  # a high power of a curve is a smooth stand-in for the place of its maximum
_BIN_NODES, _BIN_WEIGHTS = np.array([-(0.6**0.5), 0, 0.6**0.5]), np.array([5, 8, 5]) / 18  # Gauss's


def yields(setup: Setup, x: Array) -> Expected:
    points = _resolved(setup, x) if setup.decayed else _points(setup, x)
    values, to_values = scaled(setup.constant("log scale"), x, *points)
    effect = setup.constant("background")
    level = effect(x) / FAINT

    def pull_back(response: Array, jacobian: Array) -> None:
        to_values(response, jacobian)
        effect.pull_back(response.sum(1, keepdims=True) * expit(level), jacobian)

    # Scattered events add to Y and never take away, so the background is rectified.
    return values + FAINT * np.logaddexp(0, level) * bool(len(effect.places)), pull_back


def seen(setup: Setup, x: Array) -> Expected:
    """The yields on whole masses, blurred or decayed and then distorted."""
    if setup.decayed:
        return _resolved(setup.of_every_chain, x)
    true, to_true = setup.fission.yields(x, setup.stage)
    plain, to_plain = (
        setup.response.blurred(true, x) if setup.blurs else (true.clip(_LEAST), lambda r, _: r)
    )
    effect = setup.effect("log Y")
    curve = plain * np.exp((effect(x) + _offset(setup)).clip(-30, 30))
    # A detector's curve is normalised by its own count. Each product is measured alone.
    if setup.blurs:
        curve *= 2 / curve.sum(-1, keepdims=True)

    def pull_back(response: Array, jacobian: Array) -> None:
        to_log = (response - setup.blurs * (response @ curve)[:, None] / 2) * curve
        effect.pull_back(to_log, jacobian)
        to_true(to_plain(to_log / plain, jacobian), jacobian)

    return curve, pull_back


def _moment(setup: Setup, x: Array, side: int, power: int = 1, spread: bool = False) -> Expected:
    """The mean mass, or its `spread`, of a power of the light (−1) or the heavy (+1) peak."""
    (curve, to_curve), masses = seen(setup, x), setup.fission.masses
    # The mass at symmetry belongs half to each side.
    share = curve**power * (side * (masses - setup.reference.centre) + 0.5).clip(0, 1)
    share /= share.sum(-1, keepdims=True)
    value = (share @ masses)[..., None]
    to_log = power * share * (masses - value)
    if spread:
        squares = (masses - value) ** 2
        value = np.sqrt((share * squares).sum(-1, keepdims=True))
        to_log = share * (squares - value**2) / (2 * value)
    return repeated(
        len(setup.masses),
        value,
        lambda response, jacobian: to_curve(response * to_log / curve, jacobian),
    )


mean_light, mean_heavy = (partial(_moment, side=side) for side in (-1, 1))
peak_light, peak_heavy = (partial(_moment, side=side, power=_PEAK_POWER) for side in (-1, 1))
width = partial(_moment, side=1, spread=True)


def _points(setup: Setup, x: Array) -> Expected:
    """Yields between whole masses are interpolated in their logarithm, and bins averaged."""
    curve, to_curve = seen(setup, x)
    # A yield at a whole mass is already a bin of 1 u.
    reach = np.sqrt(np.maximum(np.square(setup.bin_widths) - 1, 0)) / 2
    rule = zip(_BIN_NODES, _BIN_WEIGHTS, strict=True) if reach.any() else [(0, 1)]
    places = [(weight, setup.at(setup.masses + node * reach)) for node, weight in rule]
    nodes = [(weight * np.exp(np.log(curve) @ at.T), at) for weight, at in places]
    return np.sum([values for values, _ in nodes], axis=0), lambda response, jacobian: to_curve(
        sum((response * values) @ at for values, at in nodes) / curve, jacobian
    )


def _resolved(setup: Setup, x: Array) -> Expected:
    """Radiochemistry counts what has decayed into a nuclide, or into the end of a chain."""
    at, (places, columns) = setup.at(), setup.effect("log Y")
    (values, to_values), factor = counted(setup, x), np.exp(at @ _offset(setup))
    return scaled(
        Effect(places, at @ columns),
        x,
        (factor * values).clip(_LEAST),
        lambda response, jacobian: to_values(response * factor, jacobian),
    )


def _offset(setup: Setup) -> Array:
    """What the set-up does to log Y apart from its terms."""
    # Half of a spectrum lies a standard deviation above its mean, and half as far below.
    offset = np.log(np.cosh(setup.reference.given["spectrum"][:, 0].clip(-_STEEPEST, _STEEPEST)))
    # To first order, for a detector sharper than the resolution that the model has in it.
    excess = (setup.resolution**2 - setup.fission.model.fwhm_u**2) / FWHM_PER_SIGMA**2
    if excess < 0:
        offset += excess * Basis("blur", floor=DETECTABLE)(setup.reference)[:, 0]
    return offset
