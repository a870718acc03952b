"""The forward model: what an experiment would report, given the coefficients.

`Setup.expect` is the one function that the fit, simulated experiments and `as_measured` all use.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import expit, softmax

from fymdn import quantities
from fymdn.checks import Array
from fymdn.evaluation.model import FWHM_PER_SIGMA
from fymdn.evaluation.shapes import DETECTABLE, Basis, Reference
from fymdn.evaluation.terms import COUNTERS, DETECTORS, PRODUCT_DETECTORS, PRODUCTS, Effect, Layout
from fymdn.evaluation.truth import FAINT, PullBack, Truth
from fymdn.physics.neutrons import after_delayed, delayed_shares

# A variance cannot be negative, so it bends towards zero below about this many u².
_SOFT_VARIANCE = 0.4
# A stated resolution is trusted far more than a typical one: its log moves this much for each u².
_STATED_GIVE = 0.1
_LEAST_VARIANCE = 0.01  # u². Below it a Gaussian on whole masses moves nothing.
_MOST_STRAYS = 0.2  # of the events. Any more, and they would be the core.
_STEEPEST = 2.0  # change of log Y over a spectrum's standard deviation
_ROUNDING = 1e-15  # of the Fourier transform, in yield
_PEAK_POWER = 12  # a high power of a curve is a smooth stand-in for the place of its maximum
_BIN_NODES, _BIN_WEIGHTS = np.array([-(0.6**0.5), 0, 0.6**0.5]), np.array([5, 8, 5]) / 18  # Gauss's

# A pull-back that also returns the response to the curve that went in.
Transpose = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Setup:
    """How one set looks at a truth. The names are the table's columns, and NaN is unknown.

    `hotter` is the truth one standard deviation up a neutron spectrum, if there is one. The
    set's own terms are shaped on the curve of the reaction's coefficients `about`.
    """

    truth: Truth
    masses: Array
    quantity: str = quantities.YIELD
    stage: str = quantities.PRE_NEUTRON
    instrument: str = quantities.DETECTOR
    resolution: float = np.nan
    bin_widths: Array | None = None
    hotter: Truth | None = None
    about: Array = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def method(self) -> str:
        if self.quantity in quantities.MULTIPLICITIES:
            return COUNTERS
        if self.instrument != quantities.DETECTOR:
            return PRODUCTS
        return DETECTORS if self.stage == quantities.PRE_NEUTRON else PRODUCT_DETECTORS

    @property
    def blurs(self) -> bool:
        return self.method in (DETECTORS, PRODUCT_DETECTORS)

    @property
    def layout(self) -> Layout:
        return self.truth.model.measured[self.method]

    def expect(self, x: Array) -> tuple[Array, PullBack]:
        """The noiseless result at each of `masses`, for x of shape (..., layout.size)."""
        if self.quantity in quantities.MOMENTS:
            return self._moment(x)
        values, to_values = self._points(x) if self.method != COUNTERS else self._multiplicity(x)
        to_scale, to_background = self.effect("log scale"), self.effect("background")
        scale, level = np.exp(to_scale(x)), to_background(x) / FAINT
        # Scattered events add to Y and never take away, so the background is rectified.
        background = FAINT * np.logaddexp(0, level) * bool(len(to_background.places))

        def pull_back(response: Array, jacobian: Array) -> None:
            to_values(response * scale, jacobian)
            to_scale.pull_back(response @ (scale * values)[:, None], jacobian)
            to_background.pull_back(response.sum(1, keepdims=True) * expit(level), jacobian)

        return scale * values + background, pull_back

    def linearise(self, x: Array) -> tuple[Array, Array]:
        """`expect` at one x, and its derivatives (masses, layout.size)."""
        values, pull_back = self.expect(x)
        jacobian = np.zeros((len(values), len(x)))
        pull_back(np.eye(len(values)), jacobian)
        return values, jacobian

    def seen(self, x: Array) -> tuple[Array, PullBack]:
        """The yields on whole masses, blurred or decayed and then distorted."""
        yields, to_yields = self.truth.yields(x, self.stage)
        plain, to_plain = self.blurred(yields, x) if self.blurs else self._decayed(yields)
        effect = self._distortion
        seen = plain * np.exp((effect(x) + self._offset).clip(-30, 30))
        # A detector's curve is normalised by its own count. Each product is measured alone.
        if self.blurs:
            seen *= 2 / seen.sum(-1, keepdims=True)

        def pull_back(response: Array, jacobian: Array) -> None:
            to_log = (response - self.blurs * (response @ seen)[:, None] / 2) * seen
            effect.pull_back(to_log, jacobian)
            to_yields(to_plain(to_log / plain, jacobian), jacobian)

        return seen, pull_back

    def variance(self, x: Array) -> tuple[Array, Array]:
        """Of the detector's response in u², and its derivative in the resolution terms."""
        terms = self.effect("resolution")
        if np.isnan(self.resolution):
            level = (self.truth.model.detector.fwhm_u / FWHM_PER_SIGMA) ** 2 + terms(x)
            if not len(terms.places):
                return level, 0 * level
            level = level / _SOFT_VARIANCE
            return _SOFT_VARIANCE * np.logaddexp(0, level), expit(level)
        variance = (self.resolution / FWHM_PER_SIGMA) ** 2 * np.exp(_STATED_GIVE * terms(x))
        return variance, _STATED_GIVE * variance

    def blurred(self, curve: Array, x: Array) -> tuple[Array, Transpose]:
        """A curve folded with the detector's response."""
        model, count = self.truth.model, curve.shape[-1]
        length, to_share = next_fast_len(count, real=True), self.effect("strays")
        variance, slope = self.variance(x)
        extra = variance - (model.fwhm_u / FWHM_PER_SIGMA) ** 2
        odds = model.detector.stray_share * np.exp(to_share(x).clip(-20, 20))
        share = _MOST_STRAYS * odds / (odds + _MOST_STRAYS - model.detector.stray_share)
        squares = np.minimum(np.arange(length), length - np.arange(length)) ** 2
        # The resolution is the variance of the whole response, so more strays mean a narrower core.
        extra, widening = extra.clip(_LEAST_VARIANCE), model.detector.stray_width**2 - 1
        variances = [extra / (1 + share * widening) * factor for factor in (1, 1 + widening)]
        core, strays = (softmax((-squares / (2 * v)).clip(-60), axis=-1) for v in variances)

        def fold(values: Array, kernel: Array) -> Array:
            return irfft(rfft(values, length) * rfft(kernel), length)[..., :count]

        kernel = core + share * (strays - core)

        def transpose(response: Array, jacobian: Array) -> Array:
            wider = sum(  # for a change of log variance
                weight * own * (squares - own @ squares) / (2 * v)
                for weight, own, v in zip(
                    (1 - share, share), (core, strays), variances, strict=True
                )
            )
            to_more = strays - core - wider * widening / (1 + share * widening)
            changes = np.array(
                [wider * slope / extra, to_more * share * (1 - share / _MOST_STRAYS)]
            )
            changes = fold(curve, changes)
            self.effect("resolution").pull_back(response @ changes[:1].T, jacobian)
            to_share.pull_back(response @ changes[1:].T, jacobian)
            return fold(response, kernel)

        return fold(curve, kernel).clip(_ROUNDING), transpose

    def _decayed(self, yields: Array) -> tuple[Array, Transpose]:
        """Chain yields count the delayed neutrons too."""
        if self.instrument != quantities.RADIOCHEMISTRY:
            return yields.clip(1e-30), lambda response, _: response
        shares = delayed_shares(self.truth.masses)
        return after_delayed(yields, self.truth.masses).clip(
            1e-30
        ), lambda response, _: response * (1 - shares) + np.roll(response, 1, -1) * shares

    def _points(self, x: Array) -> tuple[Array, PullBack]:
        """Yields between whole masses are interpolated in their logarithm, and bins averaged."""
        seen, to_seen = self.seen(x)
        nodes = [(weight * np.exp(np.log(seen) @ at.T), at) for weight, at in self._nodes]
        return np.sum([values for values, _ in nodes], axis=0), lambda response, jacobian: to_seen(
            sum((response * values) @ at for values, at in nodes) / seen, jacobian
        )

    def _moment(self, x: Array) -> tuple[Array, PullBack]:
        seen, to_seen = self.seen(x)
        masses, sign = (
            self.truth.masses,
            -1 if self.quantity in (quantities.MEAN_LIGHT, quantities.PEAK_LIGHT) else 1,
        )
        power = (
            _PEAK_POWER if self.quantity in (quantities.PEAK_HEAVY, quantities.PEAK_LIGHT) else 1
        )
        # The mass at symmetry belongs half to each side.
        share = seen**power * (sign * (masses - self.reference.centre) + 0.5).clip(0, 1)
        share /= share.sum(-1, keepdims=True)
        value = (share @ masses)[..., None]
        to_log = power * share * (masses - value)
        if self.quantity == quantities.WIDTH:
            squares = (masses - value) ** 2
            value = np.sqrt((share * squares).sum(-1, keepdims=True))
            to_log = share * (squares - value**2) / (2 * value)
        return value * np.ones(len(self.masses)), lambda response, jacobian: to_seen(
            response.sum(1, keepdims=True) * to_log / seen, jacobian
        )

    def _multiplicity(self, x: Array) -> tuple[Array, PullBack]:
        if self.quantity == quantities.NUBAR:
            nubar, to_nubar = self.truth.nubar(x)
            return nubar * np.ones(len(self.masses)), lambda response, jacobian: to_nubar(
                response.sum(1, keepdims=True), jacobian
            )
        # The neutrons seen at a mass are those of all the fragments that the detector puts there.
        (yields, to_yields), (each, to_each) = self.truth.fragments(x), self.truth.neutrons(x)
        (counts, _), (emitted, transpose) = (self.blurred(c, x) for c in (yields, yields * each))
        effect, at = self._distortion, self._at(self.masses)
        if self.quantity == quantities.PAIR_NEUTRONS:
            at = at + self._at(2 * self.reference.centre - self.masses)
        # The floor keeps the ratio finite where no fragment is.
        counts = counts + 1e-9
        mean = emitted / counts

        def pull_back(response: Array, jacobian: Array) -> None:
            effect.pull_back(response @ at, jacobian)
            to_emitted, to_counts = (
                transpose(response @ at * part / counts, jacobian) for part in (1, -mean)
            )
            to_each(to_emitted * yields, jacobian)
            to_yields(to_emitted * each + to_counts, jacobian)

        return (mean + effect(x)) @ at.T, pull_back

    @cached_property
    def reference(self) -> Reference:
        """That curve as this set would see it."""
        x = np.pad(self.about, (0, self.layout.size - len(self.about)))
        curves = [(truth or self.truth).yields(x, self.stage)[0] for truth in (None, self.hotter)]
        if self.blurs:
            curves = [self.blurred(curve, x)[0] for curve in curves]
        now, hotter = np.log(np.add(curves, _ROUNDING))
        return self.truth.reference(curves[0], spectrum=(hotter - now)[:, None])

    @cached_property
    def _distortion(self) -> Effect:
        acts_on = "neutrons" if self.method == COUNTERS else "log Y"
        terms = [t for t in self.layout.places if (t.of, t.acts_on) == (self.method, acts_on)]
        return self.layout.effect(terms, self.reference, np.zeros(0))

    @cached_property
    def _offset(self) -> Array:
        """What the set-up does to log Y apart from its terms."""
        # Half of a spectrum lies a standard deviation above its mean, and half as far below.
        slope = self.reference.given["spectrum"][:, 0].clip(-_STEEPEST, _STEEPEST)
        offset = np.log(np.cosh(slope))
        # To first order, for a detector sharper than the resolution that the model has in it.
        excess = (self.resolution**2 - self.truth.model.fwhm_u**2) / FWHM_PER_SIGMA**2
        if excess < 0:
            offset += excess * Basis("blur", floor=DETECTABLE)(self.reference)[:, 0]
        return offset

    def effect(self, acts_on: str) -> Effect:
        """Of the terms that are one number for the whole set."""
        index = self.layout.acting.get((self.method, acts_on), np.zeros(0, int))
        if acts_on == "resolution" and not np.isnan(self.resolution):
            # The shared term says what is typical, which a stated resolution overrides.
            index = index[index >= self.truth.model.evaluated.size]
        return Effect(index, np.ones((1, len(index))))

    @cached_property
    def _nodes(self) -> list[tuple[float, Array]]:
        if self.bin_widths is None:
            return [(1.0, self._at(self.masses))]
        # A yield at a whole mass is already a bin of 1 u.
        reach = np.sqrt((self.bin_widths**2 - 1).clip(0)) / 2
        return [
            (w, self._at(self.masses + n * reach))
            for n, w in zip(_BIN_NODES, _BIN_WEIGHTS, strict=True)
        ]

    def _at(self, masses: Array) -> Array:
        """The matrix that interpolates linearly from the whole masses."""
        whole = self.truth.masses
        return (1 - np.abs(masses.clip(whole[0], whole[-1])[:, None] - whole)).clip(0)
