"""What a user would do without fymdn's evaluation. Each takes the training table of a fold."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.physics.chances import symmetric_mass
from fymdn.physics.compound import excitation_mev
from fymdn.quantities import PRE_NEUTRON, YIELD
from fymdn.reactions import Reaction
from fymdn.table import CURVE

DRAWS = 1000


class Forecast(NamedTuple):
    mean: Array
    draws: Array | None = None  # (DRAWS, masses) of a new measurement
    as_stated: Array | None = None  # the same, for one as precise as the set says it is


class Asked(NamedTuple):
    """All that a method is told of a held-out set."""

    reaction: Reaction
    energy: float
    masses: Array
    rows: pd.DataFrame  # without their values
    precision: Array | float = np.nan  # the stated errors over the values

    @property
    def first(self) -> pd.Series:
        return self.rows.iloc[0]


# A method returns None where it has nothing to say.
Method = Callable[[Asked], Forecast | None]


def folded(table: pd.DataFrame) -> pd.DataFrame:
    """The pre-neutron yields with their distance from symmetry."""
    rows = table[(table["quantity"] == YIELD) & (table["stage"] == PRE_NEUTRON)]
    cases = set(zip(rows["reaction"], rows["energy_mev"], strict=True))
    centres = {(r, e): symmetric_mass(Reaction.parse(r), e) for r, e in cases}
    centre = [centres[case] for case in zip(rows["reaction"], rows["energy_mev"], strict=True)]
    return rows.assign(distance=(rows["mass"] - centre).abs())


def nearest(rows: pd.DataFrame, energy: float, window: float) -> pd.DataFrame:
    """Each experiment's curves at its nearest energy, if within `window` of the nearest of all."""
    gaps = (rows["energy_mev"] - energy).abs()
    own_best = gaps.groupby(rows["experiment"]).transform("min")
    return rows[(gaps <= own_best + 1e-3) & (own_best <= gaps.min() + window + 1e-3)]


def nearest_mean(table: pd.DataFrame, window: float) -> Method:
    """The mean of the other experiments on this reaction that are nearest in energy."""
    by_reaction = dict(list(folded(table).groupby("reaction")))

    def forecast(asked: Asked) -> Forecast | None:
        reaction, energy, masses = asked[:3]
        if str(reaction) not in by_reaction:
            return None
        distances = np.abs(masses - symmetric_mass(reaction, energy))
        curves, names = [], []
        for _, rows in nearest(by_reaction[str(reaction)], energy, window).groupby(CURVE):
            cells = rows.groupby(rows["distance"].add(0.25).floordiv(1))[
                ["distance", "yield"]
            ].mean()
            values = np.interp(distances, cells["distance"], cells["yield"], np.nan, np.nan)
            # A curve says nothing across a hole in its own masses.
            far = np.abs(distances[:, None] - cells["distance"].to_numpy()).min(1) > 2.5
            curves.append(np.where(far, np.nan, values))
            names.append(rows["experiment"].iloc[0])
        mean = pd.DataFrame(curves).groupby(np.array(names)).mean().mean().to_numpy()
        if np.isnan(mean).all():
            return None
        order = np.argsort(distances)
        known = order[~np.isnan(mean[order])]
        return Forecast(np.interp(distances, distances[known], mean[known]))

    return forecast


def gaussian_process(table: pd.DataFrame) -> Method:
    """scikit-learn's GP for √Y over heavy mass, distance from symmetry, Z, A_c and E*.

    Its kernel has a broad part, a local part and noise, with all scales fitted to the fold.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel

    def inputs(reaction: Reaction, energy: float, distances: Array) -> Array:
        heavy = symmetric_mass(reaction, energy) + distances
        nucleus = [reaction.charge, reaction.compound_mass, excitation_mev(reaction, energy)]
        return np.column_stack([heavy, distances, np.tile(nucleus, (len(distances), 1))])

    rows = folded(table).query("distance < 48")
    # Averaging within an experiment keeps the GP affordable, and the experiments equally weighted.
    cell = [
        rows["experiment"],
        rows["reaction"],
        (1.5 * np.sqrt(rows["energy_mev"])).round(),
        rows["distance"] // 1.5,
    ]
    cells = rows.groupby(cell)[["energy_mev", "distance", "yield"]].mean().droplevel([0, 2, 3])
    x = np.vstack(
        [inputs(Reaction.parse(r), e, np.array([d])) for r, e, d, _ in cells.itertuples()]
    )
    y = np.sqrt(cells["yield"].to_numpy().clip(0))

    bounds = (0.5, 1e3)
    kernel = 1.0 * Matern([15, 30, 30, 60, 80], bounds, 2.5) + 0.01 * Matern(
        [4, 10, 3, 5, 15], bounds, 2.5
    )
    rng = np.random.default_rng(0)
    some = rng.permutation(len(y))[:700]
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", ConvergenceWarning
        )  # a scale at its bound is an input not used
        tuned = GaussianProcessRegressor(kernel + WhiteKernel(0.01), normalize_y=True).fit(
            x[some], y[some]
        )
    gp = GaussianProcessRegressor(tuned.kernel_, optimizer=None, normalize_y=True).fit(x, y)

    def forecast(asked: Asked) -> Forecast:
        reaction, energy, masses = asked[:3]
        distances = np.abs(masses - symmetric_mass(reaction, energy))
        mean, std = gp.predict(inputs(reaction, energy, distances), return_std=True)
        return Forecast(mean.clip(0) ** 2, rng.normal(mean, std, (DRAWS, len(masses))).clip(0) ** 2)

    return forecast


def paper_recipe(table: pd.DataFrame, window: float | None) -> Method:
    """The paper's network on samples of this reaction's measurements, mirrored about symmetry.

    It learns all energies with energy as an input or, given a `window`, only the nearest.
    """
    from fymdn.samples.fit import fit_samples
    from fymdn.samples.model import SampleModel
    from fymdn.training_sets import draw_samples

    by_reaction = dict(list(folded(table).query("distance <= 40").groupby("reaction")))

    @cache
    def model(reaction: Reaction, chosen: tuple[int, ...]) -> SampleModel:
        rows = by_reaction[str(reaction)].loc[list(chosen)]
        centre = reaction.compound_mass / 2
        rows = rows.assign(
            uncertainty=rows["uncertainty"].fillna(0.02 * rows["yield"].abs()),
            mass=centre + rows["distance"],
        )
        if window is not None:
            rows = rows.assign(energy_mev=0.0)
        rows = rows.assign(mass=(4 * rows["mass"]).round() / 4)
        samples = draw_samples(pd.concat([rows, rows.assign(mass=2 * centre - rows["mass"])]), 10)
        components = 1 if window is None else min(rows["experiment"].nunique(), 4)
        return fit_samples(
            samples, recipe="paper", components=components, max_steps=400, progress=False
        )

    def forecast(asked: Asked) -> Forecast | None:
        reaction, energy, masses = asked[:3]
        if str(reaction) not in by_reaction:
            return None
        rows = by_reaction[str(reaction)]
        rows = rows if window is None else nearest(rows, energy, window)
        at = (
            0.0
            if window is not None
            else float(np.clip(energy, *rows["energy_mev"].agg(["min", "max"])))
        )
        y = model(reaction, tuple(rows.index)).predict(str(reaction), at)
        wanted = masses + reaction.compound_mass / 2 - symmetric_mass(reaction, energy)
        mean = np.interp(wanted, y.masses, y.mean)
        column = np.abs(wanted[:, None] - y.masses).argmin(1)
        return Forecast(mean, y.sample(DRAWS)[:, column] + mean - y.mean[column])

    return forecast
