"""The ways in which log Y can differ from a reference curve, as columns of basis functions.

Everything lives on one grid of distances from symmetry. Each column is meant to be multiplied by
a standard normal number and by the size of its group.
"""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fymdn.checks import Array

STEP = 0.5
HALF_WIDTH = 70  # a model's support reaches this far from A_c/2
GRID = np.arange(0, HALF_WIDTH + 2 + STEP, STEP)
# Integrates over one side of symmetry.
CELLS = np.r_[STEP / 2, np.full(len(GRID) - 1, STEP)]
PEAK = 0.06  # a typical peak yield, at which the sizes of distortions are quoted
FAINT = 2e-5  # yields below this are lost in any experiment's background


def _bumps(spacing: float, reach: float) -> Array:
    """A smooth random function of unit variance that is even about symmetry."""
    centres = np.arange(0, reach + spacing, spacing)
    distance = np.minimum(GRID, reach)[:, None]
    bumps = sum(
        np.exp(-0.5 * ((distance - side * centres) / (0.85 * spacing)) ** 2) for side in (1, -1)
    )
    return bumps / np.linalg.norm(bumps, axis=1, keepdims=True)


_BROAD, _SMOOTH, _FINE = _bumps(6.0, 60), _bumps(4.0, 56), _bumps(1.5, 42)


def normalised(log_curve: Array) -> Array:
    """The same shape with 1 on each side of symmetry."""
    lowered = log_curve - log_curve.max()
    return lowered - np.log(np.exp(lowered) @ CELLS)


def deformations(log_curve: Array) -> dict[str, Array]:
    """Changes of log Y that keep its total, each (grid, columns).

    "shift" moves both peaks outwards by 1 u, and "blur" folds in a variance of 1 u². The others are
    random distortions of 100% on the peak. "smooth" and "fine" grow where the yield is small.
    """
    curve = gaussian_filter1d(np.exp(log_curve), 1 / STEP, mode="mirror")
    padded = np.pad(curve, 1, mode="reflect")
    # The floor stops far tails, where nothing is measured, from having huge derivatives.
    floor = curve + 3e-6
    slope = (padded[2:] - padded[:-2]) / (2 * STEP) / floor
    curvature = np.diff(padded, 2) / STEP**2 / floor
    rarity = PEAK / (curve + 1e-3)
    shapes = {
        "shift": -slope[:, None],
        "blur": curvature[:, None] / 2,
        "broad": _BROAD,
        "smooth": _SMOOTH * rarity[:, None] ** 0.7,
        "fine": _FINE * rarity[:, None] ** 0.5,
    }
    share = curve * CELLS / (curve @ CELLS)
    return {name: columns - share @ columns for name, columns in shapes.items()}


def background(term: Any) -> Any:
    """Scattered events add a constant to Y and never take one away, so the term is rectified."""
    return FAINT * np.logaddexp(0, term / FAINT)


def interpolation(distances: Array) -> Array:
    """The (points, grid) matrix that interpolates linearly."""
    return (1 - np.abs(distances.clip(0, GRID[-1])[:, None] - GRID) / STEP).clip(0)
