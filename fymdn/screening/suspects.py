"""Which pairs of curves may be copies. Each curve is held against all the others in one step."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fymdn.checks import Array

Flags = NDArray[np.bool_]


class Pool:
    """The points of many curves. Its tests may pass what is no copy, but fail none that is."""

    def __init__(self, curves: Sequence[tuple[Array, Array]]) -> None:
        self._sizes = np.array([len(masses) for masses, _ in curves])
        self._owners = np.repeat(np.arange(len(curves)), self._sizes)
        masses, values = map(np.concatenate, zip(*curves, strict=True))
        self._grid, self._places = np.unique(masses, return_inverse=True)
        self._logs = np.log(np.where(values > 0, values, np.nan))
        self._sorted, self._owners_sorted = np.sort(values), self._owners[np.argsort(values)]
        # The masses of such a curve cannot be matched one to one.
        self._crowded = np.array([(np.diff(masses) < 0.05).any() for masses, _ in curves])

    def share_values(self, values: Array, tolerance: float, share: float) -> Flags:
        """The curves that have this share of the values, or of their own if those are fewer."""
        reach = 2 * tolerance * np.abs(values)
        starts = np.searchsorted(self._sorted, values - reach)
        ends = np.searchsorted(self._sorted, values + reach, "right")
        owners = np.concatenate(
            [self._owners_sorted[a:b] for a, b in zip(starts, ends, strict=True)]
        )
        return self._counts(owners) >= share * np.minimum(self._sizes, len(values))

    def share_shape(self, masses: Array, values: Array, tolerance: float, share: float) -> Flags:
        """The curves whose ratio to these ascending points is level at this share of them."""
        if not len(masses) or (np.diff(masses) < 0.05).any():
            return np.full(len(self._sizes), bool(len(masses)))
        near = np.searchsorted(masses, self._grid - 0.02).clip(max=len(masses) - 1)
        own = np.where(np.abs(masses[near] - self._grid) < 0.02, np.log(values[near]), np.nan)
        ratios = self._logs - own[self._places]
        common = ~np.isnan(ratios)
        ratios, owners = ratios[common], self._owners[common]
        # Each point that is off the level makes at most two steps.
        steps = (np.abs(np.diff(ratios)) > 2.1 * tolerance) & (np.diff(owners) == 0)
        points = self._counts(owners)
        level = self._counts(owners[1:][steps]) <= 2.01 * (1 - share) * points
        return (points > 0) & (level | self._crowded)

    def _counts(self, owners: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.bincount(owners, minlength=len(self._sizes))
