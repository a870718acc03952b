"""Plots of mass yields. Each takes an optional `ax` and returns it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from fymdn import references
from fymdn.checks import Array
from fymdn.drawing import (
    BLUE,
    COLOURS,
    GREEN,
    MARKERS,
    MASS_LABEL,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    YIELD_LABEL,
    legend_beside,
    new_axes,
    next_colour,
    plain,
    yield_axes,
)
from fymdn.yields import Yields

__all__ = [
    "BLUE",
    "COLOURS",
    "GREEN",
    "MARKERS",
    "MASS_LABEL",
    "ORANGE",
    "PURPLE",
    "SKY",
    "VERMILION",
    "YIELD_LABEL",
    "band",
    "correlation",
    "density",
    "legend_beside",
    "plain",
    "points",
    "yield_axes",
]


def band(
    y: Yields,
    *,
    ax: Axes | None = None,
    log: bool = False,
    colour: str | None = None,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    """Draw a prediction's mean per fission, with its 68% and 95% intervals.

    Args:
        y: The prediction.
        ax: The axes to draw on. By default those of a new figure.
        log: Use a logarithmic scale for Y.
        colour: Any that Matplotlib knows. By default the palette's next.
        label: For the legend. By default the reaction and energy.
        legend: Whether to draw one, beside the axes.
    """
    return y.plot(ax, log=log, colour=colour, label=label, legend=legend)


def density(
    masses: np.ndarray, curves: Array, *, ax: Axes | None = None, log: bool = False
) -> Axes:
    """Shade where drawn curves lie, over three decades below the densest cell of each mass.

    Args:
        masses: Whole masses in u.
        curves: Yields per fission, of shape (draws, masses), as `y.sample` gives them.
        ax: The axes to draw on. By default those of a new figure.
        log: Use a logarithmic scale for Y.
    """
    ax = yield_axes(ax, log)
    top = curves.max() * 1.02
    bottom = max(np.median(curves, 0).min() / 3, 1e-6) if log else min(curves.min(), 0)
    edges = np.geomspace(bottom, top, 241) if log else np.linspace(bottom, top, 241)
    columns = np.arange(masses.min() - 0.5, masses.max() + 1)
    counts = np.histogram2d(np.tile(masses, len(curves)), curves.ravel(), [columns, edges])[0].T
    shade = np.ma.masked_equal(counts, 0) / counts.max(0).clip(1)
    ax.pcolormesh(columns, edges, shade, cmap="Oranges", norm=LogNorm(1e-3, 2), rasterized=True)
    return ax


def points(
    table: pd.DataFrame,
    *,
    ax: Axes | None = None,
    log: bool = False,
    by: str = "dataset",
    legend: bool = True,
) -> Axes:
    """Draw measured yields with their error bars, in colours that the axes do not have yet.

    Args:
        table: With `mass` in u, and `yield` and perhaps `uncertainty` per fission.
        ax: The axes to draw on. By default those of a new figure.
        log: Use a logarithmic scale for Y, which leaves out yields that are not positive.
        by: The column whose values get a marker each. Datasets and experiments go by author
            and year, if the table has them.
        legend: Whether to draw one, beside the axes.
    """
    ax = yield_axes(ax, log)
    names = references.labels(table, by) if by in ("dataset", "experiment") else {}
    for name, rows in table.groupby(by, sort=False):
        used = [line.get_marker() for line in ax.lines]
        colour, marker = next_colour(ax), min(MARKERS, key=used.count)
        if log:
            rows = rows[rows["yield"] > 0]
        errors = rows["uncertainty"].fillna(0) if "uncertainty" in rows else None
        look: dict[str, Any] = {"color": colour, "ms": 3, "mfc": "none", "mew": 0.7, "lw": 0.6}
        label = plain(names.get(name, name))
        ax.errorbar(rows["mass"], rows["yield"], errors, fmt=marker, label=label, **look)
    if legend:
        legend_beside(ax)
    return ax


def correlation(masses: np.ndarray, covariance: Array, *, ax: Axes | None = None) -> Axes:
    """Draw the correlation matrix of a covariance between masses.

    Args:
        masses: In u.
        covariance: Of shape (masses, masses), in any unit.
        ax: The axes to draw on. By default those of a new figure.
    """
    ax = new_axes(ax)
    std = np.sqrt(covariance.diagonal())
    matrix = covariance / np.outer(std, std)
    mesh = ax.pcolormesh(masses, masses, matrix, cmap="RdBu_r", vmin=-1, vmax=1, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="Correlation", shrink=0.85)
    ax.set(xlabel=MASS_LABEL, ylabel=MASS_LABEL, aspect="equal")
    return ax
