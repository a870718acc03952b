"""Plots of mass yields. Each takes an optional `ax` and returns it."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from fymdn.checks import Array
from fymdn.yields import Yields

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
MARKERS = "os^vDP<>X*h"
MASS_LABEL = "Fragment mass A (u)"
YIELD_LABEL = "Y(A) (per fission)"


def band(
    y: Yields,
    *,
    ax: Axes | None = None,
    log: bool = False,
    colour: str = BLUE,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    """The mean with its 68% and 95% intervals."""
    ax = yield_axes(ax, log)
    # An evaluation's support reaches far into tails that nobody has measured.
    shown = (np.abs(y.mean) > 1e-6) | (y.spread == "samples") | (y.mean.max() < 1e-5)
    y = y.at(np.sort(y.masses[shown]))
    ax.plot(y.masses, y.mean, color=colour, lw=1.3, label=plain(label or y.label))
    for level, name in ((0.95, f"68% and 95%: {y.spread}"), (0.68, None)):
        ax.fill_between(y.masses, *y.interval(level), color=colour, alpha=0.22, lw=0, label=name)
    if log:
        ax.set_ylim(bottom=max(y.mean.min() / 3, 1e-6), top=y.mean.max() * 3)
    if legend:
        ax.legend(fontsize="small")
    return ax


def density(
    masses: np.ndarray, curves: Array, *, ax: Axes | None = None, log: bool = False
) -> Axes:
    """Shade where drawn curves, of shape (draws, masses), lie. Darker is denser.

    The shades span three decades below the densest cell of each mass.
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
    """Measured yields with their error bars, one marker for each value of the column `by`."""
    ax = yield_axes(ax, log)
    styles = zip(cycle(COLOURS), cycle(MARKERS))
    for (name, rows), (colour, marker) in zip(table.groupby(by, sort=False), styles, strict=False):
        if log:
            rows = rows[rows["yield"] > 0]
        errors = rows["uncertainty"].fillna(0) if "uncertainty" in rows else None
        look: dict[str, Any] = {"color": colour, "ms": 3, "mfc": "none", "mew": 0.7, "lw": 0.6}
        ax.errorbar(rows["mass"], rows["yield"], errors, fmt=marker, label=plain(name), **look)
    if legend:
        ax.legend(fontsize="small")
    return ax


def correlation(masses: np.ndarray, covariance: Array, *, ax: Axes | None = None) -> Axes:
    """The correlation matrix of a covariance between masses."""
    ax = _axes(ax)
    std = np.sqrt(covariance.diagonal())
    matrix = covariance / np.outer(std, std)
    mesh = ax.pcolormesh(masses, masses, matrix, cmap="RdBu_r", vmin=-1, vmax=1, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="Correlation", shrink=0.85)
    ax.set(xlabel=MASS_LABEL, ylabel=MASS_LABEL, aspect="equal")
    return ax


def yield_axes(ax: Axes | None = None, log: bool = False) -> Axes:
    ax = _axes(ax)
    ax.set(xlabel=MASS_LABEL, ylabel=YIELD_LABEL)
    if log:
        ax.set_yscale("log")
    return ax


def plain(name: object) -> str:
    """A user's name as a label that Matplotlib neither typesets nor hides."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]
