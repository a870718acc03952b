"""The length of a fit's steps."""

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.inference.linear import Estimate

_PLAIN_PASSES = 3
_GROWTH, _FASTEST = 1.5, 6.0  # of the factor on a weight's step
_LONGEST_WEIGHT = 0.7  # no step in a log variance is lengthened beyond this
_CURVED, _LONGEST_CURVED = 0.7, 2.0  # the share of its step that such a term takes, and its sizes


class Pace:
    """Steps that keep their sign grow, and those that turn back are halved.

    Weights would otherwise creep for hundreds of passes, and some coefficients swing for ever.
    Those of `curved` terms never take a whole step.
    """

    def __init__(self, curved: np.ndarray) -> None:
        self._curved, self._passes = curved, 0
        self._factor, self._last = np.ones(1), np.zeros(1)

    def step(self, old: Estimate, new: Estimate, scale: Array) -> Estimate:
        """From `old` towards `new`. `scale` is each unknown's prior one."""
        start, reach = self._flat(old), np.where(self._curved, _LONGEST_CURVED * scale, np.inf)
        step, count = self._flat(new) - start, len(reach)
        step[:count] = step[:count].clip(-reach, reach)
        self._passes += 1
        if self._passes > _PLAIN_PASSES:
            turned = step * self._last < 0
            self._factor = np.where(
                turned, self._factor.clip(0, _GROWTH) / 2, self._factor * _GROWTH
            )
        most = np.r_[np.where(self._curved, _CURVED, 1), np.full(len(step) - count, _FASTEST)]
        self._factor, self._last = np.minimum(self._factor, most), step
        longest = np.maximum(np.abs(step), _LONGEST_WEIGHT)
        flat = start + (self._factor * step).clip(-longest, longest)

        ends = np.cumsum([len(own) for own in (new.inflation, *new.noise, *new.point_inflation)])
        inflation, *rest = np.split(np.exp(flat[count:]), ends[:-1])
        sets = len(new.noise)
        return Estimate(flat[:count], new.sizes, inflation, rest[:sets], rest[sets:])

    def _flat(self, own: Estimate) -> Array:
        return np.r_[
            own.u, np.log(np.concatenate([own.inflation, *own.noise, *own.point_inflation]))
        ]
