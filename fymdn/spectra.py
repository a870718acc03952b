"""The neutrons that cause fission in a reactor's spectrum."""

from functools import cache
from typing import Any

import numpy as np

from fymdn.checks import Array

# Mean energies in MeV: of fission neutrons, of those that a fast reactor has slowed down, and of
# a fast reactor's whole spectrum where nothing is known of it.
FISSION, _SLOWED, FAST_REACTOR = 2.0, 0.2, 1.0
NAMED = {"fast": FAST_REACTOR, "fission": FISSION}
_GRID = np.arange(0.005, 20, 0.01)
_GROUP_EDGES = (1.5, 3.0, 5.5)  # within each group the yields are nearly linear in energy


def name_of(energy: Any) -> str | None:
    """The key of NAMED that an energy is written as, if any."""
    text = energy.strip().lower() if isinstance(energy, str) else None
    return text if text in NAMED else None


@cache
def of_fissions(mean: float, threshold: float) -> tuple[float, float]:
    """The mean and spread of the neutrons that cause fission, in a spectrum of this mean.

    A mean above that of fission neutrons has been weighted by its authors, and stays.
    """
    weights = _fissions(mean, threshold)
    centre = float(np.average(_GRID, weights=weights))
    spread = float(np.sqrt(np.average((_GRID - centre) ** 2, weights=weights)))
    return round(centre, 2) if threshold and mean <= FISSION else mean, round(spread, 2)


def groups(mean: float, threshold: float) -> tuple[Array, Array]:
    """A few energies that stand for that spectrum, and their shares of the fissions.

    >>> energies, shares = groups(FISSION, 0.0)
    >>> print(round(energies @ shares, 2))
    2.0
    """
    weights, group = _fissions(mean, threshold), np.searchsorted(_GROUP_EDGES, _GRID)
    shares, moments = (np.bincount(group, own) for own in (weights, weights * _GRID))
    return moments / shares, shares / shares.sum()


def _fissions(mean: float, threshold: float) -> Array:
    """Two Maxwellians, of neutrons fresh from fission and of slowed ones, above the threshold."""
    fresh = np.clip((mean - _SLOWED) / (FISSION - _SLOWED), 0.01, 1)
    flux = sum(
        share * np.sqrt(_GRID / centre**3) * np.exp(-1.5 * _GRID / centre)
        for share, centre in ((fresh, FISSION), (1 - fresh, _SLOWED))
    )
    return np.where(threshold < _GRID, flux, 0.0)
