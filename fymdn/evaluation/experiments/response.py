"""The mass response of a detector: a Gaussian core, and strays in a wider one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import expit, softmax

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature.model import FWHM_PER_SIGMA, Model

# A variance bends towards the least possible within about this many u².
_SOFT_VARIANCE = 0.4
# A stated resolution is trusted far more than a typical one: its log moves this much for each u².
_STATED_GIVE = 0.1
_LEAST_VARIANCE = 0.01  # u². Below it a Gaussian on whole masses moves nothing.
_MOST_STRAYS = 0.2  # of the events. Any more, and they would be the core.
ROUNDING = 1e-15  # of the Fourier transform, in yield

# A pull-back that also returns the response to the curve that went in.
Transpose = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Response:
    """`fwhm_u` is the stated resolution, or NaN. The effects are the terms that move it."""

    model: Model
    fwhm_u: float
    least_fwhm_u: float
    resolution: Effect
    strays: Effect

    def variance(self, x: Array) -> tuple[Array, Array]:
        """In u², and its derivative in the resolution terms."""
        if np.isnan(self.fwhm_u):
            level = (self.model.detector.fwhm_u / FWHM_PER_SIGMA) ** 2 + self.resolution(x)
            if not len(self.resolution.places):
                return level, 0 * level
            least = (self.least_fwhm_u / FWHM_PER_SIGMA) ** 2
            level = (level - least) / _SOFT_VARIANCE
            return least + _SOFT_VARIANCE * np.logaddexp(0, level), expit(level)
        variance = (self.fwhm_u / FWHM_PER_SIGMA) ** 2 * np.exp(_STATED_GIVE * self.resolution(x))
        return variance, _STATED_GIVE * variance

    def blurred(self, curve: Array, x: Array) -> tuple[Array, Transpose]:
        """A curve folded with it."""
        model, count = self.model, curve.shape[-1]
        length, to_share = next_fast_len(count, real=True), self.strays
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
            self.resolution.pull_back(response @ changes[:1].T, jacobian)
            to_share.pull_back(response @ changes[1:].T, jacobian)
            return fold(response, kernel)

        return fold(curve, kernel).clip(ROUNDING), transpose
